package client

import (
	"context"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/service"
)

// Going on while the server is away.

// passing reports whether a failure may be gone at the next try.
func passing(err error) bool {
	switch fault.Code(err) {
	case codeUnreachable, "log_unavailable", "server_stopping", "rate_limited", "interrupted":
		return true
	}
	return false
}

// outlast repeats try while the server or its log is away, for at most limit
// after try last made progress. It says once that it waits.
func (c *Client) outlast(ctx context.Context, limit time.Duration, try func(progressed func()) error) error {
	const first, longest = 50 * time.Millisecond, 2 * time.Second
	var since time.Time
	for pause := first; ; pause = min(2*pause, longest) {
		err := try(func() { since, pause = time.Time{}, first })
		switch {
		case ctx.Err() != nil && err != nil:
			return context.Cause(ctx)
		case err == nil || !passing(err):
			return err
		case since.IsZero():
			since = time.Now()
		case time.Since(since) > limit:
			return err
		case !c.waiting.Swap(true): // not for a single failure, such as a stream that a proxy ended
			f := fault.From(err)
			c.opts.Warn(f.WithHint("waiting for it, for up to %s", strings.Replace(limit.String(), "m0s", "m", 1)))
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// patiently calls a verb that can be repeated.
func patiently[In, Out any](ctx context.Context, c *Client, verb service.Verb[In, Out], in In) (out Out, err error) {
	err = c.outlast(ctx, c.outage, func(func()) (err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, silence, c.silent())
		defer cancel()
		if out, err = verb.Call(ctx, c, in); err == nil {
			c.waiting.Store(false)
		}
		return err
	})
	return out, err
}

// silence is how long a server may say nothing before its connection counts as lost. Its streams beat more often.
const silence = 45 * time.Second

func (c *Client) silent() error {
	return fault.New(codeUnreachable, "%s has said nothing for %s", c.URL(), silence)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
