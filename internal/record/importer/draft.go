package importer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/importer/dsh"
	"github.com/remit/remit/internal/record/signer"
)

var errConflict = fault.New("import_conflict", "this home has another run with the id that this content gives").
	WithHint("to read both, import this one with another REMIT_HOME")

// draft is a foreign record that has been read, and is not yet a chain of events.
// Only started and began may depend on anything but the source's content.
type draft struct {
	started     event.RunStarted
	began       time.Time
	delegations []delegation // a parent comes before its children
	objects     objects
}

type delegation struct {
	agent, task, parent string
	began               time.Time // zero if unknown
	frozen              *event.DelegationFrozen
	steps               []dsh.Step
	ending              event.TurnEnded
}

func (d *draft) id() string { return derivedID(d.started.Imported.Format, d.started.Imported.Digest) }

// derivedID is a UUID of version 8, the one for ids that their maker defines.
func derivedID(kind, of string) string {
	return uuid.NewHash(sha256.New(), uuid.Nil, []byte("remit-import-v1 "+kind+" "+of), 8).String()
}

// store adds the run to the home, unless the home has it already.
func (d *draft) store(ctx context.Context, log *eventlog.Log, key signer.Key) (added bool, err error) {
	d.started.Signer = key.Fingerprint()
	has, err := log.Session(d.id(), d.id()).Read(ctx)
	if err != nil {
		return false, err
	}
	if len(has) > 0 {
		first, err := eventlog.Decode(has[0], log.Fetch(ctx))
		if err != nil {
			return false, err
		}
		started, _ := first.(event.RunStarted)
		switch {
		case started.Imported == nil || started.Imported.Digest != d.started.Imported.Digest:
			return false, errConflict
		case log.Partial(d.id()) == nil:
			return false, nil
		case started.Signer != d.started.Signer:
			return false, errConflict
		}
		// The source may have been touched or moved since the import was cut short.
		d.started, d.began = started, has[0].Time
	}
	_, err = audit.Import(ctx, log, d.chain(key))
	return err == nil, err
}

// chain writes the run out, from its start to its seal.
func (d *draft) chain(key signer.Key) *record {
	r := &record{run: d.id(), objects: d.objects, heads: map[string]event.Head{}}
	r.add(r.run, d.began, d.started)
	last := d.began
	for i, one := range d.delegations {
		if ended := one.chain(r, event.DelegationID(i+1), d.began); ended.After(last) {
			last = ended
		}
	}
	if ending := d.delegations[0].ending; ending.Error != nil {
		r.add(r.run, last, event.RunFailed{Failure: *ending.Error})
	} else {
		r.add(r.run, last, event.RunCompleted{Result: ending.Result})
	}
	r.add(r.run, last, event.Seal(r.run, r.heads, key))
	return r
}

func (d delegation) chain(r *record, id string, now time.Time) (ended time.Time) {
	if !d.began.IsZero() {
		now = d.began
	}
	session := derivedID(id, r.run)
	created := event.AgentCreated{AgentID: d.agent, DelegationID: id}
	created.Cause = r.add(r.run, now, event.DelegationReserved{DelegationID: id, AgentID: d.agent, SessionID: session, Task: d.task, Parent: d.parent})
	if d.frozen != nil {
		r.add(r.run, now, *d.frozen)
		created.Snapshot = d.frozen.Snapshot
	}
	r.add(r.run, now, event.DelegationActive{DelegationID: id})
	before := r.add(session, now, created)
	for _, step := range d.steps {
		if !step.Time.IsZero() {
			now = step.Time
		}
		if result, ok := step.Data.(event.ToolResult); ok && result.Call > 0 {
			result.Call += before
			step.Data = result
		}
		r.add(session, now, step.Data)
	}
	end := event.Ending{Head: r.heads[session], Output: d.ending.Output.Bundle}
	if d.ending.Error != nil {
		r.add(r.run, now, event.DelegationFailed{DelegationID: id, AttemptedSessionID: session, Failure: *d.ending.Error, Ending: end})
	} else {
		r.add(r.run, now, event.DelegationCompleted{DelegationID: id, Result: d.ending.Result, Ending: end})
	}
	return now
}

// bounded keeps the first of many notes, and counts the rest.
func bounded(notes []string) []string {
	const most = 200
	if len(notes) <= most {
		return notes
	}
	return append(notes[:most:most], fmt.Sprintf("and %d more notes", len(notes)-most))
}

// modified is a file's time, where an event can hold it.
func modified(t time.Time) time.Time {
	if t.Unix() < 0 || t.Year() >= 9999 {
		return time.Unix(0, 0)
	}
	return t
}
