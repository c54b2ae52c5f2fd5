package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cmp"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/coverage"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/tool"
)

// Each of the root's tools finds its own earlier work in the state, so it may run again after a crash.
func (r *Run) rootTools() []tool.Tool {
	return []tool.Tool{
		tool.New(tool.Delegate, tool.Resumable, r.delegate),
		r.steeringTool(tool.Await, true, func(*runstate.State, *runstate.Delegation, string, event.Author) ([]event.Data, error) {
			return nil, nil
		}),
		r.steeringTool(tool.Message, false, (*runstate.State).Send),
		r.steeringTool(tool.Cancel, true, func(_ *runstate.State, d *runstate.Delegation, _ string, author event.Author) ([]event.Data, error) {
			return d.Cancel(author), nil
		}),
		tool.New(tool.Coverage, tool.None, r.coverage),
	}
}

func (r *Run) coverage(ctx context.Context, _ tool.Call, args struct{ Folder string }) (tool.Result, error) {
	log := r.o.opts.Log
	fold := coverage.New(log.Fetch(ctx))
	if _, err := log.Scan(ctx, r.id, 0, func(c eventlog.Commit) error { return c.Decode(coverage.Concerns, log.Fetch(ctx), fold.Take) }); err != nil {
		return tool.Result{}, err
	}
	covered, err := fold.Coverage()
	return tool.Result{Text: cmp.Or(covered.Brief(args.Folder), "The workspace is empty, and no request was sent.")}, err
}

type delegateArguments struct {
	Tasks      []Task `json:"tasks"`
	Background bool   `json:"background"`
}

func (r *Run) delegate(ctx context.Context, call tool.Call, args delegateArguments) (tool.Result, error) {
	if err := checkBatch(args.Tasks); err != nil {
		return tool.Failure(err), nil
	}
	ids, err := r.dispatch(ctx, call.Seq, args.Tasks, args.Background)
	if asRefusal(err) != nil {
		r.o.opts.Warn(fmt.Errorf("a batch was refused: %w", err))
		return tool.Failure(fmt.Errorf("no task was started: %w", err)), nil
	} else if err != nil {
		return tool.Result{}, err
	}
	if args.Background {
		return tool.Result{Text: "Started, in the order of the tasks: " + strings.Join(ids, ", ") + ". Collect each result with await."}, nil
	}
	done, err := r.control.ended(ctx, ids...)
	if err != nil {
		return tool.Result{}, err
	}
	if !slices.ContainsFunc(done, func(d runstate.Delegation) bool { return d.Failure == nil }) {
		return tool.Result{Code: "delegation_failed", Text: "error (delegation_failed): no task completed\n" + report(done)}, nil
	}
	return tool.Result{Text: report(done)}, nil
}

type steeringArguments struct {
	Delegation string `json:"delegation"`
	Text       string `json:"text"`
}

// steeringTool stores, once, what decide asks of a delegation, and then may wait for its end.
func (r *Run) steeringTool(name string, wait bool, decide func(*runstate.State, *runstate.Delegation, string, event.Author) ([]event.Data, error)) tool.Tool {
	return tool.New(name, tool.Resumable, func(ctx context.Context, call tool.Call, args steeringArguments) (tool.Result, error) {
		var id string
		refused, err := r.control.decide(ctx, func(s *runstate.State) ([]event.Data, error) {
			d, err := s.LookUp(args.Delegation)
			if err != nil {
				return nil, tool.Invalid("this run has no delegation %q", args.Delegation).WithHint("give an id that delegate returned")
			}
			if id = d.DelegationID; slices.Contains(d.Obeyed, call.Seq) {
				return nil, nil
			}
			return decide(s, d, args.Text, event.Author{Call: call.Seq})
		})
		switch {
		case err != nil:
			return tool.Result{}, err
		case refused != nil:
			return tool.Failure(refused), nil
		case !wait:
			return tool.Result{Text: id + " has the message. Collect its answer with await."}, nil
		}
		done, err := r.control.ended(ctx, id)
		return tool.Result{Text: report(done)}, err
	})
}

// report is JSON, one delegation a line, so that no result can pass for another's.
func report(ended []runstate.Delegation) string {
	type line struct {
		Delegation string         `json:"delegation"`
		Step       string         `json:"step,omitempty"`
		Agent      string         `json:"agent"`
		Status     string         `json:"status"`
		Result     string         `json:"result,omitempty"`
		Error      *event.Failure `json:"error,omitempty"`
		Findings   []event.Claim  `json:"findings,omitempty"`
		Output     string         `json:"output,omitempty"`
	}
	lines := make([]string, len(ended))
	for i, d := range ended {
		l := line{Delegation: d.DelegationID, Agent: d.AgentID, Status: string(d.Outcome), Result: d.Result, Findings: d.Ending.Findings}
		if d.Step != nil {
			l.Step = d.Step.ID
		}
		if d.Outcome == runstate.Failed {
			l.Error = d.Failure
		}
		if d.Ending.Output != "" {
			l.Output = "/delegations/" + d.DelegationID
		}
		lines[i] = string(event.Marshal(l))
	}
	return "[" + strings.Join(lines, ",\n") + "]"
}
