package worker

import (
	"context"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/workspace"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/manifest"
)

var errDraining = fault.New("worker_draining", "the worker is stopping")

// visit is what a turn needs on a worker of a cluster, which has nothing of the run
// but the log, and may have to leave the turn to another machine at any step.
type visit struct {
	*turn
	tenure   *eventlog.Tenure
	cache    *cache
	handOver <-chan struct{}
	unpin    []func()
}

// fetch returns this machine's copy of the workspace, and keeps it and the snapshot's bundles in the cache.
func (v *visit) fetch(ctx context.Context, w event.Workspace, snapshot *manifest.Snapshot) (string, error) {
	for _, e := range snapshot.Manifest.Skills {
		_, unpin := v.cache.pin(bundlesFolder, e.Revision)
		v.unpin = append(v.unpin, unpin)
	}
	if !event.IsDigest(w.Tree) || w.Copy == "" {
		return "", fault.New("workspace_not_found", "the log has no copy of the run's workspace").WithHint("resume the run with --workspace")
	}
	entry, unpin := v.cache.pin(workspacesFolder, w.Tree)
	v.unpin = append(v.unpin, unpin)
	return entry.path, entry.fill(func(dir string) error { return workspace.Check(ctx, w, dir) }, func(dir string) error {
		return workspace.Unpack(ctx, w, v.pool.Log.Fetch(ctx), dir)
	})
}

func (v *visit) leave() {
	for _, unpin := range v.unpin {
		unpin()
	}
	v.cache.trim()
}

func (v *visit) equip(d *session.Driver) {
	for i, t := range d.Tools {
		if t.Effect == tool.Irreversible {
			d.Tools[i].Run = v.guarded(t)
		}
	}
	if d.Skills = (yielding{d.Skills, v, d.State}); d.Approver != nil {
		d.Approver = leaving{d.Approver, v.handOver}
	}
}

// guarded starts no effect without the lease.
func (v *visit) guarded(t tool.Tool) func(context.Context, tool.Call) (tool.Result, error) {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		if err := v.tenure.Err(); err != nil {
			return tool.Result{}, err
		}
		return t.Run(ctx, call)
	}
}

// yielding uses the look that a driver takes at its skills before each step to stop it between two replies.
type yielding struct {
	session.Skills
	visit *visit
	state *session.State
}

func (y yielding) Review() ([]event.Data, error) {
	select {
	case <-y.visit.handOver:
		if len(y.state.Open()) == 0 {
			return nil, errDraining
		}
	default:
	}
	return y.Skills.Review()
}

// leaving hands over a call that waits for approval, which goes on waiting on the next worker.
type leaving struct {
	session.Approver
	handOver <-chan struct{}
}

func (l leaving) Await(ctx context.Context, seq uint64, asked event.ApprovalRequested) (event.ApprovalSettled, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-l.handOver:
			cancel(errDraining)
		case <-ctx.Done():
		}
	}()
	return l.Approver.Await(ctx, seq, asked)
}
