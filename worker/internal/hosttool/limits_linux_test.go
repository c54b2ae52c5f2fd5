package hosttool

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
)

func TestJustPastEachLimit(t *testing.T) {
	box := sandboxWith(t, sandbox.Limits{})
	commandOf := func(script func(n int) string) doctest.Attempt {
		return func(t *testing.T, n int) doctest.Step { return running(t, box, script(n)) }
	}
	formatted := func(script string) doctest.Attempt {
		return commandOf(func(n int) string { return fmt.Sprintf(script, n) })
	}
	fileOf := func(name, arguments string, content func(n int) string) doctest.Attempt {
		return func(t *testing.T, n int) doctest.Step {
			h := hostOf(t, box)
			require.NoError(t, os.WriteFile(filepath.Join(h.Mounts.Output, "f"), []byte(content(n)), 0o600))
			return calling(t, h, name, arguments)
		}
	}
	line := func(n int) string { return strings.Repeat("a", n) }
	lines := func(n int) string { return strings.Repeat("a\n", n) }

	doctest.Limits{
		"A command's text": {Exact: true, Try: commandOf(func(n int) string { return "#" + line(n-1) })},
		"A command's time †": {Costly: true, Try: formatted("sleep %d"), Lowered: func(t *testing.T) doctest.Step {
			return running(t, sandboxWith(t, sandbox.Limits{Timeout: 50 * time.Millisecond}), "sleep 1")
		}},
		"The time that a call can ask for instead †": {Try: func(t *testing.T, n int) doctest.Step { return askingForTime(t, box, n) }},
		"A command's memory †": {Costly: true, Try: commandOf(doctest.Hog), Lowered: func(t *testing.T) doctest.Step {
			return running(t, sandboxWith(t, sandbox.Limits{MemoryBytes: 16 << 20}), doctest.Hog(16<<20+1))
		}},
		"A command's processes": {Try: commandOf(doctest.Swarm)},
		"All that a command writes †": {Costly: true, Try: formatted("n=%d; for i in 1 2 3 4 5; do fallocate -l $((n / 4)) $i; done; sleep 60"), Lowered: func(t *testing.T) doctest.Step {
			return running(t, sandboxWith(t, sandbox.Limits{DiskBytes: 8 << 20}), "for i in $(seq 600); do head -c 1M /dev/zero > $i; sleep 0.02; done")
		}},
		"A file that a command writes †": {Exact: true, Try: formatted("truncate -s %d big")},
		"A file that a file tool writes †": {Try: func(t *testing.T, n int) doctest.Step {
			assert.EqualValues(t, n-1, hostOf(t, box).files().maxBytes) // no reply holds that much, so a lower one is passed
			return calling(t, hostOf(t, sandboxWith(t, sandbox.Limits{FileBytes: 3})), tool.WriteFile, `{"path":"f","content":"four"}`)
		}},
		"Lines of `context` in `grep`": {Exact: true, Try: func(t *testing.T, n int) doctest.Step {
			return calling(t, hostOf(t, box), tool.Grep, fmt.Sprintf(`{"path":"/output","pattern":"a","context":%d}`, n))
		}},
		"A file for `str_replace`": {Exact: true, Try: fileOf(tool.StrReplace, `{"path":"f","old_str":"b","new_str":""}`, line)},

		"Characters of a command's result":        {Exact: true, Try: formatted("yes | head -c %d")},
		"A command's output that the log keeps †": {Exact: true, Try: formatted("head -c %d /dev/zero")},
		"A file tool's time":                      {Exact: true, Try: func(t *testing.T, n int) doctest.Step { return slowDisk(t, box, n) }},
		"Lines of a page of `read_file`":          {Exact: true, Try: fileOf(tool.ReadFile, `{"path":"f"}`, lines)},
		"Characters of a line in `read_file`":     {Exact: true, Try: fileOf(tool.ReadFile, `{"path":"f"}`, line)},
		"Lines that `grep` finds":                 {Exact: true, Try: fileOf(tool.Grep, `{"path":"f","pattern":"a"}`, lines)},
		"The part of a line that `grep` looks at": {Exact: true, Try: fileOf(tool.Grep, `{"path":"f","pattern":"b"}`, line)},
		"Paths that `glob` finds":                 {Exact: true, Try: func(t *testing.T, n int) doctest.Step { return manyFiles(t, box, n) }},
	}.Test(t)
}

func sandboxWith(t *testing.T, limits sandbox.Limits) *sandbox.Sandbox {
	box, err := sandbox.New(t.Context(), string(sandbox.None), limits)
	require.NoError(t, err)
	return box
}

func hostOf(t *testing.T, box *sandbox.Sandbox) Host {
	return Host{
		Sandbox: box, Mounts: sandbox.Mounts{Output: t.TempDir(), Scratch: t.TempDir()},
		Store: func(context.Context, []byte) (string, error) { return "stored", nil },
	}
}

func calling(t *testing.T, h Host, name, arguments string) doctest.Step {
	return func(ctx context.Context) string {
		for _, one := range h.Tools() {
			if one.Name == name {
				result, err := one.Run(ctx, tool.Call{Arguments: arguments})
				require.NoError(t, err)
				return result.Text
			}
		}
		return ""
	}
}

func running(t *testing.T, box *sandbox.Sandbox, script string) doctest.Step {
	return calling(t, hostOf(t, box), tool.Exec, string(event.Marshal(tool.ExecArguments{Command: script})))
}

// askingForTime checks the time that the command is given, and then spares the test that wait.
func askingForTime(t *testing.T, box *sandbox.Sandbox, n int) doctest.Step {
	h := hostOf(t, box)
	h.Equip = func(_ context.Context, _ tool.Call, command *sandbox.Command) error {
		assert.Equal(t, time.Duration(n-1)*time.Second, command.Timeout)
		command.Timeout = 50 * time.Millisecond
		return nil
	}
	return calling(t, h, tool.Exec, fmt.Sprintf(`{"command":"sleep %d","timeout_s":%[1]d}`, n))
}

// slowDisk takes all but a moment of n seconds to find the mounts, on a clock that skips.
func slowDisk(t *testing.T, box *sandbox.Sandbox, n int) doctest.Step {
	h := hostOf(t, box)
	require.NoError(t, os.WriteFile(filepath.Join(h.Mounts.Output, "f"), []byte("a\n"), 0o600))
	f := h.files()
	f.mounts = func() ([]sandbox.Mount, error) {
		time.Sleep(time.Duration(n)*time.Second - time.Millisecond)
		return h.Mounts.Resolve()
	}
	return func(context.Context) (said string) {
		synctest.Test(t, func(t *testing.T) {
			result, err := seeing(f, tool.Grep, f.grep).Run(t.Context(), tool.Call{Arguments: `{"path":"/output","pattern":"a"}`})
			require.NoError(t, err)
			said = result.Text
		})
		return said
	}
}

func manyFiles(t *testing.T, box *sandbox.Sandbox, n int) doctest.Step {
	h := hostOf(t, box)
	doctest.Files(t, h.Mounts.Output, n)
	return calling(t, h, tool.Glob, `{"pattern":"/output/*"}`)
}
