package worker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/disk"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/tool"
	"github.com/remit/remit/manifest"
)

// run is what a pool's sessions share of one run, read from its control
// session: the workspace, the output of the delegations that have ended, and
// what their root or an operator has asked of those at work.
type run struct {
	log     *eventlog.Log
	scratch string

	asked     atomic.Uint64 // calls of current
	mu        sync.Mutex
	answered  uint64 // those that came before the last read
	control   *eventlog.Session
	prepared  bool
	workspace event.Workspace
	secrets   []string // the names of those that the run was last given
	user      string
	pending   map[string]string // output that has yet to be unpacked, by delegation
	unread    []event.Event

	steering steering
	rules    *rules
}

func newRun(log *eventlog.Log, id, scratch string, network egress.Options) *run {
	return &run{log: log, scratch: scratch, control: log.Session(id, id), pending: map[string]string{}, steering: newSteering(), rules: newRules(network)}
}

// deliveries is what commands see as /delegations.
func (r *run) deliveries() string { return filepath.Join(r.scratch, "delegations") }

// refresh brings the deliveries up to date. Most sessions never look at them, so it is left to those that do.
func (r *run) refresh(ctx context.Context) error {
	if _, err := r.current(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, digest := range r.pending {
		if err := r.deliver(id, digest, r.log.Fetch(ctx)); err != nil {
			return fmt.Errorf("unpack the output of %s: %w", id, err)
		}
		delete(r.pending, id)
	}
	return nil
}

// current catches up with the control session, and returns the workspace. Callers
// that wait together share a read, if it begins after they have asked.
func (r *run) current(ctx context.Context) (workspace event.Workspace, err error) {
	ticket := r.asked.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.prepared {
		// A killed process leaves its scratch behind.
		if err := disk.RemoveAll(r.scratch); err != nil {
			return workspace, err
		}
		if err := os.MkdirAll(r.deliveries(), 0o700); err != nil {
			return workspace, err
		}
		r.prepared = true
	}
	if ticket > r.answered {
		asked := r.asked.Load()
		if err := r.catchUp(ctx); err != nil {
			return workspace, err
		}
		r.answered = asked
	}
	return r.workspace, nil
}

// forUser is whose credentials the run works with.
func (r *run) forUser() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.user
}

func (r *run) hasSecrets() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.secrets) > 0
}

// follow keeps the run's steering current until ctx ends.
func (r *run) follow(ctx context.Context, id string) error {
	return r.log.WatchControl(ctx, id, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.catchUp(ctx)
	}, steeringTypes...)
}

func (r *run) catchUp(ctx context.Context) error {
	events, err := r.control.Read(ctx)
	if err != nil {
		return err
	}
	for r.unread = append(r.unread, events...); len(r.unread) > 0; r.unread = r.unread[1:] {
		data, err := eventlog.Decode(r.unread[0], r.log.Fetch(ctx))
		if err != nil {
			return err
		}
		if err := r.rules.apply(data); err != nil {
			return err
		}
		r.apply(data)
		r.steering.apply(r.unread[0].Seq, data)
	}
	return nil
}

func (r *run) apply(data event.Data) {
	switch d := data.(type) {
	case event.RunStarted:
		r.workspace, r.user, r.secrets = d.Workspace, d.User, d.Secrets
	case event.RunResumed:
		r.workspace, r.user, r.secrets = d.Workspace, d.User, d.Secrets
	case event.DelegationCompleted:
		r.pending[d.DelegationID] = d.Output
	case event.DelegationFailed:
		if d.Output != "" {
			r.pending[d.DelegationID] = d.Output
		}
	case event.DelegationCancelled:
		if d.Output != "" {
			r.pending[d.DelegationID] = d.Output
		}
	}
}

// deliver moves a whole folder into place, since other sessions' commands are running.
func (r *run) deliver(id, digest string, fetch event.Fetch) error {
	if event.DelegationNumber(id) == 0 {
		return fmt.Errorf("%q is not a delegation's id", id)
	}
	staged, dir := filepath.Join(r.scratch, "staged"), filepath.Join(r.deliveries(), id)
	if err := manifest.UnpackOutput(digest, fetch, staged); err != nil {
		return err
	}
	if err := disk.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(staged, dir)
}

// keepCurrent makes each tool see the deliveries as they are when it is called.
func (r *run) keepCurrent(tools []tool.Tool) []tool.Tool {
	for i, t := range tools {
		tools[i].Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			// A file tool cannot leave the mount that its path names; a command can go anywhere.
			if t.Name == tool.Exec || strings.Contains(strings.ToLower(call.Arguments), "delegations") {
				if err := r.refresh(ctx); err != nil {
					return tool.Result{}, err
				}
			}
			return t.Run(ctx, call)
		}
	}
	return tools
}

func (r *run) close() error { return disk.RemoveAll(r.scratch) }
