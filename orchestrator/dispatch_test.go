package orchestrator

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/record/signer"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/manifest"
)

// stage is an orchestrator with a real log, for which the test plays the worker and the index.
type stage struct {
	*Run
	t      *testing.T
	home   string
	log    *eventlog.Log
	onSync func()
	nextID string
}

func (s *stage) Sync(context.Context, string) error {
	if s.onSync != nil {
		s.onSync()
	}
	return nil
}

func (s *stage) writeSkill(body string) {
	require.NoError(s.t, os.MkdirAll(filepath.Join(s.home, "skills/alpha"), 0o755))
	require.NoError(s.t, os.WriteFile(filepath.Join(s.home, "skills/alpha/SKILL.md"), []byte("---\nname: alpha\ndescription: "+body+"\n---\n"+body), 0o644))
}

// newStage opens the log after holder, if that is set, has had its chance at the home.
func newStage(t *testing.T, holder func(home string)) *stage {
	s := &stage{t: t, home: t.TempDir()}
	if holder != nil {
		holder(s.home)
	}
	var err error
	s.log, err = eventlog.Open(s.home, eventlog.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.log.Close()) })
	key, err := signer.Load(s.home)
	require.NoError(t, err)
	s.writeSkill("First.")
	require.NoError(t, os.Mkdir(filepath.Join(s.home, "agents"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(s.home, "agents/reader.yaml"), []byte("description: Reads.\nskills: [alpha]\n"), 0o644))
	s.Run, err = New(Options{
		Log: s.log, Index: s, Key: key, Library: func(string) Library { return library.Open(library.Options{Home: s.home}) },
		Models:       func(model.Settings) (model.Client, error) { return nil, nil },
		Describe:     func(context.Context, model.Settings) model.Info { return model.Info{Silent: true} },
		ModelOptions: func(string) event.ModelOptions { return event.ModelOptions{} },
		NewID: func() string {
			if s.nextID != "" {
				return s.nextID
			}
			return uuid.NewString()
		},
	}).Start(t.Context(), Spec{Objective: "Read.", Agent: "reader", Model: "openai/any"})
	require.NoError(t, err)
	return s
}

func (s *stage) drive() (done chan error) {
	done = make(chan error, 1)
	go func() { done <- s.Drive(s.t.Context()) }()
	return done
}

func (s *stage) take() eventlog.Work {
	w, err := s.log.Queue(s.Queue()).Take(s.t.Context())
	require.NoError(s.t, err)
	return w
}

// work ends the session's turn, and returns what it was created with.
func (s *stage) work(w eventlog.Work) (event.AgentCreated, event.Head) {
	journal := s.log.Session(w.Run, w.Session)
	events, err := journal.Read(s.t.Context())
	require.NoError(s.t, err)
	require.Len(s.t, events, 1)
	created, err := events[0].Decode(nil)
	require.NoError(s.t, err)
	require.NoError(s.t, journal.Append(s.t.Context(), event.SessionClaimed{}, event.AgentMounted{}, event.TurnEnded{Result: "Done."}))
	return created.(event.AgentCreated), journal.Head()
}

func TestTheReservedSessionIsTheOneThatIsSpawned(t *testing.T) {
	s := newStage(t, nil)
	s.onSync = func() {
		d := s.control.first()
		events, err := s.log.Session(s.id, d.SessionID).Read(t.Context())
		assert.NoError(t, err)
		assert.Empty(t, events, "the index is waited for between the reservation and the spawn")
	}
	done := s.drive()
	w := s.take()
	created, head := s.work(w)
	require.NoError(t, <-done)
	d := s.control.first()
	assert.Equal(t, d.SessionID, w.Session)
	assert.Equal(t, d.Frozen.Snapshot, created.Snapshot)
	assert.Equal(t, head, d.Ending.Head)
}

func TestTheLogRejectsAReusedSessionID(t *testing.T) {
	s := newStage(t, nil)
	s.nextID = uuid.NewString()
	require.NoError(t, s.log.Session(s.id, s.nextID).Append(t.Context(), event.AgentCreated{}))
	require.NoError(t, <-s.drive())
	d := s.control.first()
	assert.Equal(t, "session_exists", d.Failure.Code)
	assert.Equal(t, s.nextID, d.SessionID)
}

func TestASkillThatChangesBeforeItIsFrozenIsNotMixed(t *testing.T) {
	s := newStage(t, nil)
	s.onSync = func() { s.writeSkill("The second.") }
	done := s.drive()
	created, _ := s.work(s.take())
	require.NoError(t, <-done)
	snapshot, err := manifest.Read(created.Snapshot, s.log.Fetch(t.Context()))
	require.NoError(t, err)
	b, err := snapshot.Bundle(snapshot.Manifest.Skills[0])
	require.NoError(t, err)
	assert.Equal(t, "The second.", snapshot.Manifest.Skills[0].Description)
	assert.Contains(t, string(b[0].Content), "---\nThe second.")
}

func TestASkillThatGoesBeforeItIsFrozenFailsTheDelegation(t *testing.T) {
	s := newStage(t, nil)
	s.onSync = func() { assert.NoError(t, os.RemoveAll(filepath.Join(s.home, "skills"))) }
	require.NoError(t, <-s.drive())
	assert.Equal(t, "skill_not_found", s.control.first().Failure.Code)
}

func TestAnUnclaimedSessionIsQueuedAgain(t *testing.T) {
	var holder *eventlog.Log
	s := newStage(t, func(home string) {
		var err error
		holder, err = eventlog.Open(home, eventlog.Options{})
		require.NoError(t, err)
	})
	done := s.drive()
	dropped := s.take()
	require.NoError(t, holder.Close())
	assert.Equal(t, dropped, s.take())
	s.work(dropped)
	require.NoError(t, <-done)
}

func TestAConflictInTheControlSessionIsReadAndRetried(t *testing.T) {
	s := newStage(t, nil)
	other := newControl(s.log, s.id)
	require.NoError(t, other.read(t.Context()))
	require.NoError(t, other.append(t.Context(), event.DelegationReserved{DelegationID: "D-001", SessionID: uuid.NewString()}))
	ids, err := s.dispatch(t.Context(), 7, []Task{{Agent: "reader"}}, false)
	require.NoError(t, err)
	assert.Equal(t, []string{"D-002"}, ids)
}

func TestAnInvalidEventIsRefusedBeforeItIsWritten(t *testing.T) {
	s := newStage(t, nil)
	first := event.DelegationReserved{DelegationID: "D-001", SessionID: uuid.NewString()}
	require.ErrorContains(t, s.control.append(t.Context(), first, first), "does not reserve D-002")
	require.NoError(t, s.control.append(t.Context(), first))
	events, err := s.log.Session(s.id, s.id).Read(t.Context())
	require.NoError(t, err)
	assert.Len(t, events, 2)
}

func TestARunThatKeepsFailingItsDriversIsLeftWithACause(t *testing.T) {
	s := newStage(t, nil)
	s.release(false)
	other := newControl(s.log, s.id)
	require.NoError(t, other.read(t.Context()))
	require.NoError(t, other.append(t.Context(), event.StopRequested{}))
	for range maxTakeOvers {
		stopping, err := s.o.Stranded(t.Context(), s.id, assert.AnError)
		require.NoError(t, err)
		require.True(t, stopping)
		require.NoError(t, other.append(t.Context(), event.RunResumed{TakeOver: true}))
	}
	_, why := s.o.Plan(t.Context(), Resumption{Run: s.id, TakeOver: true})
	stopping, err := s.o.Stranded(t.Context(), s.id, why)
	require.NoError(t, err)
	assert.False(t, stopping, "not even to wind it down is it taken again")
	require.NoError(t, other.read(t.Context()))
	assert.Equal(t, "run_keeps_failing", other.state.Stranded.Code)
}

func TestAMessageThatMissesATurnGetsAnother(t *testing.T) {
	s := newStage(t, nil)
	done := s.drive()
	w := s.take()
	_, err := s.o.Send(t.Context(), Resumption{Run: s.id, Delegation: "D-001", Message: "Late."})
	require.NoError(t, err)
	s.work(w)

	journal := s.log.Session(s.id, s.take().Session)
	_, err = journal.Read(t.Context())
	require.NoError(t, err)
	require.NoError(t, journal.Append(t.Context(), event.TurnEnded{Result: "Heard.", Heard: s.control.first().LastQueued()}))
	require.NoError(t, <-done)
	assert.Equal(t, "Heard.", s.control.first().Result)
}

func (c *control) first() runstate.Delegation {
	return view(c, func(s *runstate.State) runstate.Delegation { return *s.Find("D-001") })
}
