//go:build !nopeers

package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"
)

func init() {
	peers["dbos-sqlite"] = peer{open: func(ctx context.Context, t trial, model asked) (engine, error) {
		// By default it does not sync each commit.
		return openDBOS(ctx, "sqlite:"+filepath.Join(t.Dir, "dbos.db")+"?_pragma=synchronous(FULL)", model)
	}}
	peers["dbos-postgres"] = peer{serve: servePostgres, programs: []string{"initdb", "postgres"}, open: func(ctx context.Context, t trial, model asked) (engine, error) {
		return openDBOS(ctx, "postgres://bench@"+t.Address+"/postgres?sslmode=disable&pool_max_conns=80", model)
	}}
}

type dbosEngine struct {
	dbos     dbos.Context
	model    asked
	returned atomic.Int64
}

func openDBOS(ctx context.Context, url string, model asked) (_ engine, err error) {
	e := &dbosEngine{model: model}
	e.dbos, err = dbos.NewContext(ctx, dbos.Config{
		AppName: "bench", ApplicationVersion: "1", DatabaseURL: url,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		return nil, err
	}
	dbos.RegisterWorkflow(e.dbos, e.session)
	return e, dbos.Launch(e.dbos)
}

func (e *dbosEngine) session(ctx dbos.Context, id string) (string, error) {
	defer e.returned.Add(1)
	for step := 0; ; step++ {
		reply, err := dbos.RunAsStep(ctx, func(ctx context.Context) (string, error) { return peerReply(step), e.model(ctx, id, step) })
		if err != nil || reply == lastReply {
			return reply, err
		}
		if _, err := dbos.RunAsStep(ctx, func(context.Context) (string, error) { return peerResult(), nil }); err != nil {
			return "", err
		}
	}
}

func (e *dbosEngine) run(_ context.Context, n, together int) error {
	return inParallel(n, together, func(id string) error {
		handle, err := dbos.RunWorkflow(e.dbos, e.session, id)
		if err == nil {
			_, err = handle.GetResult()
		}
		return err
	})
}

// resume only waits, since Launch has begun the recovery. A handle would poll too seldom to be fair.
func (e *dbosEngine) resume(ctx context.Context, n int) error {
	for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		if e.returned.Load() < int64(n) {
			continue
		}
		all, err := dbos.ListWorkflows(e.dbos)
		if err != nil {
			return err
		}
		done := 0
		for _, w := range all {
			if w.Status == dbos.WorkflowStatusError {
				return fmt.Errorf("workflow %s failed: %w", w.ID, w.Error)
			} else if w.Status == dbos.WorkflowStatusSuccess {
				done++
			}
		}
		if done == n {
			return nil
		}
	}
	return ctx.Err()
}

func (*dbosEngine) settle(context.Context) error { return nil }

func (e *dbosEngine) close() error { return dbos.Shutdown(e.dbos, 5*time.Second) }
