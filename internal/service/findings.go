package service

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/record/report"
)

// The verbs of findings, and of the report.
var (
	_              = verb("listFindings", "GET /runs/{id}/findings", viewer, "List a run's findings, the most severe first", (*Local).listFindings)
	_              = verb("showFinding", "GET /runs/{id}/findings/{finding}", viewer, "Show a finding with its evidence", (*Local).showFinding)
	ConfirmFinding = verb("confirmFinding", "POST /runs/{id}/findings/{finding}/confirm", operator, "Confirm a finding", judging(true))
	DismissFinding = verb("dismissFinding", "POST /runs/{id}/findings/{finding}/dismiss", operator, "Dismiss a finding", judging(false))
	ReportRun      = verb("reportRun", "GET /runs/{id}/report", viewer, "Download a run's report", (*Local).reportRun,
		gives("text/markdown text/html application/sarif+json application/json"))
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

func judging(confirmed bool) func(*Local, context.Context, JudgementRequest) (*audit.Finding, error) {
	return func(l *Local, ctx context.Context, in JudgementRequest) (*audit.Finding, error) {
		if err := l.Judge(ctx, in.Run, runner.Judgement{Finding: in.Finding, Confirmed: confirmed, Note: in.Note, Actor: l.Caller.Name}); err != nil {
			return nil, err
		}
		return l.showFinding(ctx, in.FindingRef)
	}
}

// ReportRequest asks for a run's report.
type ReportRequest struct {
	RunRef
	Format          string `json:"-" query:"format" doc:"md, html, sarif or json. The default is md."`
	WithCredentials bool   `json:"-" query:"withCredentials" doc:"Show the cookies and tokens that targets sent."`
}

func (l *Local) reportRun(ctx context.Context, in ReportRequest) (File, error) {
	format, err := report.FormatOf(cmp.Or(in.Format, "md"))
	if err != nil {
		return File{}, err
	}
	r, err := report.Make(ctx, l.Record(in.Run))
	if err != nil {
		return File{}, err
	}
	if in.WithCredentials {
		reveal := l.Log.Revealer(ctx, in.Run, event.Credential)
		r = event.Masked(r, func(text string, _ event.Text) string { return reveal(text) })
	}
	return fileOf(format.Media, "remit-report-"+r.Run[:8]+"."+format.Name, format.Render(r)), nil
}

// Report returns a run's report as data.
func Report(ctx context.Context, s Service, run string, withCredentials bool) (r *report.Report, err error) {
	var text bytes.Buffer
	file, err := ReportRun.Call(ctx, s, ReportRequest{RunRef{run}, "json", withCredentials})
	if err == nil {
		err = file.Write(&text)
	}
	if err == nil {
		err = json.Unmarshal(text.Bytes(), &r)
	}
	return r, err
}
