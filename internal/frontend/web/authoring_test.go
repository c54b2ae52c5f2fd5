package web

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

func TestASkillIsEditedAndWithdrawnInTheBrowser(t *testing.T) {
	r := review(t)
	file := filepath.Join(r.home, "skills", "jwt-review", "SKILL.md")
	windows := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	r.write(file, windows(skillText("jwt-review", "First.")))
	p := r.open(access.Admin, "/library/skills/jwt-review").expectRefusals()
	p.click("button", "Edit")
	p.enter("dialog textarea", skillText("jwt-review", "Mine."))
	r.write(file, windows(skillText("jwt-review", "A colleague's.")))
	p.says("[aria-label=Instructions]", "A colleague's.")
	p.click("dialog [type=submit]", "")
	p.says("dialog [role=alert]", "skill_changed")
	p.click("dialog [name=overwrite]", "")
	p.click("dialog [type=submit]", "")
	p.says("dialog pre", "Mine.")
	saved, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, windows(skillText("jwt-review", "Mine.")), string(saved))
	p.click("dialog [aria-label=Close]", "")

	p.click("button", "Add a file")
	p.enter("dialog [name=path]", "notes/claims.md")
	p.enter("dialog textarea", "They expire.")
	p.click("dialog [type=submit]", "")
	p.click(".files button", "notes/claims.md")
	p.click("dialog button", "Delete")
	p.click("dialog [type=submit]", "Delete")
	p.shows(".files button", "SKILL.md")

	list := r.open(access.Viewer, "/library?q=jwt-review")
	p.click("button", "Withdraw")
	p.enter("dialog [name=reason]", "It is wrong.")
	p.click("dialog [type=submit]", "")
	p.says(".callout", "withdrawn by the-admin")
	list.shows("[data-skill=jwt-review] .badge", "withdrawn")
	p.click("button", "Reinstate")
	list.shows("[data-skill=jwt-review] .badge", "active")
}

func TestAnAgentIsMadeEditedAndRemovedInTheBrowser(t *testing.T) {
	r := newRig(t, nil).agent("checker", "jwt-review")
	seen := make(chan model.Request, 1)
	r.answer = func(req model.Request) (model.Reply, error) {
		seen <- req
		return say("Done."), nil
	}
	p := r.open(access.Admin, "/library/agents")
	p.click("button", "New agent")
	p.enter("dialog [name=id]", "terse")
	p.enter("dialog [name=extends]", "checker")
	p.click("dialog [type=submit]", "")
	p.click("button", "Edit")
	p.enter("dialog [name=prompt]", "Be brief: one line.")
	p.click("dialog [type=submit]", "")
	p.says("[aria-label=Prompt]", "Be brief")
	p.click("[aria-label='Names only']", "")
	p.shows("[aria-label='Names only'][aria-checked=true]", "")

	r.finish(r.start("Go.", "terse"))
	req := <-seen
	assert.Contains(t, req.System, "Be brief: one line.")
	assert.Contains(t, req.Messages[0].Text, "jwt-review")
	assert.NotContains(t, req.Messages[0].Text, "About jwt-review.")
	p.click("button", "Remove")
	p.click("dialog [type=submit]", "")
	p.says(".tile", "checker")
	assert.NoFileExists(t, filepath.Join(r.home, "agents", "terse.yaml"))
}

func TestArchivesKeepTheirNamesAndNoGrantIsTakenOverUnsaid(t *testing.T) {
	r := review(t)
	p := r.open(access.Operator, "/library").expectRefusals()
	for _, name := range []string{"ropes", "sails"} {
		p.upload("Install a skill", r.archive(name+".zip", "SKILL.md", "---\ndescription: About boats.\n---\nText.\n"))
		p.click("dialog [type=submit]", "")
		p.shows("h1", name)
		p.click(".crumb", "")
	}
	p.click("button", "New skill")
	p.enter("dialog [name=name]", "jwt-review")
	p.click("dialog [type=submit]", "")
	p.says("dialog [role=alert]", "checker")
	p.says("dialog [role=alert]", "“Take its place”")
	p.click("dialog [name=force]", "")
	p.click("dialog [type=submit]", "")
	p.says("[aria-label=Details]", "own")

	admin := r.open(access.Admin, "/library/packs")
	admin.upload("Install a pack", r.archive("crew.zip", "knots/SKILL.md", skillText("knots", "Tie."), "tides/SKILL.md", skillText("tides", "Wait.")))
	admin.enter("dialog [name=version]", "1.2.0")
	admin.click("dialog [type=submit]", "")
	admin.says("[aria-label=Packs] li", "crew1.2.02 skills")
	admin.click("[aria-label='Remove crew']", "")
	admin.click("dialog [type=submit]", "")
	admin.shows("[aria-label=Packs] b", "builtin")
}

func TestASearchHasEveryMatchWhateverItsStatus(t *testing.T) {
	r := review(t)
	for i := range 108 {
		r.skill(fmt.Sprint("walrus-", i), "Text.")
	}
	p := r.open(access.Admin, "/library?q=walrus")
	p.shows(".total", "108 matches")
	p.click("button", "Show more")
	becomes(p, 108, `document.querySelectorAll("tbody tr").length`)
	p.click("[data-skill=walrus-7] [role=switch]", "")
	p.enter("select", "disabled")
	p.shows("tbody .cover", "walrus-7")
	p.enter("input[type=search]", "")
	p.shows(".total", "1 skill")
	p.click("[role=switch]", "")
	p.shows(".total", "0 skills")

	r.write(filepath.Join(r.home, "config.yaml"), "skills: [\n")
	p.says(".callout", "yaml_invalid")
	p.click(".tabs a", "Packs")
	p.says(".callout", "yaml_invalid")
}

func TestDriftAndUseShowWhileThePageIsOpen(t *testing.T) {
	r := review(t)
	skill := r.open(access.Viewer, "/library/skills/jwt-review")
	skill.says("[aria-label=Usage]", "No delegation")
	p := r.open(access.Viewer, "/runs/"+r.finish(r.start("Review the shop.", "")).ID+"/D-001")
	skill.says("[aria-label=Usage]", "loaded by 1")
	p.says("[aria-label^=Drift]", "None.")
	r.skill("jwt-review", "Edited later.")
	p.says("[aria-label^=Drift]", "changed since")
}

func TestThePickerStartsARunWithAShadowedSkill(t *testing.T) {
	r := newRig(t, modeltest.Play{"Check the tokens.": {say("Done.")}}).agent("checker", "jwt-review")
	folder := filepath.Join(r.home, "skills", "jwt-review")
	r.write(filepath.Join(folder, "agents", "openai.yaml"), "interface: {display_name: Tokens, icon_small: icon.svg, default_prompt: Check the tokens.}\n")
	r.write(filepath.Join(folder, "icon.svg"), `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><circle r="4"/></svg>`)
	r.write(filepath.Join(filepath.Dir(r.home), "user", ".claude", "skills", "jwt-review", "SKILL.md"), skillText("jwt-review", "The other one."))
	p := r.open(access.Admin, "/")
	p.click("button", "New run")
	p.enter("dialog [name=agent]", "checker")
	becomes(p, 9, `document.querySelector(".picker img")?.naturalWidth`)
	p.click(".picker b", "Tokens")
	becomes(p, "Check the tokens.", `document.querySelector("dialog textarea").value`)
	p.enter(".picker select", value[string](p, `document.querySelector(".picker option:last-child").value`))
	p.click("dialog [type=submit]", "")
	p.click(".tabs a", "Transcript")
	p.click("summary", "Instructions of the activated skills")
	p.says(".row pre", "The other one.")
}

func TestASkillIsCreatedByARunAndInstalledWithAnOpinion(t *testing.T) {
	r := newRig(t, modeltest.Play{"Teach knots.": {writing("knots/SKILL.md", skillText("knots", "Start with a bowline.")), say("Written.")}})
	r.answer = func(model.Request) (model.Reply, error) {
		return say(`{"summary":"It only teaches knots.","concerns":[]}`), nil
	}
	p := r.open(access.Operator, "/library")
	p.click("button", "Create with an agent")
	p.enter("dialog textarea", "Teach knots.")
	p.click("dialog [type=submit]", "")
	p.shows(".chip", "skill-creator")
	p.click(".delivery", "Written.")
	p.click("button", "Install knots")
	p.click("dialog [name=opinion]", "")
	p.click("dialog [type=submit]", "")
	p.says("[aria-label=Instructions]", "Start with a bowline.")
	p.says("[aria-label$=opinion]", "It only teaches knots.")
}

func TestAnIntegrationIsLoggedInFromTheBrowser(t *testing.T) {
	r := newRigIn(t, bubblewrap(t), nil)
	r.write(filepath.Join(r.home, "config.yaml"), `integrations:
  tracker:
    command: sh
    status: [-c, 'cat "$HOME/who"']
    login: [-c, 'echo Enter the code ROPE; until [ -e "$HOME/entered" ]; do sleep 0.05; done; echo ada > "$HOME/who"']
`)
	p := r.open(access.Admin, "/library/integrations")
	p.click("button", "Check its status")
	p.says(".callout", "not ready")
	p.click("button", "Log in")
	p.shows("pre", "Enter the code ROPE")
	r.write(filepath.Join(r.home, "integrations", "tracker.home", "entered"), "")
	p.says(".callout", "has succeeded")
	p.click("button", "Check its status")
	p.shows(".callout, pre", "It is ready.", "ada")
}
