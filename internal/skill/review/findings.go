package review

import (
	"github.com/remit/remit/internal/skill/scan"
)

// maxPerRule bounds the findings of each rule that a review adds to the scan's.
const maxPerRule = 100

// findings gathers those.
type findings struct {
	list   []scan.Finding
	counts map[string]int // by rule
}

func (f *findings) add(r scan.Rule, file string, line int, evidence string) {
	if f.counts[r.ID]++; f.counts[r.ID] <= maxPerRule {
		f.list = append(f.list, scan.Finding{
			Rule: r.ID, Severity: r.Severity, File: scan.Path(file), Line: line,
			Message: r.Summary, Remedy: r.Remedy, Evidence: shown(evidence),
		})
	}
}
