package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

func skillFile(name string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: About %[1]s.\n---\nSteps.\n", name)
}

func (h *home) snapshot(run audit.Run) *manifest.Snapshot {
	s, err := manifest.Read(run.Delegations[0].Snapshot, h.log.Fetch(h.Context()))
	require.NoError(h, err)
	return s
}

func TestTheManifestHoldsTheUsableGrant(t *testing.T) {
	const profile = "agent-profile.json"
	tides, knots := skillFile("tides"), skillFile("knots")
	outside := files{"SKILL.md": tides}.write(t)
	h := newHome(t, eventlog.Options{})
	for name, c := range map[string]struct {
		files   files
		granted string
		note    string
		partial bool
	}{
		"ids": {files{profile: `{"allowedSkillIds":["tides","tides"]}`, "snapshot/tides.skill/SKILL.md": tides, "snapshot/knots.skill/SKILL.md": knots},
			"tides", "not granted or as a second copy: snapshot/knots.skill", false},
		"skills, in the snapshot": {files{"snapshot/" + profile: `{"skills":["tides",{"type":"skill","id":"knots"}]}`,
			"snapshot/skills/tides/SKILL.md": tides, "snapshot/skills/knots.skill/SKILL.md": knots}, "knots tides", "", false},
		"an empty frozen grant wins": {files{profile: `{"allowedSkillIds":[],"skills":["tides"]}`, "snapshot/tides/SKILL.md": tides}, "", "snapshot/tides", false},
		"no grant":                   {files{profile: `{}`, "input/skills/tides/SKILL.md": tides}, "", "has no grant", false},
		"V2 with a profile":          {files{profile: `{"skills":["knots"]}`, "input/skills/tides/SKILL.md": tides, "input/skills/knots/SKILL.md": knots}, "knots", "", false},
		"V2 without":                 {files{"input/skills/tides/SKILL.md": tides, "input/skills/broken/README": ""}, "tides", "skill_invalid", true},
		"named only within":          {files{profile: `{"skills":["tides"]}`, "snapshot/07.skill/SKILL.md": tides}, "tides", "", false},
		"aliases": {files{profile: `{"skills":["security_reporter","hello-js-reverse"]}`, "snapshot/security-reporter.skill/SKILL.md": skillFile("security_reporter"),
			"snapshot/hello_js_reverse_skill.skill/SKILL.md": skillFile("hello_js_reverse_skill")}, "hello-js-reverse security-reporter", "skill_name_aliased", false},
		"no other rewriting": {files{profile: `{"skills":["sea_legs"]}`, "snapshot/sea-legs.skill/SKILL.md": skillFile("sea-legs")}, "", "skill_name_invalid", true},
		"missing":            {files{profile: `{"skills":["tides","buoys"]}`, "snapshot/tides.skill/SKILL.md": tides}, "tides", `"buoys" is left out`, true},
		"another's name":     {files{profile: `{"skills":["tides"]}`, "snapshot/tides.skill/SKILL.md": knots}, "", `calls itself "knots"`, true},
		"not a skill":        {files{profile: `{"skills":[{"type":"bundle","id":"tides"},7]}`, "snapshot/tides.skill/SKILL.md": tides}, "", `its type is "bundle"`, true},
		"an escaping id":     {files{profile: fmt.Sprintf(`{"skills":[%q]}`, "../../"+filepath.Base(outside))}, "", "skill_name_invalid", true},
		"a linked bundle":    {files{profile: `{"skills":["tides"], "id":"a"}`, "snapshot/tides.skill": "-> " + outside}, "", "bundle_symlink", true},
		"a link in a bundle": {files{profile: `{"skills":["tides"], "id":"b"}`, "snapshot/tides.skill/SKILL.md": tides, "snapshot/tides.skill/x": "-> SKILL.md"}, "", "bundle_symlink", true},
	} {
		dir := c.files.write(t)
		run := h.one(dir)
		var granted []string
		for _, e := range h.snapshot(run).Manifest.Skills {
			granted = append(granted, e.Name)
		}
		notes := strings.Join(run.Delegations[0].Notes, "\n")
		assert.Equal(t, c.granted, strings.Join(granted, " "), name)
		assert.Contains(t, notes, c.note, name)
		assert.NotContains(t, notes, dir, name)
		assert.Equal(t, c.partial, run.Imported.Partial, name)
	}
}

func TestLegacyFoldersThatAreRefused(t *testing.T) {
	const profile = "agent-profile.json"
	outside := files{profile: `{}`, "skills/tides/SKILL.md": skillFile("tides")}.write(t)
	h := newHome(t, eventlog.Options{})
	for code, folders := range map[string][]files{
		"import_link": {
			{profile: "-> " + outside + "/" + profile}, {profile: "{}", "snapshot": "-> " + outside}, {"input/skills": "-> " + outside + "/skills"},
			{profile: "{}", stateFile: "-> " + profile}, {profile: "{}", "output": "-> " + outside}, {profile: "{}", "session.jsonl": "-> " + profile},
		},
		"import_invalid":      {{profile: ""}, {profile: "[]"}, {profile: `{"allowedSkillIds":"tides"}`}},
		"import_too_large":    {{profile: strings.Repeat(" ", 1<<20) + "{}"}},
		"import_unrecognised": {{"snapshot/" + profile: "{}", "snapshot/manifest.json": "{}"}, {profile: "{}", "session.jsonl": "nonsense"}},
	} {
		for _, folder := range folders {
			h.refuses(folder.write(t), code)
		}
	}
}

func TestOnlyARealModelIsFrozen(t *testing.T) {
	h := newHome(t, eventlog.Options{})
	for written, want := range map[string]model.Settings{
		`"openai/some-model"`:                  {Provider: "openai", Name: "some-model"},
		`{"provider":"anthropic","model":"m"}`: {Provider: "anthropic", Name: "m"},
		`"script/replies.yaml"`:                {},
		`"elsewhere/m"`:                        {},
	} {
		p := h.snapshot(h.one(files{"agent-profile.json": `{"id":"web","systemPrompt":"Be brief.","model":` + written + `}`}.write(t))).Profile
		assert.Equal(t, want, p.Model, written)
		assert.Equal(t, "web", p.AgentID)
		assert.True(t, strings.HasSuffix(p.Prompt, "\n\nBe brief."))
	}
}

func TestAParentFolderOfDelegations(t *testing.T) {
	h := newHome(t, eventlog.Options{})
	report := h.all("../../../fixtures/legacy")
	require.Len(t, report.Runs, 2)
	v3, v2 := h.view(report.Runs[0].ID), h.view(report.Runs[1].ID)

	assert.Equal(t, []string{"legacy-v3", "legacy-v2"}, []string{v3.Imported.Format, v2.Imported.Format})
	assert.Equal(t, []string{`D-001 was "D-003"`}, v3.Imported.Notes)
	d := v3.Delegations[0]
	assert.Equal(t, "The cookie ferry_session lacks Secure.", d.Result)
	assert.Equal(t, []string{"cookie-flags"}, d.LoadedSkills)
	assert.Equal(t, []string{"cookies.txt"}, d.Output.Files)
	require.Len(t, d.SkillCalls, 2)
	assert.Equal(t, []string{"pentester_skill_search", "pentester_skill_load"}, []string{d.SkillCalls[0].Legacy, d.SkillCalls[1].Legacy})
	stored, err := h.log.Fetch(t.Context())(d.Legacy.Files)
	require.NoError(t, err)
	originals, err := bundle.Decode(stored)
	require.NoError(t, err)
	require.Len(t, originals, 2)
	for _, f := range originals {
		want, err := os.ReadFile("../../../fixtures/legacy/D-003/" + f.Path)
		require.NoError(t, err)
		assert.Equal(t, want, f.Content)
	}
	assert.Equal(t, "Find where the booking page works out a fare.", v2.Objective)
	assert.Equal(t, []string{"hello-js-reverse"}, v2.Delegations[0].LoadedSkills)

	renamed := filepath.Join(t.TempDir(), "elsewhere")
	require.NoError(t, os.CopyFS(renamed, os.DirFS("../../../fixtures/legacy/D-003")))
	assert.Equal(t, []Run{{ID: v3.ID, Source: renamed}}, h.all(renamed).Runs)
	other := newHome(t, eventlog.Options{}).one(renamed)
	assert.Equal(t, d.Snapshot, other.Delegations[0].Snapshot)
}

func TestOldRecordsOfLoads(t *testing.T) {
	for content, want := range map[string][]string{
		`["a"]`: {"a"},
		`{"loadedSkillIds":["a","b"],"searches":["c"]}`:             {"a", "b"},
		`{"loaded":[{"skillId":"a"},{"id":"b","status":"failed"}]}`: {"a"},
		`{"loadedSkills":{"b":{"count":2},"a":true,"c":false}}`:     {"a", "b"},
	} {
		names, understood := stateLoads([]byte(content))
		assert.True(t, understood, content)
		assert.Equal(t, want, names, content)
	}
	const listing = "# Loaded skills\r\n- `a`, twice\n* b\n- loaded on Monday\n  - nested\n- none\n1. **tides**: why\n" +
		"| skill | outcome |\n| knots | loaded |\n| buoys | failed |\n## security_reporter\n## Failed\n- `c`\n"
	granted := map[string]bool{"tides": true, "knots": true, "buoys": true, "security-reporter": true}
	assert.Equal(t, []string{"a", "b", "tides", "knots", "security_reporter"}, listedLoads(listing, granted))

	h := newHome(t, eventlog.Options{})
	run := h.one(files{stateFile: "{", loadedFile: "- tides\n"}.write(t))
	assert.True(t, run.Imported.Partial)
	assert.Equal(t, []string{"tides"}, run.Delegations[0].LoadedSkills)

	native := logOf(`"id":"s"`, "sail", called("c", "skill", `{"name":"knots"}`), answered("c", "body", false))
	d := h.one(files{stateFile: `["tides"]`, "session.jsonl": native}.write(t)).Delegations[0]
	assert.Equal(t, []string{"knots"}, d.LoadedSkills, "native events win")
	assert.Equal(t, []string{"tides"}, d.Legacy.Loaded)
}

func TestAHistoryBecomesAValidConversation(t *testing.T) {
	h := newHome(t, eventlog.Options{})
	log := `{"type":"session","id":"s"}` + "\n" + said("user", "sail") +
		`{"type":"assistant/message","data":{"content":[{"type":"tool-call","id":"a"},{"type":"tool-call","id":"b"},{"type":"tool-call","id":"c"},{"type":"tool-call","id":"d"}]}}` + "\n" +
		called("a", "bash", "{}") + called("b", "bash", "{}") + answered("b", "of b", false) + said("plugin", "meanwhile") +
		answered("a", "of a", false) + answered("c", "c never ran", true) + answered("z", "of nothing", false) +
		`{"type":"user/message","data":{"content":"body","source":{"kind":"skill-invocation","name":"tides"}}}` + "\n" +
		called("a", "bash", "{}")
	run := h.one(files{"agent-profile.json": "{}", "sessions/x/session.jsonl": log}.write(t))
	assert.Equal(t, audit.Completed, run.Status)

	state := session.New(model.Request{})
	for _, e := range h.events(run.ID) {
		data, err := e.Decode(h.log.Fetch(t.Context()))
		require.NoError(t, err)
		if e.Session != run.ID {
			state.Apply(e.Seq, data)
		}
	}
	assert.Empty(t, state.Open())
	assert.Equal(t, uint64(2), state.Created().Cause)
	require.NotNil(t, state.Ended())
	want := []string{
		"user  sail", "assistant  ", "tool a of a", "tool b of b", "tool c c never ran", "tool d .*tool_not_started.*",
		"user  meanwhile", "user  body", "assistant  ", "tool a .*tool_outcome_unknown.*", "user  The work so far.*",
	}
	messages := state.Request().Messages
	require.Len(t, messages, len(want))
	for i, m := range messages {
		assert.Regexp(t, "^"+want[i]+"$", fmt.Sprintf("%s %s %s", m.Role, m.CallID, m.Text))
	}
}
