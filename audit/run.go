// Package audit answers questions about runs from their events alone.
//
// A Projection folds a run into its view. Verify, Replay and Export read the
// record itself, and trust no view. docs/go.md says which names are promised.
package audit

import (
	"time"

	"github.com/remit/remit/eventlog/event"
)

// Status is the state of a run or of a delegation.
type Status string

// A run is Running, a delegation Starting or Active, until it comes to one of the others.
const (
	Running     Status = "running"
	Starting    Status = "starting"
	Active      Status = "active"
	Waiting     Status = "waiting"
	Skipped     Status = "skipped"
	Interrupted Status = "interrupted"
	Completed   Status = "completed"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
)

// RunStatuses lists those that a run can have.
func RunStatuses() []Status {
	return []Status{Running, Waiting, Interrupted, Completed, Failed, Cancelled}
}

// Ended reports whether s is final, unless the work is resumed.
func (s Status) Ended() bool { return s == Completed || s == Failed || s == Cancelled || s == Skipped }

// Live reports whether a process is at work on what has this status.
func (s Status) Live() bool { return !s.Ended() && s != Interrupted }

// Run is run.json.
type Run struct {
	ID        string          `json:"id"`
	Objective string          `json:"objective"`
	Heading   event.Heading   `json:"heading,omitzero"`
	Retests   string          `json:"retests,omitempty"` // the run whose findings it checks
	Fork      *event.Fork     `json:"fork,omitempty"`
	Status    Status          `json:"status"`
	Reason    string          `json:"reason,omitempty"` // that it is waiting
	Result    string          `json:"result"`           // of the last turn that completed
	Error     *event.Failure  `json:"error,omitempty"`
	Started   time.Time       `json:"startedAt,omitzero"`
	Ended     time.Time       `json:"endedAt,omitzero"`
	Model     string          `json:"model,omitempty"`
	Scripted  bool            `json:"scripted,omitempty"` // some reply came from a script, not a model
	Sandbox   string          `json:"sandbox,omitempty"`
	Workspace event.Workspace `json:"workspace,omitzero"`
	Imported  *event.Origin   `json:"imported,omitempty"`
	Server    string          `json:"server,omitempty"` // that last carried it out, in a cluster
	// Stranded says why no server can go on with it, while it is waiting for one.
	Stranded *event.Failure `json:"stranded,omitempty"`
	Actor    string         `json:"actor,omitempty"`   // the token that started it
	Client   string         `json:"client,omitempty"`  // another program, which played the root
	Secrets  []string       `json:"secrets,omitempty"` // the names of all that it has been given
	// Rules are those that it started with, but with the latest budget.
	Rules      *event.Rules  `json:"rules,omitempty"`
	Narrowings []ScopeChange `json:"scopeNarrowings,omitempty"`
	// ScopeNow is the scope after every narrowing, and Reserve the share of the budget that is really kept back.
	ScopeNow      *event.Scope   `json:"scope,omitempty"`
	Reserve       float64        `json:"reserve,omitempty"`
	BudgetChanges []BudgetChange `json:"budgetChanges,omitempty"`
	// WorkedMS is how long processes have worked on it, up to its last event, which while one does was at WorkedAt.
	WorkedMS int64     `json:"workedMs,omitempty"`
	WorkedAt time.Time `json:"workedAt,omitzero"`
	// Warnings say what its status does not, such as that a delegation ran out of budget.
	Warnings []event.Failure `json:"warnings,omitempty"`
	// Turns is absent while there has been only one.
	Turns []Turn `json:"turns,omitempty"`
	// Actions says which of "stop", "narrow", "resume", "follow-up", "message" and "raise-budget" its state allows.
	Actions map[string]Possibility `json:"actions"`
	// Usage is the sum over the root and the delegations.
	Usage       Usage        `json:"usage"`
	Root        *Activity    `json:"root,omitempty"`
	Delegations []Delegation `json:"delegations"`
	Findings    []Finding    `json:"findings"` // the most severe first
	// LastFinding is the number of the last id that a finding was given.
	LastFinding int `json:"lastFinding,omitempty"`
	// Summary is an operator's for the report, and DraftSummary an agent's.
	Summary      string `json:"summary,omitempty"`
	DraftSummary string `json:"draftSummary,omitempty"`
}

// Delegation is one task for one agent.
type Delegation struct {
	ID            string         `json:"id"`
	AgentID       string         `json:"agentId"`
	Parent        string         `json:"parent,omitempty"`
	Task          string         `json:"task"`
	Step          *event.Step    `json:"step,omitempty"`
	Status        Status         `json:"status"`
	Reason        string         `json:"reason,omitempty"` // that it is waiting, or was skipped
	Result        string         `json:"result"`           // of the last turn that completed
	Error         *event.Failure `json:"error,omitempty"`
	Started       time.Time      `json:"startedAt,omitzero"`
	Ended         time.Time      `json:"endedAt,omitzero"`
	Snapshot      event.Snapshot `json:"snapshot,omitzero"`
	GrantedSkills int            `json:"grantedSkills"`
	Notes         []string       `json:"notes,omitempty"`
	WorkedMS      int64          `json:"workedMs,omitempty"`
	// OutOfBudget is set if it cannot go on without a higher one.
	OutOfBudget bool `json:"outOfBudget,omitempty"`
	// Queued are the messages that it has yet to read.
	Queued []string `json:"queued,omitempty"`
	// Turns is absent while there has been only one.
	Turns []Turn `json:"turns,omitempty"`
	// Legacy is set if the delegation was imported from an older program's folder.
	Legacy *event.LegacyState `json:"legacy,omitempty"`
	Activity
}

// Turn is the work of a run or of a delegation from one request to its end.
type Turn struct {
	Question string         `json:"question"`
	Status   Status         `json:"status,omitempty"` // once it has ended
	Result   string         `json:"result,omitempty"`
	Error    *event.Failure `json:"error,omitempty"`
	Started  time.Time      `json:"startedAt"`
	Ended    time.Time      `json:"endedAt,omitzero"`
	WorkedMS int64          `json:"workedMs"`
}

// Possibility says whether an action on a run is possible now and, if not, why.
type Possibility struct {
	Possible bool   `json:"possible"`
	Code     string `json:"code,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// Activity is what one session did.
type Activity struct {
	SessionID string `json:"sessionId"`
	Model     string `json:"model,omitempty"`
	Sandbox   string `json:"sandbox,omitempty"`
	// Worker names the node of a cluster that last had the session.
	Worker string `json:"worker,omitempty"`
	// LoadedSkills names each skill that was loaded, once, in the order of first success.
	LoadedSkills []string `json:"loadedSkills"`
	// SkillCalls is the timeline: every call, failed and repeated ones too.
	SkillCalls []SkillCall `json:"skillCalls,omitempty"`
	// Narrowings are the times that allowed-tools changed the session's tools.
	Narrowings []Narrowing `json:"narrowings,omitempty"`
	// Secrets are the names of those that were asked for, and what came of each.
	Secrets []event.Binding `json:"secrets,omitempty"`
	// BrokeredCalls are the uses of integrations, refused ones too.
	BrokeredCalls []BrokeredCall `json:"brokeredCalls,omitempty"`
	// ServerChanges are the times that an MCP server's tools were found not to be the frozen ones.
	ServerChanges []event.ServerChanged `json:"mcpChanges,omitempty"`
	// Compactions counts the times that earlier steps were replaced by a summary.
	Compactions int `json:"compactions,omitempty"`
	// Retry is set while its request is being sent again.
	Retry       *Retry       `json:"retry,omitempty"`
	ToolCalls   int          `json:"toolCalls"`
	FailedCalls int          `json:"failedCalls"`
	Usage       Usage        `json:"usage"`
	Output      event.Output `json:"output,omitzero"`
	Contacts    []Contact    `json:"connections,omitempty"`
	Approvals   []Approval   `json:"approvals,omitempty"`
	// Requests counts the HTTP requests that were sent.
	Requests        int `json:"httpRequests,omitempty"`
	RefusedRequests int `json:"httpRefused,omitempty"`
}

// Retry is the last failure of a request, and how many there have been.
type Retry struct {
	Attempt int `json:"attempt"`
	event.Failure
}

// AwaitsServer is the reason of a run whose server has gone, until another takes it over.
const AwaitsServer = "server"

// Orphan shows a run that a cluster is to take over. Its workers may be going on.
func (r *Run) Orphan() {
	if r.Status, r.Reason = Waiting, AwaitsServer; r.Stranded != nil {
		r.Reason = r.Stranded.Code
		r.allowResumes()
	}
}

// Interrupt shows a run whose process has gone.
func (r *Run) Interrupt() {
	r.Status, r.Reason, r.Stranded = Interrupted, "", nil
	r.WorkedAt = time.Time{}
	r.allowResumes()
	for i := range r.Delegations {
		if d := &r.Delegations[i]; !d.Status.Ended() {
			d.Status, d.Reason, d.Retry = Interrupted, "", nil
		}
	}
}
