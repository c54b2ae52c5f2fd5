package service

import (
	"context"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/runner"
)

const findingPath = "/runs/{id}/findings/{finding}"

// The verbs of findings.
var (
	_ = verb("listFindings", "GET /runs/{id}/findings", viewer, "List a run's findings, the most severe first", (*Local).listFindings)
	_ = verb("showFinding", "GET "+findingPath, viewer, "Show a finding with its evidence", (*Local).showFinding)
	_ = verb("confirmFinding", "POST "+findingPath+"/confirm", operator, "Confirm a finding", judging(audit.FindingConfirmed))
	_ = verb("dismissFinding", "POST "+findingPath+"/dismiss", operator, "Dismiss a finding", judging(audit.FindingDismissed))

	AddFinding    = verb("addFinding", "POST /runs/{id}/findings", operator, "Add a person's own finding", (*Local).addFinding)
	JudgeFindings = verb("judgeFindings", "POST /runs/{id}/findings/judge", operator, "Confirm, dismiss, accept or reopen findings", (*Local).judgeFindings)
	EditFindings  = verb("editFindings", "POST /runs/{id}/findings/edit", operator, "Change the words of findings", (*Local).editFindings)
	MergeFindings = verb("mergeFindings", "POST /runs/{id}/findings/merge", operator, "Put findings under the first of them", (*Local).mergeFindings)
	SplitFindings = verb("splitFindings", "POST /runs/{id}/findings/split", operator, "Make merged findings stand alone again", (*Local).splitFindings)
)

func (l *Local) listFindings(ctx context.Context, in RunRef) ([]audit.Finding, error) {
	run, err := l.Look(ctx, in.Run)
	if err != nil {
		return nil, err
	}
	return run.Findings, nil
}

// FindingRef names a finding.
type FindingRef struct {
	Run     string `json:"-" path:"id"`
	Finding string `json:"-" path:"finding"`
}

func (l *Local) showFinding(ctx context.Context, in FindingRef) (*audit.Finding, error) {
	run, err := l.Look(ctx, in.Run)
	if err != nil {
		return nil, err
	}
	return run.Finding(in.Finding)
}

// JudgementRequest is an operator's word on a finding.
type JudgementRequest struct {
	FindingRef
	Note string `json:"note,omitempty"`
}

func judging(status string) func(*Local, context.Context, JudgementRequest) (*audit.Finding, error) {
	return func(l *Local, ctx context.Context, in JudgementRequest) (*audit.Finding, error) {
		run, err := l.Triage(in.Run, l.Caller.Name).Judge(ctx, []string{in.Finding}, status, in.Note)
		if err != nil {
			return nil, err
		}
		return run.Finding(in.Finding)
	}
}

// Selection names some findings of a run. A verb that takes one returns them as they then stand.
type Selection struct {
	RunRef
	Findings []string `json:"findings"`
}

func (s Selection) after(run *audit.Run, err error) ([]audit.Finding, error) {
	if err != nil {
		return nil, err
	} else if len(s.Findings) == 0 {
		return nil, Invalid("no finding is named")
	}
	return run.Named(s.Findings)
}

// JudgementsRequest is an operator's word on several.
type JudgementsRequest struct {
	Selection
	Status string `json:"status" jsonschema_description:"confirmed, dismissed, accepted or open."`
	Note   string `json:"note,omitempty"`
}

func (l *Local) judgeFindings(ctx context.Context, in JudgementsRequest) ([]audit.Finding, error) {
	return in.after(l.Triage(in.Run, l.Caller.Name).Judge(ctx, in.Findings, in.Status, in.Note))
}

// EditRequest changes the words that it has.
type EditRequest struct {
	Selection
	runner.Rewording
}

func (l *Local) editFindings(ctx context.Context, in EditRequest) ([]audit.Finding, error) {
	return in.after(l.Triage(in.Run, l.Caller.Name).Edit(ctx, in.Findings, in.Rewording))
}

// AddRequest is a person's own finding.
type AddRequest struct {
	RunRef
	runner.Rewording
}

func (l *Local) addFinding(ctx context.Context, in AddRequest) (*audit.Finding, error) {
	return l.Triage(in.Run, l.Caller.Name).Add(ctx, in.Rewording)
}

func (l *Local) mergeFindings(ctx context.Context, in Selection) ([]audit.Finding, error) {
	return in.after(l.Triage(in.Run, l.Caller.Name).Merge(ctx, in.Findings))
}

func (l *Local) splitFindings(ctx context.Context, in Selection) ([]audit.Finding, error) {
	return in.after(l.Triage(in.Run, l.Caller.Name).Split(ctx, in.Findings))
}
