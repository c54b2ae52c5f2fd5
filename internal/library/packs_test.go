package library

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (h home) installPack(from string, opts PackOptions) (PackResult, error) {
	return h.open("work").InstallPack(h.Context(), h.path(from), opts)
}

func withPackInstalled(t *testing.T) home {
	h := newHome(t, files{
		"in/sea/knots/SKILL.md": skillText("knots"), "in/sea/deep/er/tides/SKILL.md": skillText("tides"),
		"skills/own/SKILL.md":  skillText("own"),
		"agents/whole.yaml":    "description: d\nskills: [{type: pack, id: sea}]",
		"agents/by-name.yaml":  "description: d\nskills: [own, knots]",
		"agents/own-only.yaml": "description: d\nskills: [own]",
	})
	_, err := h.installPack("in/sea", PackOptions{Version: "1.0"})
	require.NoError(t, err)
	return h
}

func TestAGrantFromAPackThatIsOffOrMissing(t *testing.T) {
	for name, lose := range map[string]func(home) error{
		"off": func(h home) error {
			_, err := h.open("work").SetPack(h.Context(), "sea", false)
			return err
		},
		"removed": func(h home) error {
			_, err := h.open("work").RemovePack(h.Context(), "sea")
			return err
		},
		"emptied": func(h home) error { return os.RemoveAll(h.path("packs/sea/skills")) },
	} {
		t.Run(name, func(t *testing.T) {
			h := withPackInstalled(t)
			h.write("work/.agents/skills/knots/SKILL.md", skillText("knots")) // not trusted
			require.NoError(t, lose(h))
			catalog := h.load()
			for _, id := range []string{"whole", "by-name"} {
				_, err := catalog.Resolve(id)
				refused(t, err, "builtin_skill_pack_required", `"sea"`, "remit packs")
			}
			_, err := catalog.Resolve("own-only")
			assert.NoError(t, err)
		})
	}
}

func TestAWholePackGrantFollowsThePack(t *testing.T) {
	h := withPackInstalled(t)
	granted := func() []string {
		grant, err := h.load().Resolve("whole")
		require.NoError(t, err)
		require.Len(t, grant.Skills, len(grant.Agent.Skills))
		return grant.Agent.Skills
	}
	assert.Equal(t, []string{"knots", "tides"}, granted())

	h.write("in/sea/flags/SKILL.md", skillText("flags"))
	_, err := h.installPack("in/sea", PackOptions{Version: "2.0"})
	refused(t, err, "pack_exists", "1.0")
	result, err := h.installPack("in/sea", PackOptions{Version: "2.0", InstallOptions: InstallOptions{Force: true}})
	require.NoError(t, err)
	assert.Equal(t, "1.0", result.Replaced)
	assert.Equal(t, []string{"flags", "knots", "tides"}, granted())

	_, err = h.open("work").SetSkill(t.Context(), "tides", false, false)
	require.NoError(t, err)
	_, err = h.open("work").Revoke(t.Context(), "whole", []Ref{{Name: "flags"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"knots"}, granted())

	for range 2 { // the first leaves the list of its skills, for the agent that names one
		_, err = h.open("work").RemovePack(t.Context(), "sea")
		require.NoError(t, err)
	}
	assert.NoDirExists(t, h.path("packs/sea"))
	_, err = h.load().Resolve("whole")
	refused(t, err, "builtin_skill_pack_required", "not installed")
}

func TestAPackServesOnlyWhatWasScanned(t *testing.T) {
	h := withPackInstalled(t)
	h.write("packs/sea/skills/knots/run.sh", alarming)
	h.write("packs/sea/skills/added/SKILL.md", skillText("added"))
	require.NoError(t, os.RemoveAll(h.path("packs/sea/skills/tides")))
	for _, name := range []string{"knots", "added", "tides"} {
		_, err := h.load().Skill(name)
		refused(t, err, "skill_invalid", "since the pack was installed")
	}

	h.write("packs/sea/pack.json", strings.Replace(h.read("packs/sea/pack.json"), `"tides"`, `"other"`, 1))
	catalog := h.load()
	assert.Equal(t, Invalid, catalog.Packs()[0].Status)
	refused(t, catalog.Warnings()[0], "pack_invalid", "digest")
	_, err := catalog.Resolve("whole")
	refused(t, err, "builtin_skill_pack_required")
}

func TestAPackIsAcceptedWholeOrWithWhatItLeavesOutNamed(t *testing.T) {
	h := newHome(t, files{
		"skills/rival/SKILL.md": skillText("rival"), "in/sea/rival/SKILL.md": variant("rival", "theirs"),
		"in/sea/good/SKILL.md": skillText("good"), "in/sea/copy/good/SKILL.md": skillText("good"), "in/sea/torn/SKILL.md": "",
		"in/sea/shell/SKILL.md": skillText("shell"), "in/sea/shell/run.sh": alarming,
		"in/sea/large/SKILL.md": skillText("large"), "in/sea/large/ballast.txt": "",
	})
	require.NoError(t, os.Truncate(h.path("in/sea/large/ballast.txt"), 11<<20))
	before := h.state()
	_, err := h.installPack("in/sea", PackOptions{})
	refused(t, err, "skill_duplicate_name", "skills/rival", "run.sh:2", "torn/SKILL.md:1", "--skip")
	assert.Equal(t, before, h.state())

	result, err := h.installPack("in/sea", PackOptions{Skip: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"good", "large"}, result.Skills)
	assert.Len(t, result.Skipped, 3)
	large, err := h.load().Skill("large")
	require.NoError(t, err)
	_, err = large.Read()
	assert.NoError(t, err, "a pack's skill may be larger than the home's")
}

func TestABuiltPackIsReproducibleAndChecked(t *testing.T) {
	h := newHome(t, files{"in/src/pack.json": `{"name":"sea","version":"1.2"}`, "in/src/knots/SKILL.md": skillText("knots"), "in/src/knots/tie.sh": "true"})
	require.NoError(t, os.Chmod(h.path("in/src/knots/tie.sh"), 0o755))
	built, _, err := BuildPack(t.Context(), h.path("in/src"), h.path("in/a.zip"), PackOptions{})
	require.NoError(t, err)
	_, _, err = BuildPack(t.Context(), h.path("in/a.zip"), h.path("in/b.zip"), PackOptions{})
	require.NoError(t, err)
	assert.Equal(t, h.read("in/a.zip"), h.read("in/b.zip"))
	_, _, err = BuildPack(t.Context(), h.path("in/src"), h.path("in/a.zip"), PackOptions{})
	refused(t, err, "pack_exists")

	_, err = h.installPack("in/a.zip", PackOptions{Digest: strings.Repeat("0", 64)})
	refused(t, err, "pack_modified")
	installed, err := h.installPack("in/a.zip", PackOptions{Digest: built.Digest})
	require.NoError(t, err)
	assert.Equal(t, "sea 1.2", installed.Name+" "+installed.Version)
	knots, err := h.load().Skill("knots")
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte("remit-pack-v1\nknots "+knots.Revision+"\n"))), built.Digest)

	h.write("packs/sea/skills/knots/tie.sh", "false")
	_, err = h.installPack("packs/sea", PackOptions{Name: "copy"})
	refused(t, err, "pack_modified")
}

func pluginText(name string) string {
	return fmt.Sprintf(`{"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": %q}`, name)
}

func TestAPluginIsReadInPlace(t *testing.T) {
	h := newHome(t, files{
		"in/tools/plugin.json": pluginText("acme.tools"), "in/tools/skills/knots/SKILL.md": skillText("knots"),
		"in/tools/skills/torn/SKILL.md": "", "in/tools/skills/too/deep/SKILL.md": skillText("deep"), "in/outside/SKILL.md": skillText("outside"),
		"in/tools/skills/knots/run.sh": alarming,
	})
	h.link("in/tools/skills/outside", "../../outside")
	library := h.open("work")
	_, err := library.LinkPlugin(t.Context(), h.path("in/tools"), nil)
	refused(t, err, "skill_blocked")
	h.write("in/tools/skills/knots/run.sh", "true")
	linked, err := library.LinkPlugin(t.Context(), h.path("in/tools"), nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"knots"}, linked.Skills)
	assert.Len(t, linked.Warnings, 2)
	_, err = library.LinkPlugin(t.Context(), h.path("in/tools"), nil)
	refused(t, err, "plugin_exists")

	h.write("in/tools/skills/tides/SKILL.md", skillText("tides"))
	first, err := h.load().Lookup("tides")
	require.NoError(t, err)
	assert.Equal(t, Active, first.Status)
	assert.Empty(t, h.load().byName["outside"])
	_, err = library.SetPlugin(t.Context(), "acme.tools", false)
	require.NoError(t, err)
	_, err = h.load().Skill("tides")
	refused(t, err, "skill_disabled", "remit plugins enable acme.tools")
	_, err = library.SetPlugin(t.Context(), linked.ID, true)
	require.NoError(t, err)

	h.write("in/tools/plugin.json", pluginText("other"))
	assert.Equal(t, Invalid, h.load().Plugins()[0].Status, "another plugin does not inherit the link")
	assert.Empty(t, h.load().byName["tides"])

	_, err = library.RemovePlugin(t.Context(), "acme.tools")
	require.NoError(t, err)
	_, err = library.LinkPlugin(t.Context(), h.path("in/tools"), nil)
	require.NoError(t, err, "the folder is still there")
	assert.NotEqual(t, first.ID, h.load().byName["tides"][0].ID)
}

func TestAnUpgradeNamesTheAgentsThatItBreaks(t *testing.T) {
	h := newHome(t, files{
		"in/v1/knots/SKILL.md": skillText("knots"), "in/v1/tides/SKILL.md": skillText("tides"), "in/v2/knots/SKILL.md": skillText("knots"),
		"agents/pilot.yaml": "description: d\nskills: [tides]\n", "agents/mate.yaml": "description: d\nskills: [knots]\n",
	})
	opts := PackOptions{Name: "sea", InstallOptions: InstallOptions{Force: true}}
	result, err := h.installPack("in/v1", opts)
	require.NoError(t, err)
	assert.Empty(t, result.Warnings)
	result, err = h.installPack("in/v2", opts)
	require.NoError(t, err)
	require.Len(t, result.Warnings, 1)
	refused(t, result.Warnings[0], "skill_not_found", "pilot", "tides")
}

func TestAPluginsDuplicatesAreScanned(t *testing.T) {
	h := newHome(t, files{
		"in/sea/plugin.json":       pluginText("sea"),
		"in/sea/skills/a/SKILL.md": skillText("knots"),
		"in/sea/skills/b/SKILL.md": skillText("knots"), "in/sea/skills/b/run.sh": alarming,
	})
	_, err := h.open("work").LinkPlugin(t.Context(), h.path("in/sea"), nil)
	refused(t, err, "skill_blocked", "run.sh")
	assert.Empty(t, h.load().Plugins())
}
