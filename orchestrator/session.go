package orchestrator

import (
	"context"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
)

// fold passes the events of an agent's session to apply.
func (o *Orchestrator) fold(ctx context.Context, journal *eventlog.Session, apply func(uint64, event.Data)) error {
	events, err := journal.Read(ctx)
	if err != nil {
		return err
	}
	for _, e := range events {
		data, err := eventlog.Decode(e, o.opts.Log.Fetch(ctx))
		if err != nil {
			return err
		}
		apply(e.Seq, data)
	}
	return nil
}
