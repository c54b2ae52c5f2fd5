package store

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
)

func TestJustPastEachLimit(t *testing.T) {
	doctest.Limits{
		"The wait for the library's lock": {Try: doctest.Outwaiting(0, func(t *testing.T) (said string) {
			d := Disk{Root: t.TempDir(), Lock: filepath.Join(t.TempDir(), "lock")}
			require.NoError(t, d.Update(t.Context(), func(Files) error {
				said = doctest.Told(d.Update(t.Context(), func(Files) error { return nil }))
				return nil
			}))
			return said
		})},
	}.Test(t)
}
