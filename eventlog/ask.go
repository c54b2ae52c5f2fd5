package eventlog

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/internal/base/fault"
)

const (
	// holderTimeout is long because the holder may have an index to rebuild first.
	holderTimeout = 10 * time.Minute
	// askTimeout is short because a node that has died does not hang up.
	askTimeout = 3 * time.Second
)

// ErrUnanswered means that no node answers a question. It may be a while before one does.
var ErrUnanswered = fault.New("log_unanswered", "no node answers")

// Answer replies to each Ask of name, one at a time, until ctx ends. When it
// returns, answer is no longer running. Neither question nor answer is stored.
func (l *Log) Answer(ctx context.Context, name string, answer func(question []byte) []byte) error {
	return answerOn(ctx, l.nc, name, 1, answer)
}

// Answer is Log.Answer for Holder.Ask, with several answers at once.
func (h Holder) Answer(ctx context.Context, name string, answer func(question []byte) []byte) error {
	return answerOn(ctx, h.log.local, name, 32, answer)
}

func answerOn(ctx context.Context, nc *nats.Conn, name string, atOnce int, answer func(question []byte) []byte) error {
	sub, err := nc.SubscribeSync(askPrefix + name)
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only when the connection has gone
	var answering errgroup.Group
	answering.SetLimit(atOnce)
	defer func() { _ = answering.Wait() }() // none of them fails
	for {
		msg, err := sub.NextMsgWithContext(ctx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, nats.ErrSlowConsumer):
			continue
		case err != nil:
			return err
		}
		answering.Go(func() error {
			if reply := answer(msg.Data); ctx.Err() == nil { // otherwise the next holder answers
				_ = msg.Respond(reply) // an asker that hears nothing asks again
			}
			return nil
		})
	}
}

// Ask is Log.Ask for the process that holds this home. The answer never leaves the machine, and may be large.
func (h Holder) Ask(ctx context.Context, name string, question []byte) (answer []byte, err error) {
	err = h.log.retryHolder(ctx, holderTimeout, func(ctx context.Context) (err error) {
		answer, err = askOn(ctx, h.log.local, name, question)
		return err
	})
	return answer, err
}

func askOn(ctx context.Context, nc *nats.Conn, name string, question []byte) ([]byte, error) {
	reply, err := nc.RequestWithContext(ctx, askPrefix+name, question)
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

// Ask puts a question to the process that answers name. It is asked again if that process goes, so it must be safe to repeat.
func (l *Log) Ask(ctx context.Context, name string, question []byte) ([]byte, error) {
	return l.backend.ask(ctx, name, question)
}

// ask waits for as long as a run takes to fail over.
func (c *Cluster) ask(ctx context.Context, name string, question []byte) ([]byte, error) {
	for deadline := time.Now().Add(c.lease + clusterPatience); ; {
		answer, err := c.AskOnce(ctx, name, question)
		if !errors.Is(err, ErrUnanswered) || time.Now().After(deadline) {
			return answer, err
		}
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// AskOnce is Log.Ask that fails with ErrUnanswered rather than wait.
func (c *Cluster) AskOnce(ctx context.Context, name string, question []byte) (answer []byte, err error) {
	err = c.log.attempt(ctx, askTimeout, func(ctx context.Context) (err error) {
		answer, err = askOn(ctx, c.log.nc, name, question)
		return err
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if transient(err) {
		return nil, fault.New(ErrUnanswered.Code, "no node answers on %s%s", askPrefix, name)
	}
	return answer, err
}
