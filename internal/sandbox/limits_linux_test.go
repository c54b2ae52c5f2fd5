package sandbox

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/promise"
)

func TestJustPastEachLimit(t *testing.T) {
	promise.Limits{
		"Arguments of an integration's call under bubblewrap, with the sandbox's own": {Try: func(t *testing.T, n int) promise.Step {
			box, s := variant{kind: Bubblewrap}.open(t, Limits{}), newSite(t)
			argv := append([]string{box.shell, "-c", "true"}, slices.Repeat([]string{"a"}, n-3)...)
			return func(ctx context.Context) string {
				_, err := box.RunEnclosed(ctx, Process{Argv: argv, Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: &bytes.Buffer{}},
					Enclosure{Home: s.Output, Scratch: s.Scratch})
				return promise.Told(err)
			}
		}},
	}.Test(t)
}
