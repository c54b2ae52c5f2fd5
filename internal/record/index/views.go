package index

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill/bundle"
)

// Views asks the index, in whichever process it runs. Each answer covers all
// that the log held when the question was asked.
type Views struct{ log *eventlog.Log }

// NewViews returns the views of a log's home.
func NewViews(log *eventlog.Log) Views { return Views{log} }

func (v Views) ask(ctx context.Context, op, run string) (reply, error) {
	return v.put(ctx, question{Op: op, Run: run})
}

func (v Views) put(ctx context.Context, q question) (out reply, err error) {
	encoded, err := v.log.Holder.Ask(ctx, viewsName, event.Marshal(q))
	if err == nil {
		err = event.Unmarshal(encoded, &out)
	}
	if err == nil && out.Error != nil {
		err = out.Error
	}
	return out, err
}

// Sync returns once the run's files show all that the log holds.
func (v Views) Sync(ctx context.Context, run string) error {
	_, err := v.ask(ctx, opSync, run)
	return err
}

// Resolve turns a run's id, a unique prefix of one, or "last" into an id.
func (v Views) Resolve(ctx context.Context, ref string) (string, error) {
	out, err := v.ask(ctx, opResolve, ref)
	if err != nil {
		return "", err
	}
	return out.IDs[0], nil
}

// IDs lists the runs, newest first.
func (v Views) IDs(ctx context.Context) ([]string, error) {
	out, err := v.ask(ctx, opIDs, "")
	return out.IDs, err
}

// Run returns a run, and puts back what is missing from its folder. A run that
// is known to be damaged is an error, never a shorter history.
func (v Views) Run(ctx context.Context, id string) (*audit.Run, error) {
	out, err := v.ask(ctx, opShow, id)
	return out.Run, err
}

// Look is Run for a caller that asks often, and has no use for the run's folder.
func (v Views) Look(ctx context.Context, id string) (*audit.Run, error) {
	out, err := v.ask(ctx, opLook, id)
	return out.Run, err
}

// Listed is Look as a list shows the run, so that a damaged one is failed, with log_corrupt, and no error.
func (v Views) Listed(ctx context.Context, id string) (*audit.Run, error) {
	out, err := v.ask(ctx, opList, id)
	return out.Run, err
}

// Runs returns every run, newest first. A damaged one is listed as failed, with log_corrupt.
func (v Views) Runs(ctx context.Context) ([]*audit.Run, error) {
	runs, _, err := v.Find(ctx, Filter{})
	return runs, err
}

// Filter chooses runs. Its zero value takes all.
type Filter struct {
	Words   string // each is part of the id, the objective, or an agent's or a loaded skill's name
	Status  audit.Status
	Project string
	ForkOf  string
	After   string // the id of the run before the first
	Limit   int
}

// Find is Runs for those that match. It also reports whether the limit left any out.
func (v Views) Find(ctx context.Context, f Filter) (runs []*audit.Run, more bool, err error) {
	ids, err := v.IDs(ctx)
	if err != nil {
		return nil, false, err
	}
	return v.FindAmong(ctx, ids, f)
}

// FindAmong is Find as if the home had just the runs with these ids, which are newest first.
func (v Views) FindAmong(ctx context.Context, ids []string, f Filter) (runs []*audit.Run, more bool, err error) {
	after := slices.Index(ids, f.After)
	if f.After != "" && after < 0 {
		return nil, false, fault.New("cursor_invalid", "there is no run %q to go on after", f.After).WithHint("start from the first page")
	}
	var briefs reply
	if f.Status != "" || f.Project != "" || f.ForkOf != "" {
		if briefs, err = v.ask(ctx, opBriefs, ""); err != nil {
			return nil, false, err
		}
	}
	others := map[string]bool{}
	for _, b := range briefs.Briefs {
		others[b.ID] = b.Status != "" && !f.admits(b)
	}
	runs = []*audit.Run{}
	for _, id := range ids[after+1:] {
		if others[id] {
			continue
		}
		out, err := v.ask(ctx, opList, id)
		switch {
		case errors.Is(err, eventlog.ErrRemoved):
		case err != nil:
			return nil, false, err
		case !f.matches(out.Run):
		case f.Limit > 0 && len(runs) == f.Limit:
			return runs, true, nil
		default:
			runs = append(runs, out.Run)
		}
	}
	return runs, false, nil
}

func (f Filter) admits(b Brief) bool {
	return (f.ForkOf == "" || f.ForkOf == b.ForkOf) && (f.Status == "" || f.Status == b.Status) &&
		(f.Project == "" || strings.EqualFold(strings.Join(strings.Fields(f.Project), " "), b.Project))
}

func (f Filter) matches(r *audit.Run) bool {
	if admitted := f.admits(BriefOf(r)); !admitted || f.Words == "" {
		return admitted
	}
	parts := []string{r.ID, r.Objective, r.Heading.Project}
	for _, d := range r.Delegations {
		parts = append(append(parts, d.AgentID), d.LoadedSkills...)
	}
	text := strings.ToLower(strings.Join(parts, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(f.Words)), func(word string) bool { return !strings.Contains(text, word) })
}

// repair compares every file of the run's folder with the log. It puts back what differs, but for edited outputs, which it returns.
func (v Views) repair(ctx context.Context, id string) (edited []string, err error) {
	out, err := v.ask(ctx, opRepair, id)
	return out.Edited, err
}

// Output returns the files that a delegation left, as the log has them.
func (v Views) Output(ctx context.Context, run, delegation string) (bundle.Bundle, error) {
	r, err := v.Run(ctx, run)
	if err != nil {
		return nil, err
	}
	return r.Output(delegation, v.log.Fetch(ctx))
}
