package service

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"slices"
	"strconv"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/record/index"
)

// RunRef names a run by its id, a unique prefix of that, or "last".
type RunRef struct {
	Run string `json:"-" path:"id"`
}

// ListRuns gives one page.
var ListRuns = verb("listRuns", "GET /runs", viewer, "List the caller's runs and those shared with it, newest first", (*Local).listRuns)

// Paging asks for one page of a list.
type Paging struct {
	After string `json:"-" query:"after" doc:"Where the page starts, as that link gives it."`
}

// RunQuery chooses runs.
type RunQuery struct {
	Limit int `json:"-" query:"limit" default:"50" min:"1" max:"500" doc:"The most entries on a page. If there are more, the header Link names the next page."`
	Paging
	Words   string       `json:"-" query:"q" doc:"Words that are each part of the id, the objective, or the name of an agent or of a loaded skill."`
	Project string       `json:"-" query:"project" doc:"Only runs of this project."`
	Status  audit.Status `json:"-" query:"status" doc:"Only runs with this status."`
}

// RunList is a page of runs. It travels as their array.
type RunList struct {
	Runs []*audit.Run
	Page
}

// Page is what travels in the headers of a list.
type Page struct {
	// Next is where the next page starts, or "" after the last.
	Next  string `json:"-"`
	Total *int   `json:"-"`
}

// Pager is a result that is one page of a list.
type Pager interface{ Paged() *Page }

// Paged implements Pager.
func (p *Page) Paged() *Page { return p }

// Body points to what travels as JSON of the result that out points to.
func Body(out any) any {
	if list, is := out.(*RunList); is {
		return &list.Runs
	}
	return out
}

func (l *Local) listRuns(ctx context.Context, in RunQuery) (out RunList, err error) {
	if known := audit.RunStatuses(); in.Status != "" && !slices.Contains(known, in.Status) {
		return out, Invalid("no run has the status %q", in.Status).WithHint("give one of %v", known)
	}
	var more bool
	if out.Runs, more, err = l.Sharing().Find(ctx, index.Filter{Words: in.Words, Project: in.Project, Status: in.Status, After: in.After, Limit: in.Limit}); more {
		out.Next = out.Runs[len(out.Runs)-1].ID
	}
	return out, err
}

// AllRuns goes through every page, of a project or of all.
func AllRuns(ctx context.Context, s Service, project string) ([]*audit.Run, error) {
	all, query := []*audit.Run{}, RunQuery{Limit: 500, Project: project}
	if _, local := s.(*Local); local {
		query.Limit = 0
	}
	for {
		page, err := ListRuns.Call(ctx, s, query)
		if all, query.After = append(all, page.Runs...), page.Next; err != nil || page.Next == "" {
			return all, err
		}
	}
}

// BriefRuns is AllRuns for a list of lines, which a home gives without loading them.
func BriefRuns(ctx context.Context, s Service, project string) (briefs []index.Brief, err error) {
	if l, local := s.(*Local); local && !l.home.Served {
		if err := l.Open(); err != nil {
			return nil, err
		}
		return l.Briefs(ctx, index.Filter{Project: project})
	}
	runs, err := AllRuns(ctx, s, project)
	for _, r := range runs {
		briefs = append(briefs, index.BriefOf(r))
	}
	return briefs, err
}

// ShowRun fails for a run that is known to be damaged. For a command, it also mends the run's folder.
var ShowRun = verb("showRun", "GET /runs/{id}", viewer, "Show a run", (*Local).showRun)

func (l *Local) showRun(ctx context.Context, in RunRef) (*audit.Run, error) {
	if l.home.Served {
		return l.Look(ctx, in.Run)
	}
	return l.Run(ctx, in.Run)
}

// RemoveRun finishes an erasure that was cut short, too.
var RemoveRun = verb("removeRun", "DELETE /runs/{id}", admin, "Erase a run for good, and leave a tombstone", (*Local).removeRun)

func (l *Local) removeRun(ctx context.Context, in RunRef) (*index.Removal, error) {
	t := eventlog.Tombstone{Run: in.Run, Actor: l.Caller.Name}
	if t.Actor == "" {
		t.User = cmp.Or(l.Getenv("USER"), strconv.Itoa(os.Getuid()))
		if account, err := user.Current(); err == nil {
			t.User = account.Username
		}
	}
	if l.home.Served { // a caller that goes must not leave it half erased
		ctx = context.WithoutCancel(ctx)
	}
	was, _ := l.Sharing().Access(ctx, in.Run) // only for the notice
	defer l.changed(in.Run, was)
	removal, err := index.Remove(ctx, l.Log, t)
	return removal, cmp.Or(err, l.Owners().DisownRemoved(ctx))
}
