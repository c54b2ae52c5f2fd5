package library

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/skill"
)

// ownSkills names the valid skills that come from the home.
func ownSkills(c *Catalog) []string {
	var names []string
	for _, s := range c.skills {
		if s.Status == Active && s.source.origin == fromHome {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return names
}

func TestDiscovery(t *testing.T) {
	catalog := newHome(t, files{
		"skills/knots/SKILL.md":                        skillText("knots"),
		"skills/knots/examples/inner/SKILL.md":         skillText("inner"),
		"skills/unnamed.skill/skill.md":                "---\ndescription: d\n---\n",
		"skills/repo/.claude/skills/deep/SKILL.md":     skillText("deep"),
		"skills/repo/.git/kept/SKILL.md":               skillText("from-git"),
		"skills/repo/node_modules/a/skills/b/SKILL.md": skillText("from-npm"),
		"skills/repo/vendor/a/SKILL.md":                skillText("from-vendor"),
		"skills/repo/README.md":                        "not a skill",
		"skills/SKILL.md":                              skillText("stray"),
	}).load()
	assert.Equal(t, []string{"deep", "knots", "unnamed"}, ownSkills(catalog))

	_, err := catalog.Skill("stray")
	refused(t, err, "skill_not_found", "move it into a folder of its own")

	for _, name := range ownSkills(catalog) {
		granted, err := catalog.Skill(name)
		require.NoError(t, err)
		b, err := granted.Read()
		require.NoError(t, err)
		doc, err := skill.Load(b, name+".skill")
		require.NoError(t, err)
		assert.Equal(t, name, doc.Name)
		assert.Equal(t, granted.Description, doc.Description)
	}
}

func TestLinksAreFollowedAndLoopsEnd(t *testing.T) {
	elsewhere := newHome(t, files{"one/SKILL.md": skillText("linked"), "many/a/SKILL.md": skillText("in-checkout")})
	h := newHome(t, files{
		"real/unnamed/SKILL.md":        "---\ndescription: d\n---\n",
		"runs/1/frozen.skill/SKILL.md": skillText("frozen"),
	})
	h.link("skills", "real")
	h.link("real/linked", elsewhere.path("one"))
	h.link("real/checkout", elsewhere.path("many"))
	h.link("real/a-second-way", "unnamed")
	h.link("real/up", "..")
	h.link("real/self", "self")
	h.link("real/gone", "nowhere")
	elsewhere.link("many/back", h.path("real"))
	elsewhere.link("many/here", ".")

	catalog := h.load()
	assert.Equal(t, []string{"in-checkout", "linked", "unnamed"}, ownSkills(catalog))
	_, err := catalog.Skill("gone")
	refused(t, err, "skill_not_found", "skills/gone: the link leads nowhere")
}

func TestABrokenSkillSaysWhyAndHidesNoOther(t *testing.T) {
	h := newHome(t, files{
		"skills/good/SKILL.md":      skillText("good"),
		"skills/torn/SKILL.md":      "---\nname: torn\ndescription: \"open\n---\n",
		"skills/Bad Name/SKILL.md":  "---\nname: Bad Name\ndescription: d\n---\n",
		"skills/folder-1/SKILL.md":  skillText("has-link"),
		"skills/folder-2/SKILL.md":  skillText("heavy"),
		"skills/folder-2/ballast":   "",
		"skills/misplaced/SKILL.md": skillText("renamed"),
	})
	h.link("skills/folder-1/notes", "SKILL.md")
	h.link("skills/file-link/SKILL.md", "../good/SKILL.md")
	require.NoError(t, os.Truncate(h.path("skills/folder-2/ballast"), 1<<30))
	require.NoError(t, syscall.Mkfifo(h.path("skills/pipe/SKILL.md"), 0o644))

	catalog := h.load()
	assert.Equal(t, []string{"good", "renamed"}, ownSkills(catalog))
	for name, why := range map[string]string{
		"torn":      "skills/torn/SKILL.md:3: a quote is never closed",
		"Bad Name":  `write "name: bad-name"`,
		"has-link":  "notes is a symlink; put a copy",
		"file-link": "SKILL.md is a symlink",
		"heavy":     "10 MiB",
		"pipe":      "not a regular file",
	} {
		_, err := catalog.Skill(name)
		refused(t, err, "skill_invalid", why)
	}
	_, err := catalog.Skill("misplaced")
	refused(t, err, "skill_not_found", `did you mean "renamed"?`)
}

func TestTwoSkillsWithOneName(t *testing.T) {
	h := newHome(t, files{
		"skills/a/twin/SKILL.md":            skillText("twin"),
		"skills/b/twin/SKILL.md":            skillText("twin"),
		"skills/a/rival/SKILL.md":           skillText("rival"),
		"skills/b/rival/SKILL.md":           skillText("rival"),
		"skills/b/rival/extra.sh":           "true",
		"skills/security-reporter/SKILL.md": skillText("security-reporter"),
		"skills/injection-tracing/SKILL.md": "no frontmatter",
	})
	builtIn, err := h.load().Skill("lockfile-triage")
	require.NoError(t, err)
	b, err := builtIn.Read()
	require.NoError(t, err)
	require.NoError(t, b.Write(h.path("skills/copy"), 0o644))
	catalog := h.load()

	for _, name := range []string{"twin", "lockfile-triage"} {
		_, err = catalog.Skill(name)
		assert.NoError(t, err, "equal bytes are one skill")
	}
	_, err = catalog.Skill("rival")
	refused(t, err, "skill_duplicate_name", "skills/a/rival", "skills/b/rival")
	_, err = catalog.Resolve("reporting")
	refused(t, err, "skill_duplicate_name", "skills/security-reporter", "(built-in)/security-reporter")

	grant, err := catalog.Resolve("web")
	require.NoError(t, err)
	require.Len(t, grant.Notes, 1)
	assert.Contains(t, grant.Notes[0], "another of that name is invalid")
}

func TestAChangeAfterListingIsNeverMixedIn(t *testing.T) {
	for name, change := range map[string]func(h home){
		"edited":       func(h home) { h.write("skills/knots/tie.sh", "false") },
		"added to":     func(h home) { h.write("skills/knots/new", "") },
		"made to run":  func(h home) { require.NoError(h, os.Chmod(h.path("skills/knots/tie.sh"), 0o755)) },
		"deleted":      func(h home) { require.NoError(h, os.RemoveAll(h.path("skills/knots"))) },
		"given a link": func(h home) { h.link("skills/knots/link", "tie.sh") },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t, files{"skills/knots/SKILL.md": skillText("knots"), "skills/knots/tie.sh": "true"})
			catalog := h.load()
			change(h)
			granted, err := catalog.Skill("knots")
			require.NoError(t, err)
			_, err = granted.Read()
			refused(t, err, "skill_revision_mismatch")
		})
	}
}

func TestSearchReadsWordsBelowMetadata(t *testing.T) {
	h := newHome(t, files{"skills/knots/SKILL.md": "---\nname: knots\ndescription: d\ntags: [bowline]\nmetadata:\n  keywords: hitch, splice\n  tags: [lanyard]\n  author: marlin\n---\n"})
	c, err := h.open("work").Load(t.Context())
	require.NoError(t, err)
	for query, hits := range map[string]int{"bowline": 1, "splice": 1, "lanyard": 1, "marlin": 0} {
		assert.Len(t, c.Search(query, 0), hits, query)
	}
}
