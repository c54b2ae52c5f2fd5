package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/manifest"
)

// FindAmong is Find as if the home had just the runs with these ids, which are newest first.
func (v Views) FindAmong(ctx context.Context, ids []string, f Filter) (runs []*Run, more bool, err error) {
	after := slices.Index(ids, f.After)
	if f.After != "" && after < 0 {
		return nil, false, fault.New("cursor_invalid", "there is no run %q to go on after", f.After).WithHint("start from the first page")
	}
	runs = []*Run{}
	for _, id := range ids[after+1:] {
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

// SkillUsageAmong is SkillUsage as if the home had just these runs.
func (v Views) SkillUsageAmong(ctx context.Context, runs []*Run, name string, holders map[string][]string) (*SkillUsage, error) {
	t := tally{name: name, rows: map[[2]string]*GrantUsage{}}
	if t.Grants = []GrantUsage{}; name != "" {
		t.Delegations = []SkillUse{}
	}
	for skill, agents := range holders {
		for _, agent := range agents {
			if t.covers(skill) {
				t.row(skill, agent).Granted = true
			}
		}
	}
	for _, r := range runs {
		if r.Error != nil && r.Error.Code == fault.Code(eventlog.ErrCorrupt) {
			t.Uncounted = append(t.Uncounted, fault.New(r.Error.Code, "run %.8s is not counted: %s", r.ID, r.Error.Message))
			continue
		}
		for _, d := range slices.Backward(r.Delegations) {
			if d.Snapshot.Manifest == "" {
				continue
			}
			if snapshot, err := manifest.Read(d.Snapshot, v.log.Fetch(ctx)); ctx.Err() != nil {
				return nil, context.Cause(ctx)
			} else if err != nil {
				t.Uncounted = append(t.Uncounted, fault.From(fmt.Errorf("%s of run %.8s is not counted: %w", d.ID, r.ID, err)))
			} else {
				t.add(r.ID, d, snapshot.Manifest.Skills)
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(t.rows), func(a, b [2]string) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) }) {
		t.Grants = append(t.Grants, *t.rows[key])
	}
	return &t.SkillUsage, nil
}
