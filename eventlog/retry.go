package eventlog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

const (
	retryPause     = 5 * time.Millisecond
	attemptTimeout = 10 * time.Second
	// patience covers a change of holder, with the recovery of a large store.
	patience = 30 * time.Second

	codeUnavailable = "log_unavailable"
)

func (l *Log) retryHolder(ctx context.Context, timeout time.Duration, try func(context.Context) error) error {
	var deadline time.Time
	for {
		err := l.attempt(ctx, timeout, try)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !transient(err):
			return err
		case l.host.failure() != nil || l.home.full():
			return l.unavailable(err)
		case deadline.IsZero():
			deadline = time.Now().Add(patience)
		case time.Now().After(deadline):
			return l.unavailable(err)
		}
		if err := pause(ctx, retryPause); err != nil {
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
		WithHint("if another remit command on this home is suspended, continue it or end it"))
}

// explain recognises a full disk. The server reports one only in words, and
// then shuts JetStream down, which to other processes looks like any outage.
func (h home) explain(err *fault.Error) error {
	if h.full() || strings.Contains(err.Message, syscall.ENOSPC.Error()) || strings.Contains(err.Message, syscall.EDQUOT.Error()) {
		return fault.From(fmt.Errorf("cannot write to the log in %s: %w", h.store(), syscall.ENOSPC))
	}
	return err
}

func (h home) full() bool { return !disk.HasRoom(h.store(), maxMessage) }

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
