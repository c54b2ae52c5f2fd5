package eventlog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/internal/base/fault"
)

const (
	retryPause     = 5 * time.Millisecond
	attemptTimeout = 10 * time.Second
	// patience covers a change of holder. A repair does not count against it.
	patience = 30 * time.Second

	codeUnavailable = "log_unavailable"
)

func (l *Log) retryHolder(ctx context.Context, timeout time.Duration, try func(context.Context) error) error {
	var deadline time.Time
	for rest := retryPause / 16; ; rest = min(2*rest, retryPause) {
		err := l.attempt(ctx, timeout, try)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !transient(err):
			return err
		case l.host.failure() != nil:
			return l.unavailable(err)
		case deadline.IsZero() || l.host.busy.Load():
			deadline = time.Now().Add(patience)
		case time.Now().After(deadline), l.home.full() && time.Until(deadline) < patience-2*copyRest: // by when the reserve is free
			return l.unavailable(err)
		}
		if err := pause(ctx, rest); err != nil {
			return err
		}
	}
}

func (l *Log) attempt(ctx context.Context, timeout time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(l.link.current(), cancel)()
	return try(ctx)
}

const codeNoPeers jetstream.ErrorCode = 10005

// passingCodes are JetStream's refusals that waiting mends: no leader yet, not the leader, a stream that is
// offline, too many requests, and a sequence check that a cluster could not yet decide.
var passingCodes = []jetstream.ErrorCode{10008, 10009, 10118, 10167, 10164}

func transient(err error) bool {
	if refused, ok := errors.AsType[*jetstream.APIError](err); ok {
		return slices.Contains(passingCodes, refused.ErrorCode)
	}
	if _, broken := errors.AsType[*net.OpError](err); broken {
		return true
	}
	for _, passing := range []error{
		context.Canceled, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrDisconnected,
		nats.ErrReconnectBufExceeded, nats.ErrConnectionReconnecting, jetstream.ErrNoStreamResponse, syscall.EPIPE, errBehind,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	return false
}

func (l *Log) unavailable(err error) error {
	if failed := l.host.failure(); failed != nil {
		return failed
	}
	if complaint := l.host.complaint(); complaint != "" {
		err = fmt.Errorf("%w (the server said: %s)", err, complaint)
	}
	// The cause is quoted, not wrapped, so that it never passes for a cancellation.
	return l.home.explain(fault.New(codeUnavailable, "the log in %s does not answer: %s", l.home.store(), err.Error()).
		WithHint("see %s", l.home.path("tmp", "keeper.log")))
}

func pause(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
