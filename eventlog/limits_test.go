package eventlog

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/remit/remit/internal/dev/doctest"
)

func TestJustPastEachLimit(t *testing.T) {
	doctest.Limits{
		"The wait for a cluster that turns requests away": {Try: doctest.Outwaiting(time.Second, func(t *testing.T) string {
			return retried(t, func(context.Context) error { return nats.ErrNoResponders })
		})},
		"The wait for a cluster that says nothing": {Try: doctest.Outwaiting(time.Second, func(t *testing.T) string {
			return retried(t, func(ctx context.Context) error {
				<-ctx.Done()
				return ctx.Err()
			})
		})},
	}.Test(t)
}

func retried(t *testing.T, try func(context.Context) error) string {
	c := &Cluster{log: &Log{}}
	c.log.link.renew()
	return doctest.Told(c.retry(t.Context(), try))
}
