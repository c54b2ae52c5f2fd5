package orchestrator

import (
	"context"
	"errors"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/session"
)

// refusal is a fault in what was asked for. Any other error is the host's
// trouble: it interrupts the run, which goes on when the trouble has gone.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func asRefusal(err error) *event.Failure {
	if _, ok := errors.AsType[refusal](err); ok {
		return session.Failure(err)
	}
	return nil
}

func hostTrouble(err error) bool {
	code := fault.Code(err)
	return code == "disk_full" || code == "interrupted" || code == eventlog.ErrLeaseLost.Code || strings.HasPrefix(code, "log_")
}

func (r *Run) endIfRefused(ctx context.Context, d runstate.Delegation, err error) error {
	if refused := asRefusal(err); refused != nil {
		return r.end(ctx, d, event.TurnEnded{Error: refused}, d.Ending.Head)
	}
	return err
}
