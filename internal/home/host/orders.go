package host

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/orchestrator"
)

// Taken is what came of a request for work.
type Taken struct {
	Run string
	// Opened is the commit with which the request set the run to work, or 0 if it did not.
	Opened uint64
	// Plan is what a resume does, and Delegations are those that a message or tasks went to.
	Plan        *orchestrator.Plan
	Delegations []string
}

func (h *Host) take(t Taken, job *runner.Job, err error) (Taken, error) {
	if job != nil {
		t.Run, t.Opened = job.ID(), job.Position()
	}
	return t, cmp.Or(err, h.carry(job))
}

// admit holds an engagement's own model and workspace to what the caller could have named.
func (h *Host) admit(ctx context.Context, req *runner.Request) error {
	if err := h.Read(req); err != nil {
		return err
	}
	if req.File != nil && !req.By.Role.Covers(access.Admin) {
		if err := h.confineRules(req.File.Rules); err != nil {
			return err
		}
	}
	if earlier := cmp.Or(req.Retests, cmp.Or(req.Fork, &orchestrator.Forking{}).Run); earlier != "" {
		if err := h.mayGoOn(ctx, req.By, earlier); err != nil {
			return err
		}
	}
	return h.confine(&req.Choices)
}

// Preview checks a request as Start would.
func (h *Host) Preview(ctx context.Context, req runner.Request) (*orchestrator.Preview, error) {
	if err := h.admit(ctx, &req); err != nil {
		return nil, err
	}
	return h.Runner.Preview(ctx, req)
}

// Start begins a run, unless the request repeats the key of an earlier one.
func (h *Host) Start(ctx context.Context, req runner.Request) (Taken, error) {
	// Secrets are no part of what a key compares.
	if req.Key != "" {
		req.Digest = event.Digest(event.Marshal([]any{req.Secrets.Mask(req.Objective), req.Agent, req.Model + req.Effort, req.Workspace, req.Tasks, req.Skills, req.Secrets.Mask(req.Engagement), req.Budget}))
		if more := []any{req.Project, req.Base, req.Retests, req.Findings, req.Fork, req.Network}; req.Project+req.Base+req.Retests != "" || req.Fork != nil {
			req.Digest = event.Digest(event.Marshal(append(more, req.Digest)))
		}
	}
	if err := h.admit(ctx, &req); err != nil {
		return Taken{}, err
	}
	if err := h.name(ctx, &req); err != nil {
		return Taken{}, err
	}
	if repeated, err := h.repeated(ctx, req); repeated || err != nil {
		return Taken{Run: req.ID}, err
	}
	job, err := h.Runner.Start(ctx, req)
	if errors.Is(err, eventlog.ErrBusy) || errors.Is(err, eventlog.ErrConflict) {
		if repeated, failed := h.repeated(ctx, req); repeated || failed != nil {
			return Taken{Run: req.ID}, failed
		}
	}
	if err != nil && req.Key == "" && req.ID != "" { // a repeat of a key may be starting the run just now
		h.Owners().Unclaim(ctx, req.ID)
	}
	return h.take(Taken{}, job, err)
}

// name gives a new run its id, and stores its owner before anyone can see it. The id follows from
// a key, so that the log itself refuses a second run, also after a restart. Two logs' ids stay apart.
func (h *Host) name(ctx context.Context, req *runner.Request) error {
	switch {
	case req.Key != "":
		log, err := h.Fingerprint()
		if err != nil {
			return err
		} else if c := h.Log.Cluster; c != nil {
			log = c.ID()
		}
		req.ID = uuid.NewSHA1(uuid.NameSpaceOID, event.Marshal([]string{log, req.By.Name, req.Key})).String()
		if err := h.Log.Removed(req.ID); err != nil {
			return nil //nolint:nilerr // the check for a repeat reports it, and a removed run has no owner
		}
	case req.By.User == "":
		return nil
	default:
		req.ID = uuid.NewString()
	}
	err := h.Owners().Claim(ctx, req.ID, req.By.User)
	if errors.Is(err, sharing.ErrTaken) { // an import can have any id
		return fault.New("idempotency_key_reused", "that key cannot be used").WithHint("use a new key for a new run")
	}
	return err
}

func (h *Host) repeated(ctx context.Context, req runner.Request) (bool, error) {
	if req.Key == "" {
		return false, nil
	}
	o, err := h.Orchestrator("", secret.Set{})
	if err != nil {
		return false, err
	}
	first, err := o.Started(ctx, req.ID)
	if errors.Is(err, eventlog.ErrRemoved) {
		err = fault.New(eventlog.ErrRemoved.Code, "that key has been used: %w", err).WithHint("use a new key for a new run")
	} else if first != nil && first.Request != req.Digest {
		err = fault.New("idempotency_key_reused", "that key started run %.8s, with another request", req.ID).WithHint("use a new key for a new run")
	}
	return first != nil, err
}

// Demo begins the demo's run.
func (h *Host) Demo(ctx context.Context, by access.Identity) (Taken, error) {
	job, err := h.Runner.Demo(ctx, by)
	if err == nil && by.User != "" {
		err = h.Owners().Claim(context.WithoutCancel(ctx), job.ID(), by.User)
	}
	return h.take(Taken{}, job, err)
}

// Resume goes on with a run, unless it has nothing left to do.
func (h *Host) Resume(ctx context.Context, r runner.Resumption) (Taken, error) {
	if err := cmp.Or(h.mayGoOn(ctx, r.By, r.Run), h.confine(&r.Choices)); err != nil {
		return Taken{}, err
	}
	job, plan, err := h.Runner.Resume(ctx, r)
	return h.take(Taken{Run: r.Run, Plan: plan}, job, err)
}

// Send gives a run a message or further tasks, and resumes it if need be.
func (h *Host) Send(ctx context.Context, r runner.Resumption) (Taken, error) {
	if err := cmp.Or(h.mayGoOn(ctx, r.By, r.Run), h.confine(&r.Choices)); err != nil {
		return Taken{}, err
	}
	job, ids, err := h.Runner.Send(ctx, r)
	return h.take(Taken{Run: r.Run, Delegations: ids}, job, err)
}
