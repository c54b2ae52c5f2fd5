// Package format has the words that the terminal and a report share.
package format

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/remit/remit/eventlog/event"
)

// Fact is a rule, for people.
type Fact struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// RuleFacts lists the rules that are set.
func RuleFacts(r event.Rules) (all []Fact) {
	if r.Writable {
		all = append(all, Fact{"workspace", []string{"writable"}})
	}
	all = append(append(all, ScopeFacts(r.Scope)...), Fact{"budget", limits(r.Budget.Limits)}, Fact{"each", limits(r.Budget.PerDelegation)})
	if r.Budget.Reserve > 0 {
		all = append(all, Fact{"reserve", []string{fmt.Sprintf("%.3g%% for %s", 100*r.Budget.Reserve, strings.Join(append([]string{"a root"}, r.Budget.ReserveFor...), " or "))}})
	}
	for _, l := range r.Logins {
		all = append(all, Fact{"secret", []string{l.Name + ": " + Takers(l)}})
	}
	all = append(all, Fact{"tools", r.Tools})
	for _, rule := range r.Approvals.Require {
		held := strings.TrimSpace(rule.Tool + " " + rule.Command)
		if rule.HTTP != "" {
			held = "HTTP writes"
		}
		all = append(all, Fact{"approval", []string{fmt.Sprintf("%s, denied after %s", held, millis(r.Approvals.TimeoutMS))}})
	}
	return slices.DeleteFunc(all, Fact.empty)
}

// Takers says who gets a login's value.
func Takers(l event.Login) string {
	if len(l.Hosts) == 0 {
		return "every command"
	}
	return "only requests to " + strings.Join(l.Hosts, ", ")
}

// ScopeFacts lists the parts of a scope that are set.
func ScopeFacts(s *event.Scope) []Fact {
	if s == nil {
		return []Fact{{"network", []string{"none"}}}
	}
	var rate, when []string
	if s.Rate > 0 {
		rate = append(rate, fmt.Sprintf("%.3g requests a second", s.Rate))
	}
	for _, end := range []struct {
		word string
		at   time.Time
	}{{"from", s.Window.From}, {"until", s.Window.Until}} {
		if !end.at.IsZero() {
			when = append(when, end.word+" "+end.at.UTC().Format("2006-01-02 15:04 UTC"))
		}
	}
	if daily := strings.TrimSpace(strings.Join(s.Window.Days, " ") + " " + s.Window.Hours); daily != "" {
		when = append(when, daily+" in "+s.Window.Zone)
	}
	var headers, trust []string
	for _, h := range s.Headers {
		headers = append(headers, h.Name+": "+h.Value)
	}
	if n := strings.Count(s.Trust, "BEGIN CERTIFICATE"); n > 0 {
		trust = append(trust, Count(n, "certificate"))
	}
	return slices.DeleteFunc([]Fact{
		{"allow", s.Allow}, {"deny", s.Deny}, {"opaque", s.Opaque}, {"rate", rate}, {"window", when}, {"headers", headers}, {"trust", trust}, {"upstream", strings.Fields(s.Upstream)},
	}, Fact.empty)
}

func (f Fact) empty() bool { return len(f.Values) == 0 }

func millis(ms int64) string { return (time.Duration(ms) * time.Millisecond).String() }

func limits(l event.Limits) (all []string) {
	for _, one := range []struct {
		n    int
		noun string
	}{{l.Tokens, "token"}, {l.Requests, "request"}, {l.Delegations, "delegation"}} {
		if one.n > 0 {
			all = append(all, Count(one.n, one.noun))
		}
	}
	if l.Cost > 0 {
		all = append(all, fmt.Sprintf("cost %g", l.Cost))
	}
	if l.TimeMS > 0 {
		all = append(all, millis(l.TimeMS))
	}
	return all
}

// Count is n with its noun.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Shorten cuts text after so many characters, and marks the cut.
func Shorten(text string, chars int) string {
	if short := fmt.Sprintf("%.*s", chars, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// Quote shows an author's text in a message.
func Quote(text string) string { return strconv.Quote(Shorten(text, 60)) }

// WriteJSON writes v and a line end, with no escapes for HTML. With no indent it is one line.
func WriteJSON(w io.Writer, v any, indent string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(v)
}

// Neutral spells out control characters, and those that reorder text, but for newline and tab.
func Neutral(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// DescribeBinding says who asked for a secret, and what came of that.
func DescribeBinding(b event.Binding) string {
	asker := "skill " + b.Skill
	switch {
	case b.Server != "":
		asker = "MCP server " + b.Server
	case b.Integration != "":
		asker = "integration " + b.Integration
	case b.Skill == "":
		asker = "the engagement's logins"
	}
	switch b.Withheld {
	case "":
		return "secret " + b.Name + " given to " + asker
	case event.NeedsOperator:
		return "secret " + b.Name + " withheld from " + asker + ", which no operator activated"
	}
	return "secret " + b.Name + " not supplied for " + asker
}
