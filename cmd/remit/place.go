package main

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/web"
)

// place is where a verb's work is done: in a home that this process has open, or
// on a server. A verb is written against it once. app.App documents the methods.
type place interface {
	Resolve(ctx context.Context, ref string) (string, error)
	Run(ctx context.Context, id string) (*audit.Run, error)
	Runs(ctx context.Context) ([]*audit.Run, error)
	// Latest is at most n of the Runs.
	Latest(ctx context.Context, n int) ([]*audit.Run, error)
	// Folder is "" if the run's files are on another machine.
	Folder(run string) string
	Events(ctx context.Context, run string, each func(event.Event) error) error
	Follow(ctx context.Context, run string, each func(event.Event) error) error
	Decode(ctx context.Context, e event.Event) (event.Data, error)
	WriteTrace(ctx context.Context, w io.Writer, run string) error
	Drift(ctx context.Context, run, delegation string) (*app.Drift, error)
	record(run string) record
	shares() shares

	Preview(ctx context.Context, objective, agent string, s app.Settings) (*app.Preview, error)
	Plan(ctx context.Context, r app.Resumption) (*app.Plan, error)
	start(ctx context.Context, objective, agent string, s app.Settings) (job, error)
	demo(ctx context.Context, s app.Settings) (job, error)
	resume(ctx context.Context, r app.Resumption) (job, *app.Plan, error)
	send(ctx context.Context, r app.Resumption) (job, []string, error)
	// carryOut sees a job through, showing its progress, and returns the run as it then stands.
	carryOut(ctx context.Context, j job) (*audit.Run, error)

	Await(ctx context.Context, run string, delegations []string, seen func(*audit.Run)) (*audit.Run, error)
	Cancel(ctx context.Context, run, delegation, actor string) (*audit.Run, error)
	Stop(ctx context.Context, run, actor string) (*audit.Run, error)
	Decide(ctx context.Context, run string, d app.Decision) (*audit.Delegation, error)
	Narrow(ctx context.Context, run string, n app.Narrowing, actor string) error
	Judge(ctx context.Context, run string, j app.Judgement) error

	Models(ctx context.Context, only string) (app.KnownModels, error)
	Nodes(ctx context.Context) (app.Nodes, error)
	Export(ctx context.Context, run, path string) (*audit.Verification, error)
	Import(ctx context.Context, path string) (app.ImportReport, error)
	Check(ctx context.Context) (*audit.Checked, error)
	Backup(ctx context.Context, path string) (*app.BackupSummary, error)
	Restore(ctx context.Context, path string) (*app.BackupSummary, error)
	Remove(ctx context.Context, run, actor string) (*audit.Removal, error)

	Withdrawals(ctx context.Context) ([]app.Withdrawal, error)
	Withdraw(ctx context.Context, w app.Withdrawal, workspace string) (app.WithdrawalChange, error)
	Reinstate(ctx context.Context, name, revision string) (app.WithdrawalChange, error)
}

// job is a run that has been started or reopened.
type job interface {
	ID() string
	Position() uint64
	Sandbox() string
}

// asJob keeps a nil pointer from becoming a job that is not nil.
func asJob[J interface {
	job
	comparable
}](j J) job {
	if none := *new(J); j != none {
		return j
	}
	return nil
}

type placeWork func(ctx context.Context, at place, args []string) error

// inPlace is an action on the server that was named, or else in the home.
func (c *cli) inPlace(work placeWork) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		return c.withPlace(func(at place) error { return work(ctx, at, args) })
	})
}

// working is inPlace for a verb that sets a run to work, which a server of the home takes on if there is one.
func (c *cli) working(work placeWork) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		if shared := c.sharedServer(); shared != nil {
			defer shared.Close()
			return work(ctx, served{shared, c}, args)
		}
		return c.withPlace(func(at place) error { return work(ctx, at, args) })
	})
}

// onRun is inPlace for a verb whose first argument is a RUN.
func (c *cli) onRun(work placeWork) func(*cobra.Command, []string) error {
	return c.inPlace(resolved(work))
}

// resolved turns the first argument into a run's id.
func resolved(work placeWork) placeWork {
	return func(ctx context.Context, at place, args []string) (err error) {
		if strings.EqualFold(filepath.Ext(args[0]), ".zip") {
			return fault.New("run_not_found", "%s is a file, and this command takes a run", args[0]).WithHint("add it to the home first: remit import %s", args[0])
		}
		if args[0], err = at.Resolve(ctx, args[0]); err != nil {
			return err
		}
		return work(ctx, at, args)
	}
}

func (c *cli) withPlace(work func(place) error) error {
	if c.server.URL == "" {
		return c.withHome(func(a *app.App) error { return work(here{a, c}) })
	}
	server, err := c.namedServer()
	if err != nil {
		return err
	}
	defer server.Close()
	return work(served{server, c})
}

// here is the home as a place.
type here struct {
	*app.App
	c *cli
}

func (h here) record(run string) record { return readable{h.Record(run), h.App} }

func (h here) shares() shares { return h.As(access.Local) }

func (h here) Latest(ctx context.Context, n int) ([]*audit.Run, error) {
	runs, _, err := h.Find(ctx, audit.Filter{Limit: n})
	return runs, err
}

func (h here) Events(ctx context.Context, run string, each func(event.Event) error) error {
	return h.Record(run).Events(ctx, each)
}

func (h here) WriteTrace(ctx context.Context, w io.Writer, run string) error {
	return web.WriteTrace(ctx, w, h.App, run)
}

func (h here) start(ctx context.Context, objective, agent string, s app.Settings) (job, error) {
	j, err := h.Start(ctx, objective, agent, s)
	return asJob(j), err
}

func (h here) demo(ctx context.Context, s app.Settings) (job, error) {
	j, err := h.Demo(ctx, s)
	return asJob(j), err
}

func (h here) resume(ctx context.Context, r app.Resumption) (job, *app.Plan, error) {
	j, plan, err := h.Resume(ctx, r)
	return asJob(j), plan, err
}

func (h here) send(ctx context.Context, r app.Resumption) (job, []string, error) {
	j, ids, err := h.Send(ctx, r)
	return asJob(j), ids, err
}

func (h here) Withdrawals(context.Context) ([]app.Withdrawal, error) { return h.App.Withdrawals() }

func (h here) Reinstate(_ context.Context, name, revision string) (app.WithdrawalChange, error) {
	return h.App.Reinstate(name, revision)
}
