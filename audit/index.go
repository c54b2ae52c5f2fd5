package audit

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/layout"
)

const (
	// projectionRest is how far the files under runs/ may lag when nobody asks.
	projectionRest = 100 * time.Millisecond
	// restPerDelegation is added for each in a run.json that was written, so that a large one takes a fixed share of the time.
	restPerDelegation  = 500 * time.Microsecond
	checkpointInterval = 10 * time.Second
	commitsPerBatch    = 10_000
	maxOpenRuns        = 256
)

// index is the durable projection of the whole log.
type index struct {
	log  *eventlog.Log
	home layout.Home
	warn func(error)

	mu           sync.Mutex
	store        *store
	at           cursor
	open         map[string]*projection // runs that were used lately
	unsaved      map[string]*projection
	places       []place // of the commits that unsaved holds
	written      bool    // some rows are not on disk yet
	checkpointed time.Time
	listed       int // delegations in the largest run.json since the last rest
	// unwritten is why a run's files are behind its rows.
	unwritten map[string]error
	// forgotten are the removed runs of which nothing derived is left.
	forgotten map[string]bool
}

// Serve keeps the index and the files under runs/ up to date, and answers each
// process's Views, until ctx ends. Only the home's holder may call it.
func Serve(ctx context.Context, log *eventlog.Log, home string, warn func(error)) error {
	x := &index{log: log, home: layout.Home(home), warn: warn, checkpointed: time.Now(), forgotten: map[string]bool{}}
	group, serving := errgroup.WithContext(ctx)
	group.Go(func() error {
		return log.AnswerAsHolder(serving, viewsName, func(question []byte) []byte { return x.answer(serving, question) })
	})
	group.Go(func() error {
		return log.Watch(serving, "", projectionRest, func() error {
			var listed int
			_ = x.use(serving, func() error { // whoever next asks for a view is told of an error
				listed, x.listed = x.listed, 0
				return x.forgetRemoved(serving)
			})
			select {
			case <-time.After(time.Duration(listed) * restPerDelegation):
			case <-serving.Done():
			}
			return nil
		})
	})
	err := group.Wait()
	if ctx.Err() != nil {
		err = nil
	}
	if x.store != nil {
		err = errors.Join(err, x.store.close(x.written))
	}
	return err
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
	at.Version, at.SetAside = indexVersion, len(x.log.SetAside())
	x.store, x.at = store, at
	x.open, x.unsaved, x.unwritten, x.places = map[string]*projection{}, map[string]*projection{}, map[string]error{}, nil
	return nil
}

var errOutdated = errors.New("the index is that of another log, or of another release")

// matches fails with errOutdated unless the rows were made from this very log. It
// may have been restored from a copy, or have lost some of what they hold.
func (x *index) matches(ctx context.Context, at cursor) error {
	commit, found, err := x.log.CommitAt(ctx, at.Commit)
	if err == nil && (!found || commit.Digest() != at.Digest || at.Version != indexVersion || at.SetAside != len(x.log.SetAside())) {
		return errOutdated
	}
	return err
}

func (x *index) projection(run string) (*projection, error) {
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
		return x.save(ctx)
	}
	_, err := x.log.Scan(ctx, "", x.at.Commit, func(commit eventlog.Commit) error {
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
		x.open, x.unsaved, x.places = map[string]*projection{}, map[string]*projection{}, nil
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
	p, err := x.projection(commit.Run)
	if err != nil {
		return err
	}
	x.unsaved[commit.Run] = p
	if p.run.First == 0 {
		p.run.First = commit.Seq
	}
	events, unreadable := commit.Events()
	if n := len(events); n > 0 {
		x.places = append(x.places, place{commit.Run, p.run.Events + 1, commit.Seq}, place{commit.Run + commit.Session, int(events[0].Seq), commit.Seq})
		p.run.Events, p.run.Last = p.run.Events+n, events[n-1].Cursor
	}
	for _, e := range events {
		if _, err := p.apply(e, x.log.Fetch(ctx)); err != nil {
			return err
		}
	}
	if unreadable != nil {
		p.damage(commit.Session, unreadable)
	}
	return nil
}

// save writes the files before the rows, so that a crash in between writes them again.
func (x *index) save(ctx context.Context) error {
	if len(x.unsaved) == 0 {
		return nil
	}
	var changed []*projection
	for id, p := range x.unsaved {
		r := p.Run()
		if damage := p.Damage(nil).Err(); damage != nil {
			r.spoil(damage)
		}
		behind := x.unwritten[id] != nil
		x.wrote(id, x.files(ctx).write(&r, func(d *Delegation) bool {
			return p.outdates(&r, d) || behind || !r.Status.Live()
		}))
		x.listed = max(x.listed, len(r.Delegations))
		changed = append(changed, p)
		for session := range p.changed {
			if s := p.sessions[session]; s != nil {
				x.log.Witness(id, session, s.Head)
			}
		}
	}
	if err := x.store.save(x.at, changed, x.places); err != nil {
		return err
	}
	for _, p := range changed {
		clear(p.changed)
	}
	clear(x.unsaved)
	x.places = nil
	if x.written = true; time.Since(x.checkpointed) > checkpointInterval {
		x.store.checkpoint()
		x.checkpointed = time.Now()
	}
	return nil
}

// outdates reports whether the changes show in the delegation's folder. Most steps do not,
// and one that is yet to be frozen has nothing to show.
func (p *projection) outdates(r *Run, d *Delegation) bool {
	if !p.changed[d.ID] && !p.changed[d.SessionID] || (d.Status == Starting && d.Snapshot.Manifest == "") {
		return false
	}
	before := p.shown[d.ID]
	p.shown[d.ID] = sha256.Sum256(loadedSkills(r, d))
	return p.changed[d.ID] || !d.Status.Live() || p.shown[d.ID] != before
}

func (x *index) wrote(run string, err error) {
	if delete(x.unwritten, run); err != nil {
		x.unwritten[run] = err
	}
}

func (x *index) files(ctx context.Context) files {
	return files{home: x.home, fetch: x.log.Fetch(ctx), remote: x.log.Clustered()}
}
