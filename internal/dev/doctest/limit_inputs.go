package doctest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Files puts n empty files in dir. Most are hard links, which are quicker to make.
func Files(t testing.TB, dir string, n int) {
	const linksOfOne = 1000
	require.NoError(t, os.MkdirAll(dir, 0o700))
	for i := range n {
		if name := filepath.Join(dir, strconv.Itoa(i)); i%linksOfOne == 0 {
			require.NoError(t, os.WriteFile(name, nil, 0o600))
		} else {
			require.NoError(t, os.Link(filepath.Join(dir, strconv.Itoa(i-i%linksOfOne)), name))
		}
	}
}

// Hog is a script that holds n bytes until it is killed, in processes that each fit under the cap on memory.
func Hog(n int) string {
	return fmt.Sprintf("for i in 1 2 3 4; do dd if=/dev/zero bs=%d count=1 iflag=fullblock | sleep 600 & done; wait", (n+3)/4)
}

// Swarm is a script that is n processes, its shell included, until it is killed.
func Swarm(n int) string {
	return fmt.Sprintf("i=1; while [ $i -lt %d ]; do sleep 600 & i=$((i+1)); done; wait", n)
}
