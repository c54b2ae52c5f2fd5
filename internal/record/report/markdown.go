package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/format"
)

type document struct{ bytes.Buffer }

// block writes a paragraph. Its arguments must have been escaped.
func (d *document) block(format string, args ...any) { fmt.Fprintf(d, format+"\n\n", args...) }

func markdown(r *Report) []byte {
	var d document
	d.block("# Report: %s", inline(r.title()))
	for _, notice := range r.Notices {
		d.block("> **%s**", inline(notice))
	}
	d.table(r.overview())
	d.block("## Summary")
	d.prose(r.summary())
	if len(r.Findings) > 0 {
		d.WriteString("| ID | Severity | Finding | Place | Status |\n|---|---|---|---|---|\n")
		for _, f := range r.Findings {
			fmt.Fprintf(&d, "| [%s](#%s) | %s | %s | %s | %s |\n", f.ID, strings.ToLower(strings.ReplaceAll(f.ID, ".", "")), inline(f.Severity), inline(f.Title), inline(f.Place), inline(State(f)))
		}
		d.WriteString("\n")
	}
	d.sections(r.opening())
	d.block("## Findings\n\n%s", map[bool]string{true: evidenceLead, false: noFindings}[len(r.Findings) > 0])
	d.findings(r.Findings)
	if len(r.Dismissed) > 0 && r.Internal {
		d.block("## Dismissed findings")
		d.findings(r.Dismissed)
	}
	d.sections(r.closing())
	return d.Bytes()[:d.Len()-1]
}

func (d *document) sections(all []section) {
	for _, s := range all {
		if d.block("## %s", s.Title); len(s.Rows) > 0 {
			d.table(s)
		} else if s.Empty != "" {
			d.block("%s", s.Empty)
		}
		d.prose(s.After)
	}
}

func (d *document) findings(all []audit.Finding) {
	for _, f := range flat(all) {
		if f.Into == "" {
			d.block("### %s\n\n**%s**", f.ID, inline(f.Title))
		} else {
			d.block("#### %s, merged into %s\n\n**%s**", f.ID, f.Into, inline(f.Title))
		}
		var s section
		s.fact("Severity", plain(f.Severity))
		s.fact("Status", plain(State(f)))
		s.Rows = append(s.Rows, facts(f).Rows...)
		d.table(s)
		d.prose(body(f))
	}
}

func (d *document) prose(all []block) {
	for _, b := range all {
		switch b.Kind {
		case "heading":
			d.block("**%s**", inline(b.Text))
		case "pre":
			d.block("%s", fenced(b.Text))
		case "caption":
			d.block("%s", atStart(inline(b.Text)))
		case "ol", "ul":
			for i, item := range b.Items {
				fmt.Fprintf(d, "%s %s\n", map[string]string{"ul": "-", "ol": fmt.Sprint(b.Start+i, ".")}[b.Kind], running(item))
			}
			d.WriteString("\n")
		default:
			d.block("%s", running(b.Text))
		}
	}
}

// running is a paragraph with its code.
func running(text string) string {
	var out strings.Builder
	for _, span := range spans(text) {
		if span.Code {
			out.WriteString(span.markdown())
		} else { // the dots keep the spaces at its ends
			out.WriteString(strings.TrimSuffix(inline("." + span.Text + ".")[1:], "."))
		}
	}
	return atStart(strings.TrimSpace(out.String()))
}

var lineMarkup = regexp.MustCompile(`^(\d*)([-+=.):])`)

// atStart makes what inline returns fit to begin a line.
func atStart(text string) string { return lineMarkup.ReplaceAllString(text, `$1\$2`) }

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
