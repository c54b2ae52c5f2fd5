package engagement

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress"
)

type scope struct {
	Allow, Deny list[yamlfile.Located[string]]
	Rate        rate
	Window      yamlfile.Located[window]
}

func (s *scope) event(file string, line int) (out *event.Scope, err error) {
	if s == nil || len(s.Allow) == 0 {
		return nil, yamlfile.Invalid(file, line, `"scope" allows nothing`).WithHint(`list the hosts under "allow", or leave the scope out for no network`)
	}
	respell := func(typed []yamlfile.Located[string], as func(string) (string, error)) (entries []string) {
		for _, one := range typed {
			entry, bad := as(one.Value)
			entries, err = append(entries, entry), cmp.Or(err, at(file, one.Line, bad))
		}
		return entries
	}
	out = &event.Scope{Rate: float64(s.Rate)}
	if out.Allow, out.Deny = respell(s.Allow, egress.Allowed), respell(s.Deny, egress.Denied); err != nil {
		return nil, err
	}
	out.Window, err = s.Window.Value.event(file, s.Window.Line)
	return out, err
}

// at gives an error its place in the file.
func at(file string, line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", file, line, err)
}

// rate is connections a second.
type rate float64

var ratePattern = regexp.MustCompile(`^([0-9.]+)\s*(?:rps|(?:requests?|reqs?|connections?)?\s*(?:/|per|a|an)\s*(s|sec|second|m|min|minute|h|hr|hour))?$`)

func (r *rate) UnmarshalText(text []byte) error {
	if m := ratePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text)))); m != nil {
		if n, err := strconv.ParseFloat(m[1], 64); err == nil && n > 0 {
			*r = rate(n / map[byte]float64{'s': 1, 'm': 60, 'h': 3600}[(m[2] + "s")[0]])
			return nil
		}
	}
	return mustBe("a rate above zero", text, "write it like 10/s or 300 per minute")
}
