package orchestrator

import (
	"context"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/manifest"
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

func (r *Run) standIn(ctx context.Context, profile, chosen string) (string, error) {
	frozen, err := r.o.frozenModel(ctx, profile)
	return view(r.control, func(l *ledger) string { return l.standIn(frozen, chosen) }), err
}

// frozenModel is "" for a profile that names none, as an imported one may.
func (o *Orchestrator) frozenModel(ctx context.Context, digest string) (string, error) {
	profile, err := manifest.ReadProfile(digest, o.opts.Log.Fetch(ctx))
	if err != nil || profile.Model.Provider == "" {
		return "", err
	}
	return profile.Model.String(), nil
}
