package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/workspace"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/manifest"
)

// maxSaved is the most of /output that is stored after each call with effects, in case the machine is lost.
const maxSaved = 4 << 20

var errDraining = fault.New("worker_draining", "the worker is stopping")

// visit is what a turn needs on a worker of a cluster, which has nothing of the run
// but the log, and may have to leave the turn to another machine at any step.
type visit struct {
	*turn
	tenure   *eventlog.Tenure
	cache    *cache
	handOver <-chan struct{}
	unpin    []func()
	output   string
	saved    event.OutputSaved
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

func (v *visit) equip(d *session.Driver, output string, before earlierOutput) {
	v.output, v.saved = output, *cmp.Or(before.partial, &event.OutputSaved{Bundle: before.stored})
	if before.partial != nil {
		d.Briefing = append(d.Briefing, event.UserMessage{Source: event.Source{Kind: event.SourceNotice}, Text: fmt.Sprintf(
			"Your work has moved to another machine. Only %d MiB of /output could be kept, so check that your files are there before you rely on them.", maxSaved>>20)})
	}
	for i, t := range d.Tools {
		if t.Effect == tool.Irreversible {
			d.Tools[i].Run = v.guarded(t)
		}
	}
	if d.Skills = (yielding{d.Skills, v, d.State}); d.Approver != nil {
		d.Approver = leaving{d.Approver, v.handOver}
	}
}

// guarded starts no effect without the lease, and saves what the call leaves in /output with its result.
func (v *visit) guarded(t tool.Tool) func(context.Context, tool.Call) (tool.Result, error) {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		if err := v.tenure.Err(); err != nil {
			return tool.Result{}, err
		}
		result, err := t.Run(ctx, call)
		if err == nil && ctx.Err() == nil {
			saved, _ := v.save(ctx, maxSaved) // if the log has failed, so will the result's commit
			result.Events = append(result.Events, saved...)
		}
		return result, err
	}
}

func (v *visit) save(ctx context.Context, most int64) ([]event.Data, error) {
	out, err := v.storeOutput(ctx, v.output, most)
	now := event.OutputSaved{Bundle: out.Bundle, Partial: len(out.Skipped) > 0}
	if err != nil || now == v.saved {
		return nil, err
	}
	v.saved = now
	return []event.Data{now}, nil
}

// drive stores all of /output before it hands a turn over.
func (v *visit) drive(ctx context.Context, d *session.Driver) error {
	err := v.shared.drive(ctx, d)
	if errors.Is(err, errDraining) {
		saved, failed := v.save(ctx, v.pool.MaxOutput)
		d.Record(saved...)
		err = cmp.Or(failed, d.Commit(ctx), err)
	}
	return err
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
