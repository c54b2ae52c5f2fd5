package library

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/library/store"
)

func TestGrantAndRevokeKeepTheFile(t *testing.T) {
	const text = "# Mine.\r\nextends:   reporting\r\n\r\nskills: [knots]  # so far\r\nprompt: |\r\n    Steer.\r\n"
	h := newHome(t, files{"skills/knots/SKILL.md": skillText("knots"), "skills/tides/SKILL.md": skillText("tides"), "agents/mate.yml": text})
	library := h.open("work")

	_, err := library.Grant(t.Context(), "mate", []Ref{{Name: "tides"}, {Name: "tidez"}})
	refused(t, err, "skill_not_found", `did you mean "tides"?`)
	_, err = library.Revoke(t.Context(), "mate", []Ref{{Name: "knots"}, {Name: "tides"}})
	refused(t, err, "grant_not_found")
	assert.Equal(t, text, h.read("agents/mate.yml"))

	change, err := library.Grant(t.Context(), "mate", []Ref{{Name: "tides"}, {Name: "security_reporter"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"security-reporter"}, change.Unchanged)
	change, err = library.Revoke(t.Context(), "mate", []Ref{{Name: "knots"}, {Name: "security_reporter"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"tides"}, change.Skills)
	assert.Equal(t, "# Mine.\r\nextends: reporting\r\nskills: [tides] # so far\r\nprompt: |\r\n  Steer.\r\nrevoked:\r\n  - security-reporter\r\n", h.read("agents/mate.yml"))

	change, err = library.Grant(t.Context(), "mate", []Ref{{Name: "security-reporter"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"security-reporter", "tides"}, change.Skills)
	assert.NotContains(t, h.read("agents/mate.yml"), "security-reporter", "it is inherited again")
}

func TestRacingChangesAreAllKept(t *testing.T) {
	h := newHome(t, nil)
	const n = 8
	for i := range n {
		h.write(fmt.Sprintf("skills/s%d/SKILL.md", i), skillText(fmt.Sprint("s", i)))
	}
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			_, err := h.open("work").Grant(t.Context(), "reporting", []Ref{{Name: fmt.Sprint("s", i)}})
			assert.NoError(t, err)
			_, err = h.open("work").SetSkill(t.Context(), fmt.Sprint("s", i), false, false)
			assert.NoError(t, err)
		})
	}
	group.Wait()
	catalog := h.load()
	assert.Len(t, catalog.agents["reporting"].Skills, n+1)
	assert.Len(t, catalog.settings.DisabledSkills, n)
}

func TestADependencyOutsideTheGrantIsNoted(t *testing.T) {
	grant, err := newHome(t, files{
		"skills/knots/SKILL.md": skillText("knots"), "skills/knots/agents/openai.yaml": "dependencies: {skills: [rope, security-reporter]}",
		"agents/hand.yaml": "extends: reporting\nskills: [knots]",
	}).load().Resolve("hand")
	require.NoError(t, err)
	assert.Equal(t, []string{`skill "knots" depends on "rope", which is not granted`}, grant.Notes)
}

// readOnly is a store that takes no write.
type readOnly struct{}

func (readOnly) Update(context.Context, func(store.Files) error) error { return assert.AnError }

func TestEveryWriteGoesThroughTheStore(t *testing.T) {
	h := newHome(t, files{"in/a/SKILL.md": skillText("a"), "in/p/plugin.json": pluginText("p"), "skills/b/SKILL.md": skillText("b")})
	l, ctx, before := Open(Options{Home: h.dir, Store: readOnly{}}), t.Context(), h.state()
	failed := func(_ any, err error) { assert.ErrorIs(t, err, assert.AnError) }
	failed(l.Install(ctx, h.path("in/a"), InstallOptions{}))
	failed(l.InstallPack(ctx, h.path("in/a"), PackOptions{}))
	failed(l.LinkPlugin(ctx, h.path("in/p"), nil))
	failed(l.NewSkill(ctx, "c", "", "", false))
	failed(l.NewAgent(ctx, "c", "d", ""))
	failed(l.Remove(ctx, "b"))
	failed(l.SetSkill(ctx, "b", false, false))
	failed(l.SetPack(ctx, "builtin", false))
	failed(l.SetTrust(ctx, h.path("in"), true))
	failed(l.Grant(ctx, "web", []Ref{{Name: "b"}}))
	assert.Equal(t, before, h.state())
}
