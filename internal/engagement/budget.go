package engagement

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
)

const (
	defaultReserve = 0.1
	reporter       = "reporting"
)

type spending struct {
	Tokens, Requests count
	Cost             money
	Time             span
}

type budget struct {
	Run           spending `yaml:",inline"`
	Delegations   count
	PerDelegation spending `yaml:"per_delegation"`
	Reserve       *share
	ReserveFor    list[string] `yaml:"reserve_for"`
}

func (s spending) over(l event.Limits) event.Limits {
	l.Tokens, l.Requests = cmp.Or(int(s.Tokens), l.Tokens), cmp.Or(int(s.Requests), l.Requests)
	l.Cost, l.TimeMS = cmp.Or(float64(s.Cost), l.Cost), cmp.Or(time.Duration(s.Time).Milliseconds(), l.TimeMS)
	return l
}

func (b budget) event() event.Budget { return b.over(event.Budget{}) }

func (b budget) over(out event.Budget) event.Budget {
	first := out.Limits == event.Limits{}
	out.Limits, out.PerDelegation = b.Run.over(out.Limits), b.PerDelegation.over(out.PerDelegation)
	out.Delegations = cmp.Or(int(b.Delegations), out.Delegations)
	if first && out.Limits != (event.Limits{}) {
		out.Reserve, out.ReserveFor = defaultReserve, []string{reporter}
	}
	if b.Reserve != nil {
		out.Reserve = float64(*b.Reserve)
	}
	if b.ReserveFor != nil {
		out.ReserveFor = b.ReserveFor
	}
	return out
}

// Amend returns a budget with the changes, each written as "tokens=4M" or "per_delegation.time=1h".
func Amend(was event.Budget, changes []string) (event.Budget, error) {
	for _, change := range changes {
		key, value, found := strings.Cut(change, "=")
		key = strings.ToLower(strings.TrimSpace(key))
		text := fmt.Sprintf("{%q: %q}", key, value)
		if outer, inner, nested := strings.Cut(key, "."); nested {
			text = fmt.Sprintf("{%q: {%q: %q}}", outer, inner, value)
		}
		var b budget
		if !found {
			return was, fault.New("usage", "the budget %q has no value", change).WithHint("write it like tokens=4M, cost=20, requests=500, time=2h or per_delegation.tokens=500k")
		} else if err := yamlfile.Decode("budget", []byte(text), &b); err != nil {
			f := fault.From(err)
			return was, fault.New("usage", "in the budget, %s", strings.TrimPrefix(f.Message, "budget:1: ")).WithHint("%s", f.Hint)
		}
		was = b.over(was)
	}
	return was, nil
}

// count is a whole number above zero. Zero is refused, since it could mean nothing or no limit.
type count int

var countPattern = regexp.MustCompile(`^(\d{1,3}(?:[,_ ]\d{3})+|\d+(?:\.\d+)?(?:e\+?\d+)?)\s*(k|m|b|thousand|million|billion)?$`)

func (c *count) UnmarshalText(text []byte) error {
	if m := countPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text)))); m != nil {
		n, _ := strconv.ParseFloat(strings.NewReplacer(",", "", "_", "", " ", "").Replace(m[1]), 64) // too large a one is infinite
		n *= map[byte]float64{'1': 1, 'k': 1e3, 't': 1e3, 'm': 1e6, 'b': 1e9}[(m[2] + "1")[0]]
		// 2.000 is two thousand in much of the world.
		if whole := math.Round(n); whole >= 1 && whole < 1e15 && math.Abs(n-whole) < 1e-3 && (m[2] != "" || !strings.Contains(m[1], ".") || strings.Contains(m[1], "e")) {
			*c = count(whole)
			return nil
		}
	}
	return mustBe("a whole number above zero", text, "write it like 200, 500k or 2M, or leave it out for no limit")
}

// money is in the currency of the prices.
type money float64

func (m *money) UnmarshalText(text []byte) error {
	n, err := strconv.ParseFloat(strings.Trim(strings.NewReplacer("USD", "", "EUR", "", "GBP", "").Replace(strings.ToUpper(string(text))), "$€£ "), 64)
	if *m = money(n); err != nil || !(n > 0) || math.IsInf(n, 0) {
		return mustBe("an amount above zero", text, "write it like 25 or 12.50, in the currency of your prices")
	}
	return nil
}

// span is a length of time above zero.
type span time.Duration

func (s *span) UnmarshalText(text []byte) error {
	d, ok := yamlfile.ParseDuration(string(text))
	if *s = span(d); !ok || d < time.Millisecond {
		return mustBe("a length of time above zero", text, "write a number and a unit, such as 90s, 30 minutes or 2h")
	}
	return nil
}

// share is a part of a whole.
type share float64

func (s *share) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		n /= 100
	}
	if *s = share(n); err != nil || !(n >= 0 && n < 1) {
		return mustBe("a share below the whole", text, "write it like 10%")
	}
	return nil
}
