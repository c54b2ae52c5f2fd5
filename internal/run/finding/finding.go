// Package finding owns what makes a finding: its severities, the form of its
// fields, when two are the same, and what counts as evidence. It does no I/O.
package finding

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/tool"
)

// Severities lists them from the most severe.
func Severities() []string { return []string{"critical", "high", "medium", "low", "info"} }

// Rank is 0 for the most severe. What is no severity ranks with it, so that it cannot slip past a threshold.
func Rank(severity string) int { return max(0, slices.Index(Severities(), severity)) }

// Severity reads one as it was typed.
func Severity(typed string) (string, error) {
	severity := strings.ToLower(strings.TrimSpace(typed))
	if severity == "informational" {
		severity = "info"
	}
	if !slices.Contains(Severities(), severity) {
		return "", fault.New("severity_invalid", "%.40q is not a severity", typed).WithHint("give one of %s", strings.Join(Severities(), ", "))
	}
	return severity, nil
}

var cwePattern = regexp.MustCompile(`(?i)^(?:cwe)?[-_: ]*0*([1-9]\d{0,4})(?:$|[:(, ])`)

// Tidy returns a report with each field in its one spelling, or says which cannot be used.
func Tidy(r event.FindingReported) (_ event.FindingReported, err error) {
	r.Title, r.Place = oneLine(r.Title), oneLine(r.Place)
	r.Remedy, r.Detail, r.CWE = strings.TrimSpace(r.Remedy), strings.TrimSpace(r.Detail), strings.TrimSpace(r.CWE)
	for _, prefix := range []string{"/workspace/", "$WORKSPACE/", "${WORKSPACE}/", "./"} {
		r.Place = strings.TrimPrefix(r.Place, prefix)
	}
	for _, f := range []struct {
		name, text string
		most       int
	}{{"title", r.Title, 200}, {"place", r.Place, 500}, {"remedy", r.Remedy, 2000}, {"evidence", strings.TrimSpace(r.Quote), maxQuote}, {"detail", r.Detail, 4000}} {
		if f.text == "" && f.name != "detail" {
			return r, tool.Invalid("argument %q is required", f.name)
		}
		if n := utf8.RuneCountInString(f.text); n > f.most {
			return r, tool.Invalid("argument %q has %d characters", f.name, n).WithHint("keep it to %d", f.most)
		}
	}
	if r.Severity, err = Severity(r.Severity); err != nil {
		return r, err
	}
	if m := cwePattern.FindStringSubmatch(r.CWE); m != nil {
		r.CWE = "CWE-" + m[1]
	} else if r.CWE != "" {
		return r, tool.Invalid("%.40q is not a CWE", r.CWE).WithHint("give one such as CWE-89, or leave it out")
	}
	return r, nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

var linePattern = regexp.MustCompile(`(?i)^(.+?)(?::|#L|,? \(?lines? )(\d{1,9})(?:[-–:,] ?L?\d+)*\)?(?: \(.*\))?$`)

// Locate splits a place into a file or an address, and the first line that it names, or 0.
func Locate(place string) (where string, line int) {
	m := linePattern.FindStringSubmatch(place)
	if m == nil || strings.Contains(place, "://") {
		return place, 0
	}
	line, _ = strconv.Atoi(m[2]) // at most nine digits
	return m[1], line
}

// Same reports whether two claims are one finding: at one place, they have one
// title or, if the place is a line, one CWE. A whole file or site can have two flaws of a kind.
func Same(a, b event.Claim) bool {
	whereA, lineA := Locate(a.Place)
	whereB, lineB := Locate(b.Place)
	if strings.TrimRight(whereA, "/") != strings.TrimRight(whereB, "/") || lineA != lineB {
		return false
	}
	return words(a.Title) == words(b.Title) || (lineA > 0 && a.CWE != "" && a.CWE == b.CWE)
}

// words is the letters and digits of text, in lower case.
func words(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
