package report

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/format"
)

type document struct{ bytes.Buffer }

// block writes a paragraph. Its arguments must have been escaped.
func (d *document) block(format string, args ...any) { fmt.Fprintf(d, format+"\n\n", args...) }

func markdown(r *Report) []byte {
	var d document
	d.block("# Report: %s", inline(clip(r.Objective, 200)))
	for _, notice := range r.Notices {
		d.block("> **%s**", inline(notice))
	}
	d.table(r.overview())
	d.block("## Summary\n\n%s. Not covered: %s.", Tally(slices.Concat(r.Findings, r.Dismissed)), format.Count(len(r.NotCovered), "item"))
	if len(r.Findings) > 0 {
		d.WriteString("| ID | Severity | Finding | Place | Status |\n|---|---|---|---|---|\n")
		for _, f := range r.Findings {
			fmt.Fprintf(&d, "| [%s](#%s) | %s | %s | %s | %s |\n", f.ID, strings.ToLower(f.ID), inline(f.Severity), inline(f.Title), inline(f.Place), f.Status)
		}
		d.WriteString("\n")
	}
	if r.Result != "" {
		d.block("The run's last reply, which Remit has not checked:\n\n%s", fenced(clipLines(r.Result)))
	}
	d.block("## Findings\n\n%s", map[bool]string{true: evidenceLead, false: noFindings}[len(r.Findings) > 0])
	d.findings(r.Findings)
	if len(r.Dismissed) > 0 {
		d.block("## Dismissed findings")
		d.findings(r.Dismissed)
	}
	for _, s := range r.sections() {
		if d.block("## %s", s.Title); len(s.Rows) == 0 {
			d.block("%s", s.Empty)
		} else {
			d.table(s)
		}
	}
	return d.Bytes()[:d.Len()-1]
}

func (d *document) findings(all []audit.Finding) {
	for _, f := range all {
		d.block("### %s\n\n**%s**", f.ID, inline(f.Title))
		var s section
		s.fact("Severity", plain(f.Severity))
		s.fact("Place", code(f.Place))
		s.fact("Weakness", plain(f.CWE))
		s.fact("Status", plain(f.Status))
		s.fact("Judgement", plain(judgement(f)))
		s.fact("Detail", plain(f.Detail))
		s.fact("Remedy", plain(f.Remedy))
		for _, row := range s.Rows {
			fmt.Fprintf(d, "- %s: %s\n", row[0].Text, row[1].markdown())
		}
		d.WriteString("\n")
		for _, e := range f.Evidence {
			d.block("Evidence from %s. The call, and the passage of its result:\n\n%s\n\n%s", source(e), fenced(describe(e.Tool, e.Arguments)), fenced(e.Quote))
		}
	}
}

func (d *document) table(s section) {
	if s.Lead != "" {
		d.block("%s", s.Lead)
	}
	if s.Head != nil {
		fmt.Fprintf(d, "| %s |\n%s|\n", strings.Join(s.Head, " | "), strings.Repeat("|---", len(s.Head)))
	}
	for _, row := range s.Rows {
		cells := make([]string, len(row))
		for i, c := range row {
			cells[i] = c.markdown()
		}
		if s.Head == nil {
			fmt.Fprintf(d, "- %s\n", strings.Join(cells, ": "))
		} else {
			fmt.Fprintf(d, "| %s |\n", strings.Join(cells, " | "))
		}
	}
	d.WriteString("\n")
}

func (c cell) markdown() string {
	out := inline(c.Text)
	// Readers disagree on what ends a code span in a table, so text with these is escaped instead.
	if c.Code && c.Text != "" && !strings.ContainsAny(c.Text, "`|<") {
		out = "`" + oneLine(format.Neutral(c.Text)) + "`"
	}
	if c.Note != "" {
		out += " (" + inline(c.Note) + ")"
	}
	return out
}

// markup is what could begin emphasis, a link, a tag, a formula or a cell within a line.
var markup = regexp.MustCompile("(?i)[\\\\`*_~\\[\\]<>&|#$@]|://|www\\.")

// inline is text on one line, which must not be put at the start of one.
func inline(s string) string {
	return markup.ReplaceAllStringFunc(oneLine(format.Neutral(s)), func(m string) string {
		if len(m) == len("www.") {
			return m[:3] + `\.`
		}
		return `\` + m
	})
}

// fenced is a block whose fence is longer than any in s.
func fenced(s string) string {
	fence := "```"
	for strings.Contains(s, fence) {
		fence += "`"
	}
	return fence + "text\n" + strings.TrimRight(format.Neutral(s), "\n") + "\n" + fence
}

// clipLines bounds a text and keeps its lines.
func clipLines(s string) string {
	if runes := []rune(s); len(runes) > 20_000 {
		return string(runes[:20_000]) + "\n[cut: the JSON report has all of it]"
	}
	return strings.TrimSpace(s)
}
