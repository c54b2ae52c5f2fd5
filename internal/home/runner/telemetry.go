package runner

import (
	"context"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/record/telemetry"
)

// traced sends the job's spans to a collector, if one is set, until finish is called.
func (j *Job) traced(ctx context.Context) (finish func()) {
	a := j.home
	exporter, err := telemetry.FromEnvironment(a.Getenv, app.Release())
	if err != nil {
		a.Warn(err)
	}
	if exporter == nil {
		return func() {}
	}
	flush := exporter.Watch(ctx, telemetry.Source{
		Follow: func(ctx context.Context, each func(event.Event) error) error {
			return a.Log.FollowRun(ctx, j.ID(), each)
		},
		Fetch: a.Log.Fetch(context.WithoutCancel(ctx)), From: j.Position(),
	})
	return func() {
		if err := flush(); err != nil {
			a.Warn(err)
		}
	}
}
