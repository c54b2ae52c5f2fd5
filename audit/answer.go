package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
)

// The index's side of Views.

const viewsName = "views"

type question struct {
	Op   string   `json:"op"`
	Run  string   `json:"run,omitempty"`
	Runs []string `json:"runs,omitempty"`
	Page Page     `json:"page,omitzero"`
}

const (
	opSync    = "sync"
	opIDs     = "ids"
	opResolve = "resolve"
	opShow    = "show"
	opLook    = "look" // one run, and nothing done to its files
	opList    = "list" // one run, as a list shows it
	opRepair  = "repair"
	opLocate  = "locate"
	opForget  = "forget"
)

type reply struct {
	IDs     []string     `json:"ids,omitempty"`
	Run     *Run         `json:"run,omitempty"`
	Located located      `json:"located,omitzero"`
	Error   *fault.Error `json:"error,omitempty"`
}

func (x *index) answer(ctx context.Context, encoded []byte) []byte {
	var q question
	var out reply
	err := json.Unmarshal(encoded, &q)
	if err == nil && q.Op != opList { // a list has begun with opIDs
		err = x.log.Refresh(ctx)
	}
	if err == nil {
		err = x.use(ctx, func() (err error) {
			out, err = x.reply(ctx, q)
			return err
		})
	}
	if q.Op != opResolve { // last, since an erasure that began meanwhile looks like damage
		err = cmp.Or(x.log.Removed(q.Run), err)
	}
	if err != nil {
		out = reply{Error: fault.From(err)}
	}
	return event.Marshal(out)
}

func (x *index) reply(ctx context.Context, q question) (out reply, err error) {
	switch q.Op {
	case opSync:
		if x.unwritten[q.Run] != nil {
			_, err = x.view(ctx, question{Op: opList, Run: q.Run})
		}
		err = cmp.Or(err, x.unwritten[q.Run])
	case opIDs:
		out.IDs, err = x.ids()
	case opResolve:
		out.IDs, err = x.resolve(q.Run)
	case opShow, opLook, opList, opRepair:
		out.Run, err = x.view(ctx, q)
	case opLocate:
		out.Located, err = x.locate(ctx, q.Run, q.Page)
	case opForget:
		err = x.forget(ctx, q.Runs)
	default:
		err = fault.New("release_mismatch", "the remit process that holds this home does not know %q", q.Op).
			WithHint("it is an older release; let it finish first")
	}
	return out, err
}

// ids lists the runs, newest first. One of which every commit is lost comes last.
func (x *index) ids() ([]string, error) {
	first, err := x.store.runs()
	if err != nil {
		return nil, err
	}
	removed, err := x.removedIDs()
	if err != nil {
		return nil, err
	}
	for _, id := range removed {
		delete(first, id)
	}
	acknowledged, err := x.log.Runs()
	for _, id := range acknowledged {
		if _, known := first[id]; !known {
			first[id] = 0
		}
	}
	return slices.SortedFunc(maps.Keys(first), func(a, b string) int {
		return cmp.Or(cmp.Compare(first[b], first[a]), strings.Compare(a, b))
	}), err
}

func (x *index) resolve(ref string) ([]string, error) {
	ids, err := x.ids()
	if err != nil {
		return nil, err
	}
	other := func(id string) bool { return ref == "" || !strings.HasPrefix(id, strings.ToLower(ref)) }
	if len(slices.DeleteFunc(slices.Clone(ids), other)) == 0 { // whatever reads a removed run tells of it
		if removed, err := x.removedIDs(); err != nil {
			return nil, err
		} else if removed = slices.DeleteFunc(removed, other); len(removed) > 0 {
			ids = removed
		}
	}
	if len(ids) == 0 {
		return nil, fault.New("run_not_found", "there is no run %q: this home has no runs yet", ref).WithHint(`start one with "remit run" or "remit demo"`)
	}
	if ref == "last" {
		return ids[:1], nil
	}
	ids = slices.DeleteFunc(ids, other)
	switch len(ids) {
	case 0:
		return nil, fault.New("run_not_found", "there is no run %q", ref).WithHint(`"remit ls" lists the runs; "last" is the newest`)
	case 1:
		return ids, nil
	default:
		return nil, fault.New("run_ambiguous", "%d runs start with %q, among them %s and %s", len(ids), ref, ids[0], ids[1]).WithHint("give more of the id")
	}
}

// present returns a run's projection and view, and whether a process has its lease. The log is read
// again between two looks at the lease, so a run that ends or is resumed meanwhile is not taken for interrupted.
func (x *index) present(ctx context.Context, id string, askAnyway bool) (p *projection, r Run, leased bool, err error) {
	for range 2 {
		if err = x.catchUp(ctx); err == nil {
			p, err = x.projection(id)
		}
		if err != nil {
			return nil, r, false, err
		}
		if r = p.Run(); !r.Status.Live() && !askAnyway {
			return p, r, false, nil
		}
		if leased, err = x.log.Leased(ctx, id); leased || err != nil || !r.Status.Live() {
			return p, r, leased, err
		}
	}
	tended, err := x.log.Tended(ctx, id)
	if !tended {
		r.interrupt()
	} else if x.log.Clustered() {
		r.orphan()
	}
	return p, r, tended, err
}

// view returns a run and mends its folder. The marks are read before the log,
// so a run that grows meanwhile is not taken for cut short.
func (x *index) view(ctx context.Context, q question) (*Run, error) {
	if !event.IsID(q.Run) {
		return nil, fault.New("run_not_found", "%q is not a run's id", q.Run)
	}
	acknowledged, err := x.log.Acknowledged(q.Run)
	if err = cmp.Or(x.log.Removed(q.Run), err); err != nil {
		return nil, err
	}
	p, r, leased, err := x.present(ctx, q.Run, q.Op == opRepair)
	if err != nil {
		return nil, err
	}
	spoiled := cmp.Or(p.Damage(acknowledged).Err(), x.log.Partial(q.Run))
	if spoiled != nil {
		r.spoil(spoiled)
	}
	if q.Op == opLook {
		return &r, spoiled
	}
	f := x.files(ctx)
	if f.deep = q.Op == opRepair && !leased; q.Op != opList || x.unwritten[r.ID] != nil || !f.current(&r) {
		x.wrote(r.ID, f.write(&r, everyDelegation))
	}
	switch q.Op {
	case opShow:
		return &r, spoiled
	case opRepair:
		return &r, cmp.Or(spoiled, x.unwritten[r.ID])
	}
	return &r, nil
}
