package app

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/workspace"
	"github.com/remit/remit/orchestrator"
)

// Engagement is a file with a run's rules and steps.
type Engagement = engagement.Engagement

// Preview is what a new run would be.
type Preview = orchestrator.Preview

// Narrowing is what an operator takes from a scope.
type Narrowing = orchestrator.Narrowing

// EngagementSchema is the JSON Schema of an engagement file.
func EngagementSchema() string { return engagement.Schema }

// LoadEngagement reads and checks an engagement file.
func LoadEngagement(path string) (*Engagement, error) { return engagement.Load(path) }

// specify completes a new run's Spec from the settings, and returns its workspace. A caller's choice wins over the engagement's.
func (a *App) specify(spec *orchestrator.Spec, s Settings) (path string, err error) {
	if e := s.Engagement; e != nil {
		if spec.Agent != "" && len(e.Steps) > 0 {
			return "", fault.New("usage", "%s has steps, which name their own agents", e.File).WithHint("leave the agent out")
		}
		spec.Engagement, spec.Objective, spec.Rules = e, e.Objective, e.Rules
		s.Workspace, s.Model = cmp.Or(s.Workspace, e.Workspace), cmp.Or(s.Model, e.Model)
	}
	spec.Model = anchor(cmp.Or(s.Model, a.defaultModel()))
	if spec.Rules.Budget, err = engagement.Amend(spec.Rules.Budget, s.Budget); err != nil {
		return "", err
	}
	return workspace.Resolve(cmp.Or(s.Workspace, "."), a.home)
}

// enforceable fails if the sandbox could not hold a run to its rules.
func (a *App) enforceable(ctx context.Context, box *sandbox.Sandbox, rules event.Rules, path string) error {
	if user := a.opts.Getenv("HOME"); rules.Writable && user != "" && user != "/" && workspace.Within(user, path) {
		return fault.New("workspace_invalid", "the workspace %s cannot be writable, since it holds your home folder", path).WithHint("name a narrower folder")
	}
	if box != nil {
		if _, err := box.In(ctx, rules.Image.Digest); err != nil {
			return err
		}
	}
	if rules.Scope == nil {
		return nil
	}
	if until := rules.Scope.Window.Until; !until.IsZero() && time.Now().After(until) {
		a.opts.Warn(fault.New("scope_closed", "the scope's window ended at %s, so every connection will be refused", until.Format(time.RFC3339)))
	}
	if box == nil { // only a worker that can enforce it takes the work
		return nil
	}
	return box.CanScope()
}

// Preview checks a run as Start would, and starts nothing.
func (a *App) Preview(ctx context.Context, objective, agent string, s Settings) (*Preview, error) {
	spec := orchestrator.Spec{Objective: objective, Agent: agent, Skills: s.Skills}
	path, err := a.specify(&spec, s)
	if err != nil {
		return nil, err
	}
	var box *sandbox.Sandbox
	if !a.log.Clustered() {
		box, err = forImage(spec.Rules, a.sandbox)(ctx, a.chosenSandbox(s))
	}
	if err == nil {
		err = a.pinImage(ctx, box, &spec.Rules.Image)
	}
	if err == nil {
		err = a.enforceable(ctx, box, spec.Rules, path)
	}
	o, unopened := a.orchestrator(s)
	if err = cmp.Or(err, unopened); err != nil {
		return nil, err
	}
	spec.Workspace.Path, spec.Sandbox = path, kindOf(box)
	return o.Preview(ctx, spec)
}

// Narrow takes away from a run's scope, whichever process works on it.
func (a *App) Narrow(ctx context.Context, run string, n Narrowing, actor string) error {
	o, _, err := a.resumption(ctx, Resumption{Run: run})
	if err != nil {
		return err
	}
	return o.Narrow(ctx, run, n, actor)
}

// Decision is an operator's answer to a request for approval.
type Decision struct {
	// Request is "D-002:17", or "D-002" for whichever that delegation waits on, or "" for the run's only one.
	Request       string
	Approved      bool
	Reason, Actor string
}

// Decide answers a pending request, and returns the delegation as it was when it asked.
func (a *App) Decide(ctx context.Context, id string, d Decision) (*audit.Delegation, error) {
	run, err := a.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	asker, err := pending(run, d.Request)
	if err != nil {
		return nil, err
	}
	o, err := a.orchestrator(Settings{})
	if err != nil {
		return nil, err
	}
	return asker, o.Decide(ctx, id, event.ApprovalDecided{
		DelegationID: asker.ID, Request: asker.PendingApproval().Request, Approved: d.Approved, Reason: d.Reason, Author: event.Author{Actor: d.Actor},
	})
}

func pending(run *audit.Run, request string) (*audit.Delegation, error) {
	typed, seq, _ := strings.Cut(request, ":")
	askers := slices.Clone(run.Delegations)
	if typed != "" {
		d, err := run.Delegation(typed)
		if err != nil {
			return nil, err
		}
		askers = []audit.Delegation{*d}
	}
	askers = slices.DeleteFunc(askers, func(d audit.Delegation) bool {
		a := d.PendingApproval()
		return a == nil || time.Now().After(a.Deadline) || (seq != "" && seq != strconv.FormatUint(a.Request, 10))
	})
	switch len(askers) {
	case 0:
		return nil, fault.New("approval_not_pending", "run %.8s has no such request waiting: it may have been answered, or have timed out", run.ID).WithHint("see: remit show %.8s", run.ID)
	case 1:
		return &askers[0], nil
	}
	return nil, fault.New("approval_ambiguous", "%d requests are waiting", len(askers)).WithHint(`name one; "remit show %.8s" lists them`, run.ID)
}

// Listening keeps every run of the home away from a port of this machine, until release is called.
func (a *App) Listening(ctx context.Context, port uint16) (release func(), err error) {
	release, err = a.log.Lock(ctx, portLease(port))
	if fault.Code(err) == "run_busy" { // a server on another address has it
		return func() {}, nil
	}
	return release, err
}

func (a *App) ownPort(port uint16) bool {
	leased, err := a.log.Locked(portLease(port))
	return leased || err != nil || slices.Contains(a.log.ClusterPorts(), port)
}

func portLease(port uint16) string { return "port-" + strconv.Itoa(int(port)) }
