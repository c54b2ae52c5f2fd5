package library

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/library/store"
)

const (
	debounce = 200 * time.Millisecond
	// Polling finds what no event reports: a network mount, a root that did not
	// exist, a folder past maxWatches. It also ends a debounce that never would.
	pollInterval = time.Second
	maxWatches   = 2048

	// generationFile changes with each Reload. Watchers and caches of every process depend on it.
	generationFile = "cache/library-generation"
)

// Reload reads every skill anew, past any cache, and makes every watcher of the home do so too.
func (l *Library) Reload(ctx context.Context) (*Catalog, Notice, error) {
	err := l.opts.Store.Update(ctx, func(files store.Files) error { return files.WriteFile(generationFile, []byte(rand.Text())) })
	if err != nil {
		return nil, Notice{}, err
	}
	c, err := l.Load(ctx)
	if err != nil {
		return nil, Notice{}, err
	}
	return c, Notice{Type: NoticeChanged, Forced: true, Skills: c.active()}, nil
}

func (l *Library) generation() string {
	token, _ := textfile.Load(os.OpenFile, l.inHome(generationFile), 64) // none is a generation too
	return string(token)
}

// Watch calls each with the catalog and NoticeListed, and again after every
// change, until ctx ends or each fails. When a reload fails, each is told once,
// and gets the last good catalog.
func (l *Library) Watch(ctx context.Context, each func(*Catalog, Notice) error) error {
	w := &watcher{library: l, each: each, poll: pollInterval}
	if events, err := fsnotify.NewWatcher(); err == nil { // else polling is all there is
		defer events.Close()
		w.events = events
	}
	return w.run(ctx)
}

type watcher struct {
	library *Library
	each    func(*Catalog, Notice) error
	events  *fsnotify.Watcher // may be nil
	poll    time.Duration

	last    *Catalog
	failure string
}

func (w *watcher) run(ctx context.Context) (err error) {
	if w.last, err = w.library.Load(ctx); err != nil {
		return err
	}
	w.subscribe()
	err = w.each(w.last, Notice{Type: NoticeListed, Skills: w.last.active()})
	for rest := w.poll; err == nil; {
		if err := w.wait(ctx, rest); err != nil {
			return err
		}
		began := time.Now()
		err = w.reload(ctx)
		rest = max(w.poll, 4*time.Since(began)) // so that a huge library does not take a whole core
	}
	return err
}

// wait returns once events have come and paused, or after rest.
func (w *watcher) wait(ctx context.Context, rest time.Duration) error {
	var events <-chan fsnotify.Event
	var lost <-chan error
	if w.events != nil {
		events, lost = w.events.Events, w.events.Errors
	}
	var quiet <-chan time.Time
	for deadline := time.After(rest); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-events:
			quiet = time.After(debounce)
		case <-lost: //nolint:errcheck // whatever was lost, the reload finds
			quiet = time.After(debounce)
		case <-quiet:
			return nil
		case <-deadline:
			if quiet == nil {
				return nil
			}
			events, lost = nil, nil // no later event puts the reload off
		}
	}
}

func (w *watcher) reload(ctx context.Context) error {
	c, err := w.library.Load(ctx)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && err.Error() == w.failure:
		return nil
	case err != nil:
		w.failure = err.Error()
		return w.each(w.last, Notice{Type: NoticeFailed, Skills: w.last.active(), Error: fault.From(err)})
	}
	notice, differs := compare(w.last, c)
	recovered := w.failure != ""
	if w.last, w.failure = c, ""; !differs && !recovered {
		return nil
	}
	w.subscribe()
	return w.each(c, notice)
}

// subscribe watches the folders in which a change is most likely, nearest first.
func (w *watcher) subscribe() {
	if w.events == nil {
		return
	}
	var dirs []string
	for _, name := range []string{".", store.Agents, store.Packs, store.Plugins, filepath.Dir(generationFile)} {
		dirs = append(dirs, w.library.inHome(name))
	}
	for _, s := range w.last.sources {
		dirs = append(dirs, s.dir)
	}
	for _, s := range w.last.skills {
		if s.source.dir != "" {
			dirs = append(dirs, filepath.Dir(s.Path))
		}
	}
	wanted := map[string]bool{}
	for _, dir := range dirs[:min(len(dirs), maxWatches)] {
		if wanted[dir] = true; dir != "" {
			_ = w.events.Add(dir) // polling covers it
		}
	}
	for _, dir := range w.events.WatchList() {
		if !wanted[dir] {
			_ = w.events.Remove(dir) // it costs only a reload that finds nothing
		}
	}
}
