package audit

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// What a run's views say of its rules, and of how they were enforced.

// maxContacts bounds the rows of one session. The rest are counted in a row with no host.
const maxContacts = 1000

// Contact counts a session's attempts at one host and port that had one outcome.
type Contact struct {
	Host     string    `json:"host"`
	Port     uint16    `json:"port"`
	Allowed  bool      `json:"allowed"`
	Code     string    `json:"code,omitempty"`
	Attempts int       `json:"attempts"`
	Failed   int       `json:"failed,omitempty"` // the allowed attempts at which nothing answered
	First    time.Time `json:"firstAt"`
	Last     time.Time `json:"lastAt"`
	Seq      uint64    `json:"seq"` // of the first
}

// Verdict is what became of an Approval.
type Verdict string

// The verdicts. Abandoned is that of a request whose turn ended, or whose sender went, first.
const (
	Pending   Verdict = "pending"
	Approved  Verdict = "approved"
	Denied    Verdict = "denied"
	TimedOut  Verdict = "timed-out"
	Abandoned Verdict = "abandoned"
)

// Approval is a call, or a request of one, that had to wait for an operator.
type Approval struct {
	Request   uint64             `json:"request"` // seq of its approval/requested
	Tool      string             `json:"tool"`
	Arguments string             `json:"arguments"`
	Rule      event.ApprovalRule `json:"rule"`
	Asked     time.Time          `json:"askedAt"`
	Deadline  time.Time          `json:"deadline"`
	Verdict   Verdict            `json:"verdict"`
	Decided   time.Time          `json:"decidedAt,omitzero"`
	Actor     string             `json:"actor,omitempty"`
	Reason    string             `json:"reason,omitempty"`
	// Held is the method and URL of a request, and Always says that all like it were approved with it.
	Held   string `json:"held,omitempty"`
	Always bool   `json:"always,omitempty"`
}

// Asked is an Approval as it begins.
func Asked(e event.Event, d event.ApprovalRequested) Approval {
	return Approval{Request: e.Seq, Tool: d.Name, Arguments: d.Arguments, Held: d.Held, Rule: d.Rule, Asked: e.Time, Deadline: d.Deadline, Verdict: Pending}
}

// PendingApproval returns the request that the session waits on, if there is one.
func (a *Activity) PendingApproval() *Approval {
	if n := len(a.Approvals); n > 0 && a.Approvals[n-1].Verdict == Pending {
		return &a.Approvals[n-1]
	}
	return nil
}

func (s *sessionRow) enforce(e event.Event, data event.Data) {
	last := &Approval{}
	if n := len(s.Approvals); n > 0 {
		last = &s.Approvals[n-1]
	}
	switch d := data.(type) {
	case event.Connection:
		s.contact(e, d)
	case event.ConnectionFailed:
		if i := slices.IndexFunc(s.Contacts, func(c Contact) bool { return c.Allowed && c.Host == d.Host && c.Port == d.Port }); i >= 0 {
			s.Contacts[i].Failed++
		}
	case event.ApprovalRequested:
		s.Approvals = append(s.Approvals, Asked(e, d))
	case event.ApprovalSettled:
		switch {
		case d.TimedOut: // which outweighs an answer that came too late
			last.Verdict, last.Decided, last.Actor, last.Reason = TimedOut, e.Time, "", ""
		case d.Abandoned && !last.Always:
			last.Verdict, last.Decided = Abandoned, e.Time
		case d.Approved && last.Verdict == Pending: // with another
			last.Verdict, last.Decided, last.Actor = Approved, e.Time, d.Actor
		}
	case event.HTTPRequest:
		if d.Refused == nil {
			s.Requests++
		} else {
			s.RefusedRequests++
		}
	case event.TurnEnded:
		if last.Verdict == Pending {
			last.Verdict = Abandoned
		}
	case event.SessionClaimed:
		if last.Verdict == Abandoned && last.Held == "" { // its call is still open
			last.Verdict = Pending
		} else if last.Verdict == Pending && last.Held != "" { // its sender is not
			last.Verdict = Abandoned
		}
	}
}

func (s *sessionRow) contact(e event.Event, d event.Connection) {
	same := func(c Contact) bool {
		return c.Host == d.Host && c.Port == d.Port && c.Allowed == d.Allowed && c.Code == d.Code
	}
	if len(s.Contacts) >= maxContacts && !slices.ContainsFunc(s.Contacts, same) {
		d.Host, d.Port = "", 0
	}
	i := slices.IndexFunc(s.Contacts, same)
	if i < 0 {
		i, s.Contacts = len(s.Contacts), append(s.Contacts, Contact{Host: d.Host, Port: d.Port, Allowed: d.Allowed, Code: d.Code, First: e.Time, Seq: e.Seq})
	}
	s.Contacts[i].Attempts, s.Contacts[i].Last = s.Contacts[i].Attempts+1, e.Time
}

// ScopeChange is one narrowing of the scope in Run.Rules.
type ScopeChange struct {
	Time time.Time `json:"time"`
	event.ScopeNarrowed
}

// BudgetChange is a budget that an operator gave later.
type BudgetChange struct {
	Time time.Time `json:"time"`
	event.BudgetChanged
}

// Scope is the run's scope after every narrowing, or nil.
func (r *Run) Scope() *event.Scope { return r.ScopeNow }

// Expire shows as timed out each request that is past its deadline, though no process has recorded that.
func (r *Run) Expire(now time.Time) {
	for i := range r.Delegations {
		if a := r.Delegations[i].PendingApproval(); a != nil && now.After(a.Deadline) {
			a.Verdict, a.Decided = TimedOut, a.Deadline
		}
	}
}

// showWaiting marks the delegations that wait for a step, a worker or an operator, and
// the run too if nothing else can go on until someone acts.
func (r *Run) showWaiting() {
	held, busy := "", false
	for i := range r.Delegations {
		d := &r.Delegations[i]
		switch earlier := r.unended(d); {
		case d.Status.Ended():
		case d.PendingApproval() != nil:
			d.Status, d.Reason, held = Waiting, "approval", "approval"
		case d.Reason != "":
			d.Status, held = Waiting, cmp.Or(held, d.Reason)
		case d.Status == Starting && len(earlier) > 0:
			d.Status, d.Reason = Waiting, "steps: "+strings.Join(earlier, ", ")
		default:
			busy = true
		}
	}
	if held != "" && !busy {
		r.Status, r.Reason = Waiting, held
	}
}

func (r *Run) unended(d *Delegation) (steps []string) {
	if d.Step == nil {
		return nil
	}
	for _, id := range slices.Concat(d.Step.Needs, d.Step.After) {
		if other, err := r.Delegation(id); err == nil && other.Step != nil && !other.Status.Ended() {
			steps = append(steps, other.Step.ID)
		}
	}
	return steps
}

// Target is the host and port.
func (c Contact) Target() string {
	if c.Host == "" {
		return "further hosts"
	}
	return net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port)))
}
