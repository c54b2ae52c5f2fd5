package budget

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/remit/remit/eventlog/event"
)

const (
	// assumedOutput is the limit of a request that had none, where tokens or cost are limited.
	assumedOutput = 4096
	// leastOutput is the lowest limit that is worth a request's input.
	leastOutput = 64
)

// Service is the name under which a run's driver answers each Ask.
func Service(run string) string { return "budget." + run }

// Ask is a session's wish to send one request.
type Ask struct {
	Session string `json:"session"`
	event.Reserved
}

// Answer permits an Ask, unless it has a Refusal, says to Wait, or the meter is in Trouble.
type Answer struct {
	// Output is the request's output limit. If that was lowered, IfCut is why a reply that reaches it fails.
	Output  int            `json:"output,omitempty"`
	IfCut   *event.Failure `json:"ifCut,omitempty"`
	Wait    bool           `json:"wait,omitempty"` // other requests hold what it needs
	Refusal *event.Failure `json:"refusal,omitempty"`
	Trouble *event.Failure `json:"trouble,omitempty"`
}

// Permit holds what a request can spend, or says why it may not be sent. Asking twice counts once.
// What others hold makes it wait, but never lowers its limit, since they seldom spend it all.
func (m *Meter) Permit(ask Ask, now time.Time) Answer {
	a, b := m.account(ask.Session), m.budget
	if _, known := m.price(ask.Model); !known && b.Cost+b.PerDelegation.Cost > 0 {
		return Answer{Refusal: Unpriced(ask.Model)}
	}
	m.forfeit(a)
	wanted := ask.Output
	if b.Tokens+b.PerDelegation.Tokens > 0 || b.Cost+b.PerDelegation.Cost > 0 {
		wanted = cmp.Or(wanted, assumedOutput)
	}
	refusal := func(output int, others spent) *event.Failure {
		own, total := m.worst(event.Reserved{Model: ask.Model, Input: ask.Input, Output: output}), m.total
		total.add(own, 1)
		total.add(others, 1)
		own.add(a.spent, 1)
		return m.refusal(a, own, total, now)
	}
	if why := refusal(min(wanted, leastOutput), spent{}); why != nil {
		return Answer{Refusal: why}
	}
	answer := Answer{Output: wanted}
	if refusal(wanted, spent{}) != nil {
		answer.Output = sort.Search(wanted, func(output int) bool { return refusal(output+1, spent{}) != nil })
		answer.IfCut = refusal(answer.Output+1, spent{})
	}
	if m.held.requests > 0 && refusal(answer.Output, m.held) != nil {
		return Answer{Wait: true}
	}
	m.hold(a, m.worst(event.Reserved{Model: ask.Model, Input: ask.Input, Output: answer.Output}))
	return answer
}

// Unpriced refuses a model whose cost a budget could not count.
func Unpriced(model string) *event.Failure {
	return &event.Failure{Code: "price_missing", Message: fmt.Sprintf(`the budget limits the cost, and %s has no price; add it under "prices" in config.yaml`, model)}
}

// Overdue calls each for the delegations at work whose time is up.
func (m *Meter) Overdue(now time.Time, each func(delegation string, why *event.Failure)) {
	for _, a := range m.order {
		if a.clock.since.IsZero() {
			continue
		}
		if why := m.refusal(a, spent{}, spent{}, now); why != nil {
			each(a.delegation, why)
		}
	}
}

// refusal says why a may not have spent own, in a run that has spent total.
func (m *Meter) refusal(a *account, own, total spent, now time.Time) *event.Failure {
	if what, key := exceeded(m.budget.PerDelegation, 1, own, a.clock.read(now)); what != "" && a.delegation != "" {
		return exhausted("the delegation's budget of %s is spent", what, "per_delegation."+key)
	}
	if what, key := exceeded(m.budget.Limits, 1, total, m.clock.read(now)); what != "" {
		return exhausted("the run's budget of %s is spent", what, key)
	}
	heir := func(agent string) bool { return slices.Contains(m.budget.ReserveFor, agent) }
	if a.delegation == "" || heir(a.agent) || (!m.root && !slices.ContainsFunc(m.steps, heir)) {
		return nil
	}
	if what, key := exceeded(m.budget.Limits, 1-m.budget.Reserve, total, m.clock.read(now)); what != "" {
		return exhausted("what is left of the run's budget of %s is kept for the report", what, key)
	}
	return nil
}

func exhausted(cause, what, key string) *event.Failure {
	return &event.Failure{Code: Exhausted, Message: fmt.Sprintf(cause+"; an operator can resume the run with --budget %s=TOTAL", what, key)}
}

// exceeded names the first limit of which more than a share is used.
func exceeded(l event.Limits, share float64, s spent, took time.Duration) (what, key string) {
	over := func(used, limit float64) bool { return limit > 0 && used > limit*share*(1+1e-9) }
	switch allowed := time.Duration(l.TimeMS) * time.Millisecond; {
	case over(float64(s.requests), float64(l.Requests)):
		return fmt.Sprintf("%d requests", l.Requests), "requests"
	case over(float64(s.tokens), float64(l.Tokens)):
		return fmt.Sprintf("%d tokens", l.Tokens), "tokens"
	case over(s.cost, l.Cost):
		return fmt.Sprintf("%g in cost", math.Round(l.Cost*1e6)/1e6), "cost"
	case over(float64(took), float64(allowed)):
		return allowed.String(), "time"
	}
	return "", ""
}
