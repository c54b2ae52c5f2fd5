package index

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// The index's side of Views.

const viewsName = "views"

type question struct {
	Op  string `json:"op"`
	Run string `json:"run,omitempty"`
	// Once names an erasure. One that restarts the server is asked for again, and must not be done again.
	Once string `json:"once,omitempty"`
	Page Page   `json:"page,omitzero"`
}

const (
	opSync    = "sync"
	opIDs     = "ids"
	opBriefs  = "briefs"
	opResolve = "resolve"
	opShow    = "show"
	opLook    = "look" // one run, and nothing done to its files
	opList    = "list" // one run, as a list shows it
	opRepair  = "repair"
	opLocate  = "locate"
	opErase   = "erase"
)

type reply struct {
	IDs     []string         `json:"ids,omitempty"`
	Briefs  []Brief          `json:"briefs,omitempty"`
	Run     *audit.Run       `json:"run,omitempty"`
	Located located          `json:"located,omitzero"`
	Erased  eventlog.Erasure `json:"erased,omitzero"`
	Edited  []string         `json:"edited,omitempty"`
	Error   *fault.Error     `json:"error,omitempty"`
}

func (x *index) answer(ctx context.Context, encoded []byte) []byte {
	var q question
	var out reply
	err := json.Unmarshal(encoded, &q)
	if err == nil && q.Op != opList { // a list has begun with opIDs
		err = x.log.Refresh(ctx)
	}
	if err == nil {
		out, err = x.reply(ctx, q)
	}
	if q.Op != opResolve { // last, since an erasure that began meanwhile looks like damage
		err = cmp.Or(x.log.Removed(q.Run), err)
	}
	if err != nil {
		out = reply{Error: fault.From(err), Erased: out.Erased}
	}
	return event.Marshal(out)
}

func (x *index) reply(ctx context.Context, q question) (out reply, err error) {
	switch q.Op {
	case opSync:
		if err = x.use(ctx, func() error { return nil }); err == nil {
			_, err = x.writeChanges(ctx, q.Run)
		}
	case opIDs:
		err = x.use(ctx, func() (err error) { out.IDs, err = x.ids(); return err })
	case opBriefs:
		err = x.mending(ctx, "", func() (err error) { out.Briefs, err = x.briefs(ctx); return err })
	case opResolve:
		err = x.use(ctx, func() (err error) { out.IDs, err = x.resolve(q.Run); return err })
	case opShow, opLook, opList, opRepair:
		err = x.mending(ctx, q.Run, func() (err error) { out.Run, err = x.view(ctx, q, &out.Edited); return err })
		if q.Op == opList && out.Run != nil {
			err = nil
		}
	case opLocate:
		err = x.mending(ctx, q.Run, func() (err error) { out.Located, err = x.locate(ctx, q.Run, q.Page); return err })
	case opErase:
		erase, _ := x.erasures.LoadOrStore(q.Once, sync.OnceValues(func() (eventlog.Erasure, error) { return x.log.Removals.Erase(ctx, eraser{x}) }))
		out.Erased, err = erase.(func() (eventlog.Erasure, error))()
	default:
		err = fault.New("release_mismatch", "the remit process that holds this home does not know %q", q.Op).
			WithHint("it is an older release; let it finish first")
	}
	return out, err
}

// mending first settles which runs a repair has had to leave damaged.
func (x *index) mending(ctx context.Context, run string, read func() error) error {
	if x.log.Repairs.Doubtful() {
		x.judging.Lock()
		var ids []string
		if x.log.Repairs.Doubtful() && x.use(ctx, func() (err error) { ids, err = x.ids(); return err }) == nil {
			_ = judge(eventlog.AsIs(ctx), x.log, ids, &Checked{}, func(string) {}) // the doubt stays
		}
		x.judging.Unlock()
	}
	return x.log.Mending(ctx, run, read)
}

// ids lists the runs, newest first. One of which every commit is lost comes last.
func (x *index) ids() ([]string, error) {
	ids, _, err := x.list()
	return ids, err
}

// list also returns the row of each.
func (x *index) list() (ids []string, rows map[string][]byte, err error) {
	type place struct {
		id    string
		first uint64
	}
	var places []place
	rows = map[string][]byte{}
	removed, err := x.removedIDs()
	if err != nil {
		return nil, nil, err
	}
	slices.Sort(removed)
	if err := x.store.rows("list/", func(id string, row []byte) error {
		if _, gone := slices.BinarySearch(removed, id); !gone {
			rows[id], places = bytes.Clone(row), append(places, place{id, binary.BigEndian.Uint64(row)})
		}
		return nil
	}); err != nil {
		return nil, nil, err
	}
	acknowledged, err := x.log.Runs()
	for _, id := range acknowledged {
		if rows[id] == nil {
			places = append(places, place{id: id})
		}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(b.first, a.first), strings.Compare(a.id, b.id)) })
	for _, p := range places {
		ids = append(ids, p.id)
	}
	return ids, rows, err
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

// standing is a run as it stands.
type standing struct {
	audit.Run
	damage error
	leased bool // a process has it, or is to take it over
	stale  bool // its files lack changes, which the caller is to write
}

// present reads the marks before the log, so that a run that grows meanwhile is not taken for cut short. It reads the
// log again between two looks at the lease, so that a run that ends or is resumed meanwhile is not taken for interrupted.
func (x *index) present(ctx context.Context, op, id string) (s standing, err error) {
	acknowledged, err := x.log.Acknowledged(id)
	if err = cmp.Or(x.log.Removed(id), err); err != nil {
		return s, err
	}
	for range 2 {
		err = x.use(ctx, func() error {
			p, err := x.entry(id)
			if err == nil {
				s.Run, s.damage = p.Run(), cmp.Or(x.damage(id, p, acknowledged), x.log.Partial(id))
				s.Expire(time.Now())
			}
			if op != opLook && x.stale[id] != nil {
				s.stale = true
				delete(x.stale, id)
			}
			return err
		})
		if err != nil || !s.Status.Live() && op != opRepair {
			return s, err
		}
		if s.leased, err = x.log.Leases.Held(ctx, id); s.leased || err != nil || !s.Status.Live() {
			return s, err
		}
	}
	if s.leased, err = x.log.Leases.Tended(ctx, id); !s.leased {
		s.Interrupt()
	} else if x.log.Cluster != nil {
		s.Orphan()
	}
	return s, err
}

// damage also has what was lost after the run was folded.
func (x *index) damage(run string, p *entry, acknowledged map[string]event.Head) error {
	return cmp.Or(p.Damage(acknowledged).Err(), x.log.Repairs.Left(run).Err())
}

// view returns a run and, unless that is only looked at, mends its folder.
func (x *index) view(ctx context.Context, q question, edited *[]string) (*audit.Run, error) {
	if !event.IsID(q.Run) {
		return nil, fault.New("run_not_found", "%q is not a run's id", q.Run)
	}
	if q.Op != opLook {
		defer x.folders.lock(q.Run)()
	}
	s, err := x.present(ctx, q.Op, q.Run)
	if err != nil {
		if s.stale {
			x.folders.failed.Store(q.Run, true)
		}
		return nil, err
	}
	r := &s.Run
	if s.damage != nil {
		r.MarkCorrupt(s.damage)
	}
	if q.Op == opLook {
		if r.Status.Ended() { // whoever waited for that reads its files next
			_, _ = x.writeChanges(ctx, q.Run)
		}
		return r, s.damage
	}
	f := x.files(ctx)
	f.edited = edited
	_, behind := x.folders.failed.Load(q.Run)
	if f.deep = q.Op == opRepair && !s.leased; q.Op != opList || s.stale || behind || !f.current(r) {
		err = x.write(f, r, everyDelegation)
	}
	if q.Op == opRepair {
		return r, cmp.Or(s.damage, err)
	}
	return r, s.damage
}
