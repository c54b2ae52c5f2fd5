// Package orchestrator owns runs: it starts them, dispatches their delegations,
// plays the root, and sees them to their end.
//
// It keeps nothing that is not in the log. Starting a run and resuming one are
// the same work on a different history, so a crash at any step is finished or
// failed by the next process. It meets the workers only in the log.
package orchestrator

import (
	"context"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/external/mcpclient"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/record/signer"
	"github.com/remit/remit/internal/secret"
)

// Options are what an Orchestrator works with.
type Options struct {
	Log *eventlog.Log
	// Library returns the library as a run in that workspace sees it.
	Library func(workspace string) Library
	Index   Index
	// Models fails for settings that cannot work, such as those with no key.
	Models func(model.Settings) (model.Client, error)
	// Describe says what is known of a model, and ModelOptions what the home's settings choose for one.
	Describe     func(context.Context, model.Settings) model.Info
	ModelOptions func(model string) event.ModelOptions
	Key          signer.Key
	NewID        func() string // a UUID
	Release      string
	// Server is this one's name, in a cluster. Trusts reports whether a fingerprint is that of another of its servers.
	Server string
	Trusts func(fingerprint string) bool
	Prices map[string]event.Price
	// Secrets are those of the caller, for whom this Orchestrator acts.
	Secrets secret.Set
	// User is the one whose library that is.
	User string
	// Confine puts an MCP server in the sandbox of a run with a scope.
	Confine func(client *mcpclient.Client, workspace string, rules event.Rules)
	// Warn is told of what an operator should know but that stops nothing.
	Warn func(error)
}

// Library gives the skills and agents as they are now.
type Library interface {
	Load(context.Context) (*library.Catalog, error)
}

// Index is the projection of the log.
type Index interface {
	// Sync returns once run.json shows all that the log holds.
	Sync(ctx context.Context, run string) error
}

// Orchestrator starts and resumes runs.
type Orchestrator struct{ opts Options }

// New returns an Orchestrator.
func New(opts Options) *Orchestrator { return &Orchestrator{opts} }

// owns reports whether a run with that signer is this home's, or its cluster's.
func (o *Orchestrator) owns(signer string) bool {
	return signer == o.opts.Key.Fingerprint() || (o.opts.Trusts != nil && o.opts.Trusts(signer))
}

func (o *Orchestrator) lease(ctx context.Context, id string) (*Run, error) {
	claim, err := o.opts.Log.Leases.Claim(ctx, id)
	if err != nil {
		return nil, err
	}
	r := &Run{o: o, id: id, queue: o.opts.NewID(), claim: claim, release: claim.End, control: newControl(o.opts.Log, id)}
	if r.control.tenure = claim.Tenure; o.opts.Secrets.Masks() {
		lift := o.opts.Log.Mask(id, o.opts.Secrets.Mask)
		r.release = func(pass bool) { lift(); claim.End(pass) }
	}
	return r, nil
}
