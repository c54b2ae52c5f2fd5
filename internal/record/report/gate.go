package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/run/finding"
)

// Mark says of each finding whether a baseline has it.
func (r *Report) Mark(name string, baseline []audit.Finding) {
	r.Baseline = name
	finding.Mark(r.Findings, baseline)
}

// FindingsIn reads those of a report in JSON or SARIF, the dismissed ones too.
func FindingsIn(text []byte) ([]audit.Finding, bool) {
	type lists struct{ Findings, Dismissed []audit.Finding }
	var either struct {
		lists
		SchemaVersion int
		Runs          []struct {
			Results    []struct{ Properties audit.Finding }
			Properties struct {
				lists
				SchemaVersion int
			}
		}
	}
	if json.Unmarshal(text, &either) != nil {
		return nil, false
	} else if either.SchemaVersion > 0 || len(either.Runs) != 1 {
		return append(either.Findings, either.Dismissed...), either.SchemaVersion > 0
	}
	run := either.Runs[0]
	for _, result := range run.Results {
		run.Properties.Dismissed = append(run.Properties.Dismissed, result.Properties)
	}
	return append(run.Properties.Findings, run.Properties.Dismissed...), run.Properties.SchemaVersion > 0
}

// Gate fails if a finding that stands, and is not known, has the severity or a higher one. It also fails if one could have been missed.
func (r *Report) Gate(severity string) error {
	var ids, lost, failed []string
	for _, f := range r.Findings {
		if f.Stands() && f.Baseline != finding.Known && finding.Rank(f.Severity) <= finding.Rank(severity) {
			ids = append(ids, f.ID)
		}
	}
	for _, g := range r.NotCovered {
		if g.Kind == unproven && finding.Rank(g.Severity) <= finding.Rank(severity) {
			lost = append(lost, fmt.Sprintf("%q", clip(g.What, 80)))
		}
	}
	for _, a := range r.Agents {
		if a.Status == audit.Failed {
			failed = append(failed, a.name())
		}
	}
	switch noun := map[bool]string{true: "finding", false: "new finding"}[r.Baseline == ""]; {
	case len(ids) > 0:
		return fault.New("findings_present", "%s at or above %s: %s", format.Count(len(ids), noun), severity, strings.Join(ids, ", ")).
			WithHint(`fix them, or set aside those that are wrong with "remit findings dismiss"`)
	case len(lost) > 0:
		return fault.New("findings_lost", "%s at or above %s could not be recorded: %s", format.Count(len(lost), "claim"), severity, strings.Join(lost, ", ")).
			WithHint(`the report lists them as not covered; check each, and record it under that title with "remit findings add"`)
	case len(failed) > 0 || r.Status == audit.Failed:
		return fault.New("review_incomplete", "the work is incomplete, so flaws may have been missed: %s failed", cmp.Or(strings.Join(failed, ", "), "the run")).
			WithHint("go on with: remit resume %s", strings.TrimSpace(fmt.Sprintf("%.8s %s", r.Run, strings.TrimPrefix(cmp.Or(failed...), "root"))))
	}
	return nil
}

// Tally is the findings in a few words, as "3 findings: 1 high, 2 low; 1 fixed".
func Tally(findings []audit.Finding) string {
	standing := slices.DeleteFunc(slices.Clone(findings), func(f audit.Finding) bool { return !f.Stands() })
	var parts []string
	for _, c := range counts(standing) {
		if c.N > 0 {
			parts = append(parts, fmt.Sprint(c.N, " ", c.Severity))
		}
	}
	text, others := strings.TrimSuffix(format.Count(len(standing), "finding")+": "+strings.Join(parts, ", "), ": "), map[string]int{}
	for _, f := range findings {
		if others[f.Status]++; f.Stands() {
			others[f.Baseline]++
			others[f.Retest]++
		}
	}
	for _, kind := range []string{finding.New, finding.Known, finding.StillOpen, finding.NotChecked, finding.Fixed, finding.Accepted, finding.Dismissed} {
		if others[kind] > 0 {
			text += fmt.Sprintf("; %d %s", others[kind], spaced(kind))
		}
	}
	return text
}

func spaced(word string) string { return strings.ReplaceAll(word, "-", " ") }

type count struct {
	Severity string
	N        int
}

// counts has those that stand.
func counts(findings []audit.Finding) (all []count) {
	for _, severity := range finding.Severities() {
		all = append(all, count{Severity: severity})
	}
	for _, f := range findings {
		if f.Stands() {
			all[finding.Rank(f.Severity)].N++
		}
	}
	return all
}
