package event

import (
	"slices"
	"time"
)

// The rules of an engagement, and the events that show them being enforced.

// Rules are in force from the commit that starts the run. A later one replaces it.
type Rules struct {
	Writable        bool      `json:"writable,omitempty"`        // the workspace
	ShowCredentials bool      `json:"showCredentials,omitempty"` // those of the workspace are not masked
	Scope           *Scope    `json:"scope,omitempty" mask:"no"` // with none there is no network
	Budget          Budget    `json:"budget,omitzero" mask:"no"`
	Approvals       Approvals `json:"approvals,omitzero" mask:"no"`
	Image           Image     `json:"image,omitzero" mask:"no"`
	Logins          []Login   `json:"logins,omitempty" mask:"no"`
	Tools           []string  `json:"tools,omitempty" mask:"path"` // folders that commands may read and run
}

// Type implements Data.
func (Rules) Type() Type { return "run/rules" }
func init()              { register[Rules](Control) }

// Login is a secret that every agent of the run may use.
type Login struct {
	Name string `json:"name"`
	// Hosts are scope entries. With any, commands get a stand-in, and only requests to those get the value.
	Hosts []string `json:"hosts,omitempty"`
}

// StoodIn names the logins that have hosts.
func (r Rules) StoodIn() (names []string) {
	for _, l := range r.Logins {
		if len(l.Hosts) > 0 {
			names = append(names, l.Name)
		}
	}
	return names
}

// Image is the container image in which commands run.
type Image struct {
	Name string `json:"name" mask:"no"`
	// Digest is the image's id, or a name with a digest. It is what runs.
	Digest string `json:"digest,omitempty"`
}

// Scope is what commands may connect to. Its entries are in their one spelling.
type Scope struct {
	Allow    []string `json:"allow"`
	Deny     []string `json:"deny,omitempty"`
	Window   Window   `json:"window,omitzero"`
	Rate     float64  `json:"rate,omitempty"`     // requests a second, and as many connections; 0 is no limit
	Opaque   []string `json:"opaque,omitempty"`   // whose connections are not looked into
	Headers  []Header `json:"headers,omitempty"`  // on every request
	Trust    string   `json:"trust,omitempty"`    // certificates, in PEM
	Upstream string   `json:"upstream,omitempty"` // the team's own proxy
}

// Window is when a Scope is open. What is zero is no limit.
type Window struct {
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Zone is that of Days and Hours. Hours such as "22:00-06:00" belong to the day that they start on.
	Zone  string   `json:"zone,omitempty"`
	Days  []string `json:"days,omitempty"` // as "Mon"
	Hours string   `json:"hours,omitempty"`
}

// ScopeNarrowed takes away from a run's scope, for good.
type ScopeNarrowed struct {
	Deny  []string  `json:"deny,omitempty" mask:"no"`
	Until time.Time `json:"until,omitzero"`
	Rate  float64   `json:"rate,omitempty"`
	// Signer is as in finding/judged.
	Signer string `json:"signer,omitempty" mask:"no"`
	Author
}

// Type implements Data.
func (ScopeNarrowed) Type() Type { return "scope/narrowed" }
func init()                      { register[ScopeNarrowed](Control, WakesDriver, WakesWorker, Outside) }

// Narrowed returns s with what n takes away. Nothing in n can widen it.
func (s Scope) Narrowed(n ScopeNarrowed) Scope {
	s.Deny = slices.Concat(s.Deny, n.Deny)
	if !n.Until.IsZero() && (s.Window.Until.IsZero() || n.Until.Before(s.Window.Until)) {
		s.Window.Until = n.Until
	}
	if n.Rate > 0 && (s.Rate == 0 || n.Rate < s.Rate) {
		s.Rate = n.Rate
	}
	return s
}

// Connection is an attempt to reach the network. An allowed one is stored before it is made.
type Connection struct {
	Call    uint64 `json:"call"` // seq of the tool/call that made it
	Via     string `json:"via"`  // http, connect, socks5, direct or web_fetch
	Host    string `json:"host"`
	Port    uint16 `json:"port"`
	Address string `json:"address,omitempty"` // that was checked, and connected to if Allowed
	Allowed bool   `json:"allowed"`
	Rule    string `json:"rule,omitempty"`           // the entry that decided
	Code    string `json:"code,omitempty" mask:"no"` // why it was refused
}

// Type implements Data.
func (Connection) Type() Type { return "net/connection" }
func init()                   { register[Connection]() }

// ConnectionFailed follows an allowed Connection at which nothing answered.
type ConnectionFailed struct {
	Call    uint64 `json:"call"`
	Host    string `json:"host"`
	Port    uint16 `json:"port"`
	Address string `json:"address"`
	Reason  string `json:"reason,omitempty"` // if it was TLS that failed
}

// Type implements Data.
func (ConnectionFailed) Type() Type { return "net/connection-failed" }
func init()                         { register[ConnectionFailed]() }

// Budget bounds what a run spends.
type Budget struct {
	Limits
	PerDelegation Limits `json:"perDelegation,omitzero"`
	// Reserve is the share of the run's limits that only the root and the agents in ReserveFor may spend.
	Reserve    float64  `json:"reserve,omitempty"`
	ReserveFor []string `json:"reserveFor,omitempty"`
}

// Limits are the most that may be spent. What is zero is no limit.
type Limits struct {
	Tokens      int     `json:"tokens,omitempty"`
	Cost        float64 `json:"cost,omitempty"`
	Requests    int     `json:"requests,omitempty"`
	TimeMS      int64   `json:"timeMs,omitempty"`
	Delegations int     `json:"delegations,omitempty"`
}

// BudgetChanged replaces a run's budget.
type BudgetChanged struct {
	Budget Budget `json:"budget" mask:"no"`
	Author
}

// Type implements Data.
func (BudgetChanged) Type() Type { return "budget/changed" }
func init()                      { register[BudgetChanged](Control) }

// Estimated stands in, for a budget, for the usage that the model's last reply lacks.
type Estimated struct{ Usage }

// Type implements Data.
func (Estimated) Type() Type { return "model/estimated" }
func init()                  { register[Estimated]() }

// Spent reports whether an event is the outcome of a request to a model. The
// digest is "" for another program's request, and usage nil if the server gave none.
func Spent(data Data) (digest string, usage *Usage, asked bool) {
	switch d := data.(type) {
	case AssistantMessage:
		return d.Request, d.Usage, true
	case ModelRetry:
		return d.Request, d.Usage, true
	case Compacting:
		return d.Request, d.Usage, d.Request != ""
	case Compacted:
		return d.Request, d.Usage, true
	case TurnEnded:
		return d.Request, d.Usage, d.Request != ""
	}
	return "", nil, false
}

// Price is the cost of a million tokens of each kind.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
}

// Of is the cost of a request.
func (p Price) Of(u Usage) float64 {
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output + float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
}

// Prices are those of the requests that follow, by model.
type Prices struct {
	Models map[string]Price `json:"models"`
}

// Type implements Data.
func (Prices) Type() Type { return "run/prices" }
func init()               { register[Prices](Control) }

// Approvals say which calls must wait for an operator.
type Approvals struct {
	Require   []ApprovalRule `json:"require,omitempty"`
	TimeoutMS int64          `json:"timeoutMs,omitempty"`
}

// ApprovalRule matches calls of a tool. In both patterns, "*" stands for any text.
type ApprovalRule struct {
	Tool    string `json:"tool"`
	Command string `json:"command,omitempty"` // found anywhere in the command of an exec
	HTTP    string `json:"http,omitempty"`    // absent, or "write"
}

// HTTPWrite makes an ApprovalRule hold no call, but each request that is more than a read.
const HTTPWrite = "write"

// HoldsWrites reports whether there is such a rule.
func (a Approvals) HoldsWrites() bool {
	return slices.ContainsFunc(a.Require, func(r ApprovalRule) bool { return r.HTTP == HTTPWrite })
}

// ApprovalRequested holds a call back, and comes before its tool/call. With held, it holds a request of a call that is running.
type ApprovalRequested struct {
	ToolCall
	Rule     ApprovalRule `json:"rule"`
	Deadline time.Time    `json:"deadline"`
	// Held is the request's method and URL, with no query. Arguments then has all of it.
	Held string `json:"held,omitempty"`
}

// Type implements Data.
func (ApprovalRequested) Type() Type { return "approval/requested" }
func init()                          { register[ApprovalRequested]() }

// ApprovalDecided is an operator's answer, in the control session.
type ApprovalDecided struct {
	DelegationID string `json:"delegationId" mask:"no"`
	Request      uint64 `json:"request"` // seq of the approval/requested
	Approved     bool   `json:"approved"`
	Reason       string `json:"reason,omitempty"`
	// Always is the held of that request, if all like it are approved for the rest of the run.
	Always string `json:"always,omitempty"`
	Author
}

// Type implements Data.
func (ApprovalDecided) Type() Type { return "approval/decided" }
func init()                        { register[ApprovalDecided](Control, WakesWorker, Outside) }

// ApprovalSettled is what the session's owner made of a request: an operator's answer, or a denial at its deadline.
type ApprovalSettled struct {
	Request   uint64 `json:"request"`
	Approved  bool   `json:"approved"`
	TimedOut  bool   `json:"timedOut,omitempty"`
	Abandoned bool   `json:"abandoned,omitempty"` // the request's sender had gone
	Reason    string `json:"reason,omitempty"`
	Actor     string `json:"actor,omitempty" mask:"no"`
}

// Type implements Data.
func (ApprovalSettled) Type() Type { return "approval/settled" }
func init()                        { register[ApprovalSettled]() }

// Step places a delegation in a workflow. It names others by their delegations' ids.
type Step struct {
	ID    string   `json:"id" mask:"no"`
	Needs []string `json:"needs,omitempty"` // it is skipped unless they complete
	After []string `json:"after,omitempty"` // it waits for them, however they end
	// Labels are those that its worker must have, besides the agent's.
	Labels []string `json:"labels,omitempty" mask:"no"`
}

// DelegationSkipped ends a step that needed one that did not complete.
type DelegationSkipped struct {
	DelegationID string `json:"delegationId" mask:"no"`
	Reason       string `json:"reason"`
}

// Type implements Data.
func (DelegationSkipped) Type() Type { return "delegation/skipped" }
func init()                          { register[DelegationSkipped](Control) }
