// Package app wires Remit's parts together for one home, and applies the order
// of settings: a caller's choice, then the environment, then config.yaml.
package app

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/config"
	"github.com/remit/remit/internal/courier"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/signer"
	"github.com/remit/remit/orchestrator"
)

// Options say how to open a home. The zero value opens the user's own.
type Options struct {
	Getenv func(string) string
	// Warn is told of what an operator should know but that stops nothing.
	Warn func(error)
	// Models, if set, stands in for the providers.
	Models func(model.Settings) (model.Client, error)
	Log    eventlog.Options
	// Cluster, if set, opens the home as a server of that cluster or, with no URL, of the one that it belongs to, if any.
	Cluster *Cluster
	// Work, if set, says that a run with these settings comes next, so that its sandbox is tried while the log opens.
	Work *Settings
	// Resolve, if set, stands in for the system's lookup of the names in a scope.
	Resolve egress.Resolver
}

// App is an open home. It is safe for concurrent use.
type App struct {
	audit.Views

	opts   Options
	home   string
	config config.Config
	log    *eventlog.Log

	// self, courier and risks are of a node of a cluster.
	self    Node
	courier courier.Key
	risks   risks

	early     earlySandbox
	stopIndex context.CancelFunc
	indexDone chan error
}

func newApp(opts Options) (*App, error) {
	opts.Getenv = opts.getenv()
	if opts.Warn == nil {
		opts.Warn = func(error) {}
	}
	if opts.Models == nil {
		opts.Models = newProviders(opts.Getenv).client
	}
	home, err := opts.Home()
	return &App{opts: opts, home: home, indexDone: make(chan error, 1)}, err
}

// Open opens the home, and creates it if need be.
func Open(opts Options) (*App, error) {
	a, err := newApp(opts)
	if err != nil {
		return nil, err
	}
	var unread error
	if a.config, unread = config.Load(a.home); opts.Work != nil && unread == nil {
		a.tryEarly(a.chosenSandbox(*opts.Work))
	}
	log, err := a.openLog() // its refusal of a newer home comes before one of that home's settings
	if err != nil {
		a.early.Wait()
		return nil, err
	}
	if unread != nil {
		return nil, errors.Join(unread, log.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	a.Views, a.log, a.stopIndex = audit.NewViews(log), log, stop
	go func() {
		select {
		case <-log.Holding():
			a.indexDone <- audit.Serve(ctx, log, a.home, a.opts.Warn)
		case <-ctx.Done():
			a.indexDone <- nil
		}
	}()
	if log.Clustered() {
		if err := a.share(ctx); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	return a, nil
}

// Close releases the home. The index closes first, since the next holder opens it.
func (a *App) Close() error {
	a.early.Wait()
	a.stopIndex()
	return errors.Join(<-a.indexDone, a.log.Close())
}

// identity is the same on every server that shares the log, and on no other.
func (a *App) identity() (string, error) {
	if a.log.Clustered() {
		return a.log.ClusterID(), nil
	}
	return a.Fingerprint()
}

// orchestrator acts with the secrets and the user of s.
func (a *App) orchestrator(s Settings) (*orchestrator.Orchestrator, error) {
	key, err := signer.Load(a.home)
	if err != nil {
		return nil, err
	}
	return orchestrator.New(orchestrator.Options{
		Log: a.log, Library: func(workspace string) orchestrator.Library { return a.libraryOfRun(workspace, s.User) },
		Index: a.Views, Models: a.opts.Models, Describe: a.describe, ModelOptions: a.config.Models.Of,
		Server: a.self.Name, Trusts: a.trusts,
		Key: key, NewID: uuid.NewString, Release: Release(), Warn: a.opts.Warn, Secrets: s.Secrets, User: s.User, Prices: a.config.Prices,
	}), nil
}
