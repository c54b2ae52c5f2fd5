package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/tool"
)

// What a session must be granted as it goes. Permission is live, and can only take away.

// Approver holds calls back for an operator.
type Approver interface {
	// Request returns the request that a call needs, if it needs one.
	Request(model.Call) (event.ApprovalRequested, bool)
	// Await returns when the request at seq has been answered, or its deadline has passed.
	Await(ctx context.Context, seq uint64, request event.ApprovalRequested) (event.ApprovalSettled, error)
}

// approval is the fold of one call's request.
type approval struct {
	seq     uint64 // 0 if it has made none
	request event.ApprovalRequested
	settled *event.ApprovalSettled
}

func (s *State) applyApproval(seq uint64, data event.Data) {
	switch d := data.(type) {
	case event.ApprovalRequested:
		if len(s.open) > 0 && d.Held == "" { // calls are run in order
			s.open[0].approval = approval{seq: seq, request: d}
		}
	case event.ApprovalSettled:
		if len(s.open) > 0 && s.open[0].approval.seq == d.Request {
			s.open[0].approval.settled = &d
		}
	}
}

// Held reports whether the call has waited for approval, and so runs after a crash as it would have before.
func (c OpenCall) Held() bool { return c.Seq == 0 && c.approval.seq != 0 }

// hold returns the next call once nothing is left to wait for. One that would not run is put to nobody.
func (d *Driver) hold(ctx context.Context, t tool.Tool) (OpenCall, error) {
	call := d.State.open[0]
	if d.Approver == nil || call.Seq != 0 || call.approval.settled != nil {
		return call, nil
	}
	if !call.Held() {
		asked := call.Call
		asked.Arguments = d.reveal(asked.Arguments)
		request, needed := d.Approver.Request(asked)
		doomed := (call.Inherited && t.Effect == tool.Irreversible) || call.under != "" || !d.State.allows(call.Name)
		if !needed || doomed || !slices.Contains(tool.Names(d.Tools), call.Name) {
			return call, nil
		}
		d.Record(request)
	}
	if err := d.Commit(ctx); err != nil {
		return call, err
	}
	pending := d.State.open[0].approval
	settled, err := d.Approver.Await(ctx, pending.seq, pending.request)
	if err != nil {
		return call, err
	}
	d.Record(settled)
	err = d.review() // the wait may have been long
	return d.State.open[0], err
}

func (a approval) denied() bool { return a.settled != nil && !a.settled.Approved }

func (a approval) denial() error {
	why := "an operator denied this call: " + cmp.Or(a.settled.Reason, "no reason was given")
	if a.settled.TimedOut {
		why = "this call needs an operator's approval, and none came in time"
	}
	return fault.New("approval_denied", "%s", why).WithHint("it did not run; do not do the same in another way, and say in your result what is left undone")
}

// Ending is the cause with which to end a Driver's context, and so its turn, with that failure.
type Ending event.Failure

func (e *Ending) Error() string { return e.Message }

// Cancelled is the Ending of a turn that was told to stop.
func Cancelled() *Ending { return &Ending{Code: event.Cancelled, Message: "it was cancelled"} }
