package library

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/home/config"
)

func TestExtendsAddsSkillsAndReplacesTheRest(t *testing.T) {
	catalog := newHome(t, files{
		"skills/knots/SKILL.md": skillText("knots"),
		"skills/tides/SKILL.md": skillText("tides"),
		"agents/hand.yaml": "description: A hand.\nprompt: Haul.\nmodel: openai/small\nmax_output_tokens: 900\n" +
			"temperature: 0.7\nreasoning_effort: low\nskills: [tides]",
		"agents/mate.yml":     "\uFEFFextends: hand\r\nprompt: Steer.\r\ntemperature: 0\r\nskills:\r\n  - {type: skill, id: knots}\r\n  - tides\r\n",
		"agents/captain.yaml": "extends: mate\ndescription: A captain.",
		"agents/guest.yaml":   "description: A guest.",
		"agents/.#guest.yaml": "[",
		"agents/notes.txt":    "[",
	}).load()
	assert.Empty(t, catalog.BrokenAgents())

	want := Agent{
		ID: "captain", Description: "A captain.", Prompt: "Steer.", Model: "openai/small",
		MaxOutputTokens: 900, Temperature: new(0.0), ReasoningEffort: "low", Skills: []string{"knots", "tides"},
	}
	grant, err := catalog.Resolve("captain")
	require.NoError(t, err)
	assert.Equal(t, want, grant.Agent)
	require.Len(t, grant.Skills, 2)
	assert.Equal(t, "About knots.", grant.Skills[0].Description)

	grant.Agent.Skills[0], *grant.Agent.Temperature = "changed", 1
	assert.Equal(t, want, catalog.Agents()[1], "a caller cannot change the catalog")

	grant, err = catalog.Resolve("guest")
	require.NoError(t, err)
	assert.Equal(t, Grant{Agent: Agent{ID: "guest", Description: "A guest."}}, grant)
}

func TestOverridingABuiltInAgent(t *testing.T) {
	builtIn, err := newHome(t, nil).load().Resolve("web")
	require.NoError(t, err)
	catalog := newHome(t, files{
		"skills/zebra/SKILL.md":   skillText("zebra"),
		"agents/web.yaml":         "extends: web\nskills: [zebra]",
		"agents/api.yaml":         "extends: web",
		"agents/reporting.yaml":   "description: Mine.",
		"agents/code-review.yaml": "description: [",
	}).load()

	for _, id := range []string{"web", "api"} {
		grant, err := catalog.Resolve(id)
		require.NoError(t, err)
		assert.Equal(t, builtIn.Agent.Prompt, grant.Agent.Prompt)
		assert.Equal(t, append(builtIn.Agent.Skills, "zebra"), grant.Agent.Skills)
	}
	grant, err := catalog.Resolve("reporting")
	require.NoError(t, err)
	assert.Equal(t, Agent{ID: "reporting", Description: "Mine."}, grant.Agent)

	_, err = catalog.Resolve("code-review")
	refused(t, err, "yaml_invalid", "agents/code-review.yaml:1: ")
}

func TestLegacyIDsAreMappedAndNoted(t *testing.T) {
	catalog := newHome(t, files{
		"skills/hello_js_reverse_skill/SKILL.md": skillText("hello_js_reverse_skill"),
		"agents/old.yaml":                        "description: d\nskills:\n  - security-reporter\n  - security_reporter\n  - hello-js-reverse",
	}).load()
	grant, err := catalog.Resolve("old")
	require.NoError(t, err)
	assert.Equal(t, []string{"hello-js-reverse", "security-reporter"}, grant.Agent.Skills)
	assert.Len(t, grant.Skills, 2)
	require.Len(t, grant.Notes, 2)
	assert.Contains(t, grant.Notes[0], `old.yaml:4: "security_reporter" is the old name`)
	assert.Contains(t, grant.Notes[1], `SKILL.md:2: "hello_js_reverse_skill" is the old name`)

	granted, err := catalog.Skill("security_reporter")
	require.NoError(t, err)
	assert.Equal(t, "security-reporter", granted.Name)
}

func TestUnknownNames(t *testing.T) {
	catalog := newHome(t, files{
		"skills/tide-tables/SKILL.md": skillText("tide-tables"),
		"agents/hand.yaml":            "description: d\nskills:\n  - tide-tables\n  - tide_tables",
		"agents/mate.yaml":            "extends: hand",
	}).load()
	_, err := catalog.Resolve("mate")
	refused(t, err, "skill_not_found", `hand.yaml:4: agent "mate" is granted skill "tide_tables"`, `did you mean "tide-tables"?`)
	_, err = catalog.Resolve("reportng")
	refused(t, err, "agent_not_found", `did you mean "reporting"?`)
	_, err = catalog.Resolve("root")
	refused(t, err, "agent_not_found", "the agents are api-live, code-review, config-audit, dependency-audit, hand, mate, reporting, retest, second-look, web, web-live")
}

func TestABrokenAgentSaysWhyAndHidesNoOther(t *testing.T) {
	cases := []struct{ id, text, code, message string }{
		{"empty", "", "agent_invalid", "1: the agent has no description"},
		{"typo", "description: d\nskils: []", "yaml_invalid", `2: unknown key "skils"; did you mean "skills"?`},
		{"item-key", "description: d\nskills:\n  - {type: skill, idd: a}", "yaml_invalid", `3: unknown key "idd"`},
		{"item-type", "description: d\nskills:\n  - {type: tool, id: a}", "yaml_invalid", `3: an item of "skills" has the unknown type "tool"`},
		{"item-list", "description: d\nskills:\n  - [a]", "yaml_invalid", `3: an item of "skills" names no skill`},
		{"model", "description: d\nmodel: large", "agent_invalid", `2: "model" must be PROVIDER/NAME`},
		{"tokens", "description: d\nmax_output_tokens: 0", "yaml_invalid", `2: "max_output_tokens" must be`},
		{"heat", "description: d\ntemperature: .nan", "agent_invalid", `2: "temperature" must be`},
		{"effort", "description: d\nreasoning_effort: lots", "yaml_invalid", `2: "reasoning_effort" cannot be "lots"`},
		{"orphan", "description: d\nextends: webb", "agent_not_found", `2: there is no agent "webb" to extend; did you mean "web"?`},
		{"heir", "extends: typo", "agent_invalid", `1: it extends "typo", which cannot be used: `},
		{"grandchild", "extends: orphan", "agent_invalid", `1: it extends "orphan", which cannot be used: `},
		{"self", "extends: self", "agent_invalid", `1: "extends" goes round in a circle: self → self`},
		{"hen", "extends: egg", "agent_invalid", `1: "extends" goes round in a circle: hen → egg → hen`},
		{"egg", "extends: hen", "agent_invalid", `1: "extends" goes round in a circle: egg → hen → egg`},
		{"root", "description: d", "agent_invalid", `1: the id "root" is reserved`},
		{"two words", "description: d", "agent_invalid", "1: the file's name"},
	}
	h := newHome(t, files{"agents/twice.yaml": "description: d", "agents/twice.yml": "description: d", "agents/good.yaml": "description: d"})
	require.NoError(t, syscall.Mkfifo(h.path("agents/pipe.yaml"), 0o644))
	h.link("agents/gone.yaml", "nowhere")
	for _, c := range cases {
		h.write("agents/"+c.id+".yaml", c.text)
	}
	catalog := h.load()

	for _, c := range cases {
		_, err := catalog.Resolve(c.id)
		refused(t, err, c.code, "agents/"+c.id+".yaml:"+c.message)
		assert.Contains(t, catalog.BrokenAgents(), err)
	}
	_, err := catalog.Resolve("twice")
	refused(t, err, "agent_invalid", "twice.yaml", "twice.yml")
	_, err = catalog.Resolve("pipe")
	refused(t, err, "yaml_invalid", "not a regular file")
	_, err = catalog.Resolve("gone")
	refused(t, err, "agent_invalid", "gone.yaml:1: the file cannot be read")

	assert.Len(t, catalog.BrokenAgents(), len(cases)+3)
	assert.Len(t, catalog.Agents(), 10)
}

func TestOverridesThatCannotBeListedFailTheLoad(t *testing.T) {
	_, err := Open(Options{Home: newHome(t, files{"agents": "a file"}).dir}).Load(t.Context())
	refused(t, err, "agents_unreadable")
}

func FuzzAgentFile(f *testing.F) {
	f.Add("description: d\nextends: web\ntemperature: 1\nskills: [knots, {type: pack, id: builtin}]\nrevoked: [{id: security_reporter}]")
	builtIn, err := builtInAgents()
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		file := &agentFile{path: "agents/web.yaml"}
		file.err = file.load(func(string) ([]byte, error) { return []byte(text), nil })
		p := agentFiles{builtIn: builtIn, shared: agentFolder{yaml: map[string]*agentFile{"web": file}}}.link(func(string) []string { return []string{"tides"} }, config.Outside{})["web"]
		if p.err != nil {
			assert.Regexp(t, `^agents/web\.yaml:\d+: `, p.err.Message)
			return
		}
		assert.NotEmpty(t, p.Description)
		assert.IsIncreasing(t, append([]string{""}, p.Skills...))
	})
}
