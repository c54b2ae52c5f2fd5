package runner_test

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/dev/natstest"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model/modeltest"
)

// fleet is a real NATS server, and nodes that have nothing else in common but the model's server.
type fleet struct {
	t     *testing.T
	nats  *natstest.Server
	model *modeltest.Server
	lease time.Duration
}

// member is a server or a worker, with a home and a link of its own.
type member struct {
	*rig
	link *natstest.Link
	host *host.Host
	stop func()
}

func newFleet(t *testing.T, play modeltest.Play, config ...string) *fleet {
	f := &fleet{t: t, nats: natstest.Start(t, config...), model: modeltest.Start("openai", play.Reply), lease: time.Minute}
	t.Cleanup(f.model.Close)
	return f
}

// impatient is for tests that wait for a lease to run out.
func (f *fleet) impatient() *fleet {
	f.lease = 4 * time.Second
	return f
}

func (f *fleet) member(name string, labels ...string) *member {
	m := &member{link: f.nats.Link(f.t)}
	m.rig = newRig(f.t)
	for _, pair := range f.model.Env() {
		name, value, _ := strings.Cut(pair, "=")
		m.env[name] = value
	}
	m.env["REMIT_MODEL"], m.server = "openai/test-model", f.model
	m.options.Cluster = &eventlog.ClusterOptions{URL: m.link.URL(), Lease: f.lease, Wait: f.t.Context(), Node: eventlog.Node{Name: name, Labels: labels}}
	return m
}

func (f *fleet) server(name string) *member { return f.member(name).serving() }

func (f *fleet) worker(name string, labels ...string) *member {
	return f.member(name, labels...).working(host.Duty{})
}

func (m *member) serving() *member {
	m.agent("bare").open()
	m.host = m.rig.host(host.NoWorkers)
	require.NoError(m.t, m.host.Join(host.Duty{}))
	m.stop = func() {
		m.host.Close()
		m.close()
	}
	return m
}

func (m *member) working(duty host.Duty) *member {
	ctx, drain := context.WithCancel(context.Background())
	ready, done := make(chan struct{}), make(chan error, 1)
	go func() {
		done <- host.Work(ctx, m.options, runner.Settings{}, duty, func(eventlog.Node) { close(ready) })
	}()
	select {
	case <-ready:
	case err := <-done:
		require.NoError(m.t, err)
	}
	m.stop = sync.OnceFunc(func() {
		drain()
		assert.NoError(m.t, <-done)
	})
	m.t.Cleanup(m.stop)
	return m
}

// signal waits for a command on this worker to leave a file in /output, and returns that folder.
func (m *member) signal(name string) string {
	var found []string
	require.Eventually(m.t, func() bool {
		found, _ = filepath.Glob(filepath.Join(m.dir, "cache", "worker-1", "tmp", "runs", "*", "*", "output", name))
		return len(found) > 0
	}, time.Minute, 10*time.Millisecond)
	return filepath.Dir(found[0])
}

func (m *member) told(code string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, warning := range m.warnings {
		if fault.Code(warning) == code {
			return true
		}
	}
	return false
}

func (m *member) engage(rest string) string {
	return m.hosted(m.host, runner.Request{Engagement: "objective: Test.\n" + rest})
}

func (m *member) atRest(id string) *audit.Run {
	run := m.until(id, func(run *audit.Run) bool { return run.Status.Ended() })
	m.sound(id)
	return run
}

// holding lists the files under the folders that have the text.
func holding(text string, dirs ...string) []string {
	found := map[string]bool{}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
					found[path] = true
				}
			}
			return nil
		})
	}
	return slices.Sorted(maps.Keys(found))
}
