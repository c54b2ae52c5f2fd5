// Package budget decides whether a run may ask its model again.
//
// A Meter is a fold over the run's events, so what has been spent outlasts any
// process. Its only other state is the requests in flight, which count from the
// moment that they are permitted: workers side by side cannot each take the last of it.
package budget

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// Exhausted is the code of work that a budget has ended.
const Exhausted = "budget_exhausted"

// Service is the name under which a run's driver answers each Ask.
func Service(run string) string { return "budget." + run }

// Ask is a session's wish to send one request.
type Ask struct {
	Session string `json:"session"`
	Model   string `json:"model"`
	Tokens  int    `json:"tokens"` // its estimated input
}

// Answer permits an Ask, unless it has a Refusal or the meter is in Trouble.
type Answer struct {
	Refusal *event.Failure `json:"refusal,omitempty"`
	Trouble *event.Failure `json:"trouble,omitempty"`
}

type spent struct {
	tokens, requests int
	cost             float64
}

func (s *spent) add(other spent, sign int) {
	s.tokens, s.requests, s.cost = s.tokens+sign*other.tokens, s.requests+sign*other.requests, s.cost+float64(sign)*other.cost
}

// clock adds up the times in which a process worked on something.
type clock struct {
	before time.Duration
	since  time.Time // zero when it stands still
}

func (c *clock) stop(at time.Time) { c.before, c.since = c.read(at), time.Time{} }

func (c clock) read(now time.Time) time.Duration {
	if c.since.IsZero() {
		return c.before
	}
	return c.before + max(0, now.Sub(c.since))
}

type account struct {
	delegation, agent string // empty for the root
	model             string
	spent, inFlight   spent
	clock             clock
}

// Meter is one run's spending. It is not safe for concurrent use.
type Meter struct {
	budget   event.Budget
	prices   map[string]event.Price
	accounts map[string]*account // by session, and by delegation
	order    []*account
	total    spent // in flight too
	clock    clock
	last     time.Time
	// A reserve is kept only if the root or a step could spend it.
	root  bool
	steps []string // their agents
}

// New returns the meter of a run with no events.
func New() *Meter { return &Meter{accounts: map[string]*account{}} }

func (m *Meter) account(key string) *account {
	if m.accounts[key] == nil {
		m.accounts[key] = &account{}
	}
	return m.accounts[key]
}

// Apply folds in the run's next event. data may be nil for a tool's call or result.
func (m *Meter) Apply(e event.Event, data event.Data) {
	a := m.account(e.Session)
	switch d := data.(type) {
	case event.RunStarted:
		m.root, m.clock.since = d.RootSession != "", e.Time
	case event.RunResumed:
		// The process before did nothing after its last event, whenever it died.
		for _, one := range m.order {
			working := !one.clock.since.IsZero()
			if one.clock.stop(m.last); working && d.Server != "" { // its worker has not died with the server
				one.clock.since = e.Time
			}
		}
		m.clock.stop(m.last)
		m.clock.since = e.Time
	case event.RunSealed, event.RunInterrupted:
		m.clock.stop(e.Time)
	case event.Rules:
		m.budget = d.Budget
	case event.BudgetChanged:
		m.budget = d.Budget
	case event.Prices:
		m.prices = d.Models
	case event.DelegationReserved:
		one := m.account(d.SessionID)
		one.delegation, one.agent = d.DelegationID, d.AgentID
		if m.order = append(m.order, one); d.Step != nil {
			m.steps = append(m.steps, d.AgentID)
		}
	case event.SessionClaimed:
		a.clock.stop(e.Time)
		a.clock.since = e.Time
	case event.AssistantMessage:
		a.model = d.Model
	case event.Estimated:
		m.spend(a, m.priced(a.model, d.Usage))
	case event.AgentCreated, event.SessionReleased:
		a.clock.stop(e.Time)
	case event.TurnEnded:
		a.clock.stop(e.Time)
		m.reserve(a, spent{})
	}
	if _, usage, asked := event.Spent(data); asked {
		cost := m.priced(a.model, *cmp.Or(usage, &event.Usage{}))
		cost.requests = 1
		m.spend(a, cost)
		m.reserve(a, spent{})
	}
	if m.last.Before(e.Time) && !event.FromOutside(data) {
		m.last = e.Time
	}
}

func (m *Meter) priced(model string, u event.Usage) spent {
	return spent{tokens: u.Input + u.Output + u.CacheRead + u.CacheWrite, cost: m.prices[model].Of(u)}
}

func (m *Meter) spend(a *account, s spent) {
	a.spent.add(s, 1)
	m.total.add(s, 1)
}

func (m *Meter) reserve(a *account, s spent) {
	m.total.add(a.inFlight, -1)
	m.total.add(s, 1)
	a.inFlight = s
}

// Permit counts a request as in flight, or says why it may not be sent. Asking twice counts once.
func (m *Meter) Permit(ask Ask, now time.Time) *event.Failure {
	a := m.account(ask.Session)
	if _, known := m.prices[ask.Model]; !known && m.budget.Cost+m.budget.PerDelegation.Cost > 0 {
		return Unpriced(ask.Model)
	}
	request := m.priced(ask.Model, event.Usage{Input: ask.Tokens})
	request.requests, a.model = 1, ask.Model
	m.reserve(a, request)
	refusal := m.refusal(a, now, true)
	if refusal != nil {
		m.reserve(a, spent{})
	}
	return refusal
}

// Spent names the first of the limits that leaves the run nothing, if any, and how much the run has used of it.
func (m *Meter) Spent(l event.Limits) (key, used string) {
	switch s, took := m.total, m.clock.read(m.last); {
	case l.Requests > 0 && s.requests >= l.Requests:
		return "requests", strconv.Itoa(s.requests)
	case l.Tokens > 0 && s.tokens >= l.Tokens:
		return "tokens", strconv.Itoa(s.tokens)
	case l.Cost > 0 && s.cost >= l.Cost:
		return "cost", fmt.Sprint(math.Round(s.cost*1e6) / 1e6)
	case l.TimeMS > 0 && took.Milliseconds() >= l.TimeMS:
		return "time", took.Round(time.Millisecond).String()
	}
	return "", ""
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
		if why := m.refusal(a, now, false); why != nil {
			each(a.delegation, why)
		}
	}
}

func (m *Meter) refusal(a *account, now time.Time, counts bool) *event.Failure {
	own, total := a.spent, m.total
	if own.add(a.inFlight, 1); !counts {
		own, total = spent{}, spent{}
	}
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

// Metered reports whether a budget has a limit that a Meter holds.
func Metered(b event.Budget) bool {
	b.Delegations = 0
	return b.Limits != event.Limits{} || b.PerDelegation != event.Limits{}
}
