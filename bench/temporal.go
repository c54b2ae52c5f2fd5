//go:build !nopeers

package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

func init() {
	peers["temporal-dev"] = peer{open: openTemporal, serve: serveTemporal, programs: []string{"temporal"}, slow: true}
}

const taskQueue = "bench"

// temporalEngine uses ordinary activities. Local ones are faster, but are not recorded one by one.
type temporalEngine struct {
	client client.Client
	worker worker.Worker
	model  asked
}

func openTemporal(ctx context.Context, t trial, model asked) (_ engine, err error) {
	e := &temporalEngine{model: model}
	if e.client, err = client.DialContext(ctx, client.Options{HostPort: t.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}); err != nil {
		return nil, err
	}
	e.worker = worker.New(e.client, taskQueue, worker.Options{MaxConcurrentWorkflowTaskPollers: 16, MaxConcurrentActivityTaskPollers: 16})
	e.worker.RegisterWorkflow(e.session)
	e.worker.RegisterActivity(e.reply)
	e.worker.RegisterActivity(e.tool)
	return e, e.worker.Start()
}

func (e *temporalEngine) session(ctx workflow.Context, id string) (reply string, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	for step := 0; ; step++ {
		if err := workflow.ExecuteActivity(ctx, e.reply, id, step).Get(ctx, &reply); err != nil || reply == lastReply {
			return reply, err
		}
		if err := workflow.ExecuteActivity(ctx, e.tool).Get(ctx, nil); err != nil {
			return "", err
		}
	}
}

func (e *temporalEngine) reply(ctx context.Context, id string, step int) (string, error) {
	return peerReply(step), e.model(ctx, id, step)
}

func (*temporalEngine) tool(context.Context) (string, error) { return peerResult(), nil }

func (e *temporalEngine) run(ctx context.Context, n, together int) error {
	return inParallel(n, together, func(id string) error {
		run, err := e.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: taskQueue}, e.session, id)
		if err != nil {
			return err
		}
		return run.Get(ctx, nil)
	})
}

// Its recovery takes as long as the timeouts that one chooses.
func (*temporalEngine) resume(context.Context, int) error { return errors.ErrUnsupported }

func (*temporalEngine) settle(context.Context) error { return nil }

func (e *temporalEngine) close() error {
	e.worker.Stop()
	e.client.Close()
	return nil
}
