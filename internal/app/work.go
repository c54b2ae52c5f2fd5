package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/config"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/worker"
)

// NoWorkers is the Workers of a server that leaves all delegations to other nodes.
const NoWorkers = -1

// Duty is how a node works for a cluster, besides its Settings. What is zero takes the default.
type Duty struct {
	// CacheBytes bounds the workspaces and skills that it keeps. The default is 5 GiB.
	CacheBytes int64
	// Grace is how long its turns go on after it is told to stop, before they are handed over.
	Grace time.Duration
}

// Work is a worker of the cluster in opts, until ctx ends and it has drained. It reads
// only config.yaml of its home, and keeps only a cache there. ready is told when it takes work.
func Work(ctx context.Context, opts Options, s Settings, ready func(Node)) (err error) {
	a, err := newApp(opts)
	if err != nil {
		return err
	}
	if a.config, err = config.Load(a.home); err != nil {
		return err
	}
	if opts.Log.Cluster, err = a.node(*opts.Cluster, eventlog.Worker); err != nil {
		return err
	}
	node, err := a.crew(ctx, s) // before it waits for NATS, so that a wrong setting is told at once
	if err != nil {
		return err
	}
	if a.log, err = eventlog.Open(a.home, opts.Log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.log.Close()) }()
	ready(a.self)
	return a.join(ctx, node)
}

// crew prepares this process's workers, and notes what they can do.
func (a *App) crew(ctx context.Context, s Settings) (n worker.Node, err error) {
	box, err := a.sandbox(ctx, a.chosenSandbox(s))
	if err != nil {
		return n, err
	}
	catalog, err := a.directory(ctx, "")
	if err != nil {
		return n, err
	}
	n = worker.Node{
		Options: a.workerOptions(box), Name: a.self.Name, Key: a.courier, Warn: a.opts.Warn,
		CacheBytes: cmp.Or(s.Duty.CacheBytes, 5<<30), Grace: s.Duty.Grace,
	}
	// What a run's workspace says of itself must not configure this machine.
	n.Directory = func(ctx context.Context, _ string) (worker.Directory, error) { return a.directory(ctx, "") }
	if n.Workers, err = a.workers(s); err != nil {
		return n, err
	}
	a.self.Slots, a.self.Sandbox, a.self.Can = n.Workers, string(box.Kind()), a.abilities(box, catalog)
	return n, nil
}

func (a *App) abilities(box *sandbox.Sandbox, directory worker.Directory) (can []string) {
	for _, provider := range model.ProviderNames() {
		if _, err := a.opts.Models(model.Settings{Provider: provider, Name: "any"}); err == nil || provider == "script" {
			can = append(can, event.NeedsModel+provider)
		}
	}
	if box.CanScope() == nil {
		can = append(can, event.NeedsScope)
	}
	if box.Kind() == sandbox.Container {
		can = append(can, event.NeedsContainer)
	} else {
		can = append(can, event.NeedsSystem)
	}
	if catalog, ok := directory.(*Catalog); ok {
		servers, integrations := catalog.Declared()
		for _, name := range servers {
			can = append(can, event.NeedsServer+name)
			// A snapshot names a plugin's server as its agent does.
			if _, bare, _ := strings.Cut(name, "/"); bare != "" && !slices.Contains(servers, bare) {
				if _, err := catalog.Server(bare); err == nil {
					can = append(can, event.NeedsServer+bare)
				}
			}
		}
		for _, name := range integrations {
			can = append(can, event.NeedsIntegration+name)
		}
	}
	return can
}

func (a *App) join(ctx context.Context, n worker.Node) error {
	a.log.Advertise(false, func(self *Node) { self.Sandbox, self.Can = a.self.Sandbox, a.self.Can })
	n.Log = a.log
	return worker.Join(ctx, n)
}

func (a *App) workerOptions(box *sandbox.Sandbox) worker.Options {
	opts := worker.Options{
		Log: a.log, Home: a.home, Sandbox: box, Models: a.opts.Models, MaxOutput: a.config.Limits.Output,
		Network: egress.Options{Resolve: a.opts.Resolve, Own: a.ownPort}, Directory: a.directory,
	}
	if home := a.opts.Getenv("HOME"); home != "" && home != "/" {
		opts.Hidden = []string{home}
	}
	return opts
}

// ParseSize reads a size as config.yaml does.
func ParseSize(text string) (int64, error) { return config.ParseSize(text) }
