package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox"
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
func Work(ctx context.Context, opts app.Options, s runner.Settings, duty Duty, ready func(eventlog.Node)) (err error) {
	a, err := app.New(opts)
	if err != nil {
		return err
	}
	var node worker.Node
	err = a.OpenAsWorker(func() (err error) {
		node, err = workerNode(ctx, &runner.Runner{App: a, Settings: s}, duty)
		return err
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.Log.Close()) }()
	ready(a.Self)
	return join(ctx, a, node)
}

// workerNode prepares this process's workers, and notes what they can do.
func workerNode(ctx context.Context, a *runner.Runner, duty Duty) (n worker.Node, err error) {
	box, err := a.OpenSandbox(ctx, a.ChosenSandbox(a.Sandbox))
	if err != nil {
		return n, err
	}
	catalog, err := a.Directory(ctx, "")
	if err != nil {
		return n, err
	}
	n = worker.Node{
		Options: a.WorkerOptions(box), Name: a.Self.Name, Key: a.RelayKey, Warn: a.Warn,
		CacheBytes: cmp.Or(duty.CacheBytes, 5<<30), Grace: duty.Grace,
	}
	// What a run's workspace says of itself must not configure this machine.
	n.Directory = func(ctx context.Context, _ string) (worker.Directory, error) { return a.Directory(ctx, "") }
	if n.Workers, err = a.Slots(); err != nil {
		return n, err
	}
	a.Self.Slots, a.Self.Sandbox, a.Self.Can = n.Workers, string(box.Kind()), abilities(a.App, box, catalog)
	return n, nil
}

func abilities(a *app.App, box *sandbox.Sandbox, directory worker.Directory) (can []string) {
	for _, provider := range model.ProviderNames() {
		if _, err := a.Models(model.Settings{Provider: provider, Name: "any"}); err == nil || provider == "script" {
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
	if catalog, ok := directory.(*library.Catalog); ok {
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

func join(ctx context.Context, a *app.App, n worker.Node) error {
	a.Log.Cluster.Advertise(false, func(self *eventlog.Node) { self.Sandbox, self.Can = a.Self.Sandbox, a.Self.Can })
	n.Log = a.Log
	return worker.Join(ctx, n)
}
