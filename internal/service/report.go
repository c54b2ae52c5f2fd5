package service

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/record/report"
)

const reportMedia = "text/markdown text/html text/csv application/sarif+json application/json"

// The verbs of reports.
var (
	ReportRun     = verb("reportRun", "GET /runs/{id}/report", viewer, "Download a run's report", (*Local).reportRun, gives(reportMedia))
	ReportProject = verb("reportProject", "GET /report", viewer, "Download one report of a project's runs", (*Local).reportProject, gives(reportMedia))
	EditReport    = verb("editReport", "POST /runs/{id}/report", operator, "Set a run's project, and its report's title, client and summary", (*Local).editReport)
)

// ReportOptions say how a report is written.
type ReportOptions struct {
	Format          string `json:"-" query:"format" doc:"md, html, csv, sarif or json. The default is md."`
	Baseline        string `json:"-" query:"baseline" doc:"A run, beside which each finding is marked as new or known."`
	Internal        bool   `json:"-" query:"internal" doc:"Add costs, notes and dismissed findings, as json always does."`
	WithCredentials bool   `json:"-" query:"withCredentials" doc:"Show the cookies and tokens that targets sent."`
}

// ReportRequest asks for a run's report.
type ReportRequest struct {
	RunRef
	ReportOptions
}

// ProjectRequest asks for a project's.
type ProjectRequest struct {
	Project string `json:"-" query:"project" doc:"Its name."`
	ReportOptions
}

func (l *Local) reportOf(ctx context.Context, run string, o ReportOptions) (*report.Report, error) {
	r, err := report.Make(ctx, l.Record(run))
	if err == nil && o.WithCredentials {
		reveal := l.Log.Revealer(ctx, run, event.Credential)
		r = event.Masked(r, func(text string, _ event.Text) string { return reveal(text) })
	}
	return r, err
}

func (l *Local) written(ctx context.Context, r *report.Report, o ReportOptions) (File, error) {
	format, err := report.FormatOf(cmp.Or(o.Format, "md"))
	if err != nil {
		return File{}, err
	}
	if r.Internal = o.Internal; o.Baseline != "" {
		id, err := l.Resolve(ctx, o.Baseline)
		if err != nil {
			return File{}, err
		}
		known, err := l.listFindings(ctx, RunRef{id})
		if err != nil {
			return File{}, err
		}
		r.Mark("run "+id[:8], known)
	}
	return fileOf(format.Media, "remit-report-"+r.Run[:8]+"."+format.Name, format.Render(r)), nil
}

func (l *Local) reportRun(ctx context.Context, in ReportRequest) (File, error) {
	r, err := l.reportOf(ctx, in.Run, in.ReportOptions)
	if err != nil {
		return File{}, err
	}
	return l.written(ctx, r, in.ReportOptions)
}

func (l *Local) reportProject(ctx context.Context, in ProjectRequest) (File, error) {
	runs, _, err := l.Sharing().Find(ctx, index.Filter{Project: in.Project})
	if err != nil {
		return File{}, err
	} else if len(runs) == 0 || in.Project == "" {
		return File{}, fault.New("project_not_found", "no run is of the project %q", in.Project).WithHint("give a run its project with: remit report edit RUN --project NAME")
	}
	slices.SortStableFunc(runs, func(a, b *audit.Run) int { return a.Started.Compare(b.Started) })
	parts := make([]*report.Report, len(runs))
	for i, run := range runs {
		if parts[i], err = l.reportOf(ctx, run.ID, in.ReportOptions); err != nil {
			return File{}, err
		}
	}
	return l.written(ctx, report.Combine(parts), in.ReportOptions)
}

// CoverRequest changes the parts that it has.
type CoverRequest struct {
	RunRef
	runner.Cover
}

func (l *Local) editReport(ctx context.Context, in CoverRequest) (*audit.Run, error) {
	return l.Triage(in.Run, l.Caller.Name).EditCover(ctx, in.Cover)
}

// Report returns a run's report as data.
func Report(ctx context.Context, s Service, run string, withCredentials bool) (*report.Report, error) {
	return reportIn(ReportRun.Call(ctx, s, ReportRequest{RunRef{run}, ReportOptions{Format: "json", WithCredentials: withCredentials}}))
}

// ProjectReport is Report for a project.
func ProjectReport(ctx context.Context, s Service, project string, withCredentials bool) (*report.Report, error) {
	return reportIn(ReportProject.Call(ctx, s, ProjectRequest{project, ReportOptions{Format: "json", WithCredentials: withCredentials}}))
}

func reportIn(file File, err error) (r *report.Report, _ error) {
	var text bytes.Buffer
	if err == nil {
		err = file.Write(&text)
	}
	if err == nil {
		err = json.Unmarshal(text.Bytes(), &r)
	}
	return r, err
}
