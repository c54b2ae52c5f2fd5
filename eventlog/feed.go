package eventlog

import (
	"context"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/eventlog/event"
)

// followAnnounced is Follow that reads only the commits that it passes on. A home's
// server announces each commit, in order, and loses none while a connection lasts.
// So a scan is needed only at the start of each connection.
func (l *Log) followAnnounced(ctx context.Context, run string, after uint64, each func(Commit) error, types []event.Type) error {
	var mu sync.Mutex
	var announced []uint64
	news := make(chan struct{}, 1)
	sub, err := l.nc.Subscribe(runFilter(storedPrefix, run), func(stored *nats.Msg) {
		if !holds(stored.Header, types) {
			return
		}
		seq, _ := strconv.ParseUint(stored.Header.Get(jetstream.SequenceHeader), 10, 64) // the server's own
		mu.Lock()
		announced = append(announced, seq)
		mu.Unlock()
		signal(news)
	})
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only when the connection has gone

	// whole changes whenever an announcement may have been lost.
	whole := func() uint64 {
		dropped, _ := sub.Dropped() // fails only when the connection has gone
		return l.nc.Stats().Reconnects + uint64(dropped)
	}
	for {
		disconnected, scanned := l.Disconnected(), whole()
		if after, err = l.scanFor(ctx, run, after, each, types); err != nil {
			return err
		}
		for listening := true; listening; {
			mu.Lock()
			places := announced
			announced = nil
			mu.Unlock()
			if whole() != scanned {
				break
			}
			for _, seq := range places {
				if seq <= after {
					continue
				}
				commit, found, err := l.CommitAt(ctx, seq)
				if found {
					err = each(commit)
				}
				if after = seq; err != nil {
					return err
				}
			}
			select {
			case <-news:
			case <-disconnected:
				listening = false
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

func signal(news chan<- struct{}) {
	select {
	case news <- struct{}{}:
	default:
	}
}
