// Package finding owns what makes a finding: the form of its fields, its place, what counts
// as evidence, and the Book into which a run's reports and judgements are folded. It does no I/O.
package finding

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"cmp"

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

var (
	cwePattern   = regexp.MustCompile(`(?i)^(?:cwe)?[-_: ]*0*([1-9]\d{0,4})(?:$|[:(,/ ])`)
	owaspPattern = regexp.MustCompile(`(?i)^(?:owasp\b|(?:A|API|LLM|M)\d\d?\b)`)
)

// Tidy returns the words with each field in its one spelling, or says which cannot be used.
// With no severity, that of the CVSS score is taken.
func Tidy(w event.Wording) (_ event.Wording, err error) {
	w.Title, w.Place, w.CWE, w.OWASP = oneLine(w.Title), InWorkspace(oneLine(w.Place)), oneLine(w.CWE), oneLine(w.OWASP)
	w.Remedy, w.Detail, w.Impact, w.Steps = strings.TrimSpace(w.Remedy), strings.TrimSpace(w.Detail), strings.TrimSpace(w.Impact), strings.TrimSpace(w.Steps)
	switch m := cwePattern.FindStringSubmatch(w.CWE); {
	case m != nil:
		w.CWE = "CWE-" + m[1]
	case owaspPattern.MatchString(w.CWE):
		w.CWE, w.OWASP = "", cmp.Or(w.OWASP, w.CWE)
	case w.CWE != "":
		return w, tool.Invalid("%.40q is not a CWE", w.CWE).WithHint("give one such as CWE-89, or leave it out")
	}
	for _, f := range []struct {
		name, text string
		most       int
		required   bool
	}{
		{"title", w.Title, 200, true}, {"place", w.Place, 500, true}, {"remedy", w.Remedy, 2000, false},
		{"detail", w.Detail, 4000, false}, {"impact", w.Impact, 2000, false}, {"steps", w.Steps, 4000, false}, {"owasp", w.OWASP, 100, false},
	} {
		if f.text == "" && f.required {
			return w, tool.Invalid("argument %q is required", f.name)
		} else if err := Bounded(f.name, f.text, f.most); err != nil {
			return w, err
		}
	}
	if w.CVSS = strings.ToUpper(squeeze(w.CVSS)); w.CVSS != "" {
		score, err := Score(w.CVSS)
		if err != nil {
			return w, err
		}
		w.Severity = cmp.Or(w.Severity, Rating(score))
	}
	w.Severity, err = Severity(w.Severity)
	return w, err
}

// Bounded fails for an argument that has more characters than that.
func Bounded(name, text string, most int) error {
	if n := utf8.RuneCountInString(text); n > most {
		return tool.Invalid("argument %q has %d characters", name, n).WithHint("keep it to %d", most)
	}
	return nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// words is the letters and digits of text, in lower case.
func words(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// MaxSummary bounds the characters of a report's.
const MaxSummary = 10_000
