package service

import (
	"context"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/orchestrator"
)

const delegationPath = "/runs/{id}/delegations/{delegation}"

// The verbs that steer a run, whichever process works on it.
var (
	StopRun     = verb("stopRun", "POST /runs/{id}/stop", operator, "Stop a run, and return it once it has finished", (*Local).stopRun)
	Cancel      = verb("cancelDelegation", "POST "+delegationPath+"/cancel", operator, "End a delegation's turn", (*Local).cancel)
	NarrowScope = verb("narrowScope", "POST /runs/{id}/narrow", operator, "Take away from a run's scope", (*Local).narrowScope)
	ApproveCall = verb("approveCall", "POST "+delegationPath+"/approvals/{request}/approve", operator, "Let a call that waits for approval run", deciding(true))
	DenyCall    = verb("denyCall", "POST "+delegationPath+"/approvals/{request}/deny", operator, "Refuse a call that waits for approval", deciding(false))
)

// DelegationRef names a delegation, by its id or that of its step.
type DelegationRef struct {
	Run        string `json:"-" path:"id"`
	Delegation string `json:"-" path:"delegation"`
}

func (l *Local) stopRun(ctx context.Context, in RunRef) (*audit.Run, error) {
	return l.Stop(ctx, in.Run, l.Caller.Name)
}

func (l *Local) cancel(ctx context.Context, in DelegationRef) (*audit.Run, error) {
	return l.Cancel(ctx, in.Run, in.Delegation, l.Caller.Name)
}

// NarrowRequest is what to take from a run's scope.
type NarrowRequest struct {
	RunRef
	orchestrator.Narrowing
	Key string `json:"-" header:"Idempotency-Key" doc:"As for a resume."`
}

// Narrowed is the run, and which entries took nothing from its scope.
type Narrowed struct {
	*audit.Run
	Idle []*fault.Error `json:"idle,omitempty"`
}

func (l *Local) narrowScope(ctx context.Context, in NarrowRequest) (out Narrowed, err error) {
	by := event.Author{Actor: l.Caller.Name, Key: runner.KeyOf(l.Caller.Name, in.Key, in.Narrowing)}
	if out.Idle, err = l.Narrow(ctx, in.Run, in.Narrowing, by); err == nil {
		out.Run, err = l.Listed(ctx, in.Run)
	}
	return out, err
}

// DecisionRequest answers one request for approval, and no later one.
type DecisionRequest struct {
	DelegationRef
	Request string `json:"-" path:"request"`
	Reason  string `json:"reason,omitempty"`
	Always  bool   `json:"always,omitempty" jsonschema_description:"Approve every HTTP request with this one's method and path, for the rest of the run."`
}

func deciding(approved bool) func(*Local, context.Context, DecisionRequest) (*audit.Run, error) {
	return func(l *Local, ctx context.Context, in DecisionRequest) (*audit.Run, error) {
		of := in.Delegation + ":" // commands print a request with it
		if _, err := l.Decide(ctx, in.Run, runner.Decision{Request: of + strings.TrimPrefix(in.Request, of), Approved: approved, Always: in.Always, Reason: in.Reason, Actor: l.Caller.Name}); err != nil {
			return nil, err
		}
		return l.Look(ctx, in.Run)
	}
}
