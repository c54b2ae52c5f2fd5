package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/secret"
)

// Decision is an operator's answer to a request for approval.
type Decision struct {
	// Request is "D-002:17", or "D-002" for whichever that delegation waits on, or "" for the run's only one.
	Request  string
	Approved bool
	// Always approves, for the rest of the run, every HTTP request with that one's method and path.
	Always        bool
	Reason, Actor string
}

// Decide answers a pending request, and returns the delegation as it was when it asked.
func (a *Runner) Decide(ctx context.Context, id string, d Decision) (*audit.Delegation, error) {
	run, err := a.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	asker, err := Asker(run, d.Request)
	if err != nil {
		for _, one := range run.Delegations { // a repeat of the same answer is no error
			if slices.ContainsFunc(one.Approvals, func(a audit.Approval) bool {
				same := a.Verdict == audit.Approved && d.Approved || a.Verdict == audit.Denied && !d.Approved
				return same && d.Actor != "" && a.Actor == d.Actor && a.Reason == d.Reason && fmt.Sprintf("%s:%d", one.ID, a.Request) == d.Request
			}) {
				return &one, nil
			}
		}
		return nil, err
	}
	decided := event.ApprovalDecided{DelegationID: asker.ID, Request: asker.PendingApproval().Request, Approved: d.Approved, Reason: d.Reason, Author: event.Author{Actor: d.Actor}}
	if d.Always {
		if decided.Always = asker.PendingApproval().Held; decided.Always == "" || !d.Approved {
			return nil, fault.New("usage", "only an HTTP request can be answered for the rest of the run, and only with an approval")
		}
	}
	o, err := a.Orchestrator("", secret.Set{})
	if err != nil {
		return nil, err
	}
	return asker, o.Decide(ctx, id, decided)
}

// Asker returns the delegation that waits on a request, named as in a Decision.
func Asker(run *audit.Run, request string) (*audit.Delegation, error) {
	typed, seq, _ := strings.Cut(request, ":")
	askers := slices.Clone(run.Delegations)
	if typed != "" {
		d, err := run.Delegation(typed)
		if err != nil {
			return nil, err
		}
		askers = []audit.Delegation{*d}
	}
	askers = slices.DeleteFunc(askers, func(d audit.Delegation) bool {
		a := d.PendingApproval()
		return a == nil || time.Now().After(a.Deadline) || (seq != "" && seq != strconv.FormatUint(a.Request, 10))
	})
	switch len(askers) {
	case 0:
		return nil, fault.New("approval_not_pending", "run %.8s has no such request waiting: it may have been answered, or have timed out", run.ID).WithHint("%s", waiting(run))
	case 1:
		return &askers[0], nil
	}
	return nil, fault.New("approval_ambiguous", "%d requests are waiting", len(askers)).WithHint("name one; %s", waiting(run))
}

func waiting(run *audit.Run) string {
	var names []string
	for _, d := range run.Delegations {
		if a := d.PendingApproval(); a != nil && time.Now().Before(a.Deadline) && len(names) < 10 {
			names = append(names, fmt.Sprintf("%s:%d", d.ID, a.Request))
		}
	}
	if len(names) == 0 {
		return fmt.Sprintf("see: remit show %.8s", run.ID)
	}
	return fmt.Sprintf(`"remit show %.8s" has those that wait: %s`, run.ID, strings.Join(names, ", "))
}
