package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/tool"
)

// maxFindings bounds the reports of one session.
const maxFindings = 200

type findingArguments struct {
	Title    string          `json:"title"`
	Severity string          `json:"severity"`
	Place    string          `json:"place"`
	CWE      json.RawMessage `json:"cwe"` // models send 89 as well as "CWE-89"
	Remedy   string          `json:"remedy"`
	Detail   string          `json:"detail"`
	Evidence string          `json:"evidence"`
}

// findingTool looks for evidence in the log, which has what compaction has dropped. It is
// Resumable so that the results before it are stored when it looks.
func findingTool(log *eventlog.Log, work eventlog.Work, conceal func(string) string) tool.Tool {
	return tool.New(tool.ReportFinding, tool.Resumable, func(ctx context.Context, _ tool.Call, args findingArguments) (tool.Result, error) {
		var cwe string
		if json.Unmarshal(args.CWE, &cwe) != nil {
			cwe = string(args.CWE)
		}
		report, err := finding.Tidy(event.FindingReported{
			Claim:  event.Claim{Title: args.Title, Severity: args.Severity, Place: args.Place, CWE: cwe, Remedy: args.Remedy},
			Detail: args.Detail, Quote: conceal(args.Evidence),
		})
		if err != nil {
			return tool.Failure(err), nil
		}
		history, err := log.Session(work.Run, work.Session).Read(ctx)
		if err != nil {
			return tool.Result{}, err
		}
		search, reported := finding.NewSearch(report, log.Fetch(ctx)), 0
		for _, e := range history {
			if e.Type == report.Type() {
				reported++
			} else if strings.HasPrefix(string(e.Type), "tool/") {
				data, err := eventlog.Decode(e, log.Fetch(ctx))
				if err == nil {
					err = search.Take(e.Seq, data)
				}
				if err != nil {
					return tool.Result{}, err
				}
			}
		}
		if report, err = search.Found(); err == nil && reported >= maxFindings {
			err = fault.New("finding_limit_exceeded", "you have reported %d findings, which is the most", reported).WithHint("sum up the rest in your final reply")
		}
		if err != nil {
			return tool.Failure(err), nil
		}
		return tool.Result{Text: fmt.Sprintf("Recorded, with evidence from a result of %s.", report.Tool), Events: []event.Data{report}}, nil
	})
}
