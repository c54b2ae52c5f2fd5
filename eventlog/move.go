package eventlog

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
)

// notTables are the other folders under log/.
var notTables = []string{"jetstream", "marks", "damaged", "cluster", partialTable}

// CopyTables gives another log each row of this home's tables that it does not have.
func (h Holder) CopyTables(ctx context.Context, to *Log) error {
	folders, err := os.ReadDir(h.log.home.store())
	if err != nil {
		return err
	}
	for _, folder := range folders {
		name := folder.Name()
		if !folder.IsDir() || slices.Contains(notTables, name) {
			continue
		}
		keys, err := h.log.Table(name).Keys()
		for i := 0; i < len(keys) && err == nil; i++ {
			if name == removedTable && !event.IsID(strings.TrimSuffix(keys[i], erasedSuffix)) {
				continue
			}
			var value []byte
			if value, err = h.log.Table(name).Get(keys[i]); value != nil && err == nil {
				_, err = SetOnce(ctx, to.Table(name), keys[i], value)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// HasStore reports whether the home at dir has ever had a log of its own.
func HasStore(dir string) bool { return len(home(dir).blocks()) > 0 }
