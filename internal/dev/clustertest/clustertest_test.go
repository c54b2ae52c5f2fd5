package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
)

// programs is the folder with remit and nats-server. A test that runs itself again passes it on.
var programs = os.Getenv("LAB_PROGRAMS")

func TestMain(m *testing.M) {
	if programs != "" {
		m.Run()
		return
	}
	var err error
	if programs, err = os.MkdirTemp("", "remit-lab-"); err == nil {
		defer func() { _ = os.RemoveAll(programs) }()
		err = build(context.Background(), programs)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func startLab(t testing.TB, s settings, place placement) *lab {
	l, err := newLab(programs, t.TempDir(), s, place)
	require.NoError(t, err)
	t.Cleanup(func() {
		if l.close(); t.Failed() {
			t.Log(l.logs())
		}
	})
	require.NoError(t, l.start(t.Context()))
	return l
}

// script is a root that delegates so many tasks, each of which gets the replies and then ends.
func (l *lab) script(t testing.TB, tasks int, replies ...string) string {
	text := fmt.Sprintf("sessions:\n- agent: root\n  replies:\n  - calls: [{tool: delegate, args: {tasks: [%s]}}]\n  - say: All done.\n- agent: web\n  replies: [%s]\n",
		strings.Join(slices.Repeat([]string{"{agent: web, task: Work.}"}, tasks), ", "), strings.Join(append(replies, "{say: Done.}"), ", "))
	file, err := os.CreateTemp(l.dir, "*.yaml")
	require.NoError(t, err)
	_, err = file.WriteString(text)
	require.NoError(t, errors.Join(err, file.Close()))
	return "script/" + file.Name()
}

func execCall(command string) string {
	return fmt.Sprintf("{calls: [{tool: exec, args: {command: %q}}]}", command)
}

// insist tries one server after the other until one answers.
func (l *lab) insist(ctx context.Context, method, path, key string, in, out any) (err error) {
	for i := rand.IntN(2); ctx.Err() == nil; i++ {
		brief, cancel := context.WithTimeout(ctx, 5*time.Second)
		err = l.call(brief, l.servers[i%len(l.servers)], method, path, key, in, out)
		if cancel(); err == nil {
			return nil
		}
		time.Sleep(200 * time.Millisecond)
	}
	return errors.Join(err, ctx.Err())
}

func (l *lab) begin(ctx context.Context, model string) (string, error) {
	var run audit.Run
	err := l.insist(ctx, "POST", "/runs", fmt.Sprint(rand.Uint64()), map[string]string{"objective": "Review.", "model": model}, &run)
	return run.ID, err
}

func (l *lab) until(ctx context.Context, id string, holds func(*audit.Run) bool) (*audit.Run, error) {
	for {
		var run audit.Run
		if err := l.insist(ctx, "GET", "/runs/"+id, "", nil, &run); err != nil || holds(&run) {
			return &run, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func ended(run *audit.Run) bool { return run.Status.Ended() }

func TestTheDemoAndAStepThatOutlastsThreeLeases(t *testing.T) {
	t.Parallel()
	l := startLab(t, settings{slots: 1, lease: 4 * time.Second}, onLoopback)
	var out bytes.Buffer
	require.NoError(t, l.demo(t.Context(), &out, &out), &out)
	assert.Regexp(t, `(?s)worker3 +worker.*8 findings.*verified and sealed`, out.String())
	assert.NotContains(t, out.String(), "durability")

	file := filepath.Join(l.dir, "engagement.yaml")
	require.NoError(t, os.WriteFile(file, []byte("objective: Look.\nmodel: ollama/any\nsteps: [{id: s, agent: web, task: Look., labels: dmz}]\n"), 0o600))
	waiting := l.command(t.Context(), l.servers[0], "run", "-f", file)
	progress, err := waiting.StderrPipe()
	require.NoError(t, errors.Join(err, waiting.Start()))
	lines := bufio.NewScanner(progress)
	for lines.Scan() && !strings.Contains(lines.Text(), "waiting: ") {
		t.Log(lines.Text())
	}
	assert.Contains(t, lines.Text(), "waiting: no worker has the label dmz")
	shown, err := l.command(t.Context(), l.servers[1], "show", "last").Output()
	require.NoError(t, errors.Join(err, l.command(t.Context(), l.servers[1], "stop", "last").Run()))
	assert.Contains(t, string(shown), "D-001 is waiting: no worker has the label dmz")
	assert.Error(t, waiting.Wait(), "it was cancelled")

	id, err := l.begin(t.Context(), l.script(t, 1, execCall("echo ran >> count; sleep 13; cat count")))
	require.NoError(t, err)
	run, err := l.until(t.Context(), id, ended)
	require.NoError(t, err)
	assert.Equal(t, []any{audit.Completed, 1, 0}, []any{run.Status, run.Delegations[0].ToolCalls, run.Delegations[0].FailedCalls})
	events, err := l.command(t.Context(), l.servers[0], "events", id, "--json").Output()
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(events), `"session/claimed"`), "the root's and the worker's")
	count, err := os.ReadFile(filepath.Join(l.servers[0].home, "runs", id, "D-001", "output", "count"))
	require.NoError(t, err)
	assert.Equal(t, "ran\n", string(count))
}
