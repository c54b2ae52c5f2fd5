package hosttool_test

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
)

func TestCommandsAndFileToolsShareTheirFolders(t *testing.T) {
	for _, kind := range []sandbox.Kind{sandbox.Bubblewrap, sandbox.Landlock, sandbox.None} {
		t.Run(string(kind), func(t *testing.T) {
			b := newBench(t, kind, sandbox.Limits{})
			b.put(b.Workspace+"/app.py", "print(1)\n")
			b.text(tool.WriteFile, args{"path": "find.sh", "content": `cp $WORKSPACE/app.py copy.py; find $WORKSPACE $OUTPUT -name '*.py'`})
			printed := strings.Fields(b.text(tool.Exec, args{"command": "sh find.sh"}))
			require.Len(t, printed, 2)
			for _, path := range printed {
				assert.Equal(t, "1\tprint(1)", b.text(tool.ReadFile, args{"path": path}))
			}
			assert.Empty(t, b.stored)
		})
	}
}

func TestExecReportsHowACommandEnded(t *testing.T) {
	b := newBench(t, sandbox.None, sandbox.Limits{FileBytes: 1000})
	assert.Equal(t, "[no output]", b.text(tool.Exec, args{"command": "true", "timeout_s": 1e300}))
	assert.Equal(t, "error (command_failed): exit status 3\nout\nerr\n",
		b.call(tool.Exec, "command_failed", args{"command": "echo out; echo err >&2; exit 3"}).Text)
	assert.Contains(t, b.call(tool.Exec, "command_failed", args{"command": "head -c 2000 /dev/zero > big"}).Text, "at most 1000 bytes")
	assert.Contains(t, b.call(tool.Exec, "command_timeout", args{"command": "sleep 600", "timeout_s": 0.05}).Text, "after 0.05s")
	b.call(tool.Exec, "tool_arguments_invalid", args{"command": "true", "timeout_s": -1})
	b.call(tool.Exec, "command_invalid", args{"command": strings.Repeat("x", 1<<20)})
}

func TestExecShowsTheEndsOfAHugeOutput(t *testing.T) {
	b := newBench(t, sandbox.None, sandbox.Limits{OutputBytes: 1 << 20})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := b.call(tool.Exec, "", args{"command": "echo first; head -c 1000000000 /dev/zero; echo last"})
	runtime.ReadMemStats(&after)

	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20))
	assert.True(t, strings.HasPrefix(result.Text, "first\n"))
	assert.True(t, strings.HasSuffix(result.Text, "last\n"))
	assert.Contains(t, result.Text, "[cut: 999970011 bytes left out here; the output has 1000000011, and the log keeps the first 1048576]")
	assert.Len(t, b.stored[result.Output], 1<<20)
}

func TestExecStoresOnlyWhatItDoesNotShow(t *testing.T) {
	b := fileBench(t)
	output := func(content string) tool.Result {
		b.put(b.Output+"/text", content)
		return b.call(tool.Exec, "", args{"command": "cat text"})
	}
	fits := strings.Repeat("語", 30_000)
	assert.Equal(t, tool.Result{Text: fits}, output(fits))

	result := output(fits + "語")
	assert.Contains(t, result.Text, "語\n[cut: 3 bytes left out here; the output has 90003, and the log keeps all of it]\n語")
	assert.NotContains(t, result.Text, "\uFFFD")
	assert.Equal(t, fits+"語", string(b.stored[result.Output]))

	result = output("a\xff\x00b")
	assert.True(t, strings.HasPrefix(result.Text, "a\uFFFD\uFFFDb\n["))
	assert.Equal(t, "a\xff\x00b", string(b.stored[result.Output]))

	b.storeErr = errors.New("the log is closed")
	_, err := b.try(t.Context(), tool.Exec, args{"command": "cat text"})
	assert.ErrorIs(t, err, b.storeErr)
}

func TestExecAnswersWhenCancelled(t *testing.T) {
	b := fileBench(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		assert.Eventually(t, func() bool {
			_, err := os.Stat(b.Output + "/ready")
			return err == nil
		}, time.Minute, 5*time.Millisecond)
	}()
	result, err := b.try(ctx, tool.Exec, args{"command": "seq 20000; : > ready; sleep 600"})
	require.NoError(t, err)
	assert.Equal(t, "tool_outcome_unknown", result.Code)
	assert.True(t, strings.HasSuffix(result.Text, "\n20000\n"))
	assert.Contains(t, string(b.stored[result.Output]), "\n10000\n")
}
