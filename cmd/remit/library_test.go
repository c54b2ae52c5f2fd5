package main

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/library"
)

// curator runs the library's verbs on a home of its own.
type curator struct {
	t   *testing.T
	dir string
}

func (c curator) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), "remit", args...)
	cmd.Dir, cmd.Env = c.dir, []string{"REMIT_HOME=" + filepath.Join(c.dir, "home"), "HOME=" + c.dir, "GORACE=" + quickExit}
	return cmd
}

func (c curator) run(args ...string) string {
	out, err := c.command(args...).CombinedOutput()
	require.NoError(c.t, err, "remit %s: %s", strings.Join(args, " "), out)
	return strings.ReplaceAll(string(out), c.dir, "")
}

// save puts a file in the home at one stroke.
func (c curator) save(name string, content []byte) {
	path, draft := filepath.Join(c.dir, "home", name), filepath.Join(c.dir, "draft")
	require.NoError(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(c.t, os.WriteFile(draft, content, 0o600))
	require.NoError(c.t, os.Rename(draft, path))
}

func TestTheEncodingOfTheLibrarysFilesChangesNothing(t *testing.T) {
	windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	wide := func(order binary.AppendByteOrder) func(string) []byte {
		return func(text string) (out []byte) {
			for _, unit := range utf16.Encode([]rune(windows(text))) {
				out = order.AppendUint16(out, unit)
			}
			return out
		}
	}
	seen := func(encode func(string) []byte) string {
		c := curator{t, t.TempDir()}
		c.save("skills/knots/SKILL.md", encode("---\nname: knots\ndescription: >-\n  打结 for\n  the café.\nallowed-tools: Read\n---\nTie.\n"))
		c.save("skills/knots/agents/openai.yaml", encode("interface:\n  display_name: 绳结\n"))
		c.save("agents/sailor.yaml", encode("description: Sails.\nprompt: |\n  航行。\n  Be brief.\nskills:\n  - knots\n"))
		c.save("config.yaml", encode("skills:\n  disabled:\n    - skill-creator\n"))
		out := c.run("agents", "grant", "sailor", "skill-reviewer") + c.run("skills", "disable", "lockfile-triage", "--json") +
			c.run("skills", "ls") + c.run("skills", "show", "knots", "--json") + c.run("agents", "show", "sailor", "--json")
		return regexp.MustCompile(`"revision": "\w+"`).ReplaceAllString(out, "") // a revision is of the bytes
	}
	clean := seen(func(text string) []byte { return []byte(text) })
	require.Contains(t, clean, `"description": "打结 for the café."`)
	require.Regexp(t, `skill-creator +disabled`, clean)
	assert.Equal(t, clean, seen(func(text string) []byte { return []byte(windows(text)) }))
	assert.Equal(t, clean, seen(wide(binary.LittleEndian)))
	assert.Equal(t, clean, seen(wide(binary.BigEndian)))
}

func TestAWatcherHearsOfOtherProcesses(t *testing.T) {
	c := curator{t, t.TempDir()}
	watcher := c.command("skills", "ls", "--watch", "--json")
	stdout, err := watcher.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, watcher.Start())
	notices := json.NewDecoder(stdout)
	next := func() (n library.Notice) {
		require.NoError(t, notices.Decode(&n))
		return n
	}
	first := next()
	require.Equal(t, library.NoticeListed, first.Type)

	c.run("skills", "new", "knots")
	assert.Equal(t, library.Notice{Type: library.NoticeChanged, Skills: first.Skills + 1, Added: []string{"knots"}}, next())

	c.save("config.yaml", []byte("skils: []"))
	failed := next()
	assert.Equal(t, "skills.reload_failed", failed.Type)
	assert.Equal(t, first.Skills+1, failed.Skills, "the last good catalog is kept")
	c.save("config.yaml", []byte("skills: {disabled: [knots]}"))
	assert.Equal(t, []string{"knots"}, next().Changed)

	c.run("skills", "reload")
	assert.True(t, next().Forced)

	require.NoError(t, watcher.Process.Signal(os.Interrupt))
	require.Error(t, watcher.Wait())
	assert.Equal(t, 130, watcher.ProcessState.ExitCode())
}
