package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/record/sarif"
	"github.com/remit/remit/internal/run/finding"
)

var levels = map[string]string{"medium": "warning", "low": "note", "info": "note"}

// scores stand for a severity, in the ranges by which GitHub reads one.
var scores = map[string]string{"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}

// asSARIF has a result for each finding that stands. GitHub takes a severity from the rule, so a weakness has one rule for each.
func asSARIF(r *Report) sarif.Log {
	log, run := sarif.New()
	rest, highest, lookalikes := []audit.Finding{}, map[string]string{}, map[string]int{}
	for _, f := range r.Findings {
		if !f.Stands() {
			rest = append(rest, f)
			continue
		}
		id := cmp.Or(f.CWE, "unclassified")
		if highest[id] = cmp.Or(highest[id], f.Severity); highest[id] != f.Severity {
			id += "/" + f.Severity
		}
		lookalikes[f.Fingerprint]++
		run.Add(ruleOf(id, f), sarif.Result{
			Notice: sarif.Notice{
				Level: cmp.Or(levels[f.Severity], "error"), Locations: locate(f),
				Message: sarif.Message(strings.TrimSpace(ended(f.Title)+" "+f.Detail) + "\n\nPlace: " + f.Place + "\n\nRemedy: " + f.Remedy),
			},
			Fingerprints:  map[string]string{"primaryLocationLineHash": fmt.Sprint(f.Fingerprint, ":", lookalikes[f.Fingerprint])},
			BaselineState: map[string]string{finding.New: "new", finding.Known: "unchanged"}[f.Baseline], Properties: f,
		})
	}
	for _, notice := range r.Notices {
		run.Notify(sarif.Notice{Level: "warning", Message: sarif.Message(notice)})
	}
	for _, g := range r.NotCovered {
		run.Notify(sarif.Notice{Level: "warning", Message: sarif.Message("Not covered (" + strings.TrimSpace(g.Delegation+" "+g.Kind) + "): " + ended(g.What) + " " + g.Why)})
	}
	run.Invocations[0].ExecutionSuccessful = r.Status == audit.Completed &&
		!slices.ContainsFunc(r.Agents, func(a Agent) bool { return a.Status != audit.Completed })
	// The rest of the report has no place in the standard but this. A list of every file would pass GitHub's limit.
	others := *r
	others.Findings, others.Runs = rest, nil
	run.Properties = struct {
		*Report
		Coverage string `json:"coverage"`
	}{&others, r.Coverage.Sum()}
	return log
}

// ruleOf describes a rule by its first finding.
func ruleOf(id string, f audit.Finding) sarif.Rule {
	rule := sarif.Rule{
		ID: id, Name: id, HelpURI: cweURL(f.CWE), ShortDescription: &sarif.Text{Text: cmp.Or(f.CWE, "A flaw with no CWE") + ", " + f.Severity},
		FullDescription: &sarif.Text{Text: clip("A flaw that an agent or a reviewer reported, such as: "+f.Title, 1000)},
		Help:            &sarif.Text{Text: strings.TrimSpace("Each alert has its own remedy, and the report has its evidence. " + cweURL(f.CWE))},
		Properties:      map[string]any{"tags": []string{"security"}},
	}
	if cweURL(f.CWE) != "" {
		rule.Properties["tags"] = []string{"security", "external/cwe/" + strings.ToLower(f.CWE)}
	}
	if score, has := scores[f.Severity]; has {
		rule.Properties["security-severity"] = score
	}
	return rule
}

// locate gives a relative path, since GitHub refuses a file with any other kind of URI. An address is written as one.
func locate(f audit.Finding) []sarif.Location {
	at := finding.Locate(f.Place)
	if i := slices.IndexFunc(f.Evidence, func(e audit.Evidence) bool { return e.Kind == event.InFile }); i >= 0 && at.Line == 0 {
		at = finding.Place{Where: f.Evidence[i].Path, Line: f.Evidence[i].Line}
	} else if at.Host != "" {
		at.Where = at.Host + at.Path
	}
	where := sarif.InFile(cmp.Or(path.Clean("/" + strings.ReplaceAll(at.Where, ":", "_"))[1:], "."), max(at.Line, 1), "")
	region := where[0].Physical.Region
	region.EndLine, region.StartColumn, region.EndColumn = max(at.End, region.StartLine), 1, wholeLine
	return where
}

// wholeLine is a column past the end of any line that a person reads.
const wholeLine = 1000
