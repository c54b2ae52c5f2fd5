package eventlog

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/remit/remit/eventlog/event"
)

// Watch calls wake at once, and again after commits to the run (or to any, with
// run ""), until ctx ends or wake fails. It rests between calls, so that under
// load one call covers many commits. A call does not prove that there is news.
func (l *Log) Watch(ctx context.Context, run string, rest time.Duration, wake func() error) error {
	return l.watch(ctx, runFilter(storedPrefix, run), nil, rest, wake)
}

// WatchControl is Watch for the commits to a run's control session that hold one of the types.
func (l *Log) WatchControl(ctx context.Context, run string, wake func() error, types ...event.Type) error {
	return l.watch(ctx, storedPrefix+run+"."+run, types, 0, wake)
}

func (l *Log) watch(ctx context.Context, subject string, types []event.Type, rest time.Duration, wake func() error) error {
	news := make(chan struct{}, 1)
	// One that rests needs only the first announcement after each call, and is spared the others.
	once := rest > 0 && len(types) == 0 && l.pace.hearsAll
	var sub *nats.Subscription
	listen := func() (err error) {
		sub, err = l.nc.Subscribe(subject, func(stored *nats.Msg) {
			if holds(stored.Header, types) {
				signal(news)
			}
		})
		if err == nil && once {
			_ = sub.AutoUnsubscribe(1) // fails only when the connection has gone
		}
		return err
	}
	if err := listen(); err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // likewise
	// An announcement can be lost with its server.
	tick := time.NewTicker(l.pace.poll)
	defer tick.Stop()
	for {
		disconnected := l.Disconnected()
		if err := wake(); err != nil {
			return err
		}
		if err := pause(ctx, rest); err != nil {
			return err
		}
		select {
		case <-news:
			if once {
				_ = sub.Unsubscribe() // it has ended, unless the news came before its limit
				if err := listen(); err != nil {
					return err
				}
			}
		case <-disconnected:
		case <-tick.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Announcements calls each with the run of every new commit, until ctx ends. They
// are hints: some are lost when each is slow, or when the home changes holder.
func (l *Log) Announcements(ctx context.Context, each func(run string)) error {
	sub, err := l.nc.Subscribe(runFilter(storedPrefix, ""), func(stored *nats.Msg) {
		run, _, _ := strings.Cut(strings.TrimPrefix(stored.Subject, storedPrefix), ".")
		each(run)
	})
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only when the connection has gone
	<-ctx.Done()
	return context.Cause(ctx)
}
