package service

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/orchestrator"
)

// The verbs that set a run to work. It goes on after they return.
var (
	StartRun   = verb("startRun", "POST /runs", operator, "Start a run", (*Local).startRun, creates)
	RetestRun  = verb("retestRun", "POST /runs/{id}/retest", operator, "Start a run that checks whether findings have been fixed", (*Local).retestRun, creates)
	ForkRun    = verb("forkRun", "POST /runs/{id}/delegations/{delegation}/fork", operator, "Start a run from a delegation, at its beginning or before a request", (*Local).forkRun, creates)
	StartDemo  = verb("startDemo", "POST /demo", operator, "Start the demo, whose model is scripted", (*Local).startDemo, creates)
	PreviewRun = verb("previewRun", "POST /preview", operator, "Check a run as starting it would, and show its agents, grants and rules", (*Local).previewRun)
	ResumeRun  = verb("resumeRun", "POST /runs/{id}/resume", operator, "Go on with a run, or give a new turn", (*Local).resumeRun)
	PlanResume = verb("planResume", "GET /runs/{id}/plan", viewer, "Say what a resume would do", (*Local).planResume)
	Message    = verb("messageDelegation", "POST /runs/{id}/delegations/{delegation}/message", operator,
		"Queue a message for a delegation, or give one that has ended a new turn", (*Local).message)
)

// Work is a run as it stands once a request for work has been taken.
type Work struct {
	*audit.Run
	Opened uint64             `json:"opened,omitempty" jsonschema_description:"The commit, as in a cursor, with which the request set the run to work. It is absent if the request did not."`
	Plan   *orchestrator.Plan `json:"plan,omitempty" jsonschema_description:"What a resume does."`
	// Addressed are the delegations that a message or further tasks went to.
	Addressed []string `json:"-"`
}

func (l *Local) work(ctx context.Context, t host.Taken, err error) (w Work, _ error) {
	if err == nil {
		w.Run, err = l.Look(ctx, t.Run)
	}
	w.Opened, w.Plan, w.Addressed = t.Opened, t.Plan, t.Delegations
	return w, err
}

// StartRequest asks for a new run.
type StartRequest struct{ runner.Request }

// SendTo implements Sendable.
func (in *StartRequest) SendTo(server Target) error {
	e := cmp.Or(in.File, &engagement.Engagement{})
	if err := in.inline(); err != nil {
		return err
	}
	if server.Shared { // it would take the file's relative paths from its own workspace
		in.Workspace, in.Model = cmp.Or(in.Workspace, e.Workspace, "."), cmp.Or(in.Model, e.Model)
	}
	if e.Model == "" {
		in.Model = cmp.Or(in.Model, server.Model)
	}
	return absolute(&in.Choices, server)
}

// inline puts the engagement's text in the place of its file.
func (in *StartRequest) inline() error {
	if in.File == nil {
		return nil
	} else if info, err := os.Stat(in.File.File); err == nil && !info.Mode().IsRegular() {
		return Unsupported("an engagement from a pipe", "save it to a file")
	}
	text, err := os.ReadFile(in.File.File)
	in.Engagement = string(text)
	return err
}

// Sequel is what may be chosen for a new run that follows from an earlier one. What is left out is as that run had it.
type Sequel struct {
	RunRef
	Engagement string `json:"engagement,omitempty" jsonschema_description:"The text of an engagement file, whose rules take the place of the run's."`
	runner.Choices
	Key  string                 `json:"-" header:"Idempotency-Key" doc:"As for a start."`
	File *engagement.Engagement `json:"-"`
}

func (in Sequel) request() StartRequest {
	return StartRequest{runner.Request{Engagement: in.Engagement, Choices: in.Choices, Key: in.Key, File: in.File}}
}

// SendTo implements Sendable.
func (in *Sequel) SendTo(server Target) error {
	start := in.request()
	err := start.inline()
	if in.Engagement = start.Engagement; in.File != nil && server.Shared {
		in.Workspace, in.Model = cmp.Or(in.Workspace, in.File.Workspace), cmp.Or(in.Model, in.File.Model)
	}
	return cmp.Or(err, absolute(&in.Choices, server))
}

// RetestRequest asks for a check of a run's findings.
type RetestRequest struct {
	Sequel
	Findings []string `json:"findings,omitempty" jsonschema_description:"The default is all that are neither dismissed nor fixed."`
	Agent    string   `json:"agent,omitempty" jsonschema_description:"The default is retest."`
}

func (l *Local) retestRun(ctx context.Context, in RetestRequest) (Work, error) {
	start := in.request()
	start.Retests, start.Findings, start.Agent = in.Run, in.Findings, in.Agent
	return l.startRun(ctx, start)
}

// ForkRequest asks for a run that starts from a delegation.
type ForkRequest struct {
	Sequel
	Delegation string `json:"-" path:"delegation"`
	At         int    `json:"at,omitempty" jsonschema_description:"The request before which it starts, from 1."`
	Seq        uint64 `json:"seq,omitempty" jsonschema_description:"In the place of at: the event with that request's reply."`
	Library    string `json:"library,omitempty" jsonschema_description:"frozen, which is the default, or today."`
	Message    string `json:"message,omitempty"`
	Network    bool   `json:"network,omitempty" jsonschema_description:"Confirms that the run's scope, as last narrowed, still holds."`
}

func (l *Local) forkRun(ctx context.Context, in ForkRequest) (Work, error) {
	library := strings.ToLower(cmp.Or(in.Library, "frozen"))
	if library != "frozen" && library != "today" || in.At < 0 {
		return Work{}, fault.New("usage", `the library is "frozen" or "today", and requests count from 1`)
	}
	start := in.request()
	start.Network = in.Network
	start.Fork = &orchestrator.Forking{Run: in.Run, Delegation: in.Delegation, At: in.At, Seq: in.Seq, Today: library == "today", Message: strings.TrimSpace(in.Message)}
	return l.startRun(ctx, start)
}

func absolute(c *runner.Choices, server Target) (err error) {
	if !server.Shared {
		return nil
	}
	if c.Model = app.Anchor(c.Model); c.Workspace != "" {
		c.Workspace, err = filepath.Abs(c.Workspace)
	}
	return err
}

func (l *Local) startRun(ctx context.Context, in StartRequest) (Work, error) {
	in.By = l.Caller
	t, err := l.Start(ctx, in.Request)
	return l.work(ctx, t, err)
}

func (l *Local) startDemo(ctx context.Context, _ None) (Work, error) {
	t, err := l.Demo(ctx, l.Caller)
	return l.work(ctx, t, err)
}

func (l *Local) previewRun(ctx context.Context, in StartRequest) (*orchestrator.Preview, error) {
	in.By = l.Caller
	return l.Preview(ctx, in.Request)
}

// ResumeRequest says which run to go on with, and how.
type ResumeRequest struct{ runner.Resumption }

// SendTo implements Sendable.
func (in *ResumeRequest) SendTo(server Target) error { return absolute(&in.Choices, server) }

func (l *Local) resumeRun(ctx context.Context, in ResumeRequest) (Work, error) {
	in.By = l.Caller
	t, err := l.Resume(ctx, in.Resumption)
	return l.work(ctx, t, err)
}

// PlanRequest asks what a resume would do.
type PlanRequest struct {
	RunRef
	Delegation string         `json:"-" query:"delegation" doc:"As for a resume."`
	Message    string         `json:"-" query:"message" doc:"As for a resume."`
	Choices    runner.Choices `json:"-"`
}

// SendTo implements Sendable.
func (in *PlanRequest) SendTo(Target) error {
	if c := in.Choices; c.Model+c.Workspace != "" || len(c.Budget) > 0 {
		return Unsupported("a dry run with --model, --workspace or --budget", "leave those out of the dry run")
	}
	return nil
}

func (l *Local) planResume(ctx context.Context, in PlanRequest) (*orchestrator.Plan, error) {
	return l.Plan(ctx, runner.Resumption{Run: in.Run, Delegation: in.Delegation, Message: in.Message, Choices: in.Choices})
}

// MessageRequest is a message for a delegation.
type MessageRequest struct {
	DelegationRef
	Text    string     `json:"text"`
	Secrets secret.Set `json:"secrets,omitzero" jsonschema_description:"As for a resume."`
	Key     string     `json:"-" header:"Idempotency-Key" doc:"As for a resume."`
	// Via names the MCP client that sends it. One that is a run's root may send Tasks in its place.
	Via   string              `json:"-"`
	Tasks []orchestrator.Task `json:"-"`
}

func (l *Local) message(ctx context.Context, in MessageRequest) (Work, error) {
	t, err := l.Send(ctx, runner.Resumption{
		Run: in.Run, Delegation: in.Delegation, Message: in.Text, Via: in.Via, Key: in.Key, Tasks: in.Tasks, Choices: runner.Choices{By: l.Caller, Secrets: in.Secrets},
	})
	return l.work(ctx, t, err)
}
