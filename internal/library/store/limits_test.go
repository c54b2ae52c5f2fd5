package store

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/promise"
)

func TestJustPastEachLimit(t *testing.T) {
	promise.Limits{
		"The wait for the library's lock": {Try: promise.Outwaiting(0, func(t *testing.T) (said string) {
			d := Disk{Root: t.TempDir(), Lock: filepath.Join(t.TempDir(), "lock")}
			require.NoError(t, d.Update(t.Context(), func(Files) error {
				said = promise.Told(d.Update(t.Context(), func(Files) error { return nil }))
				return nil
			}))
			return said
		})},
	}.Test(t)
}
