package orchestrator

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/pace"
	"github.com/remit/remit/internal/run/budget"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/manifest"
)

// What a run's driver does only where its workers are on other machines.

// shareable refuses rules that several machines could not keep to.
func (o *Orchestrator) shareable(rules event.Rules) error {
	if rules.Writable && o.opts.Log.Cluster != nil {
		return fault.New("workspace_invalid", "a workspace cannot be writable on a cluster, where each worker has its own copy").
			WithHint("have the agents write to /output, or run this in a home of its own")
	}
	return nil
}

// labelled refuses labels where there is no cluster. They may stand for a network that this machine is not in.
func (o *Orchestrator) labelled(labels []string) error {
	if len(labels) > 0 && o.opts.Log.Cluster == nil {
		return fault.New("labels_unmet", "it needs a worker with the labels %s, and only a cluster's workers have labels", strings.Join(labels, ", ")).
			WithHint("run it with --server, or take the labels out")
	}
	return nil
}

// place works out what the session needs of a worker, and reports whether it can stay as
// it is: open for the wanted turn, and on the queue or with a worker that is alive.
func (c *child) place(ctx context.Context, has, wanted event.AgentCreated) (adopted bool, err error) {
	log := c.r.o.opts.Log
	if log.Cluster == nil {
		return false, nil
	}
	profile, err := manifest.ReadProfile(c.d.Frozen.Profile, log.Fetch(ctx))
	if err != nil {
		return false, err
	}
	provider, _, _ := strings.Cut(cmp.Or(wanted.Model, profile.Model.Provider), "/")
	needs := append([]string{event.NeedsModel + provider}, c.d.Labels()...)
	if profile.Image.Digest != "" {
		needs = append(needs, event.NeedsContainer)
	} else {
		needs = append(needs, event.NeedsSystem)
	}
	if rules := c.r.rules(); rules.Scope != nil || rules.Approvals.HoldsWrites() {
		needs = append(needs, event.NeedsScope)
	}
	for _, s := range profile.Servers {
		needs = append(needs, event.NeedsServer+s.Name)
	}
	for _, name := range profile.Integrations {
		needs = append(needs, event.NeedsIntegration+name)
	}
	c.needs = slices.Compact(slices.Sorted(slices.Values(needs)))
	if has.Cause != wanted.Cause || has.Model != wanted.Model || c.released != nil {
		return false, nil
	}
	owner, err := log.Cluster.Find(ctx, c.owner)
	return c.owner == "" || owner != nil, err
}

// explain records why no worker can take the session, whenever that changes.
func (c *child) explain(ctx context.Context) error {
	nodes, err := c.r.o.opts.Log.Cluster.Nodes(ctx)
	if err != nil {
		return err
	}
	now := event.DelegationWaiting{DelegationID: c.d.DelegationID, Reason: unmet(nodes, c.needs)}
	return c.r.control.update(ctx, func(s *runstate.State, add func(event.Data) event.Event) {
		if s.Find(now.DelegationID).Waiting != now.Reason {
			add(now)
		}
	})
}

// unmet names what the worker that comes nearest lacks. It is "" if some worker has it all, however busy.
func unmet(nodes []eventlog.Node, needs []string) string {
	var fewest []string
	for _, n := range nodes {
		if lacks := n.Lacks(needs); n.Slots == 0 || n.Draining {
			continue
		} else if len(lacks) == 0 {
			return ""
		} else if fewest == nil || len(lacks) < len(fewest) {
			fewest = lacks
		}
	}
	if fewest == nil {
		return "no worker is running"
	}
	if slices.ContainsFunc(nodes, func(n eventlog.Node) bool { return n.Slots > 0 && !n.Draining && len(n.Lacks(fewest)) == 0 }) {
		fewest = needs // each is to be had, but not together
	}
	words := make([]string, len(fewest))
	for i, need := range fewest {
		words[i] = inWords(need)
	}
	return "no worker has " + strings.Join(words, " and ")
}

func inWords(need string) string {
	words := map[string]string{
		event.NeedsScope: "a sandbox that can enforce a scope", event.NeedsContainer: "a container sandbox", event.NeedsSystem: "a sandbox that needs no image",
		event.NeedsModel: "a key for ", event.NeedsServer: "the MCP server ", event.NeedsIntegration: "the integration ",
	}
	kind, name, special := strings.Cut(need, ":")
	if !special {
		return "the label " + need
	}
	return cmp.Or(words[need], words[kind+":"]+name)
}

// pace gives each request and connection of the run its turn, on whichever machine it is made.
func (r *Run) pace(beside func(func(context.Context) error)) {
	if r.o.opts.Log.Cluster == nil || r.rules().Scope == nil {
		return
	}
	var pacer pace.Pacer
	beside(func(ctx context.Context) error {
		return r.o.opts.Log.Answer(ctx, budget.PaceService(r.id), func(question []byte) []byte {
			var asked pace.Ask
			_ = json.Unmarshal(question, &asked) // a worker made it
			return event.Marshal(pacer.Answer(asked, time.Now()))
		})
	})
}

// Stranded records why no server can take a run over, unless that is the run's last word already.
// It reports whether the run has been told to stop, which needs nothing, unless that keeps failing too.
func (o *Orchestrator) Stranded(ctx context.Context, run string, why error) (stopping bool, err error) {
	c := newControl(o.opts.Log, run)
	if err := c.read(ctx); err != nil {
		return false, err
	}
	opened := c.state.Opened
	if leased, err := o.opts.Log.Leases.Held(ctx, run); leased || err != nil {
		return false, err
	}
	err = c.update(ctx, func(s *runstate.State, add func(event.Data) event.Event) {
		failure := session.Failure(why)
		said := s.Stranded != nil && (s.Stranded.Code == failure.Code || s.Stranded.Code == codeSecretRequired)
		if stopping = s.Stopping && s.TakeOvers < maxTakeOvers; opened > 0 && s.Opened == opened && !s.Ended() && !stopping && !said {
			add(event.RunWaiting{Failure: *failure})
		}
	})
	return stopping, err
}
