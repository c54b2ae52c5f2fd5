package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

func (p *process) asleep() bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Process.Pid))
	return bytes.Contains(stat, []byte(") T "))
}

func TestNoCommandDependsOnAnotherStayingAwake(t *testing.T) {
	for _, alone := range []bool{true, false} {
		t.Run(fmt.Sprint("suspended while alone=", alone), func(t *testing.T) {
			t.Parallel()
			play := modeltest.Play{
				"first":  {modeltest.Call(command("echo 1 > one")...), modeltest.Say("First.")},
				"second": {modeltest.Call(command("echo 2 > two")...), modeltest.Say("Second.")},
			}
			arrived, gate := make(chan struct{}, 1), make(chan struct{})
			u := newUser(t, "openai", func(req model.Request) (model.Reply, error) {
				if task, step := play.Step(req); task == "first" && step == 1 {
					arrived <- struct{}{}
					<-gate
				}
				return play.Reply(req)
			})
			release := sync.OnceFunc(func() { close(gate) })
			defer release()
			first := u.start("run", "first", "--agent", "web")
			<-arrived
			if require.Empty(t, u.keepers(), "a command that is alone needs none"); !alone {
				u.succeed("ls")
			}
			require.NoError(t, first.Process.Signal(syscall.SIGSTOP))
			require.Eventually(t, first.asleep, time.Minute, time.Millisecond)

			assert.Equal(t, "Second.\n", u.succeed("run", "second", "--agent", "web"))
			u.succeed("rm", "last", "--yes")
			u.succeed("check")
			assert.Equal(t, audit.Running, u.show("last").Status)
			assert.True(t, first.asleep())

			for _, keeper := range u.keepers() { // nor on that
				require.NoError(t, syscall.Kill(keeper, syscall.SIGKILL))
			}
			require.NoError(t, first.Process.Signal(syscall.SIGCONT))
			release()
			require.Zero(t, first.status(), &first.stderr)
			assert.Equal(t, "First.\n", first.stdout.String())
			u.succeed("verify", "last")
			assert.Empty(t, u.keepers(), "none outlasts the last command")
		})
	}
}

func TestAKillLeavesNoSecretInTheHome(t *testing.T) {
	t.Parallel()
	const value = "Zr5xTk-Vb8qLm2"
	play := modeltest.Play{"work": {
		modeltest.Call(command("cp $WORKSPACE/key $TMPDIR/early")...),
		modeltest.Call(command("cp $WORKSPACE/key . ; cp key $HOME; tar czf a.tgz key; touch started; sleep 600")...),
	}}
	u := newUser(t, "openai", play.Reply)
	write(t, filepath.Join(u.workspace, "key"), "it is "+value)
	u.env = append(u.env, "KEY="+value)
	p := u.start("run", "work", "--agent", "web", "--secret", "KEY")
	output := filepath.Dir(u.awaitFile("D-001/output/started"))
	require.NoError(t, p.Process.Kill())
	p.status()
	require.Eventually(t, func() bool {
		left, _ := filepath.Glob(filepath.Join(u.home, "tmp", "runs", "*", "*", "private"))
		return len(left) == 0
	}, time.Minute, 5*time.Millisecond, "the command's supervisor clears up")
	u.succeed("stop", "last")
	assert.NoFileExists(t, filepath.Join(output, "a.tgz"))
	assert.NoDirExists(t, filepath.Join(u.home, "tmp", "runs", u.show("last").ID))
	content, err := os.ReadFile(filepath.Join(output, "key"))
	require.NoError(t, err)
	assert.Equal(t, "it is [secret:KEY]", string(content))
}

func TestAMigrationThatIsKilledLosesNothing(t *testing.T) {
	t.Parallel()
	fresh := func() *user {
		u := shopKeeper(t, t.TempDir(), "format1")
		tar(t, "-xzf", "../../fixtures/format1/home.tar.gz", "--no-same-owner", "-C", filepath.Dir(u.home))
		return u
	}
	all := func(u *user) (events string) {
		for _, run := range parse[[]audit.Run](t, u.succeed("ls", "--json")) {
			events += u.succeed("events", run.ID, "--json") + fmt.Sprint(run.Findings)
		}
		return events
	}
	want := all(fresh())
	// Each is the first sign of a step.
	for _, sign := range []string{"log/lock", "tmp/handover", "log/copy", "log/copy/REMIT_OBJECTS"} {
		u := fresh()
		require.NoError(t, os.RemoveAll(filepath.Join(u.home, sign)))
		p := u.start("serve", "--listen", "127.0.0.1:0")
		require.Eventually(t, func() bool {
			_, absent := os.Lstat(filepath.Join(u.home, sign))
			return absent == nil
		}, time.Minute, 50*time.Microsecond)
		require.NoError(t, p.Process.Kill())
		p.status()
		assert.Equal(t, want, all(u), sign)
		require.NoError(t, os.RemoveAll(filepath.Join(u.home, "log", "jetstream")))
		assert.Equal(t, want, all(u), "%s: the second copy has it all, too", sign)
	}
}
