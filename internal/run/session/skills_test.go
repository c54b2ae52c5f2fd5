package session

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/run/tool"
)

func TestAToolIsToldOfTheLoadedSkills(t *testing.T) {
	told := func(history ...event.Data) (skills []tool.LoadedSkill) {
		d := &diary{replies: []model.Reply{modeltest.Call("look", ""), modeltest.Say("Done.")}}
		driver := &Driver{State: New(model.Request{}), Journal: d, Models: func(model.Settings) (model.Client, error) { return d, nil }}
		driver.Tools = []tool.Tool{{Name: "look", Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
			skills = call.Skills
			return tool.Result{}, nil
		}}}
		driver.Record(history...)
		require.NoError(t, driver.Run(t.Context()))
		return skills
	}
	operator, secrets := event.Activation{Cause: 1, Operator: true}, []event.Secret{{Name: "TOKEN"}}
	loads := []event.Data{
		created,
		event.SkillLoaded{Name: "needed", Invocation: event.InvokedAsDependency, Activation: operator, Secrets: secrets, Autonomous: true},
		event.SkillLoaded{Name: "named", Invocation: event.InvokedBySlash, Activation: operator, Secrets: secrets},
		event.SkillLoaded{Name: "gone", Invocation: event.InvokedByMention, Activation: operator},
		event.SkillWithdrawn{Name: "gone"},
	}
	want := []tool.LoadedSkill{{Name: "needed", Secrets: secrets, SecretsAutonomous: true}, {Name: "named", Secrets: secrets, ByOperator: true}}
	assert.Equal(t, want, told(loads...))
	assert.Equal(t, want, told(append(loads, event.AgentCreated{Cause: 1})...), "a resume is the same turn")
	want[1].ByOperator = false
	assert.Equal(t, want, told(append(loads, event.AgentCreated{Cause: 2, Message: "More."})...))
}

func TestWhoseListDecides(t *testing.T) {
	s := New(model.Request{Tools: []model.Tool{{Name: "a"}, {Name: "b"}, {Name: "mcp__s__t"}, {Name: tool.ReportFinding}}})
	list := func(name string, cause uint64, operator bool) event.SkillLoaded {
		return event.SkillLoaded{Name: name, AllowedTools: []string{name}, Activation: event.Activation{Cause: cause, Operator: operator}}
	}
	for _, c := range []struct {
		lists []event.SkillLoaded
		want  []string
	}{
		{[]event.SkillLoaded{list("a", 0, false), list("mcp__s__t", 0, false)}, []string{"a", "mcp__s__t"}},
		{[]event.SkillLoaded{list("a", 0, false), list("b", 2, false)}, []string{"b"}},
		{[]event.SkillLoaded{list("a", 1, true), list("b", 2, false)}, []string{"a"}},
		{[]event.SkillLoaded{list("a", 1, true), list("b", 2, true)}, []string{"b"}},
	} {
		assert.Equal(t, append(c.want, tool.ReportFinding), s.policy(c.lists).Tools)
	}
}

func TestAProvidersCountCorrectsTheEstimate(t *testing.T) {
	for tokens, due := range map[int]bool{100: false, 9000: true} {
		s := New(model.Request{Settings: model.Settings{ContextWindow: 10_000}})
		s.Apply(1, event.UserMessage{Source: event.Source{Kind: event.SourceTask}, Text: "Go."})
		s.Apply(2, event.AssistantMessage{Text: "Dense.", Usage: &event.Usage{CacheRead: tokens}})
		_, got := s.nearWindow()
		assert.Equal(t, due, got)
	}
}
