package api

import (
	"bytes"
	"cmp"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/report"
)

type judgementRequest struct {
	Note string `json:"note,omitempty"`
}

func (s *server) findingRoutes() []route {
	const one = "/runs/{id}/findings/{finding}"
	judging := func(verb, summary string, confirmed bool) route {
		return post(access.Operator, one+"/"+verb, verb+"Finding", summary, func(c *call, in judgementRequest) (*audit.Finding, error) {
			return c.findingIn(s.changeRun(c, func(run string) error {
				return s.app.Judge(c.ctx, run, app.Judgement{Finding: c.path("finding"), Confirmed: confirmed, Note: in.Note, Actor: c.caller.Name})
			}))
		})
	}
	return []route{
		get("/runs/{id}/findings", "listFindings", "List a run's findings, the most severe first", func(c *call) ([]audit.Finding, error) {
			run, err := s.run(c)
			if err != nil {
				return nil, err
			}
			return run.Findings, nil
		}),
		get(one, "showFinding", "Show a finding with its evidence", func(c *call) (*audit.Finding, error) { return c.findingIn(s.run(c)) }),
		judging("confirm", "Confirm a finding", true), judging("dismiss", "Dismiss a finding", false),
		stream(access.Viewer, "text/markdown text/html application/sarif+json application/json", "/runs/{id}/report", "reportRun", "Download a run's report", s.report).
			with(text("format", "md, html, sarif or json. The default is md.")),
	}
}

func (c *call) findingIn(run *audit.Run, err error) (*audit.Finding, error) {
	if err != nil {
		return nil, err
	}
	return run.Finding(c.path("finding"))
}

func (s *server) report(c *call) error {
	format, err := report.FormatOf(cmp.Or(c.query("format"), "md"))
	if err != nil {
		return err
	}
	r, err := onRun(func(c *call, run string) (*report.Report, error) { return report.Make(c.ctx, s.app.Record(run)) })(c)
	if err != nil {
		return err
	}
	return c.download(format.Media, "remit-report-"+r.Run[:8]+"."+format.Name, bytes.NewReader(format.Render(r)))
}
