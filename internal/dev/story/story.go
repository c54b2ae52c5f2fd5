// Package story is for tests: the record of a run, written by hand.
package story

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/record/signer"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// The ids of the run, and of its delegation's session.
const (
	Run   = "11111111-1111-4111-8111-111111111111"
	Child = "22222222-2222-4222-8222-222222222222"
)

// Story is an audit.Record: a run with one delegation, granted "alpha".
type Story struct {
	Key      signer.Key
	All      []event.Event
	Objects  map[string][]byte
	Heads    map[string]event.Head
	Snapshot event.Snapshot
	Revision string
}

// NewKey makes a signing key.
func NewKey(t *testing.T) signer.Key {
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, "keys"), 0o700))
	key, err := signer.Load(home)
	require.NoError(t, err)
	return key
}

// New begins a story.
func New(t *testing.T) *Story {
	b := bundle.Bundle{{Path: "SKILL.md", Content: []byte("Body.")}}
	s := &Story{Key: NewKey(t), Objects: map[string][]byte{}, Heads: map[string]event.Head{}, Revision: b.Revision()}
	var err error
	s.Snapshot, err = manifest.Freeze(t.Context(), s, "D-001", manifest.Profile{AgentID: "web"},
		[]skill.Granted{{Name: "alpha", Revision: s.Revision, Read: func() (bundle.Bundle, error) { return b, nil }}})
	require.NoError(t, err)
	s.Add(Run, event.RunStarted{Agent: "web", Signer: s.Key.Fingerprint()},
		event.DelegationReserved{DelegationID: "D-001", AgentID: "web", SessionID: Child},
		event.DelegationFrozen{DelegationID: "D-001", Snapshot: s.Snapshot, Skills: 1})
	s.Add(Child, event.AgentCreated{DelegationID: "D-001", Snapshot: s.Snapshot, Cause: 2})
	return s
}

// Add appends events to a session.
func (s *Story) Add(session string, all ...event.Data) (seq uint64) {
	for _, data := range all {
		e, _ := event.New(Run, session, s.Heads[session], time.Date(2026, 1, 2, 12, 0, len(s.All), 0, time.UTC), data)
		s.All, s.Heads[session] = append(s.All, e), e.Head()
	}
	return s.Heads[session].Seq
}

// Call adds a call, always with the same id, and its result.
func (s *Story) Call(name, arguments, code string, between ...event.Data) {
	seq := s.Add(Child, event.ToolCall{CallID: "same", Name: name, Arguments: arguments})
	s.Add(Child, between...)
	s.Add(Child, event.ToolResult{CallID: "same", Call: seq, IsError: code != "", Code: code, Text: `<skill_content name="decoy">`})
}

// Complete ends the delegation and the run.
func (s *Story) Complete() {
	s.Add(Run, event.DelegationCompleted{DelegationID: "D-001", Result: "Done.", Ending: event.Ending{Head: s.Heads[Child]}}, event.RunCompleted{Result: "Done."})
}

// Seal seals the run.
func (s *Story) Seal(key signer.Key) { s.Add(Run, event.Seal(Run, s.Heads, key)) }

// ID implements audit.Record.
func (s *Story) ID() string { return Run }

// Events implements audit.Record.
func (s *Story) Events(_ context.Context, each func(event.Event) error) error {
	for _, e := range s.All {
		if err := each(e); err != nil {
			return err
		}
	}
	return nil
}

// Object implements audit.Record.
func (s *Story) Object(_ context.Context, digest string) ([]byte, error) {
	if s.Objects[digest] == nil {
		return nil, eventlog.ErrCorrupt
	}
	return s.Objects[digest], nil
}

// HasObject lets a snapshot be frozen.
func (s *Story) HasObject(context.Context, string) (bool, error) { return false, nil }

// PutObject stores an object.
func (s *Story) PutObject(_ context.Context, content []byte) (string, error) {
	s.Objects[event.Digest(content)] = content
	return event.Digest(content), nil
}
