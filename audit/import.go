package audit

import (
	"context"
	"errors"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// Import copies a record into a home, byte for byte, and returns how many events
// it added. It verifies all of the record before it writes anything. It adds only
// what the home lacks, so it can be repeated, and can bring an open run up to date.
// Until it has finished, the run is marked as incomplete.
func Import(ctx context.Context, log *eventlog.Log, record Record) (added int, err error) {
	_, moved := record.(logged)
	im := &importer{log: log, record: record, moved: moved, sessions: map[string]*importing{}}
	v, err := verify(ctx, record, func(e event.Event) error { return im.compare(ctx, e) })
	if err != nil {
		return 0, err
	}
	if err := v.Damage.Err(); err != nil {
		return 0, err
	}
	if im.missing == 0 && log.Partial(record.ID()) == nil && !log.Withheld(record.ID()) {
		return 0, nil
	}
	// No seal vouches for who opened a run that is still open, and a home resumes its own runs on trust.
	if archive, ok := record.(*Archive); ok && archive.Own != nil && archive.Own(v.openedBy) && v.Open && !archive.Own(v.Signer) {
		return 0, fault.New("signer_mismatch", "the export says that this home was working on run %.8s, but another key has signed it", v.Run).
			WithHint("import this home's own export of the run, or read this one with another REMIT_HOME")
	}
	if ahead, err := im.homeIsAhead(v); err != nil {
		return 0, err
	} else if ahead {
		return 0, im.conflict()
	}

	release, err := log.Leases.Take(ctx, record.ID())
	if err != nil {
		return 0, err
	}
	defer release()
	for _, s := range im.sessions {
		if news, err := s.journal.Read(ctx); err != nil {
			return 0, err
		} else if len(news) > 0 { // since the comparison
			return 0, eventlog.Busy(record.ID())
		}
	}
	hold := log.Hold()
	defer hold.Release()
	for _, digest := range v.named() {
		content, err := record.Object(ctx, digest)
		if err == nil {
			_, err = hold.PutObject(ctx, content)
		}
		if err != nil {
			return 0, err
		}
	}
	if err := im.noteWithheld(ctx, hold, v); err != nil {
		return 0, err
	}
	if err := log.SetPartial(ctx, record.ID(), true); err != nil {
		return 0, err
	}
	if v.Open && im.missing > 0 && !im.moved {
		if err := log.SetCopied(ctx, record.ID(), v.heads[v.Run]); err != nil {
			return 0, err
		}
	}
	if err := im.copyEvents(ctx); err != nil {
		return 0, err
	}
	log.Secure(ctx)
	return im.missing, log.SetPartial(ctx, record.ID(), false)
}

type importer struct {
	log      *eventlog.Log
	record   Record
	sessions map[string]*importing
	missing  int
	moved    bool // it comes from another log of this process, so the original does not go on
}

type importing struct {
	journal *eventlog.Session
	hashes  []string // of the events that the home has
}

func (im *importer) compare(ctx context.Context, e event.Event) error {
	s := im.sessions[e.Session]
	if s == nil {
		s = &importing{journal: im.log.Session(e.Run, e.Session)}
		events, err := s.journal.Read(ctx)
		if errors.Is(err, eventlog.ErrCorrupt) {
			// Quoted, so that it does not pass for damage in the record.
			return fault.New(eventlog.ErrCorrupt.Code, "this home's own copy of the run is damaged: %s", err.Error()).WithHint("import into a new home")
		} else if err != nil {
			return err
		}
		for _, has := range events {
			s.hashes = append(s.hashes, has.Hash)
		}
		im.sessions[e.Session] = s
	}
	if e.Seq == 0 || e.Seq > uint64(len(s.hashes)) {
		im.missing++
	} else if s.hashes[e.Seq-1] != e.Hash {
		return im.conflict()
	}
	return nil
}

// noteWithheld keeps the values that the home lacks too from being taken for lost.
func (im *importer) noteWithheld(ctx context.Context, hold *eventlog.Hold, v *Verification) error {
	lacksMore := false
	for digest, kind := range v.withheld {
		has, err := hold.HasObject(ctx, digest)
		if err == nil && !has {
			lacksMore, err = lacksMore || kind != event.LocalPath, im.log.SetWithheld(ctx, digest, true)
		}
		if err != nil {
			return err
		}
	}
	return im.log.SetWithheld(ctx, v.Run, lacksMore)
}

func (im *importer) homeIsAhead(v *Verification) (bool, error) {
	acknowledged, err := im.log.Acknowledged(v.Run)
	for session, head := range acknowledged {
		if head.Seq > v.heads[session].Seq {
			return true, err
		}
	}
	return false, err
}

func (im *importer) conflict() error {
	return fault.New("import_conflict", "this home has run %.8s already, and its history is a different one", im.record.ID()).
		WithHint("to read both, import this one with another REMIT_HOME")
}

// copyEvents keeps the order of the log: it commits whenever the session changes.
func (im *importer) copyEvents(ctx context.Context) error {
	var current *eventlog.Session
	err := im.record.Events(ctx, func(e event.Event) error {
		s := im.sessions[e.Session]
		if s == nil {
			return im.conflict() // the record changed after it was verified
		}
		if e.Seq <= uint64(len(s.hashes)) {
			return nil
		}
		if current != nil && current != s.journal {
			if err := current.Commit(ctx); err != nil {
				return err
			}
		}
		current = s.journal
		return current.Adopt(ctx, e)
	})
	if err != nil || current == nil {
		return err
	}
	return current.Commit(ctx)
}
