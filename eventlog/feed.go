package eventlog

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/eventlog/event"
)

// Feed passes on a run's commits that hold a wanted type, in order and each once, and perhaps others.
// A home's server announces each commit, in order, and loses none while a connection lasts.
// So a feed that listens needs a scan only at the start of each connection.
type Feed struct {
	log    *Log
	run    string
	wanted func(event.Type) bool
	each   func(context.Context, Commit) error
	news   chan struct{}

	reading sync.Mutex
	after   uint64
	sub     *nats.Subscription
	scanned bool
	losses  uint64 // before that scan

	mu        sync.Mutex
	announced []uint64 // wanted, and not yet passed on
	heard     uint64   // the last of any type
}

// Feed begins at the run's start. each is called by one goroutine at a time.
func (l *Log) Feed(run string, wanted func(event.Type) bool, each func(context.Context, Commit) error) *Feed {
	return &Feed{log: l, run: run, wanted: wanted, each: each, news: make(chan struct{}, 1)}
}

// Listen spares CatchUp, until ctx ends, the commits that are not wanted. In a cluster it does nothing.
func (f *Feed) Listen(ctx context.Context) {
	if f.log.pace.hearsAll && f.subscribe() == nil {
		defer f.unsubscribe()
		_ = f.CatchUp(ctx) // the next one meets the same error
		<-ctx.Done()
	}
}

// CatchUp reads to the end of the log.
func (f *Feed) CatchUp(ctx context.Context) error { return f.read(ctx, true) }

func (f *Feed) subscribe() (err error) {
	f.reading.Lock()
	defer f.reading.Unlock()
	f.sub, err = f.log.nc.Subscribe(runFilter(storedPrefix, f.run), f.hear)
	return err
}

func (f *Feed) unsubscribe() {
	f.reading.Lock()
	defer f.reading.Unlock()
	_ = f.sub.Unsubscribe() // fails only when the connection has gone
	f.sub, f.scanned = nil, false
}

func (f *Feed) hear(stored *nats.Msg) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.heard, _ = strconv.ParseUint(stored.Header.Get(jetstream.SequenceHeader), 10, 64) // the server's own
	for t := range strings.FieldsSeq(stored.Header.Get(typesHeader)) {
		if f.wanted(event.Type(t)) {
			f.announced = append(f.announced, f.heard)
			signal(f.news)
			return
		}
	}
}

// read passes on what has been announced. It scans for the rest if any announcement may have been lost, or if toEnd.
func (f *Feed) read(ctx context.Context, toEnd bool) (err error) {
	f.reading.Lock()
	defer f.reading.Unlock()
	f.mu.Lock()
	places, heard := f.announced, f.heard
	f.announced = nil
	f.mu.Unlock()
	losses := f.log.nc.Stats().Reconnects
	if f.sub != nil {
		dropped, _ := f.sub.Dropped() // fails only when the connection has gone
		losses += uint64(dropped)
	}
	whole := f.scanned && losses == f.losses
	if whole {
		if err = f.fetch(ctx, places); err == nil {
			f.after = max(f.after, heard)
		}
	}
	if err == nil && (toEnd || !whole) {
		f.after, err = f.log.Scan(ctx, f.run, f.after, func(c Commit) error { return f.each(ctx, c) })
	}
	f.scanned, f.losses = err == nil && f.sub != nil, losses
	return err
}

func (f *Feed) fetch(ctx context.Context, places []uint64) error {
	for _, seq := range places {
		if seq <= f.after {
			continue
		}
		commit, found, err := f.log.CommitAt(ctx, seq)
		if found {
			err = f.each(ctx, commit)
		}
		if err != nil {
			return err
		}
		f.after = seq
	}
	return nil
}

// follow passes on each commit as it is announced, until ctx ends or each fails.
func (f *Feed) follow(ctx context.Context) error {
	if err := f.subscribe(); err != nil {
		return err
	}
	defer f.unsubscribe()
	for lost := false; ; {
		disconnected := f.log.Disconnected()
		if err := f.read(ctx, lost); err != nil {
			return err
		}
		select {
		case <-f.news:
			lost = false
		case <-disconnected:
			lost = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func signal(news chan<- struct{}) {
	select {
	case news <- struct{}{}:
	default:
	}
}
