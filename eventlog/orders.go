package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// An order is work on the home's files. The holder does it, so that no command has a lock that it could fall asleep with.
type order struct {
	Copy   bool         `json:"copy,omitempty"` // bring the second copy up to date
	Repair *repairOrder `json:"repair,omitempty"`
	Row    *rowOrder    `json:"row,omitempty"`
}

type repairOrder struct {
	Of    string    `json:"of,omitempty"` // a run or an object, or "" for all
	Since time.Time `json:"since"`        // a repair that ended later will do
}

const ordersName = "orders"

// copyRest is how far the second copy may lag while a run is at work.
const copyRest = 200 * time.Millisecond

func (h Holder) order(ctx context.Context, o order) error {
	if s := h.log.host.store.Load(); s != nil {
		if err := s.obey(ctx, o); !errors.Is(err, errLetGo) {
			return err
		}
	}
	answer, err := h.Ask(ctx, ordersName, event.Marshal(o))
	if err != nil || len(answer) == 0 {
		return err
	}
	var failed *fault.Error
	if err := json.Unmarshal(answer, &failed); err != nil {
		return err
	}
	return failed
}

var errLetGo = errors.New("this process no longer holds the home")

func (s *store) obey(ctx context.Context, o order) error {
	if o.Row != nil {
		s.rows.Lock()
		defer s.rows.Unlock()
		if s.closed {
			return errLetGo
		}
		return folderTable{s.log, o.Row.Table}.obey(*o.Row)
	}
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	switch {
	case s.closed:
		return errLetGo
	case o.Copy:
		return s.complete(ctx)
	case o.Repair == nil:
		return errors.New("the holder of the home does not know this order")
	case s.log.Cluster != nil:
		return s.putBack(ctx, o.Repair.Of)
	case s.repaired.After(o.Repair.Since):
		return nil
	}
	err := s.restartAndRepair()
	s.log.host.fail(err)
	return err
}

// complete is catchUp that does not take a message which the server cannot read for the end.
func (s *store) complete(ctx context.Context) error {
	server := s.server.Load()
	if s.log.Cluster != nil || server == nil {
		return s.catchUp(ctx)
	}
	last, err := server.lastSequence(ctx, eventStream)
	if err == nil {
		err = s.catchUp(ctx)
	}
	if errors.Is(err, errUnreadable) || err == nil && s.copy.ends[eventStream].Last < last {
		return s.restartAndRepair()
	}
	return err
}

// serve does the holder's work until ctx ends.
func (s *store) serve(ctx context.Context) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = s.log.Holder.Answer(ctx, ordersName, func(question []byte) []byte { // it fails only when the connection is closed
			var o order
			err := json.Unmarshal(question, &o)
			if err == nil {
				err = s.obey(ctx, o)
			}
			if err != nil {
				return event.Marshal(fault.From(err))
			}
			return nil
		})
	}()
	for pause(ctx, copyRest) == nil {
		s.tend(ctx)
	}
	<-done
}

// Secure returns once the second copy has all that the log has acknowledged. A failure costs nothing but that, so it is a warning.
func (l *Log) Secure(ctx context.Context) {
	if l.host == nil {
		return
	}
	if err := l.Holder.order(ctx, order{Copy: true}); err != nil && ctx.Err() == nil {
		l.opts.Warn(fault.New("copy_behind", "the log's second copy is not up to date: %s", fault.From(err).Message).WithHint(`"remit check" completes it`))
	}
}
