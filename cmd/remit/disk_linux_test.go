package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

func fill(t *testing.T, path string) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	for err == nil {
		_, err = f.Write(make([]byte, 1<<20))
	}
	assert.ErrorIs(t, err, syscall.ENOSPC)
	assert.NoError(t, f.Close())
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=48m"); errors.Is(err, syscall.EPERM) {
		t.Skip("only root can mount a small disk")
	} else {
		require.NoError(t, err)
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	ballast := filepath.Join(disk, "ballast")

	long := modeltest.Call(command("echo two >> ran")...)
	long.Text = string(make([]byte, 8000)) + "." // more than what is left of the block's last page
	play := modeltest.Play{
		"review": {delegate("work"), modeltest.Say("Done.")},
		"work":   {modeltest.Call(command("echo one >> ran")...), long, modeltest.Say("Worked.")},
	}
	var once sync.Once
	u := newUser(t, "openai", func(req model.Request) (model.Reply, error) {
		if task, step := play.Step(req); task == "work" && step == 1 {
			once.Do(func() { fill(t, ballast) })
		}
		return play.Reply(req)
	})
	u.home = filepath.Join(disk, "home")

	p := u.start("run", "review")
	require.Equal(t, 1, p.status(), &p.stderr)
	assert.Contains(t, p.stderr.String(), "(disk_full)")
	assert.Contains(t, p.stderr.String(), "remit resume")
	for _, args := range [][]string{{"resume", "last"}, {"export", "last", "-o", filepath.Join(disk, "run.zip")}} {
		fill(t, ballast)
		p = u.start(args...)
		require.Equal(t, 1, p.status(), &p.stderr)
		assert.Contains(t, p.stderr.String(), "(disk_full)")
	}
	left, err := os.ReadDir(disk)
	require.NoError(t, err)
	assert.Len(t, left, 2, "no half-written export")

	require.NoError(t, os.Remove(ballast))
	assert.Equal(t, audit.Interrupted, u.show("last").Status)
	assert.Equal(t, "Done.\n", u.succeed("resume", "last"))
	ran, err := os.ReadFile(u.awaitFile("D-001/output/ran"))
	require.NoError(t, err)
	assert.Equal(t, "one\ntwo\n", string(ran))
	u.succeed("check")
}

func TestACommandIsStoppedBeforeTheDiskIsFull(t *testing.T) {
	t.Parallel()
	d := newDrive(t)
	play := modeltest.Play{"work": {
		modeltest.Call(command("i=0; while :; do i=$((i+1)); head -c 2M /dev/zero > $TMPDIR/$i; done")...),
		modeltest.Call(command("cat /dev/zero > big")...), modeltest.Say("Done."),
	}}
	u := newUser(t, "openai", play.Reply)
	u.home = filepath.Join(d.dir, "home")
	assert.Equal(t, "Done.\n", u.succeed("run", "work", "--agent", "web"))
	assert.Equal(t, 2, strings.Count(u.succeed("events", "last", "--json"), "killed because the disk is nearly full"))
	assert.Contains(t, u.succeed("show", "last"), "not stored: big")
	u.succeed("rm", "last", "--yes")

	write(t, filepath.Join(u.home, "config.yaml"), "limits: {command_disk: 20MiB}\n")
	u.succeed("run", "work", "--agent", "web")
	assert.Equal(t, 2, strings.Count(u.succeed("events", "last", "--json"), "killed for writing more than 20 MiB"))
}

func TestOnAFullDiskARunCanBeStoppedAndRemoved(t *testing.T) {
	t.Parallel()
	d := newDrive(t)
	u := newUser(t, "openai", modeltest.Play{"work": {modeltest.Call(command("seq 100000 > scan")...), modeltest.Call(command("touch started; sleep 600")...)}}.Reply)
	u.home = filepath.Join(d.dir, "home")
	p := u.start("run", "work", "--agent", "web")
	u.awaitFile("D-001/output/started")
	require.NoError(t, p.Process.Kill())
	p.status()
	fill(t, filepath.Join(d.dir, "ballast"))

	assert.Contains(t, u.succeed("ls"), "interrupted")
	u.succeed("stop", "last")
	assert.Equal(t, audit.Cancelled, u.show("last").Status)
	u.succeed("rm", "last", "--yes")
	assert.Empty(t, parse[[]audit.Run](t, u.succeed("ls", "--json")))
}
