package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/orchestrator"
)

// maxHandovers bounds the tries at a run that other processes keep taking up and leaving.
const maxHandovers = 20

// Send gives a run a message for one delegation, or further tasks, and returns the
// delegations concerned. If no process was working on the run, it is reopened as a Job.
func (a *Runner) Send(ctx context.Context, r Resumption) (job *Job, ids []string, err error) {
	if len(r.Tasks) == 0 && strings.TrimSpace(r.Message) == "" {
		return nil, nil, fault.New("message_missing", "the message is empty").WithHint("say what the delegation should do")
	}
	o, ask, err := a.resumption(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	for try := 1; ; try++ {
		if ids, err = o.Send(ctx, ask); !errors.Is(err, orchestrator.ErrIdle) {
			return nil, ids, err
		}
		job, plan, err := a.Resume(ctx, r)
		switch {
		case err == nil && len(r.Tasks) > 0:
			return job, plan.Added, nil
		case err == nil:
			return job, []string{plan.Delegation}, nil
		case !errors.Is(err, eventlog.ErrBusy) || try == maxHandovers:
			return nil, nil, err
		}
	}
}

// Cancel ends a delegation's turn, and returns the run once it has. In an
// interrupted run the request is kept, and is obeyed when the run is resumed.
func (a *Runner) Cancel(ctx context.Context, run, delegation, actor string) (*audit.Run, error) {
	o, err := a.Steering(ctx, run)
	if err != nil {
		return nil, err
	}
	if err := o.Cancel(ctx, run, delegation, actor); err != nil {
		return nil, err
	}
	r, err := a.Await(ctx, run, []string{delegation}, nil)
	if errors.Is(err, eventlog.ErrCorrupt) {
		return a.damaged(ctx, run, err)
	}
	return r, err
}

// Steering is for what needs only a run's control session, and so must work whatever has become of the others.
func (a *Runner) Steering(ctx context.Context, run string) (*orchestrator.Orchestrator, error) {
	if !event.IsID(run) {
		return nil, sharing.NoRun(run)
	}
	user, err := a.Owners().Owner(ctx, run)
	if err != nil {
		return nil, err
	}
	return a.Orchestrator(user, secret.Set{})
}

// damaged shows a run that has obeyed in spite of its damage.
func (a *Runner) damaged(ctx context.Context, run string, damage error) (*audit.Run, error) {
	a.Warn(damage)
	return a.Listed(ctx, run)
}

// Stop ends every turn of a run, and returns it once it has finished.
func (a *Runner) Stop(ctx context.Context, run, actor string) (*audit.Run, error) {
	o, err := a.Steering(ctx, run)
	if err != nil {
		return nil, err
	}
	if err := o.Stop(ctx, run, actor); err != nil {
		return nil, err
	}
	if err := a.workers.finishStopped(ctx, o, run); err != nil && !errors.Is(err, eventlog.ErrBusy) {
		return nil, err
	}
	for try := 1; ; try++ {
		r, err := a.Await(ctx, run, nil, nil)
		if errors.Is(err, eventlog.ErrCorrupt) {
			if failed := a.windDownUnseen(ctx, o, run); failed != nil {
				return nil, failed
			}
			return a.damaged(ctx, run, err)
		} else if err != nil || r.Status.Ended() || try == maxHandovers {
			return r, err
		}
		if err := o.WindDown(ctx, run, false); err == nil {
			a.StampSoon(run)
		} else if !errors.Is(err, eventlog.ErrBusy) {
			return nil, err
		}
	}
}

// windDownUnseen waits, with no view of a run, until no process has it, and finishes it if none has.
func (a *Runner) windDownUnseen(ctx context.Context, o *orchestrator.Orchestrator, run string) error {
	err := a.Log.Watch(ctx, run, 25*time.Millisecond, func() error {
		if err := o.WindDown(ctx, run, false); !errors.Is(err, eventlog.ErrBusy) {
			return cmp.Or(err, io.EOF)
		}
		return nil
	})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Await returns a run once the delegations, or with none the run, are no longer
// at work: they have ended, were interrupted, or have no server that can go on. seen, if set, gets each view on the way.
func (a *Runner) Await(ctx context.Context, run string, delegations []string, seen func(*audit.Run)) (r *audit.Run, err error) {
	err = a.Log.Watch(ctx, run, 25*time.Millisecond, func() (err error) {
		if r, err = a.Look(ctx, run); err != nil {
			return err
		}
		if seen != nil {
			seen(r)
		}
		working, err := r.AtWork(delegations)
		if err != nil {
			return err
		}
		if working && r.Status.Live() && r.Stranded == nil {
			return nil
		}
		return io.EOF
	})
	if errors.Is(err, io.EOF) {
		return r, nil
	}
	return nil, err
}

// Narrow takes away from a run's scope, whichever process works on it.
func (a *Runner) Narrow(ctx context.Context, run string, n orchestrator.Narrowing, by event.Author) ([]*fault.Error, error) {
	o, err := a.Steering(ctx, run)
	if err != nil {
		return nil, err
	}
	defer a.StampSoon(run)
	return o.Narrow(ctx, run, n, by)
}
