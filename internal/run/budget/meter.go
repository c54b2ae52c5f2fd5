// Package budget decides whether a run may ask its model again.
//
// A Meter is a fold over the run's events, so what has been spent outlasts any
// process. A request holds the most that it can spend from the moment that it is
// permitted, so workers side by side cannot each take the last of it. If its
// outcome is lost after it was sent, what it held counts as spent.
package budget

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// Exhausted is the code of work that a budget has ended.
const Exhausted = "budget_exhausted"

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
	spent, held       spent
	sent              bool // the request that it holds for
	clock             clock
	inherited         uint64 // as in agent/created
}

// Meter is one run's spending. It is not safe for concurrent use.
type Meter struct {
	budget         event.Budget
	prices, listed map[string]event.Price // the operator's, and those that sessions found
	accounts       map[string]*account    // by session
	order          []*account             // of delegations
	total, held    spent
	clock          clock
	last           time.Time
	// A reserve is kept only if the root or a step could spend it.
	root  bool
	steps []string // their agents
}

// New returns the meter of a run with no events.
func New() *Meter { return &Meter{accounts: map[string]*account{}, listed: map[string]event.Price{}} }

func (m *Meter) account(key string) *account {
	if m.accounts[key] == nil {
		m.accounts[key] = &account{}
	}
	return m.accounts[key]
}

// Apply folds in the run's next event. data may be nil for a tool's call or result.
func (m *Meter) Apply(e event.Event, data event.Data) {
	a := m.account(e.Session)
	if e.Seq <= a.inherited && a.inherited > 0 {
		return
	}
	switch d := data.(type) {
	case event.AgentCreated:
		a.inherited = max(a.inherited, d.Inherited)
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
		for _, one := range m.accounts {
			if d.Server == "" || one.delegation == "" {
				m.forfeit(one)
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
	case event.ModelSettings:
		if d.Price != nil {
			m.listed[d.Model] = *d.Price
		}
	case event.Reserved:
		m.forfeit(a)
		m.hold(a, m.worst(d))
		a.model, a.sent = d.Model, true
	}
	if _, usage, asked := event.Spent(data); asked {
		cost := m.priced(a.model, *cmp.Or(usage, &event.Usage{}))
		cost.requests = 1
		m.spend(a, cost)
		m.hold(a, spent{})
	}
	switch data.(type) {
	case event.AgentCreated, event.SessionReleased, event.TurnEnded:
		a.clock.stop(e.Time)
		m.forfeit(a)
	}
	if m.last.Before(e.Time) && !e.Type.Is(event.Outside) {
		m.last = e.Time
	}
}

func (m *Meter) priced(model string, u event.Usage) spent {
	price, _ := m.price(model)
	return spent{tokens: u.Input + u.Output + u.CacheRead + u.CacheWrite, cost: price.Of(u)}
}

func (m *Meter) price(model string) (price event.Price, known bool) {
	if price, known = m.prices[model]; !known {
		price, known = m.listed[model]
	}
	return price, known
}

// worst is the most that a request can spend: no cache has its input, and its reply is as long as it may be.
func (m *Meter) worst(r event.Reserved) spent {
	s := m.priced(r.Model, event.Usage{Input: r.Input, Output: r.Output})
	s.requests, s.cost = 1, max(s.cost, m.priced(r.Model, event.Usage{CacheWrite: r.Input, Output: r.Output}).cost)
	return s
}

func (m *Meter) spend(a *account, s spent) {
	a.spent.add(s, 1)
	m.total.add(s, 1)
}

// hold replaces what a holds with s, for a request that has yet to be sent.
func (m *Meter) hold(a *account, s spent) {
	m.held.add(a.held, -1)
	m.held.add(s, 1)
	a.held, a.sent = s, false
}

// forfeit ends the hold of a request that will have no outcome.
func (m *Meter) forfeit(a *account) {
	if a.sent {
		m.spend(a, a.held)
	}
	m.hold(a, spent{})
}

// Spent names the first of the limits that leaves the run nothing, if any, and how much the run has used of it.
func (m *Meter) Spent(l event.Limits) (key, used string) {
	s := m.total
	s.add(m.held, 1)
	switch took := m.clock.read(m.last); {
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

// Metered reports whether a budget has a limit that a Meter holds.
func Metered(b event.Budget) bool {
	b.Delegations = 0
	return b.Limits != event.Limits{} || b.PerDelegation != event.Limits{}
}
