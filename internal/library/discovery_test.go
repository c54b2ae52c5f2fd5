package library

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
)

func (h home) trust(dir string) {
	_, err := h.open("work").SetTrust(h.Context(), h.path(dir), true)
	require.NoError(h, err)
}

func TestTheNearerRootWins(t *testing.T) {
	roots := []struct{ dir, label string }{
		{"work/app/.agents/skills", "./app/.agents/skills"}, {"work/.agents/skills", "./.agents/skills"},
		{"work/.deepcode/skills", "./.deepcode/skills"}, {"work/.claude/skills", "./.claude/skills"},
		{"skills", "skills"},
		{"user/.agents/skills", "~/.agents/skills"}, {"user/.deepcode/skills", "~/.deepcode/skills"}, {"user/.claude/skills", "~/.claude/skills"},
		{"user/more", "~/more"},
	}
	h := newHome(t, files{"config.yaml": "skills:\n  roots: [~/more]\n", "work/app/.claude/skills/knots/SKILL.md": skillText("knots")})
	for _, root := range roots {
		h.write(root.dir+"/knots/SKILL.md", variant("knots", root.dir))
	}
	h.trust("work")
	for i, root := range roots {
		want := []string{root.label + "/knots active"}
		for _, farther := range roots[i+1:] {
			want = append(want, farther.label+"/knots shadowed")
		}
		catalog := h.loadIn("work/app")
		require.Equal(t, want, statuses(catalog, "knots"))
		granted, err := catalog.Skill("knots")
		require.NoError(t, err)
		b, err := granted.Read()
		require.NoError(t, err)
		assert.Equal(t, variant("knots", root.dir), string(b[0].Content))
		require.NoError(t, os.RemoveAll(h.path(root.dir+"/knots")))
	}
}

func TestPacksComeBeforePluginsAndBuiltInsLast(t *testing.T) {
	const name = "lockfile-triage"
	h := newHome(t, files{
		"user/.claude/skills/a/SKILL.md": variant(name, "user"),
		"in/team/a/SKILL.md":             variant(name, "pack"),
		"in/tools/plugin.json":           pluginText("tools"),
		"in/tools/skills/a/SKILL.md":     variant(name, "plugin"),
	})
	_, err := h.open("work").InstallPack(t.Context(), h.path("in/team"), PackOptions{})
	require.NoError(t, err)
	_, err = h.open("work").LinkPlugin(t.Context(), h.path("in/tools"), nil)
	require.NoError(t, err)
	catalog := h.load()
	assert.Equal(t, []string{
		"~/.claude/skills/a active", "packs/team/skills/" + name + " shadowed", "(plugin tools)/skills/a shadowed", "(built-in)/" + name + " shadowed",
	}, statuses(catalog, name))

	grant, err := catalog.Resolve("dependency-audit")
	require.NoError(t, err)
	assert.Contains(t, grant.Notes, `skill "lockfile-triage" comes from ~/.claude/skills/a, which shadows (built-in)/lockfile-triage`)
}

func TestTheAuthoringSkillsGiveWayAndAreInNoPack(t *testing.T) {
	h := newHome(t, files{
		"skills/skill-creator/SKILL.md": skillText("skill-creator"),
		"in/skill-reviewer/SKILL.md":    skillText("skill-reviewer"),
		"agents/whole.yaml":             "description: d\nskills: [{type: pack, id: builtin}]",
	})
	catalog := h.load()
	assert.Equal(t, []string{"skills/skill-creator active", "(built-in)/skill-creator shadowed"}, statuses(catalog, "skill-creator"))
	whole, err := catalog.Resolve("whole")
	require.NoError(t, err)
	assert.Contains(t, whole.Agent.Skills, "lockfile-triage")
	assert.NotContains(t, whole.Agent.Skills, "skill-reviewer")

	_, err = h.open("work").SetPack(t.Context(), "builtin", false)
	require.NoError(t, err)
	assert.Equal(t, []string{"(built-in)/skill-reviewer active"}, statuses(h.load(), "skill-reviewer"))

	_, err = h.open("work").Install(t.Context(), h.path("in/skill-reviewer"), InstallOptions{})
	require.NoError(t, err)
	assert.Equal(t, []string{"skills/skill-reviewer active", "(built-in)/skill-reviewer shadowed"}, statuses(h.load(), "skill-reviewer"))
}

func TestAConflictIsNotSettledByAFartherSkill(t *testing.T) {
	h := newHome(t, files{
		"skills/a/SKILL.md": variant("knots", "a"), "skills/b/SKILL.md": variant("knots", "b"), "user/.agents/skills/knots/SKILL.md": skillText("knots"),
	})
	catalog := h.load()
	assert.Equal(t, []string{"skills/a invalid", "skills/b invalid", "~/.agents/skills/knots shadowed"}, statuses(catalog, "knots"))
	_, err := catalog.Skill("knots")
	refused(t, err, "skill_duplicate_name")

	_, err = h.open("work").SetSkill(t.Context(), catalog.byName["knots"][0].ID, false, false)
	require.NoError(t, err)
	assert.Equal(t, []string{"skills/a disabled", "skills/b active", "~/.agents/skills/knots shadowed"}, statuses(h.load(), "knots"))
}

func TestAnIDSurvivesAnEditButNotAMove(t *testing.T) {
	h := newHome(t, files{"skills/knots/SKILL.md": skillText("knots")})
	first := h.load().byName["knots"][0]
	h.write("skills/knots/SKILL.md", skillText("hitches"))
	edited := h.load().byName["hitches"][0]
	assert.Equal(t, first.ID, edited.ID)
	assert.NotEqual(t, first.Revision, edited.Revision)
	require.NoError(t, os.Rename(h.path("skills/knots"), h.path("skills/moved")))
	assert.NotEqual(t, first.ID, h.load().byName["hitches"][0].ID)
}

func TestAnUntrustedProjectChangesNothing(t *testing.T) {
	h := newHome(t, files{
		"skills/knots/SKILL.md":                          skillText("knots"),
		"work/.agents/skills/knots/SKILL.md":             variant("knots", "theirs"),
		"work/.agents/skills/theirs/SKILL.md":            skillText("theirs"),
		"work/.agents/skills/obey me now/SKILL.md":       "no frontmatter",
		"work/.claude/skills/security-reporter/SKILL.md": "no frontmatter",
		"work/.agents/remit.yaml":                        "skills: {disabled: [knots]}\nnonsense: [",
	})
	h.link("work/.agents/skills/obey me too", "nowhere")
	catalog := h.load()
	assert.Equal(t, []string{"./.agents/skills/knots disabled", "skills/knots active"}, statuses(catalog, "knots"))
	assert.Equal(t, h.path("work"), catalog.Untrusted())
	grant, err := catalog.Resolve("reporting")
	require.NoError(t, err)
	assert.Empty(t, grant.Notes)

	_, err = catalog.Skill("theirs")
	refused(t, err, "skill_untrusted")
	_, err = catalog.Skill("theirz")
	refused(t, err, "skill_not_found")
	assert.NotRegexp(t, "obey|theirs", fault.From(err).Text(), "a model is shown this")

	detail, err := catalog.Detail("theirs")
	require.NoError(t, err)
	assert.Equal(t, "About theirs.", detail.Description)
	assert.Nil(t, detail.Content)
	_, err = detail.Read()
	refused(t, err, "skill_untrusted")
	_, err = detail.Search("do")
	refused(t, err, "skill_untrusted")
	assert.Empty(t, catalog.Search("theirs", 0))
	_, err = h.open("work").Grant(t.Context(), "web", []Ref{{Name: "theirs"}})
	refused(t, err, "skill_untrusted")
}

func TestHowFarTrustReaches(t *testing.T) {
	h := newHome(t, nil)
	for _, dir := range []string{"work", "work/clone", "work-other", "elsewhere"} {
		h.write(dir+"/.agents/skills/knots/SKILL.md", variant("knots", dir))
	}
	h.write("work/clone/.git/HEAD", "")
	h.write("work/clone/src/main.go", "")
	h.write("work/docs/index.md", "")
	h.link("way-in", "work")
	h.trust("way-in")
	for workspace, want := range map[string]Status{"work": Active, "work/docs": Active, "way-in": Active, "work/clone/src": Disabled, "work-other": Disabled} {
		found := h.loadIn(workspace).byName["knots"]
		require.Len(t, found, 1, workspace)
		assert.Equal(t, want, found[0].Status, workspace)
	}

	_, err := h.open("work").SetTrust(t.Context(), h.path("work/docs"), false)
	refused(t, err, "project_trusted")
	require.NoError(t, os.Mkdir(h.path("user"), 0o700))
	_, err = h.open("work").SetTrust(t.Context(), h.path("user"), true)
	refused(t, err, "project_invalid")

	require.NoError(t, os.RemoveAll(h.path("work")))
	h.link("work", "elsewhere")
	assert.Equal(t, Disabled, h.load().byName["knots"][0].Status, "a link in a trusted folder's place")
}

func TestAProjectsLinksStayInsideIt(t *testing.T) {
	h := newHome(t, files{"work/tools/inner/SKILL.md": skillText("inner"), "private/outer/SKILL.md": skillText("outer"), "private/remit.yaml": ""})
	h.link("work/.agents/skills/inner", "../../tools/inner")
	h.link("work/.agents/skills/outer", h.path("private/outer"))
	h.link("work/.claude/skills", h.path("private"))
	h.trust("work")
	catalog := h.load()
	assert.Len(t, catalog.byName["inner"], 1)
	assert.Empty(t, catalog.byName["outer"])
	require.Len(t, catalog.Warnings(), 2)
	for _, warning := range catalog.Warnings() {
		refused(t, warning, "skill_link_escapes")
	}

	h.link("work/.agents/remit.yaml", h.path("private/remit.yaml"))
	_, err := h.open("work").SetSkill(t.Context(), "inner", false, true)
	refused(t, err, "project_invalid")
	assert.Empty(t, h.read("private/remit.yaml"))
	_, err = h.open("work").SetTrust(t.Context(), h.path("work"), false)
	require.NoError(t, err, "a broken project can still be shut out")
}

func TestDisabledSkillsAreTheUnionOfUserAndProject(t *testing.T) {
	h := newHome(t, files{
		"config.yaml":                        "skills:\n  disabled: [knots]\n",
		"work/.agents/remit.yaml":            "skills:\n  disabled: [tides]\n",
		"work/.agents/skills/knots/SKILL.md": skillText("knots"),
		"skills/tides/SKILL.md":              skillText("tides"),
	})
	h.trust("work")
	library := h.open("work")
	_, err := library.SetSkill(t.Context(), "knots", true, true)
	refused(t, err, "skill_disabled", "config.yaml")
	_, err = library.SetSkill(t.Context(), "tides", true, false)
	refused(t, err, "skill_disabled", "enable --project tides")
	_, err = h.loadIn("other").Skill("tides")
	require.NoError(t, err, "one project's settings do not reach another")

	for name, inProject := range map[string]bool{"knots": false, "tides": true} {
		_, err = library.SetSkill(t.Context(), name, true, inProject)
		require.NoError(t, err)
		_, err = h.load().Skill(name)
		require.NoError(t, err)
	}
}

func TestWhatAModelIsToldHoldsNoHostPath(t *testing.T) {
	h := newHome(t, files{
		"skills/torn/SKILL.md":                 "---\nname: torn\n",
		"user/.claude/skills/a/SKILL.md":       variant("twin", "a"),
		"user/.claude/skills/b/SKILL.md":       variant("twin", "b"),
		"user/.agents/skills":                  "a file",
		"outside/old/SKILL.md":                 skillText("hello_js_reverse_skill"),
		"packs/cracked/skills/x/SKILL.md":      skillText("x"),
		"plugins/plg_1.yaml":                   "name: gone\npath: /nonexistent/gone\n",
		"agents/typo.yaml":                     "skils: []",
		"agents/folder.yaml/x":                 "",
		"agents/whole.yaml":                    "description: d\nskills: [{type: pack, id: cracked}]",
		"skills/vanishing/SKILL.md":            skillText("vanishing"),
		"user/.deepcode/skills/heavy/SKILL.md": skillText("heavy"),
	})
	h.write("config.yaml", "skills:\n  roots:\n    - "+h.path("outside")+"\n    - "+h.path("unmounted")+"\n")
	h.link("user/.deepcode/skills/heavy/link", "SKILL.md")
	for _, name := range []string{"torn", "twin", "absent", "heavy", "hello-js-reverse"} {
		h.write("agents/"+name+".yaml", "description: d\nskills: ["+name+"]")
	}
	catalog := h.load()
	told := catalog.Warnings()
	for id := range catalog.agents {
		grant, err := catalog.Resolve(id)
		told = append(told, errors.New(strings.Join(grant.Notes, "\n")), err)
	}
	vanishing, err := catalog.Skill("vanishing")
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(h.path("skills/vanishing")))
	_, err = vanishing.Read()

	var all strings.Builder
	for _, err := range append(told, err) {
		if err != nil {
			all.WriteString(fault.From(err).Text() + "\n")
		}
	}
	assert.NotContains(t, all.String(), h.dir)
	assert.NotContains(t, all.String(), "/nonexistent")
	for _, part := range []string{"agents/twin.yaml:2", "~/.claude/skills/b", "(root 1)/old/SKILL.md:2", "(root 2) cannot be read", "agents/folder.yaml:1", "skills/vanishing"} {
		assert.Contains(t, all.String(), part)
	}
}
