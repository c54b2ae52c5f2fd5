package audit_test

import (
	"context"
	"fmt"
	"log"

	"github.com/remit/remit/audit"
)

// An export is verified with no home and no network.
func ExampleVerify() {
	err := audit.WithArchive("../fixtures/format1/export.zip", func(export *audit.Archive) error {
		v, err := audit.Verify(context.Background(), export)
		if err != nil {
			return err
		}
		fmt.Println("verified:", v.OK, "open:", v.Open)
		return v.Damage.Err()
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: verified: true open: false
}
