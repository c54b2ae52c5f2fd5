package workspace

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/gitdir"
)

func TestTheHomeIsFoundBehindLinks(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	home := filepath.Join(dir, "home")
	require.NoError(t, os.Mkdir(home, 0o700))
	require.NoError(t, os.Mkdir(home+"work", 0o700))
	require.NoError(t, os.Symlink(dir, link))
	for workspace, code := range map[string]string{link: "workspace_invalid", link + "/home": "workspace_invalid", "/": "workspace_invalid", link + "/homework": ""} {
		_, err := Resolve(workspace, home)
		assert.Equal(t, code, fault.Code(err), workspace)
	}
}

func TestTreeDigest(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "a"), 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(dir, ".git"), 0o755))
	for path, mode := range map[string]os.FileMode{"a/b": 0o600, "a.sh": 0o700, ".git/index": 0o600} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte("x"), mode))
	}
	require.NoError(t, os.Symlink("x", filepath.Join(dir, "link")))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, ".git/HEAD"), 0o600))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	w, err := Describe(t.Context(), dir, "")
	require.NoError(t, err)
	want := fmt.Appendf(nil, "755 %[1]s a.sh\x00644 %[1]s a/b\x00link %[1]s link\x00", event.Digest([]byte("x")))
	assert.Equal(t, event.Workspace{Path: dir, Tree: event.Digest(want)}, w.Workspace)
}

func TestOnlyFilesCountTowardsTheLimit(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a"), nil, 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "b"), 0o700))
	_, missed := list(t.Context(), dir, 1)
	require.Empty(t, missed)

	require.NoError(t, os.Symlink("a", filepath.Join(dir, "b", "c")))
	files, missed := list(t.Context(), dir, 1)
	assert.Len(t, files, 1)
	assert.Equal(t, "it has more than 1 files", missed)
}

func TestTheCommitIsTheOneThatGitNames(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	dir := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.invalid"}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
		out, err := cmd.Output()
		require.NoError(t, err)
		return strings.TrimSpace(string(out))
	}
	git("init", "-q")
	assert.Empty(t, gitdir.Commit(dir))
	git("commit", "-q", "--allow-empty", "-m", "first")
	head := git("rev-parse", "HEAD")
	assert.Equal(t, head, gitdir.Commit(filepath.Join(dir, "below")))
	git("worktree", "add", "-q", "other")
	git("pack-refs", "--all")
	assert.Equal(t, head, gitdir.Commit(dir))
	assert.Equal(t, head, gitdir.Commit(filepath.Join(dir, "other")))
	git("checkout", "-q", "--detach")
	assert.Equal(t, head, gitdir.Commit(dir))
}

func TestARememberedFolderHasTheDigestThatItWouldHaveAnyway(t *testing.T) {
	dir, cache := t.TempDir(), t.TempDir()
	write := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	for i := range worthRemembering {
		write(fmt.Sprint(i), "same")
	}
	time.Sleep(settled)
	for name, change := range map[string]func(){
		"none": func() {},
		"content, with the size and time kept": func() {
			info, err := os.Stat(filepath.Join(dir, "1"))
			require.NoError(t, err)
			write("1", "some")
			require.NoError(t, os.Chtimes(filepath.Join(dir, "1"), info.ModTime(), info.ModTime()))
		},
		"a name": func() { require.NoError(t, os.Rename(filepath.Join(dir, "2"), filepath.Join(dir, "two"))) },
		"a mode": func() { require.NoError(t, os.Chmod(filepath.Join(dir, "3"), 0o700)) },
	} {
		before, err := Describe(t.Context(), dir, cache)
		require.NoError(t, err)
		require.NotEmpty(t, before.memo.digests())
		change()
		remembered, err := Describe(t.Context(), dir, cache)
		require.NoError(t, err)
		afresh, err := Describe(t.Context(), dir, "")
		require.NoError(t, err)
		assert.Equal(t, afresh.Workspace, remembered.Workspace, name)
		assert.Equal(t, name == "none", before.Tree == remembered.Tree, name)
	}
}
