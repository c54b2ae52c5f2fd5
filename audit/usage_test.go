package audit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/dev/story"
	"github.com/remit/remit/internal/skill/bundle"
)

func viewOf(t *testing.T, s *story.Story) (*Run, event.Fetch) {
	p, fetch := NewProjection(story.Run), fetchFrom(t.Context(), s)
	for _, e := range s.All {
		_, err := p.Apply(e, fetch)
		require.NoError(t, err)
	}
	return new(p.Run()), fetch
}

func TestUsageCountsADelegationOnceAndOnlyWhatItLoaded(t *testing.T) {
	s := story.New(t)
	s.Call("skill", `{"name":"beta"}`, "skill_not_found")
	s.Call("skill", `{"name":"alpha"}`, "", event.SkillLoaded{Name: "alpha", Revision: s.Revision, Invocation: event.InvokedByModel})
	s.Call("skill", `{"name":"alpha"}`, "")
	r, fetch := viewOf(t, s)
	holders := map[string][]string{"alpha": {"api"}, "beta": {"web"}}

	all, err := CountUsage(t.Context(), []*Run{r}, fetch, "", holders)
	require.NoError(t, err)
	assert.Equal(t, &SkillUsage{Grants: []GrantUsage{
		{Skill: "alpha", AgentID: "api", Granted: true},
		{Skill: "alpha", AgentID: "web", Frozen: 1, Loaded: 1, LastLoaded: time.Date(2026, 1, 2, 12, 0, 6, 0, time.UTC)},
		{Skill: "beta", AgentID: "web", Granted: true},
	}}, all)

	one, err := CountUsage(t.Context(), []*Run{r}, fetch, "alpha", holders)
	require.NoError(t, err)
	assert.Equal(t, all.Grants[:2], one.Grants)
	require.Len(t, one.Delegations, 1)
	one.Delegations[0].Started = time.Time{}
	assert.Equal(t, SkillUse{Run: story.Run, Delegation: "D-001", AgentID: "web", Revision: s.Revision, Loaded: true}, one.Delegations[0])

	none, err := CountUsage(t.Context(), []*Run{r}, fetch, "gamma", holders)
	require.NoError(t, err)
	assert.Equal(t, &SkillUsage{Grants: []GrantUsage{}, Delegations: []SkillUse{}}, none)
}

func TestAFailedLoadIsNoUse(t *testing.T) {
	s := story.New(t)
	s.Call("skill", `{"name":"alpha"}`, "skill_revision_mismatch")
	r, fetch := viewOf(t, s)
	used, err := CountUsage(t.Context(), []*Run{r}, fetch, "alpha", map[string][]string{"alpha": {"web"}})
	require.NoError(t, err)
	assert.Equal(t, []GrantUsage{{Skill: "alpha", AgentID: "web", Granted: true, Frozen: 1}}, used.Grants)
	require.Len(t, used.Delegations, 1)
	assert.False(t, used.Delegations[0].Loaded)
}

func TestOutputIsWhatTheLastTurnStored(t *testing.T) {
	s := story.New(t)
	r, fetch := viewOf(t, s)
	_, err := r.Output("D-001", fetch)
	assert.Equal(t, "output_not_found", fault.Code(err))

	var files bundle.Bundle
	for _, text := range []string{"first", "second"} {
		files = bundle.Bundle{{Path: "knots/tie.sh", Executable: true, Content: []byte(text)}}
		digest, err := s.PutObject(t.Context(), files.Encode())
		require.NoError(t, err)
		s.Add(story.Child, event.TurnEnded{Output: event.Output{Bundle: digest}})
	}
	r, fetch = viewOf(t, s)
	got, err := r.Output("d-001", fetch)
	require.NoError(t, err)
	assert.Equal(t, files, got)
	_, err = r.Output("D-002", fetch)
	assert.Equal(t, "delegation_not_found", fault.Code(err))
}
