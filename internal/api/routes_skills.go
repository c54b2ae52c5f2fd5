package api

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/review"
)

type skillList struct {
	Skills   []*app.Skill   `json:"skills"`
	Warnings []*fault.Error `json:"warnings,omitempty"`
}

type hitList struct {
	Skills []app.SkillHit `json:"skills"`
}

type matchList struct {
	Matches []app.SkillMatch `json:"matches"`
}

type diagnosticList struct {
	Diagnostics []app.Diagnostic `json:"diagnostics"`
}

type newSkillRequest struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

type withdrawalList struct {
	Withdrawals []app.Withdrawal `json:"withdrawals"`
}

type withdrawRequest struct {
	Revision string `json:"revision,omitempty" jsonschema_description:"The default is the library's."`
	Reason   string `json:"reason,omitempty"`
}

type reinstateRequest struct {
	Revision string `json:"revision,omitempty" jsonschema_description:"Needed if more than one is withdrawn."`
}

type created struct {
	Path string `json:"path"`
}

var uploadName = text("name", "The file's name.")

var installParams = []param{
	uploadName, flag("force", "Replace what is installed under the name."),
	text("waive", "Revisions, with commas between them, whose critical findings an admin accepts."),
}

func (s *server) skillRoutes() []route {
	turn := func(state string, on bool) route {
		return act(access.Operator, http.MethodPost, "/skills/{skill}/"+state, state+"Skill", "Turn a skill "+onOrOff(on), func(c *call) (app.LibraryChange, error) {
			return c.library.SetSkill(c.ctx, c.path("skill"), on, false)
		})
	}
	return []route{
		get("/skills", "listSkills", "List the skills, nearest first. The header X-Total-Count says how many match.", onCatalog(s, listSkills)).
			with(paging...).with(text("status", "Only skills with this status.")),
		get("/library/search", "searchSkills", "Rank the skills that can be granted", onCatalog(s, func(c *call, catalog *app.Catalog) (hitList, error) {
			hits := catalog.Search(c.words(), c.number("limit", 10, 1, 500))
			return hitList{hits}, c.bad
		})).with(text("q", "What to search for."), number("limit", "The default is 10.")),
		get("/skills/{skill}", "showSkill", "Show a skill, by its id or its name", onCatalog(s, func(c *call, catalog *app.Catalog) (app.SkillDetail, error) {
			return catalog.Detail(c.path("skill"))
		})),
		get("/skills/{skill}/search", "searchInSkill", "Find the lines of a skill's files that have every word", onCatalog(s, searchIn)).with(text("q", "What to search for.")),
		get("/skills/{skill}/review", "reviewSkill", "Scan a skill", onSkill(s, (*app.Skill).Review)),
		get("/skills/{skill}/validate", "validateSkill", "Hold a skill to the specification", onSkill(s, func(one *app.Skill) diagnosticList {
			return diagnosticList{append([]app.Diagnostic{}, one.Lint()...)}
		})),
		get("/skills/{skill}/usage", "skillUsage", "Say which delegations froze or loaded a skill", onCatalog(s, s.usage)),
		get("/library/usage", "libraryUsage", "Count the uses of every granted skill", onCatalog(s, s.usage)),
		act(access.Operator, http.MethodPost, "/skills", "installSkill", "Scan a skill and install it, from the body or from a delegation's output", s.install).
			taking(maxSkill).with(installParams...).with(text("from", "RUN/DELEGATION, whose output has the skill at path. The body is then empty."), text("path", "See from.")),
		post(access.Operator, "/skills/new", "newSkill", "Start a skill", func(c *call, in newSkillRequest) (out created, err error) {
			out.Path, err = c.library.NewSkill(c.ctx, in.Name, in.Description, "")
			return out, err
		}),
		turn("enable", true), turn("disable", false),
		act(access.Operator, http.MethodDelete, "/skills/{skill}", "removeSkill", "Delete a skill", func(c *call) (app.LibraryChange, error) {
			return c.library.Remove(c.ctx, c.path("skill"))
		}),
		get("/withdrawals", "listWithdrawals", "List the revisions that are withdrawn", onCatalog(s, func(c *call, catalog *app.Catalog) (withdrawalList, error) {
			all, err := c.home.Withdrawals(catalog)
			return withdrawalList{append([]app.Withdrawal{}, all...)}, err
		})),
	}
}

// overridingRoutes reach every user's skills.
func (s *server) overridingRoutes() []route {
	return []route{
		post(access.Admin, "/skills/{skill}/withdraw", "withdrawSkill", "Forbid a revision to every delegation, running ones too", func(c *call, in withdrawRequest) (app.WithdrawalChange, error) {
			return s.app.Withdraw(c.ctx, app.Withdrawal{Name: c.path("skill"), Revision: in.Revision, Reason: in.Reason, Actor: c.caller.Name}, s.host.Workspace())
		}),
		post(access.Admin, "/skills/{skill}/reinstate", "reinstateSkill", "Undo a withdrawal", func(c *call, in reinstateRequest) (app.WithdrawalChange, error) {
			return s.app.Reinstate(c.path("skill"), in.Revision)
		}),
		act(access.Admin, http.MethodPost, "/library/reload", "reloadLibrary", "Read every skill anew", func(c *call) (app.LibraryNotice, error) {
			_, notice, err := s.host.LibraryOf("").Reload(c.ctx)
			return notice, err
		}),
	}
}

func onSkill[Out review.Report | diagnosticList](s *server, look func(*app.Skill) Out) func(*call) (Out, error) {
	return onCatalog(s, func(c *call, catalog *app.Catalog) (out Out, err error) {
		one, err := catalog.Lookup(c.path("skill"))
		if err != nil {
			return out, err
		}
		return look(one), nil
	})
}

// words returns the query of a search, or else sets bad.
func (c *call) words() string {
	if strings.TrimSpace(c.query("q")) == "" {
		c.bad = invalid("q is empty").WithHint("give words to search for")
	}
	return c.query("q")
}

func searchIn(c *call, catalog *app.Catalog) (out matchList, err error) {
	words := c.words()
	one, err := catalog.Lookup(c.path("skill"))
	if err = cmp.Or(c.bad, err); err == nil {
		out.Matches, err = one.Search(words)
	}
	return out, err
}

func listSkills(c *call, catalog *app.Catalog) (out skillList, err error) {
	status, after, limit := app.SkillStatus(c.query("status")), c.query("after"), c.number("limit", 1000, 1, 10_000)
	if !slices.Contains([]app.SkillStatus{"", "active", "shadowed", "disabled", "invalid"}, status) {
		c.bad = invalid("no skill has the status %q", status).WithHint("give active, shadowed, disabled or invalid")
	}
	out.Skills = []*app.Skill{}
	total, reached := 0, after == ""
	for _, one := range catalog.Skills() {
		if status == "" || one.Status == status {
			if total++; reached {
				out.Skills = append(out.Skills, one)
			}
		}
		reached = reached || one.ID == after
	}
	switch {
	case c.bad != nil:
		return out, c.bad
	case !reached:
		return out, fault.New("cursor_invalid", "there is no skill %q to go on after", after).WithHint("start from the first page")
	case len(out.Skills) > limit:
		out.Skills = out.Skills[:limit]
		c.next(out.Skills[limit-1].ID)
	}
	c.w.Header().Set("X-Total-Count", strconv.Itoa(total))
	for _, warning := range append(catalog.Warnings(), c.stale) {
		if warning != nil {
			out.Warnings = append(out.Warnings, fault.From(warning))
		}
	}
	return out, nil
}

func (s *server) usage(c *call, catalog *app.Catalog) (*audit.SkillUsage, error) {
	name, _ := skill.Canonical(c.path("skill"))
	if one, err := catalog.Lookup(name); err == nil && name != "" && one.Name != "" {
		name = one.Name
	}
	return c.home.SkillUsage(c.ctx, name, catalog.Holders())
}

func (c *call) installOptions() app.InstallOptions {
	return app.InstallOptions{Force: c.flag("force"), Waive: strings.FieldsFunc(c.query("waive"), func(r rune) bool { return r == ',' })}
}

func (s *server) install(c *call) (out app.Installed, err error) {
	opts := c.installOptions()
	if len(opts.Waive) > 0 && !c.caller.Role.Covers(access.Admin) {
		return out, fault.New("forbidden", "only an admin may accept a critical finding").WithHint("an admin can install the skill for you, with user=%s", c.caller.User)
	}
	if c.query("from") == "" || c.bad != nil {
		return withUpload(c, "upload.skill", func(file string) (app.Installed, error) { return c.library.Install(c.ctx, file, opts) })
	}
	ref, delegation, _ := strings.Cut(c.query("from"), "/")
	run, err := c.home.Resolve(c.ctx, ref, app.MayRead)
	if err != nil {
		return out, err
	}
	files, err := s.app.Output(c.ctx, run, delegation)
	if err != nil {
		return out, err
	}
	return c.library.InstallFrom(c.ctx, files, c.query("path"), opts)
}
