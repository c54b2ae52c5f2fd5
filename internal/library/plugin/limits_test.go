package plugin

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
)

func TestJustPastEachLimit(t *testing.T) {
	doctest.Limits{"Agents of a plugin": {Exact: true, Try: func(t *testing.T, n int) doctest.Step {
		dir := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(dir, "agents"), 0o755))
		for i := range n {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "agents", fmt.Sprint(i, ".md")), nil, 0o644))
		}
		return func(context.Context) string {
			p, err := Read(dir)
			return doctest.Told(err) + strings.Join(p.Warnings, "\n")
		}
	}}}.Test(t)
}
