package report

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/record/sarif"
	"github.com/remit/remit/internal/run/finding"
)

var levels = map[string]string{"medium": "warning", "low": "note", "info": "note"}

func asSARIF(r *Report) sarif.Log {
	log, run := sarif.New()
	for _, f := range slices.Concat(r.Findings, r.Dismissed) {
		result := sarif.Result{
			Notice: sarif.Notice{
				Level: cmp.Or(levels[f.Severity], "error"), Locations: locate(f.Place),
				Message: sarif.Message(strings.TrimSpace(ended(f.Title)+" "+f.Detail) + "\n\nRemedy: " + f.Remedy),
			},
			Suppressions: []sarif.Suppression{}, Properties: f,
		}
		if f.Status == audit.FindingDismissed {
			result.Suppressions = []sarif.Suppression{{Kind: "external", Status: "accepted", Justification: judgement(f)}}
		}
		run.Add(sarif.Rule{ID: cmp.Or(f.CWE, "unclassified"), HelpURI: cweURL(f.CWE)}, result)
	}
	for _, notice := range r.Notices {
		run.Notify(sarif.Notice{Level: "warning", Message: sarif.Message(notice)})
	}
	for _, g := range r.NotCovered {
		run.Notify(sarif.Notice{Level: "warning", Message: sarif.Message("Not covered (" + strings.TrimSpace(g.Delegation+" "+g.Kind) + "): " + ended(g.What) + " " + g.Why)})
	}
	run.Invocations[0].ExecutionSuccessful = r.Status == audit.Completed &&
		!slices.ContainsFunc(r.Agents, func(a Agent) bool { return a.Status != audit.Completed })
	// The rest of the report has no place in the standard but this.
	run.Properties = struct {
		*Report
		Findings  any `json:"findings,omitempty"`
		Dismissed any `json:"dismissed,omitempty"`
	}{Report: r}
	return log
}

func locate(place string) []sarif.Location {
	if address, err := url.Parse(place); err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https") {
		address.RawQuery = address.Query().Encode() // which may have been typed with spaces
		return sarif.At(address.String())
	}
	file, line := finding.Locate(place)
	return sarif.InFile(file, line, "")
}
