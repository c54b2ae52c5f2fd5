package orchestrator

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/manifest"
)

// inherit copies into a fork's session what it still lacks of its parent's. Each event keeps its seq, so all that names one stays true.
func (r *Run) inherit(ctx context.Context, d runstate.Delegation) error {
	fork := r.fork()
	if fork == nil || fork.Inherited.Seq == 0 {
		return nil
	}
	log, hold := r.o.opts.Log, r.o.opts.Log.Hold()
	defer hold.Release()
	journal := log.Session(r.id, d.SessionID)
	if _, err := journal.Read(ctx); err != nil || journal.Head().Seq >= fork.Inherited.Seq {
		return err
	}
	events, err := log.Session(fork.Run, fork.Session).Read(ctx)
	if n := fork.Inherited.Seq; log.Removed(fork.Run) != nil || err == nil && (uint64(len(events)) < n || events[n-1].Head() != fork.Inherited) {
		return refusal{fault.New("run_removed", "run %.8s had gone before the fork had taken its conversation", fork.Run)}
	} else if err != nil {
		return err
	}
	events = events[:fork.Inherited.Seq]
	h := heir{fork: fork, to: d}
	if err := cmp.Or(log.Vault(r.id).Inherit(events, log.Fetch(ctx)), h.compare(events[0], log.Fetch(ctx))); err != nil {
		return err
	}
	for some := range slices.Chunk(events[journal.Head().Seq:], eventlog.MaxCommitEvents/4) {
		for _, e := range some {
			data, err := eventlog.Decode(e, log.Fetch(ctx))
			for _, digest := range e.Objects { // so that no erasure takes one meanwhile
				_, unheld := hold.HasObject(ctx, digest)
				err = cmp.Or(err, unheld)
			}
			if err != nil {
				return err
			}
			journal.Add(h.take(e, data))
		}
		if err := journal.Commit(ctx); err != nil {
			return err
		}
	}
	return nil
}

// heir decides what becomes of each of the parent's events.
type heir struct {
	fork                     *event.Fork
	to                       runstate.Delegation
	otherProfile, otherGrant bool
}

func (h *heir) compare(first event.Event, fetch event.Fetch) error {
	data, err := eventlog.Decode(first, fetch)
	created, _ := data.(event.AgentCreated)
	was, unread := manifest.Read(created.Snapshot, fetch)
	now, unfrozen := manifest.Read(h.to.Frozen.Snapshot, fetch)
	if err = cmp.Or(err, unread, unfrozen); err == nil {
		h.otherProfile, h.otherGrant = created.Profile != h.to.Frozen.Profile, !slices.Equal(was.Manifest.Skills, now.Manifest.Skills)
	}
	return err
}

// take keeps the conversation, its files and its findings. Approvals, secrets, spending and turns stay behind.
func (h *heir) take(e event.Event, data event.Data) event.Data {
	if e.Seq == 1 {
		return event.AgentCreated{AgentID: h.to.AgentID, DelegationID: h.to.DelegationID, Snapshot: h.to.Frozen.Snapshot, Cause: 1, Inherited: h.fork.Inherited.Seq}
	}
	switch d := data.(type) {
	case event.UserMessage:
		if d.Source.Cause = 0; d.Source.Kind != event.SourceCatalog || !h.otherGrant { // else the worker gives today's
			return d
		}
	case event.AssistantMessage:
		if h.otherProfile { // a provider binds it to the model and the prompt
			d.Reasoning = nil
		}
		return d
	case event.TurnEnded:
		if d.Output.Bundle != "" {
			return event.OutputSaved{Bundle: d.Output.Bundle, Changed: d.Output.Files, Skipped: d.Output.Skipped}
		}
	case event.FindingReported:
		var kept []event.Evidence
		for _, one := range d.Cited() {
			if seq, own := strings.CutPrefix(one.Request, h.fork.Delegation+":"); own {
				one.Request = h.to.DelegationID + ":" + seq
			} else if one.Kind == event.InRequest {
				continue
			}
			kept = append(kept, one)
		}
		if d.Evidence = kept; len(kept) > 0 {
			return d
		}
	case event.ToolCall, event.ToolResult, event.SkillLoaded, event.SkillLoadFailed, event.SkillRead, event.SkillWithdrawn, event.SkillReinstated, event.ToolsNarrowed,
		event.Compacting, event.Compacted, event.ReasoningDropped, event.HTTPRequest, event.HTTPResponse, event.SocketMessage, event.CoverageNoted,
		event.ModelRetry, event.OutputSaved:
		return d
	}
	return event.Omitted{Was: e.Type}
}
