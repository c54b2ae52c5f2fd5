// Package index keeps every run's view in Pebble, and the files under runs/. Both
// can be deleted, and are rebuilt from the log.
//
// The home's holder runs it, and every process asks it through Views. A reader
// waits for the log to be folded, but never for the files of another run.
package index

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/layout"
)

const (
	// rest is how far the files under runs/ may lag when nobody asks.
	rest = 100 * time.Millisecond
	// restPerDelegation is added for each in a run.json that was written, so that a large one takes a fixed share of the time.
	restPerDelegation  = 500 * time.Microsecond
	checkpointInterval = 10 * time.Second
	commitsPerBatch    = 10_000
	maxOpenRuns        = 256
)

type index struct {
	log      *eventlog.Log
	home     layout.Home
	warn     func(error)
	judging  sync.Mutex
	erasures sync.Map // the outcome of each, by its name
	folders  folders
	// forgotten are the removed runs of which nothing derived is left. Only keepUp uses it.
	forgotten map[string]bool

	mu           sync.Mutex // of the fold
	store        *store
	at           cursor
	open         map[string]*entry // runs that were used lately
	unsaved      map[string]*entry
	starts       []start // of the commits that unsaved holds
	written      bool    // some rows are not on disk yet
	checkpointed time.Time
	// stale has the delegations and sessions, by run, whose changes the files do not show yet.
	stale map[string]map[string]bool
}

// entry is one run.
type entry struct {
	*audit.Projection
	extent
}

// extent is where a run lies in the log.
type extent struct {
	First  uint64 // commit, which orders the runs
	Events int
	Last   event.Cursor
}

func newIndex(log *eventlog.Log, home string, warn func(error)) *index {
	return &index{log: log, home: layout.Home(home), warn: warn, checkpointed: time.Now(), forgotten: map[string]bool{}, stale: map[string]map[string]bool{}}
}

// Serve keeps the index and the files up to date, and answers each process's
// Views, until ctx ends. Only the home's holder may call it.
func Serve(ctx context.Context, log *eventlog.Log, home string) error {
	x := newIndex(log, home, log.Holder.Tell)
	group, serving := errgroup.WithContext(ctx)
	group.Go(func() error {
		return log.Holder.Answer(serving, viewsName, func(question []byte) []byte { return x.answer(serving, question) })
	})
	group.Go(func() error {
		return log.Watch(serving, "", rest, func() error {
			select {
			case <-time.After(time.Duration(x.keepUp(serving)) * restPerDelegation):
			case <-serving.Done():
			}
			return nil
		})
	})
	err := group.Wait()
	if ctx.Err() != nil {
		err = nil
	}
	x.clearScratch(context.WithoutCancel(ctx))
	if x.store == nil {
		return err
	}
	x.writeStale(context.WithoutCancel(ctx)) // before the rows say that it has been done
	return errors.Join(err, x.store.close(x.written))
}

// keepUp returns how many delegations it has written into run.json files. Whoever next asks for a view is told of an error.
func (x *index) keepUp(ctx context.Context) (written int) {
	if x.use(ctx, func() error { return nil }) != nil || x.forgetRemoved(ctx) != nil {
		return 0
	}
	written = x.writeStale(ctx)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.store != nil && x.written && time.Since(x.checkpointed) > checkpointInterval {
		x.store.checkpoint()
		x.checkpointed = time.Now()
	}
	return written
}

// use runs fn on an index that has caught up with the log. If the index turns
// out to be damaged, it is rebuilt and fn runs again.
func (x *index) use(ctx context.Context, fn func() error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	try := func(fresh bool) error {
		if x.store == nil || fresh {
			if err := x.reopen(ctx, fresh); err != nil {
				return err
			}
		}
		if err := x.catchUp(ctx); err != nil {
			return err
		} else if !fresh && x.at.Repair != x.log.Repairs.Latest() {
			return errOutdated
		}
		return fn()
	}
	err := try(false)
	if errors.Is(err, errStore) {
		x.warn(indexTrouble("%v, so it is rebuilt from the log", err))
	}
	if errors.Is(err, errStore) || errors.Is(err, errOutdated) {
		err = try(true)
	}
	return err
}

func (x *index) reopen(ctx context.Context, fresh bool) (err error) {
	if x.store != nil {
		_ = x.store.close(false) // it is about to be deleted
		x.store = nil
	}
	store, err := openStore(x.home.Index(), fresh, x.warn)
	if err != nil {
		return err
	}
	at, err := store.cursor()
	if err == nil && at != (cursor{}) {
		err = x.matches(ctx, at)
	}
	if err != nil {
		return errors.Join(err, store.close(false))
	}
	if at == (cursor{}) {
		at.Version, at.Repair = indexVersion, x.log.Repairs.Latest()
	}
	x.store, x.at = store, at
	x.open, x.unsaved, x.starts = map[string]*entry{}, map[string]*entry{}, nil
	return nil
}

var errOutdated = errors.New("the index is that of another log, or of another release")

// matches fails with errOutdated unless the rows were made from this very log. It
// may have been restored from a copy, or have lost some of what they hold.
func (x *index) matches(ctx context.Context, at cursor) error {
	commit, found, err := x.log.CommitAt(ctx, at.Commit)
	if err == nil && (at.Version != indexVersion || !found || commit.Digest() != at.Digest) {
		return errOutdated
	}
	return err
}

func (x *index) entry(run string) (*entry, error) {
	if p := x.open[run]; p != nil {
		return p, nil
	}
	if len(x.open) >= maxOpenRuns+len(x.unsaved) {
		x.open = maps.Clone(x.unsaved)
	}
	p, err := x.store.load(run)
	if err == nil {
		x.open[run] = p
	}
	return p, err
}

func (x *index) catchUp(ctx context.Context) error {
	var last eventlog.Commit
	folded := 0
	save := func() error {
		if last.Seq > x.at.Commit {
			x.at.Commit, x.at.Digest = last.Seq, last.Digest()
		}
		return x.save()
	}
	_, err := x.log.Holder.Tail(ctx, x.at.Commit, func(commit eventlog.Commit) error {
		if err := x.fold(ctx, commit); err != nil {
			return err
		}
		if last, folded = commit, folded+1; folded%commitsPerBatch == 0 {
			return save()
		}
		return nil
	})
	if err != nil {
		// Half a commit may have been folded, so go back to what is stored.
		x.open, x.unsaved, x.starts = map[string]*entry{}, map[string]*entry{}, nil
		return err
	}
	return save()
}

func (x *index) fold(ctx context.Context, commit eventlog.Commit) error {
	if !event.IsID(commit.Run) || !event.IsID(commit.Session) {
		return nil // not Remit's; if it was, the marks will miss it
	}
	if x.open[commit.Run] == nil && errors.Is(x.log.Removed(commit.Run), eventlog.ErrRemoved) {
		return nil
	}
	p, err := x.entry(commit.Run)
	if err != nil {
		return err
	}
	x.unsaved[commit.Run] = p
	if p.First == 0 {
		p.First = commit.Seq
	}
	events, unreadable := commit.Events()
	if n := len(events); n > 0 {
		x.starts = append(x.starts, start{commit.Run, p.Events + 1, commit.Seq}, start{commit.Run + commit.Session, int(events[0].Seq), commit.Seq})
		p.Events, p.Last = p.Events+n, events[n-1].Cursor
	}
	for _, e := range events {
		if _, err := p.Apply(e, x.log.Fetch(ctx)); err != nil {
			return err
		}
	}
	if unreadable != nil {
		p.MarkDamaged(commit.Session, unreadable)
	}
	return nil
}

func (x *index) save() error {
	if len(x.unsaved) == 0 {
		return nil
	}
	rows := map[string]any{"cursor": x.at}
	for run, p := range x.unsaved {
		if rows["extent/"+run] = p.extent; x.stale[run] == nil {
			x.stale[run] = map[string]bool{}
		}
		rows["list/"+run] = x.listed(run, p)
		for id, row := range p.Changes() {
			rows["row/"+run+"/"+id], x.stale[run][id] = row, true
			if head := p.Head(id); x.log.Cluster != nil && head.Seq > 0 {
				x.log.Cluster.RaiseMark(run, id, head)
			}
		}
	}
	if err := x.store.save(rows, x.starts); err != nil {
		return err
	}
	clear(x.unsaved)
	x.starts, x.written = nil, true
	return nil
}
