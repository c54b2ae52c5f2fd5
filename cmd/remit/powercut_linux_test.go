package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

// drive is an ext4 file system in a file.
type drive struct {
	t          *testing.T
	image, dir string
}

func (d drive) run(args ...string) {
	out, err := exec.CommandContext(d.t.Context(), args[0], args[1:]...).CombinedOutput()
	require.NoError(d.t, err, "%s: %s", args, out)
}

func newDrive(t *testing.T) drive {
	d := drive{t, filepath.Join(t.TempDir(), "image"), t.TempDir()}
	if _, err := os.Stat("/dev/loop-control"); err != nil || os.Geteuid() != 0 {
		t.Skip("only root can mount a disk of its own")
	}
	d.run("truncate", "-s", "256M", d.image)
	d.run("mkfs.ext4", "-q", d.image)
	d.mount()
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(d.dir, syscall.MNT_DETACH)) })
	return d
}

// mount leaves out ext4's own help for programs that do not sync.
func (d drive) mount() { d.run("mount", "-o", "loop,noauto_da_alloc,commit=600", d.image, d.dir) }

// cut drops all that was not synced. With names, the names of files get to the disk first, and their contents do not.
func (d drive) cut(names bool, running ...*process) {
	const shutDown, flushLog, flushNothing = 0x8004587d, 1, 2
	dir, err := os.Open(d.dir)
	require.NoError(d.t, err)
	require.NoError(d.t, unix.IoctlSetPointerInt(int(dir.Fd()), shutDown, map[bool]int{true: flushLog, false: flushNothing}[names]))
	require.NoError(d.t, dir.Close())
	for _, p := range running {
		require.NoError(d.t, p.Process.Kill())
		p.status()
	}
	require.Eventually(d.t, func() bool { return syscall.Unmount(d.dir, 0) == nil }, time.Minute, 5*time.Millisecond)
	// Another test's sandbox may have inherited the dead mount, which the same file would join.
	d.run("cp", "--sparse=always", d.image, d.image+"-after")
	require.NoError(d.t, os.Rename(d.image+"-after", d.image))
	d.mount()
}

func filesIn(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, err := os.ReadFile(filepath.Join(dir, path))
			all[path] = string(content)
			return err
		}
		return err
	}))
	return all
}

func TestAPowerCut(t *testing.T) {
	for _, names := range []bool{false, true} {
		t.Run(fmt.Sprint("names=", names), func(t *testing.T) {
			t.Parallel()
			d := newDrive(t)
			play := modeltest.Play{"work": {
				modeltest.Call("skill", `{"name":"order-checks"}`), modeltest.Call(command("seq 2000 > scan.txt; mkdir d; echo one >> d/ran")...),
				modeltest.Call(command("wc -l < scan.txt; echo two >> d/ran")...), modeltest.Say("Done."),
			}}
			arrived, first := make(chan struct{}), true
			u := newUser(t, "openai", func(req model.Request) (model.Reply, error) {
				if _, step := play.Step(req); step == 2 && first {
					first = false
					arrived <- struct{}{}
					<-arrived
				}
				return play.Reply(req)
			})
			u.home = filepath.Join(d.dir, "home")
			write(t, filepath.Join(u.home, "skills", "order-checks", "SKILL.md"), "---\nname: order-checks\ndescription: Checks orders.\n---\nCount the orders twice.\n")
			u.succeed("agents", "grant", "web", "order-checks")
			d.run("sync", "-f", d.dir)

			// In the middle of a turn.
			p := u.start("run", "work", "--agent", "web")
			<-arrived
			write(t, filepath.Join(d.dir, "unsynced"), "text")
			d.cut(names, p)
			close(arrived)
			lost, _ := os.ReadFile(filepath.Join(d.dir, "unsynced"))
			require.Empty(t, lost, "the disk drops what was not synced")
			assert.Equal(t, audit.Interrupted, u.show("last").Status)
			assert.Equal(t, "Done.\n", u.succeed("resume", "last"))
			events := u.succeed("events", "last", "--json")
			assert.Contains(t, events, `"text":"2000\n"`)
			assert.NotContains(t, events, `"isError":true`)
			derived := filesIn(t, filepath.Join(u.home, "runs"))
			assert.Equal(t, "one\ntwo\n", derived[u.show("last").ID+"/D-001/output/d/ran"])

			// Just after the run has finished. Its second copy is complete by then.
			d.cut(names)
			require.NoError(t, os.RemoveAll(filepath.Join(u.home, "log", "jetstream")))
			assert.Equal(t, events, u.succeed("events", "last", "--json"))
			u.show("last")
			assert.Equal(t, derived, filesIn(t, filepath.Join(u.home, "runs")))
			assert.Equal(t, "Done.\n", u.succeed("run", "work", "--agent", "web"))
			assert.False(t, strings.Contains(u.succeed("events", "last", "--json"), `"isError":true`), "the cache of skills is sound") //nolint:testifylint // too long to show
			u.succeed("check")
		})
	}
}
