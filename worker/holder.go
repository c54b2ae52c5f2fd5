package worker

import (
	"cmp"
	"context"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/sandbox/gateway"
)

// holder puts a turn's HTTP writes to an operator, one at a time.
type holder struct {
	approver approver
	network  *network
	line     chan struct{}
}

func (h *holder) hold(ctx context.Context, held gateway.Held) (uint64, error) {
	t := h.network.turn
	approved := func() bool {
		kind := t.vault.Conceal(t.secrets.Mask(held.Kind)) // as the log has it
		return view(t.shared, func(s *runstate.State) bool {
			_, found := s.Standing(kind)
			return found
		})
	}
	if approved() {
		return 0, nil
	}
	whole, err := held.Whole()
	if err != nil {
		return 0, err
	}
	defer h.network.clock.Stop()()
	select {
	case h.line <- struct{}{}:
		defer func() { <-h.line }()
	case <-ctx.Done():
		return 0, gateway.ErrGone
	}
	if ctx.Err() != nil {
		return 0, gateway.ErrGone
	} else if approved() {
		return 0, nil
	}
	asked := event.ApprovalRequested{
		ToolCall: event.ToolCall{Name: "http", Arguments: t.masks.Mask(whole)}, Held: held.Kind,
		Rule: event.ApprovalRule{Tool: "*", HTTP: event.HTTPWrite}, Deadline: h.approver.deadline(),
	}
	seq, err := h.network.record(asked)
	if err != nil {
		return 0, gateway.ErrGone
	}
	settled, err := h.approver.Await(ctx, seq, asked)
	if err != nil {
		settled = event.ApprovalSettled{Request: seq, Abandoned: true}
	}
	if _, err := h.network.record(settled); err != nil || settled.Abandoned {
		return seq, gateway.ErrGone
	} else if settled.Approved {
		return seq, nil
	}
	why := "an operator denied this request: " + cmp.Or(settled.Reason, "no reason was given")
	if settled.TimedOut {
		why = "this request needs an operator's approval, and none came in time"
	}
	return seq, fault.New("approval_denied", "%s", why).WithHint("do not do the same in another way, and say in your result what is left undone")
}
