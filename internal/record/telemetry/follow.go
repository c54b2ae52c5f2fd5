package telemetry

import (
	"cmp"
	"context"
	"sync"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// lastChance is how long the spans that are left get, once the work has ended.
const lastChance = 3 * time.Second

// Source is a run's events, from its first until no process works on it.
type Source struct {
	Follow func(context.Context, func(event.Event) error) error
	Fetch  event.Fetch
	// From is the first commit that is news. Spans that ended before it have been sent.
	From uint64
}

// Watch sends each span as it ends. Call finish when the work has.
func (x *Exporter) Watch(ctx context.Context, source Source) (finish func() error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	queue := make(chan *tracepb.Span, queuedSpans)
	var unread, unsent error
	var both sync.WaitGroup
	both.Go(func() { unsent = x.send(ctx, queue) })
	both.Go(func() {
		defer close(queue)
		t := newTrace(x.content)
		unread = source.Follow(ctx, func(e event.Event) error {
			data, err := e.Decode(source.Fetch)
			for _, span := range t.apply(e, data) {
				if e.Cursor.Commit >= source.From {
					queue <- span // a full queue holds up this reader, and no writer
				}
			}
			return err
		})
	})
	return func() error {
		defer stop()
		defer time.AfterFunc(lastChance, stop).Stop()
		both.Wait()
		if err := cmp.Or(unsent, unread); err != nil {
			return fault.New("telemetry_failed", "some spans were not sent: %v", err).WithHint("the run is not affected; check OTEL_EXPORTER_OTLP_ENDPOINT")
		}
		return nil
	}
}
