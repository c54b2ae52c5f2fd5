package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/review"
)

// The verbs that read skills.
var (
	ListSkills    = verb("listSkills", "GET /skills", viewer, "List the skills, nearest first. The header X-Total-Count says how many match.", (*Local).listSkills, personal)
	SearchSkills  = verb("searchSkills", "GET /library/search", viewer, "Rank the skills that can be granted", inCatalog(searchSkills), personal)
	ShowSkill     = verb("showSkill", "GET /skills/{skill}", viewer, "Show a skill, by its id or its name", (*Local).showSkill, personal)
	SearchInSkill = verb("searchInSkill", "GET /skills/{skill}/search", viewer, "Find the lines of a skill's files that have every word", inCatalog(searchInSkill), personal)
	ReviewSkill   = verb("reviewSkill", "GET /skills/{skill}/review", viewer, "Scan a skill", inCatalog(reviewSkill), personal)
	ValidateSkill = verb("validateSkill", "GET /skills/{skill}/validate", viewer, "Hold a skill to the specification", inCatalog(validateSkill), personal)
	SkillUsage    = verb("skillUsage", "GET /skills/{skill}/usage", viewer, "Say which delegations froze or loaded a skill", (*Local).usage, personal)
	LibraryUsage  = verb("libraryUsage", "GET /library/usage", viewer, "Count the uses of every granted skill", (*Local).usage, personal)
)

// SkillRef names a skill, by its name or its id.
type SkillRef struct {
	Skill string `json:"-" path:"skill"`
}

// SkillQuery chooses skills.
type SkillQuery struct {
	Limit int `json:"-" query:"limit" default:"1000" min:"1" max:"10000" doc:"The most entries on a page. If there are more, the header Link names the next page."`
	Paging
	Status library.Status `json:"-" query:"status" doc:"Only skills with this status."`
	Words  string         `json:"-" query:"q" doc:"Only skills that fit these words, whatever their status, with the best first."`
}

// SkillList is a page of skills.
type SkillList struct {
	Skills   []*library.Skill `json:"skills"`
	Warnings []*fault.Error   `json:"warnings,omitempty"`
	// Untrusted is a command's project, if its skills are off for want of trust.
	Untrusted string `json:"-"`
	Page
}

func (l *Local) listSkills(ctx context.Context, in SkillQuery) (SkillList, error) {
	out, reached := SkillList{Skills: []*library.Skill{}, Page: Page{Total: new(0)}}, in.After == ""
	if !slices.Contains([]library.Status{"", library.Active, library.Shadowed, library.Disabled, library.Invalid}, in.Status) {
		return out, Invalid("no skill has the status %q", in.Status).WithHint("give active, shadowed, disabled or invalid")
	}
	catalog, err := l.load(ctx)
	if err != nil {
		return out, err
	}
	skills := catalog.Skills()
	if strings.TrimSpace(in.Words) != "" {
		skills = catalog.Rank(in.Words)
	}
	for _, one := range skills {
		if in.Status == "" || one.Status == in.Status {
			if *out.Total++; reached {
				out.Skills = append(out.Skills, one)
			}
		}
		reached = reached || one.ID == in.After
	}
	if !reached {
		return out, fault.New("cursor_invalid", "there is no skill %q to go on after", in.After).WithHint("start from the first page")
	} else if len(out.Skills) > in.Limit {
		out.Skills, out.Next = out.Skills[:in.Limit], out.Skills[in.Limit-1].ID
	}
	l.markWithdrawn(out.Skills)
	if out.Untrusted = catalog.Untrusted(); l.home.Served {
		out.Warnings = faults(append(catalog.Warnings(), l.stale)...)
	}
	return out, nil
}

// AllSkills goes through every page.
func AllSkills(ctx context.Context, s Service) (SkillList, error) {
	for all, query := []*library.Skill{}, (SkillQuery{Limit: 10_000}); ; {
		page, err := ListSkills.Call(ctx, s, query)
		if all, query.After = append(all, page.Skills...), page.Next; err != nil || page.Next == "" {
			page.Skills = all
			return page, err
		}
	}
}

// MaxHits is the most skills that a server ranks.
const MaxHits = 500

// Ranking says how many skills to rank. For a home, 0 is all.
type Ranking struct {
	Limit int `json:"-" query:"limit" default:"10" min:"1" max:"500" doc:"The default is 10."`
}

// SendTo implements Sendable.
func (in *Ranking) SendTo(Target) error {
	in.Limit = min(cmp.Or(in.Limit, MaxHits), MaxHits)
	return nil
}

// Query is the words of a search.
type Query struct {
	Words string `json:"-" query:"q" doc:"What to search for."`
}

func (q Query) check() error {
	if strings.TrimSpace(q.Words) == "" {
		return Invalid("q is empty").WithHint("give words to search for")
	}
	return nil
}

// SearchRequest asks for the skills that fit some words.
type SearchRequest struct {
	Query
	Ranking
}

// HitList has the best first.
type HitList struct {
	Skills []library.Hit `json:"skills"`
}

func searchSkills(c *library.Catalog, in SearchRequest) (HitList, error) {
	return HitList{c.Search(in.Words, in.Limit)}, in.check()
}

func (l *Local) showSkill(ctx context.Context, in SkillRef) (d library.Detail, err error) {
	catalog, err := l.load(ctx)
	if err != nil {
		return d, err
	}
	if d, err = catalog.Detail(in.Skill); err != nil {
		return d, err
	}
	all := append([]*library.Skill{d.Skill}, d.Namesakes...)
	l.markWithdrawn(all)
	d.Skill, d.Namesakes, d.Editable = all[0], all[1:], d.Editable && l.mayChange()
	return d, nil
}

// LineQuery asks for lines of one skill.
type LineQuery struct {
	SkillRef
	Query
}

// MatchList has the first lines that match.
type MatchList struct {
	Matches []library.Match `json:"matches"`
}

func searchInSkill(c *library.Catalog, in LineQuery) (out MatchList, err error) {
	one, err := c.Lookup(in.Skill)
	if err = cmp.Or(in.check(), err); err == nil {
		out.Matches, err = one.Search(in.Words)
	}
	return out, err
}

func reviewSkill(c *library.Catalog, in SkillRef) (out review.Report, err error) {
	one, err := c.Lookup(in.Skill)
	if err == nil {
		out = one.Review()
	}
	return out, err
}

// DiagnosticList is what a stricter tool may refuse.
type DiagnosticList struct {
	Diagnostics []library.Diagnostic `json:"diagnostics"`
}

func validateSkill(c *library.Catalog, in SkillRef) (out DiagnosticList, err error) {
	one, err := c.Lookup(in.Skill)
	if err == nil {
		out.Diagnostics = append([]library.Diagnostic{}, one.Lint()...)
	}
	return out, err
}

// usage counts the caller's runs alone.
func (l *Local) usage(ctx context.Context, in SkillRef) (*audit.SkillUsage, error) {
	catalog, err := l.load(ctx)
	if err = cmp.Or(err, l.Open()); err != nil {
		return nil, err
	}
	name, _ := skill.Canonical(in.Skill)
	if one, err := catalog.Lookup(name); err == nil && name != "" && one.Name != "" {
		name = one.Name
	}
	runs, _, err := l.Sharing().Find(ctx, index.Filter{})
	if err != nil {
		return nil, err
	}
	return audit.CountUsage(ctx, runs, l.Log.Fetch(ctx), name, catalog.Holders())
}
