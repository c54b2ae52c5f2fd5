package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// ErrConflict means that someone else appended to the session first.
var ErrConflict = fault.New("session_conflict", "another process has written to the session")

// MaxCommitEvents always fit in one commit, since the data of those past maxInlineCommit goes into objects.
const MaxCommitEvents = 1100

const maxInlineCommit = 384 << 10

// afterHeader names the session's previous commit, so that a session is read
// by walking back rather than by scanning the stream.
const afterHeader = "Remit-After"

// typesHeader lists the types of a commit's events, so that a follower can
// sleep through the commits that do not concern it.
const typesHeader = "Remit-Types"

// Session reads one session and appends to it by compare-and-set. Events are
// staged with Add and stored together by Commit. It is not safe for concurrent use.
type Session struct {
	log     *Log
	run, id string

	stored  event.Head
	commit  uint64 // the stream sequence of the last commit, or 0
	staged  []event.Event
	size    int // of the message that would hold those
	objects map[string][]byte
	mask    func(string) string
	vault   *Vault
	private bool  // an event has listed a private value
	err     error // a failed commit ends all appends until the next Read
}

// Session returns a session positioned at its start. Until Read is called,
// an append expects it to be empty.
func (l *Log) Session(run, id string) *Session {
	return &Session{log: l, run: run, id: id, vault: l.Vault(run), objects: map[string][]byte{}}
}

// Head is the end of the chain, staged events included.
func (s *Session) Head() event.Head {
	if n := len(s.staged); n > 0 {
		return s.staged[n-1].Head()
	}
	return s.stored
}

// Position is the place in the log of the last commit that s read or wrote.
func (s *Session) Position() uint64 { return s.commit }

// Mask makes the text of every event that this process adds to a run go through
// mask, until lift is called. It is for the holder of the run's lease.
func (l *Log) Mask(run string, mask func(string) string) (lift func()) {
	l.masks.Store(run, mask)
	return func() { l.masks.Delete(run) }
}

// Mask is Log.Mask for this session alone, and takes its place.
func (s *Session) Mask(mask func(string) string) { s.mask = mask }

// Add stages an event.
func (s *Session) Add(data event.Data) event.Event {
	mask := s.mask
	if ofRun, ok := s.log.masks.Load(s.run); ok && mask == nil {
		mask = ofRun.(func(string) string)
	}
	draft := event.Draft{Run: s.run, Session: s.id, After: s.Head(), Time: s.log.opts.Now()}
	var private map[string][]byte
	draft.Data, draft.Private, private = s.vault.concealed(data, mask)
	e, objects := draft.Event()
	if draft.Small = s.size+len(e.Line()) > maxInlineCommit; draft.Small {
		e, objects = draft.Event()
	}
	maps.Copy(s.objects, objects)
	maps.Copy(s.objects, private)
	s.private = s.private || len(e.Private) > 0
	s.stage(e)
	return e
}

// Revealer returns what puts back the session's private values, or nil if it has none.
func (s *Session) Revealer() func(string) string {
	if !s.private {
		return nil
	}
	return s.vault.Reveal
}

func (s *Session) learn(ctx context.Context, events []event.Event) error {
	for _, e := range events {
		s.private = s.private || len(e.Private) > 0
		if err := s.vault.learn(e, s.log.Fetch(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) stage(e event.Event) {
	s.staged, s.size = append(s.staged, e), s.size+len(e.Line())+1
}

// Adopt stages an event that was made elsewhere, byte for byte. The objects
// that it names must already be stored. If the commit has no room for it, that is stored first.
func (s *Session) Adopt(ctx context.Context, e event.Event) error {
	err := e.Follows(s.Head())
	if e.Run != s.run || e.Session != s.id {
		err = errors.New("it belongs to another session")
	} else if len(e.Line()) >= maxMessage {
		err = errors.New("it is larger than any event that Remit writes")
	}
	if err != nil {
		return s.damage(s.Head().Seq+1, err.Error())
	}
	if s.size+len(e.Line()) >= maxMessage {
		err = s.Commit(ctx)
	}
	s.stage(e)
	return err
}

// Append stages events and commits.
func (s *Session) Append(ctx context.Context, data ...event.Data) error {
	for _, d := range data {
		s.Add(d)
	}
	return s.Commit(ctx)
}

// Commit stores the staged events and returns once they are on disk. They go
// in one message, so all or none. Too many for that are refused.
func (s *Session) Commit(ctx context.Context) error {
	hold := s.log.Hold()
	defer hold.Release()
	if s.err == nil && s.size > maxMessage {
		s.err = fmt.Errorf("a commit of %d events is too large for one message", len(s.staged))
	}
	if s.err == nil {
		s.err = s.log.Removed(s.run)
	}
	if s.err == nil {
		s.err = s.log.backend.room(s.staged, 0)
	}
	if s.err == nil && len(s.objects) > 0 {
		s.err = s.putObjects(ctx, hold)
	}
	clear(s.objects)
	if len(s.staged) > 0 && s.err == nil {
		s.err = s.log.opts.Intercept(func() error { return s.publish(ctx) })
	}
	return s.err
}

// putObjects stores them side by side, so that they share syncs.
func (s *Session) putObjects(ctx context.Context, hold *Hold) error {
	var puts errgroup.Group
	puts.SetLimit(32)
	for digest, content := range s.objects {
		puts.Go(func() error { return hold.put(ctx, digest, content) })
	}
	return puts.Wait()
}

func (s *Session) publish(ctx context.Context) error {
	if !event.IsID(s.run) || !event.IsID(s.id) {
		return fmt.Errorf("append to %q of %q: ids must be UUIDs in lower case", s.id, s.run)
	}
	data := make([]byte, 0, s.size)
	var types []string
	for _, e := range s.staged {
		data = append(append(data, e.Line()...), '\n')
		if e.Type.Known() && !slices.Contains(types, string(e.Type)) {
			types = append(types, string(e.Type))
		}
	}
	msg := &nats.Msg{Subject: s.subject(), Data: data, Header: nats.Header{
		afterHeader: {strconv.FormatUint(s.commit, 10)}, typesHeader: {strings.Join(types, " ")},
	}}
	commit, err := s.log.put(ctx, eventStream, msg, s.commit)
	if err != nil {
		return cmp.Or(s.log.Removed(s.run), err)
	}
	s.vault.listed(s.staged)
	s.commit, s.stored, s.staged, s.size = commit, s.Head(), nil, 0
	s.log.marks.note(s.run, s.id, s.stored)
	if slices.Contains(types, string(event.RunSealed{}.Type())) {
		s.log.Secure(ctx)
	}
	return nil
}

func (s *Session) subject() string { return eventPrefix + s.run + "." + s.id }
