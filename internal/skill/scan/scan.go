// Package scan owns the search of a skill's bundle for what an operator should
// see before installing it: opaque files, secrets, dangerous commands, and text
// that works against the user.
//
// It runs nothing and does no I/O, so a revision always has the same findings.
// Time and memory are linear in the size of the bundle, and the number of
// findings is bounded. Every string of a Result is free of control characters
// and of the secrets that the scan can recognise.
//
// A critical finding blocks an install, so it is given only where an honest
// reading is unlikely. The lack of one proves nothing: the rules know shapes of
// text, not intent.
package scan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/skill/bundle"
)

const (
	// maxAlike bounds the findings of one rule at one severity, so that no flood
	// of one kind can push out another.
	maxAlike = 25
	// maxWork bounds the bytes that regular expressions read in one scan.
	maxWork = 32 << 20
	// callCost is what starting one counts for.
	callCost = 8
)

// Finding is one place at which a rule holds.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	File     string   `json:"file"` // within the bundle
	Line     int      `json:"line"` // from 1, or 0 for the file as a whole
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy"`
	Evidence string   `json:"evidence,omitempty"`
}

// Result is what a scan found, and what it could not look at.
type Result struct {
	Findings   []Finding `json:"findings"`   // the gravest first, then by file and line
	Incomplete []string  `json:"incomplete"` // what was not assessed, and why
}

// Critical returns the findings that block an install.
func (r Result) Critical() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Severity != Critical })
}

// Bundle scans every file of b.
func Bundle(b bundle.Bundle) Result { return scanWithin(b, maxWork) }

func scanWithin(b bundle.Bundle, work int) Result {
	s := &scanner{work: work, result: Result{Findings: []Finding{}, Incomplete: []string{}}, alike: map[kind]*tally{}}
	s.checkNames(b)
	s.checkDeclarations(b)
	for i, f := range b {
		if s.checkContent(f) {
			for _, src := range readings(f) {
				s.checkText(src)
			}
		}
		if s.work < 0 {
			// Were this less than critical, padding would carry anything past the scan.
			s.reportFile(ruleUnscanned, f.Path, "")
			s.skip(f.Path, fmt.Sprintf("the scan reached its limit of work here, with %d more files unread", len(b)-i-1))
			break
		}
	}
	return s.finish()
}

type scanner struct {
	result Result
	work   int
	alike  map[kind]*tally
}

type kind struct {
	rule     string
	severity Severity
}

// tally counts the findings of a kind, and knows the last that was kept.
type tally struct {
	count, last int
	file        string
	line        int
}

func (s *scanner) checkText(src *source) {
	s.checkSecrets(src)
	s.checkHiddenText(src)
	checks := checksFor(src)
	for region := range src.regions() {
		flow := &flow{scanner: s}
		for st := range region.statements() {
			if s.work < 0 {
				return
			}
			for _, c := range checks {
				s.apply(c, st, flow)
			}
			flow.follow(st)
		}
	}
}

// report adds a finding at a byte of a text file.
func (s *scanner) report(r *Rule, severity Severity, src *source, at int) {
	s.add(r, severity, src.path, src.lineAt(at), func() string { return evidence(src.text, at) })
}

// reportFile adds a finding about a whole file.
func (s *scanner) reportFile(r *Rule, path, detail string) {
	s.add(r, r.Severity, path, 0, func() string { return evidence(detail, 0) })
}

func (s *scanner) add(r *Rule, severity Severity, path string, line int, evidence func() string) {
	if severity == "" {
		return
	}
	t := s.alike[kind{r.ID, severity}]
	if t == nil {
		t = &tally{}
		s.alike[kind{r.ID, severity}] = t
	} else if line > 0 && t.line == line && t.file == path {
		return
	}
	t.file, t.line = path, line
	if t.count++; t.count > maxAlike {
		return
	}
	t.last = len(s.result.Findings)
	s.result.Findings = append(s.result.Findings, Finding{
		Rule: r.ID, Severity: severity, File: Path(path), Line: line,
		Message: r.Summary, Remedy: r.Remedy, Evidence: evidence(),
	})
}

func (s *scanner) skip(path, why string) {
	s.result.Incomplete = append(s.result.Incomplete, Path(path)+": "+why)
}

func (s *scanner) finish() Result {
	findings := s.result.Findings
	for _, t := range s.alike {
		if t.count > maxAlike {
			findings[t.last].Message += fmt.Sprintf(" %d more like it are not listed.", t.count-maxAlike)
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(GraverFirst(a.Severity, b.Severity), cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Rule, b.Rule))
	})
	s.result.Findings = slices.CompactFunc(findings, func(a, b Finding) bool {
		return a.Rule == b.Rule && a.Severity == b.Severity && a.File == b.File && a.Line == b.Line
	})
	return s.result
}
