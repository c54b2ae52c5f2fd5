package audit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/dev/story"
	"github.com/remit/remit/internal/skill/bundle"
)

// Each forgery has sound chains: its maker could write the store, but had no key.
func TestForgeries(t *testing.T) {
	const stranger = "33333333-3333-4333-8333-333333333333"
	rest := func(s *story.Story) {
		s.Complete()
		s.Seal(s.Key)
	}
	for want, forge := range map[string]func(*story.Story){
		"but the work was begun by": func(s *story.Story) {
			s.Complete()
			s.Seal(story.NewKey(t))
		},
		"signature is not that of the run": func(s *story.Story) {
			s.Complete()
			seal := event.Seal(story.Run, s.Heads, story.NewKey(t))
			seal.Key = s.Key.Public()
			s.Add(story.Run, seal)
		},
		"finishes with run/sealed": (*story.Story).Complete,
		"seal does not cover it": func(s *story.Story) {
			rest(s)
			s.Call("exec", "{}", "")
		},
		"has the session up to event 3": func(s *story.Story) {
			s.Call("exec", "{}", "")
			s.All = s.All[:len(s.All)-2]
			rest(s)
		},
		"stands where the run's seal should": func(s *story.Story) {
			s.Complete()
			s.Add(story.Run, event.RunResumed{Signer: s.Key.Fingerprint()})
		},
		"never reserved": func(s *story.Story) { s.Add(stranger, event.AgentCreated{}) },
		"other than the frozen one": func(s *story.Story) {
			s.Add(story.Child, event.AgentCreated{Snapshot: event.Snapshot{Profile: s.Snapshot.Profile}})
		},
		"that was not granted": func(s *story.Story) { s.Add(story.Child, event.SkillLoaded{Name: "beta", Revision: s.Revision}) },
		`skill "alpha"`:        func(s *story.Story) { delete(s.Objects, s.Revision) },
		"does not reserve D-002": func(s *story.Story) {
			s.Add(story.Run, event.DelegationReserved{DelegationID: "../../x", SessionID: stranger})
		},
		"leaves the folder": func(s *story.Story) {
			digest, _ := s.PutObject(t.Context(), bundle.Bundle{{Path: "../../escaped"}}.Encode())
			s.Add(story.Child, event.TurnEnded{Output: event.Output{Bundle: digest}})
		},
	} {
		s := story.New(t)
		forge(s)
		v, err := Verify(t.Context(), s)
		require.NoError(t, err, want)
		assert.False(t, v.OK, want)
		assert.ErrorContains(t, v.Damage.Err(), want)
	}
}

func TestOpenSealedAndPinned(t *testing.T) {
	s := story.New(t)
	v, err := Verify(t.Context(), s)
	require.NoError(t, err)
	assert.True(t, v.OK && v.Open)
	assert.Equal(t, "signer_mismatch", fault.Code(v.Pin(s.Key.Fingerprint())), "nothing has signed an open run")

	s.Complete()
	s.Seal(s.Key)
	v, err = Verify(t.Context(), s)
	require.NoError(t, err)
	assert.True(t, v.OK && !v.Open)
	assert.NoError(t, v.Pin("SHA256:"+s.Key.Fingerprint()+"\n"))
	assert.NoError(t, v.Pin(s.Key.Public()))
	assert.Equal(t, "signer_mismatch", fault.Code(v.Pin(story.NewKey(t).Fingerprint())))
	assert.Equal(t, "key_invalid", fault.Code(v.Pin(s.Key.Fingerprint()[:8])))
}

func TestReplayNoticesARequestThatCannotBeRebuilt(t *testing.T) {
	s := story.New(t)
	s.Add(story.Child, event.UserMessage{Text: "Go."}, event.AssistantMessage{Request: event.Digest([]byte("something else"))})
	replayed, err := Replay(t.Context(), s)
	require.NoError(t, err)
	assert.False(t, replayed.OK)
	assert.Equal(t, "D-001:1", replayed.Steps[0].Step)
}
