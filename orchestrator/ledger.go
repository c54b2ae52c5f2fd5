package orchestrator

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/session"
)

// ledger is the fold of a run's control session.
type ledger struct {
	started       event.RunStarted
	opened        uint64 // seq of the latest run/started or run/resumed
	workspace     event.Workspace
	sandbox       string
	signer        string
	model, effort string
	secrets       []string // the names of those that the run was last given
	former        []string // models that the run had before
	root          request
	delegations   []delegation
	completed     bool
	failure       *event.Failure
	only          string // the one delegation that the run was last reopened for
	stopping      bool
	waiting       event.Failure // why no server has taken it over
	takeOvers     int           // since an operator last resumed it, or a turn last ended
	working       int           // delegations that have not ended
	// due are the delegations that have been asked for a turn since the crew last looked.
	due []string
	// obeyed are the root's calls that have left their mark.
	obeyed  map[uint64]bool
	rules   event.Rules // as they now stand
	decided []event.ApprovalDecided
	sealed  map[string]event.Head // by the latest seal
}

// request asks a session for a turn.
type request struct {
	cause   uint64 // seq of the control event that made it
	message string
}

type delegation struct {
	event.DelegationReserved
	request
	snapshot event.Snapshot
	labels   []string // its agent's
	waiting  string   // why no worker has taken it
	model    string   // an operator's choice, over the frozen one
	resumed  bool
	active   bool
	ended    bool
	result   string
	failure  *event.Failure
	ending   event.Ending
	// detached is set if the root does not wait for its turn unless it chooses to.
	detached   bool
	answered   bool           // some turn of it has completed
	byRoot     bool           // the root asked for its latest turn
	relayed    bool           // its latest turn's message came from an MCP client
	queued     uint64         // seq of the last message for it
	cancelling *event.Failure // how it has been told to end
	stopped    bool           // it was cancelled with the whole run
}

func (l *ledger) apply(seq uint64, data event.Data) {
	switch d := data.(type) {
	case event.RunStarted:
		l.started, l.root = d, request{seq, d.Objective}
		l.open(seq, event.RunResumed{Workspace: d.Workspace, Model: d.Model, ReasoningEffort: d.ReasoningEffort, Sandbox: d.Sandbox, Signer: d.Signer, Secrets: d.Secrets})
	case event.RunResumed:
		l.open(seq, d)
	case event.RunCompleted:
		l.completed = true
	case event.RunFailed:
		l.failure = &d.Failure
	case event.RunCancelled:
		l.failure, l.stopping = cancelled(), false
	case event.RunSealed:
		l.sealed = d.Heads
	case event.Rules:
		l.rules = d
	case event.BudgetChanged:
		l.rules.Budget = d.Budget
	case event.ScopeNarrowed:
		if l.rules.Scope != nil {
			l.rules.Scope = new(l.rules.Scope.Narrowed(d))
		}
	case event.ApprovalDecided:
		l.decided = append(l.decided, d)
	case event.DelegationSkipped:
		one := l.find(d.DelegationID)
		l.end(d.DelegationID, one.ending).failure = &event.Failure{Code: skipped, Message: d.Reason}
	case event.StopRequested:
		l.stopping = true
	case event.DelegationMessage:
		l.find(d.DelegationID).queued = seq
		l.obey(d.Author)
	case event.CancelRequested:
		l.find(d.DelegationID).cancelling = cmp.Or(d.Failure, cancelled())
		l.obey(d.Author)
	case event.DelegationReserved:
		l.delegations = append(l.delegations, delegation{DelegationReserved: d, request: request{seq, d.Task}, detached: d.Background})
		l.working, l.due = l.working+1, append(l.due, d.DelegationID)
	case event.DelegationFrozen:
		one := l.find(d.DelegationID)
		one.snapshot, one.labels = d.Snapshot, d.Labels
	case event.DelegationWaiting:
		l.find(d.DelegationID).waiting = d.Reason
	case event.RunWaiting:
		l.waiting = d.Failure
	case event.FindingJudged:
		if l.atRest() { // only then does a seal vouch for it
			l.signer = cmp.Or(d.Signer, l.signer)
		}
	case event.DelegationActive:
		l.find(d.DelegationID).active = true
	case event.DelegationResumed:
		one := l.find(d.DelegationID)
		one.request, one.resumed, one.stopped = request{seq, d.Message}, true, false
		one.detached, one.byRoot = one.detached || d.Call > 0, d.Call > 0
		one.relayed = d.Via != "" && d.Message != ""
		l.working, l.due = l.working+1, append(l.due, d.DelegationID)
		l.obey(d.Author)
		one.active, one.ended, one.result, one.failure = false, false, "", nil
		if d.Model != "" {
			one.model = d.Model
		}
	case event.DelegationCompleted:
		one := l.end(d.DelegationID, d.Ending)
		one.result, one.answered = d.Result, true
	case event.DelegationFailed:
		l.end(d.DelegationID, d.Ending).failure = &d.Failure
	case event.DelegationCancelled:
		one := l.find(d.DelegationID)
		one.stopped = one.cancelling == nil
		l.end(d.DelegationID, d.Ending).failure = cancelled()
	}
}

func (l *ledger) end(id string, ending event.Ending) *delegation {
	one := l.find(id)
	if ending.Findings == nil { // a turn that never began takes none back
		ending.Findings = one.ending.Findings
	}
	one.ended, one.ending, one.cancelling, one.waiting = true, ending, nil, ""
	l.working, l.takeOvers = l.working-1, 0
	return one
}

func (l *ledger) obey(author event.Author) {
	if author.Call > 0 {
		l.obeyed[author.Call] = true
	}
}

func (l *ledger) atRest() bool { return l.completed || l.failure != nil }

// mustEnd reports whether a delegation has been told to end its turn.
func (l *ledger) mustEnd(id string) bool { return l.stopping || l.find(id).cancelling != nil }

func cancelled() *event.Failure { return (*event.Failure)(session.Cancelled()) }

func isCancelled(f *event.Failure) bool { return f != nil && f.Code == event.Cancelled }

func (l *ledger) open(seq uint64, d event.RunResumed) {
	l.opened, l.completed, l.failure, l.only = seq, false, nil, d.For
	l.workspace, l.sandbox, l.signer, l.waiting = d.Workspace, d.Sandbox, d.Signer, event.Failure{}
	if !l.stopping || d.Secrets != nil { // winding down takes none
		l.secrets = d.Secrets
	}
	if l.takeOvers++; !d.TakeOver {
		l.takeOvers = 0
	}
	l.effort = cmp.Or(d.ReasoningEffort, l.effort)
	if d.Model != l.model {
		l.former, l.model = append(l.former, l.model), d.Model
	}
	if d.Message != "" {
		l.root = request{seq, d.Message}
	}
}

// find returns a delegation with no id if there is no such one.
func (l *ledger) find(id string) *delegation {
	if n := event.DelegationNumber(id); n > 0 && n <= len(l.delegations) {
		return &l.delegations[n-1]
	}
	return &delegation{}
}

// lookUp finds a delegation as a person types it: D-2 and 2 mean D-002, and so does its step's id.
func (l *ledger) lookUp(run, typed string) (*delegation, error) {
	number, _ := strconv.Atoi(strings.TrimLeft(typed, "Dd-")) // 0 finds none
	if d := l.find(event.DelegationID(number)); d.DelegationID != "" {
		return d, nil
	}
	if i := slices.IndexFunc(l.delegations, func(d delegation) bool { return d.Step != nil && d.Step.ID == typed }); i >= 0 {
		return &l.delegations[i], nil
	}
	missing := fault.New("delegation_not_found", "run %.8s has no delegation %q", run, typed)
	if typed == rootAgent {
		return nil, missing.WithHint(`the root takes a message only once the run has ended: remit resume %.8s --message TEXT`, run)
	}
	return nil, missing.WithHint(`"remit show %.8s" lists its delegations`, run)
}

// where returns copies of the delegations that match.
func (l *ledger) where(match func(delegation) bool) []delegation {
	var found []delegation
	for _, d := range l.delegations {
		if match(d) {
			found = append(found, d)
		}
	}
	return found
}

// standIn is the model that replaces the frozen one, or "" if none does. When an
// operator changes the run's model, it changes for each session that had the old one.
func (l *ledger) standIn(frozen, chosen string) string {
	if chosen == "" && slices.Contains(l.former, frozen) {
		chosen = l.model
	}
	if chosen == frozen {
		return ""
	}
	return chosen
}
