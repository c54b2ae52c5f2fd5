package audit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/story"
)

func TestTheAuditOfLoads(t *testing.T) {
	s := story.New(t)
	s.Call("skill", `{"name":"alpha"}`, "skill_revision_mismatch")
	s.Call("exec", `{"name":"not-a-load"}`, "")
	s.Call("skill", `{"name":"alpha"}`, "", event.SkillLoaded{Name: "alpha", Revision: "abc", Invocation: event.InvokedByModel})
	s.Call("skill", `{"name":"alpha"}`, "")
	s.Call("skill", `{"name":"a|b`+"`"+`\n# Loaded"}`, "skill_not_found")
	s.Call("skill", `{"name":`, "tool_arguments_invalid")
	s.Add(story.Child, event.ToolCall{CallID: "same", Name: "skill", Arguments: `{"name":"beta"}`})

	p := NewProjection(story.Run)
	for _, e := range s.All {
		_, err := p.Apply(e, nil)
		require.NoError(t, err)
	}
	r := p.Run()
	d := &r.Delegations[0]
	assert.Equal(t, []string{"alpha"}, d.LoadedSkills)
	assert.Equal(t, [2]int{7, 3}, [2]int{d.ToolCalls, d.FailedCalls})
	assert.Equal(t, strings.ReplaceAll(`# Loaded skills: D-001 ('web')

Skills 1 loaded, of 1 granted.

- 'alpha', revision 'abc'

## Every call

| Time (UTC) | Event | Skill | Outcome |
|---|---|---|---|
| 2026-01-02 12:00:04 | 2 | 'alpha' | failed: 'skill_revision_mismatch' |
| 2026-01-02 12:00:08 | 6 | 'alpha' | loaded |
| 2026-01-02 12:00:11 | 9 | 'alpha' | repeated |
| 2026-01-02 12:00:13 | 11 | '"a\x7cb\x60\n# Loaded"' | failed: 'skill_not_found' |
| 2026-01-02 12:00:15 | 13 | '""' | failed: 'tool_arguments_invalid' |
| 2026-01-02 12:00:17 | 15 | 'beta' | unanswered |
`, "'", "`"), string(r.LoadedSkillsFile(d)))
}
