package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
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

// user runs real remit processes on one home, against a strict model server.
type user struct {
	t         testing.TB
	home      string
	workspace string
	env       []string
	server    *modeltest.Server
}

func newUser(t testing.TB, api string, reply func(model.Request) (model.Reply, error)) *user {
	dir := t.TempDir()
	u := &user{t: t, home: filepath.Join(dir, "home"), workspace: filepath.Join(dir, "shop"), server: modeltest.Start(api, reply)}
	t.Cleanup(u.server.Close)
	require.NoError(t, os.Mkdir(u.workspace, 0o755))
	u.env = append(u.server.Env(), "PATH="+os.Getenv("PATH"), "HOME="+filepath.Join(dir, "user"), "GORACE="+quickExit, "REMIT_MODEL="+api+"/test-model")
	return u
}

type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), "remit", args...)
	cmd.Dir, cmd.Env = u.workspace, append([]string{"REMIT_HOME=" + u.home}, u.env...)
	return cmd
}

func (u *user) start(args ...string) *process {
	p := &process{Cmd: u.command(args...)}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	require.NoError(u.t, p.Start())
	return p
}

func (p *process) status() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func (u *user) succeed(args ...string) string {
	p := u.start(args...)
	require.Zero(u.t, p.status(), "remit %s: %s", strings.Join(args, " "), &p.stderr)
	return p.stdout.String()
}

func parse[T any](t testing.TB, text string) (v T) {
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

func (u *user) show(run string) audit.Run {
	return parse[audit.Run](u.t, u.succeed("show", run, "--json"))
}

// keepers returns the ids of the home's keepers.
func (u *user) keepers() (pids []int) {
	all, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range all {
		if line, _ := os.ReadFile(path); string(line) == "remit-keeper\x00"+u.home+"\x00" {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// awaitFile waits for a command in the sandbox to say that it has started.
func (u *user) awaitFile(pattern string) string {
	var found []string
	require.Eventually(u.t, func() bool {
		found, _ = filepath.Glob(filepath.Join(u.home, "runs", "*", pattern))
		return len(found) > 0
	}, 2*time.Minute, 5*time.Millisecond)
	return found[0]
}

func command(script string) []string {
	arguments, _ := json.Marshal(map[string]string{"command": script})
	return []string{"exec", string(arguments)}
}

func delegate(tasks ...string) model.Reply {
	for i, task := range tasks {
		tasks[i] = fmt.Sprintf(`{"agent":"web","task":%q}`, task)
	}
	return modeltest.Call("delegate", `{"tasks":[`+strings.Join(tasks, ",")+`]}`)
}

func TestStoppedInTheMiddleOfACommand(t *testing.T) {
	play := modeltest.Play{
		"review": {delegate("quick", "slow"), modeltest.Say("Done.")},
		"quick":  {modeltest.Call(command("echo quick >> ran")...), modeltest.Say("Quick.")},
		"slow": {
			modeltest.Call(append(command("echo slow >> ran; touch started; sleep 600"), command("echo next >> ran")...)...),
			modeltest.Say("Slow."),
		},
	}
	for signal, status := range map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGINT: 130} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			u := newUser(t, "anthropic", play.Reply)
			p := u.start("run", "review")
			ran := filepath.Join(filepath.Dir(u.awaitFile("D-002/output/started")), "ran")
			u.awaitFile("D-001/result.md")
			assert.Equal(t, audit.Running, u.show("last").Status)
			require.NoError(t, p.Process.Signal(signal))
			require.Equal(t, status, p.status(), &p.stderr)

			run := u.show("last")
			assert.Equal(t, audit.Interrupted, run.Status)
			assert.Equal(t, audit.Completed, run.Delegations[0].Status)
			assert.Equal(t, audit.Interrupted, run.Delegations[1].Status)
			assert.Contains(t, u.succeed("verify", "last"), "still open")
			plan := u.succeed("resume", "last", "--dry-run")
			assert.Regexp(t, `not started.*echo next`, plan)
			assert.NotContains(t, plan, "D-001")
			if signal == syscall.SIGKILL {
				assert.Regexp(t, `outcome unknown.*echo slow`, plan)
			} else {
				assert.Contains(t, p.stderr.String(), "remit resume "+run.ID[:8])
			}

			assert.Equal(t, "Done.\n", u.succeed("resume", "last"))
			assert.Len(t, u.show("last").Delegations, 2)
			content, err := os.ReadFile(ran)
			require.NoError(t, err)
			assert.Equal(t, "slow\n", string(content))
			events := u.succeed("events", "last", "--json")
			assert.Equal(t, 1, strings.Count(events, `"code":"tool_outcome_unknown"`))
			assert.Equal(t, 1, strings.Count(events, `"code":"tool_not_started"`))
			assert.Len(t, u.server.Requests(), 6, "nothing was asked twice")
			assert.Empty(t, u.server.Rejections())
			u.succeed("replay", "last")
		})
	}
}

func TestCommandsShareAHome(t *testing.T) {
	for _, end := range []string{"exits", "is killed"} {
		t.Run("the holder "+end, func(t *testing.T) {
			t.Parallel()
			play := modeltest.Play{
				"first":  {modeltest.Say("First.")},
				"second": {modeltest.Say("Second.")},
				"review": {delegate("second"), delegate("third"), modeltest.Say("Done.")},
				"third":  {modeltest.Call(command("echo third")...), modeltest.Say("Third.")},
			}
			arrived := make(chan string, 8)
			gates := map[string]chan struct{}{"first": make(chan struct{}), "second": make(chan struct{})}
			u := newUser(t, "openai", func(req model.Request) (model.Reply, error) {
				if task, _ := play.Step(req); gates[task] != nil {
					arrived <- task
					<-gates[task]
				}
				return play.Reply(req)
			})
			first := u.start("run", "first", "--agent", "web")
			require.Equal(t, "first", <-arrived)
			second := u.start("run", "review")
			require.Equal(t, "second", <-arrived)

			runs := parse[[]audit.Run](t, u.succeed("ls", "--json"))
			require.Len(t, runs, 2)
			assert.Equal(t, []audit.Status{audit.Running, audit.Running}, []audit.Status{runs[0].Status, runs[1].Status})
			follower := u.start("events", runs[0].ID, "--follow", "--json")
			backup := filepath.Join(t.TempDir(), "backup.zip")
			u.succeed("backup", "-o", backup)

			release := sync.OnceFunc(func() { close(gates["first"]) })
			defer release()
			if end == "exits" {
				release()
				require.Zero(t, first.status(), &first.stderr)
			} else {
				require.NoError(t, first.Process.Kill())
				first.status()
			}
			close(gates["second"])
			require.Zero(t, second.status(), &second.stderr)
			assert.Equal(t, "Done.\n", second.stdout.String())
			require.Zero(t, follower.status(), &follower.stderr)
			assert.Equal(t, u.succeed("events", runs[0].ID, "--json"), follower.stdout.String())
			u.succeed("check")

			// The backup that was taken under way restores to runs that can be finished.
			u.home += "-restored"
			u.succeed("restore", backup)
			assert.Equal(t, audit.Interrupted, u.show(runs[0].ID).Status)
			assert.Equal(t, "Done.\n", u.succeed("resume", runs[0].ID, "--force"))
			u.succeed("check")
		})
	}
}
