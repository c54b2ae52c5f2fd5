// Package app opens a home, and wires its parts together: the settings, the log and
// its index, the models, the sandbox, the library and the tokens. It carries out no verb.
package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/layout"
	"github.com/remit/remit/internal/external/mcpclient"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/record/signer"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/secret/relay"
	"github.com/remit/remit/orchestrator"
	"github.com/remit/remit/worker"
)

// Options say how to open a home. The zero value opens the user's own.
type Options struct {
	Getenv func(string) string
	// Warn is told of what an operator should know but that stops nothing.
	Warn func(error)
	// Models, if set, stands in for the providers.
	Models func(model.Settings) (model.Client, error)
	Log    eventlog.Options
	// Detached leaves the home's server and index to a keeper whenever another process uses the home too.
	Detached bool
	// Cluster, if set, opens the home as a server of that cluster or, with no URL, of the one that it belongs to, if any.
	Cluster *eventlog.ClusterOptions
	// Sandbox, if set, says that a run which asks for this kind comes next, so that it is tried while the log opens.
	Sandbox *string
	// Lookup, if set, stands in for the system's lookup of the names in a scope.
	Lookup egress.Resolver
}

// App is a home. It is safe for concurrent use.
type App struct {
	Options
	index.Views
	Dir    string
	Config config.Config
	Log    *eventlog.Log
	// Own are the credentials in this process's environment, which every run masks.
	Own secret.Set
	// Self and RelayKey are those of a node of a cluster.
	Self     eventlog.Node
	RelayKey relay.Key

	early earlySandbox
	// open ends soon after Close is called.
	open     context.Context
	shut     context.CancelFunc
	stamping sync.WaitGroup
}

// New finds the home, and opens nothing.
func New(opts Options) (*App, error) {
	opts.Getenv = opts.getenv()
	if opts.Warn == nil {
		opts.Warn = func(error) {}
	}
	dir, err := opts.Home()
	a, models := &App{Options: opts, Dir: dir, Own: ownSecrets(opts.Getenv)}, opts.models()
	a.open, a.shut = context.WithCancel(context.Background())
	a.Models = func(s model.Settings) (model.Client, error) { return models(a.revealed(s)) }
	a.Options.Log.LocalPaths = []string{filepath.Clean(opts.Getenv("HOME")), disk.Resolved(dir)}
	return a, err
}

// Open opens the home, and creates it if need be.
func Open(opts Options) (*App, error) {
	a, err := New(opts)
	if err != nil {
		return nil, err
	}
	var unread error
	if a.Config, unread = config.Load(a.Dir); opts.Sandbox != nil && unread == nil {
		a.tryEarly(a.ChosenSandbox(*opts.Sandbox))
	}
	log, err := a.openLog() // its refusal of a newer home comes before one of that home's settings
	if err != nil {
		a.early.Wait()
		return nil, err
	}
	if unread != nil {
		return nil, errors.Join(unread, log.Close())
	}
	a.Views, a.Log = index.NewViews(log), log
	if log.Cluster != nil {
		if err := a.share(context.Background()); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	return a, nil
}

// Close releases the home.
func (a *App) Close() error {
	defer time.AfterFunc(stampGrace, a.shut).Stop()
	a.stamping.Wait()
	a.early.Wait()
	return a.Log.Close()
}

// Orchestrator acts with those secrets, and with that user's library.
func (a *App) Orchestrator(user string, secrets secret.Set) (*orchestrator.Orchestrator, error) {
	key, err := signer.Load(a.Dir)
	if err != nil {
		return nil, err
	}
	return orchestrator.New(orchestrator.Options{
		Log: a.Log, Library: func(workspace string) orchestrator.Library { return a.libraryOfRun(workspace, user) },
		Index: a.Views, Models: a.Models, Describe: a.Describe, ModelOptions: a.Config.Models.Of,
		Server: a.Self.Name, Trusts: a.Trusts,
		Key: key, NewID: uuid.NewString, Release: Release(), Warn: a.Warn, Secrets: secrets.HidingAll(a.Own), User: user, Prices: a.Config.Prices,
		Confine: a.confine,
	}), nil
}

// WorkerOptions are those of the workers of this process.
func (a *App) WorkerOptions(box *sandbox.Sandbox) worker.Options {
	return worker.Options{
		Log: a.Log, Home: a.Dir, Sandbox: box, Models: a.Models, MaxOutput: a.Config.Limits.Output, Own: a.Own, Hidden: a.Hidden(), Tools: a.Tools(),
		Network: egress.Options{Resolve: a.Lookup, Own: a.ownPort}, Directory: a.Directory,
	}
}

// Hidden are the folders that no command may read, besides the home.
func (a *App) Hidden() []string {
	if home := a.Getenv("HOME"); home != "" && home != "/" {
		return []string{home}
	}
	return nil
}

// Tools are the folders of programs that the settings give every command.
func (a *App) Tools() []string { return a.Config.ToolsOf(a.Getenv("HOME")) }

// confine puts an MCP server whose tools are being listed where a worker would have it, but with no network and nothing to write.
func (a *App) confine(client *mcpclient.Client, workspace string, rules event.Rules) {
	if _, err := os.Stat(workspace); err != nil { // a cluster's server may have only a copy
		workspace = ""
	}
	client.Confined(sandbox.Command{Mounts: sandbox.Mounts{Workspace: workspace, Tools: slices.Concat(rules.Tools, a.Tools()), Hidden: append(a.Hidden(), a.Dir)}})
}

// Folder is where a run's derived files are.
func (a *App) Folder(run string) string { return layout.Home(a.Dir).Run(run) }

// Record is a run of this home, read from the log itself.
func (a *App) Record(run string) audit.Record { return audit.InLog(a.Log, run) }

// Fingerprint identifies the home's key.
func (a *App) Fingerprint() (string, error) {
	key, err := signer.Load(a.Dir)
	if err != nil {
		return "", err
	}
	return key.Fingerprint(), nil
}
