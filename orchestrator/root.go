package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/budget"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/manifest"
	"github.com/remit/remit/presets"
)

const rootAgent = "root"

// rootProfile knows the agents by their descriptions, and nothing of their skills.
func rootProfile(agents []library.Agent, settings model.Settings, rules event.Rules) manifest.Profile {
	var prompt strings.Builder
	prompt.WriteString(strings.TrimSpace(presets.RootPrompt()) + "\n\n<agents>\n")
	for _, a := range agents {
		fmt.Fprintf(&prompt, "- %s: %s\n", a.ID, strings.Join(strings.Fields(a.Description), " "))
	}
	prompt.WriteString("</agents>" + briefing("Your agents work under these rules, which Remit enforces:", rules))
	return manifest.Profile{AgentID: rootAgent, Prompt: prompt.String(), Model: settings, Tools: tool.RootSchemas()}
}

func (o *Orchestrator) readRoot(ctx context.Context, run string, started event.RunStarted) (*eventlog.Session, *session.State, error) {
	profile, err := manifest.ReadProfile(started.RootProfile, o.opts.Log.Fetch(ctx))
	if err != nil {
		return nil, nil, err
	}
	journal, state := o.opts.Log.Session(run, started.RootSession), session.New(profile.Request())
	return journal, state, o.fold(ctx, journal, state.Apply)
}

// playRoot takes the root's session to the end of the turn that was last asked of it.
func (r *Run) playRoot(ctx context.Context, started event.RunStarted) (event.TurnEnded, error) {
	journal, state, err := r.o.readRoot(ctx, r.id, started)
	if errors.Is(err, eventlog.ErrCorrupt) && view(r.control, func(s *runstate.State) bool { return s.Stopping }) {
		r.rootHead = r.lastAcknowledged(started.RootSession)
		return event.TurnEnded{Error: session.Failure(err)}, nil
	} else if err != nil {
		return event.TurnEnded{}, err
	}
	// The root is told of these first.
	if _, err := r.control.ended(ctx, idsOf(r.control.where(func(d runstate.Delegation) bool { return d.Resumed() && !d.Detached }))...); err != nil {
		return event.TurnEnded{}, err
	}
	if turn := view(r.control, func(s *runstate.State) runstate.Request { return rootTurn(s, state) }); turn.Cause > 0 {
		created := event.AgentCreated{
			AgentID: rootAgent, Snapshot: event.Snapshot{Profile: started.RootProfile}, Cause: turn.Cause, Message: turn.Message,
		}
		if err := r.chooseModel(ctx, &created, started.RootProfile, ""); err != nil {
			return event.TurnEnded{}, err
		}
		driver := session.Driver{
			State: state, Journal: journal, Models: r.o.opts.Models, Briefing: r.lateResults(state), Tools: r.rootTools(),
		}
		if budget.Metered(r.rules().Budget) {
			driver.Budget = budget.Asker(r.o.opts.Log, r.id, started.RootSession)
		}
		driver.Record(created, event.SessionClaimed{Owner: r.queue, Worker: r.o.opts.Server})
		if err := r.untilStopped(ctx, driver.Run); err != nil {
			return event.TurnEnded{}, err
		}
	}
	r.rootHead = journal.Head()
	return *state.Ended(), nil
}

// untilStopped runs a turn, and cancels it if the run is told to stop.
func (r *Run) untilStopped(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	stopping := func(s *runstate.State) bool { return s.Stopping }
	if view(r.control, stopping) {
		cancel(session.Cancelled())
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		if r.control.until(ctx, stopping) == nil {
			cancel(session.Cancelled())
		}
	})
	defer watcher.Wait()
	defer cancel(nil)
	return run(ctx)
}

// rootTurn is what the root must be asked now. It has no cause if the root is done.
func rootTurn(s *runstate.State, root *session.State) runstate.Request {
	switch asked := root.Created().Cause; {
	case asked < s.Root.Cause:
		return s.Root
	case root.Ended() == nil:
		return runstate.Request{Cause: asked}
	case runstate.IsCancelled(root.Ended().Error) && (s.Opening.For != "" || s.Stopping):
		return runstate.Request{}
	case root.Ended().Error != nil:
		return runstate.Request{Cause: s.Opened}
	default:
		return runstate.Request{}
	}
}

// lateResults tells the root of delegations that went on after it had their results.
func (r *Run) lateResults(root *session.State) []event.UserMessage {
	open := root.Open()
	late := r.control.where(func(d runstate.Delegation) bool {
		return d.Resumed() && d.Ended() && !d.ByRoot && !slices.ContainsFunc(open, func(c session.OpenCall) bool { return c.Seq == d.Call })
	})
	if len(late) == 0 {
		return nil
	}
	return []event.UserMessage{{
		Source: event.Source{Kind: event.SourceNotice},
		Text:   "These delegations were resumed. Their latest results, which replace the earlier ones:\n" + report(late),
	}}
}

func (o *Orchestrator) freezeRoot(ctx context.Context, store manifest.Store, catalog *library.Catalog, spec Spec) (string, error) {
	settings, err := o.settings(spec.Model)
	if err == nil {
		err = o.priced(ctx, spec.Rules.Budget, settings)
	}
	if err != nil {
		return "", err
	}
	for _, broken := range catalog.BrokenAgents() {
		o.opts.Warn(broken)
	}
	settings.ContextWindow = catalog.Window(settings.String())
	return manifest.FreezeProfile(ctx, store, o.concealed(spec.ID, rootProfile(catalog.Agents(), settings, spec.Rules)))
}
