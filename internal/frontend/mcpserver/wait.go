package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
)

// quietFor is the longest that a waiting call goes without reporting progress.
const quietFor = 5 * time.Second

type patience struct {
	Timeout uint32 `json:"timeout_s,omitempty" jsonschema:"Return after this many seconds with the state so far. The work goes on."`
}

// report is the state of some delegations of a run.
type report struct {
	Run         string   `json:"run"`
	Scripted    bool     `json:"scripted,omitempty" jsonschema:"The replies came from a script, not from a model."`
	Delegations []result `json:"delegations"`
}

type result struct {
	Delegation   string         `json:"delegation"`
	Agent        string         `json:"agent"`
	Status       string         `json:"status" jsonschema:"It has ended if this is completed, failed or cancelled."`
	Reason       string         `json:"reason,omitempty" jsonschema:"What it is waiting for."`
	Result       string         `json:"result,omitempty"`
	Error        *event.Failure `json:"error,omitempty"`
	LoadedSkills []string       `json:"loadedSkills"`
	OutputFiles  []string       `json:"outputFiles,omitempty"`
	NotStored    []string       `json:"notStored,omitempty" jsonschema:"Why files of its output are not in the record."`
	Findings     []flaw         `json:"findings,omitempty" jsonschema:"The flaws that it reported, each with the evidence that Remit fetched."`
}

// flaw has a line for each finding that is merged into it, since a tool's schema cannot refer to itself.
type flaw struct {
	audit.Finding
	Merged []string `json:"merged,omitempty"`
}

func firstIDs(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = event.DelegationID(i + 1)
	}
	return ids
}

// chosen returns the delegations with those ids or, with none, all.
func chosen(run *audit.Run, ids []string) ([]audit.Delegation, error) {
	if len(ids) == 0 {
		return run.Delegations, nil
	}
	all := make([]audit.Delegation, len(ids))
	for i, id := range ids {
		d, err := run.Delegation(id)
		if err != nil {
			return nil, err
		}
		all[i] = *d
	}
	return all, nil
}

func reportOn(run *audit.Run, ids []string) (report, error) {
	out := report{Run: run.ID, Scripted: run.Scripted, Delegations: []result{}}
	all, err := chosen(run, ids)
	for _, d := range all {
		var found []flaw
		for _, f := range run.Findings {
			one := flaw{Finding: f}
			for _, m := range f.Merged {
				one.Merged = append(one.Merged, m.Line())
			}
			if f.From(d.ID) {
				found = append(found, one)
			}
		}
		if d.Status != audit.Completed {
			d.Result = "" // a model would take an earlier turn's for the answer to its message
		}
		out.Delegations = append(out.Delegations, result{d.ID, d.AgentID, string(d.Status), d.Reason, d.Result, d.Error, d.LoadedSkills, d.Output.Files, d.Output.Skipped, found})
	}
	return out, err
}

func (c client) wait(ctx context.Context, req *mcp.CallToolRequest, id string, ids []string, p patience) (report, error) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	if p.Timeout > 0 {
		var stop func()
		waiting, stop = context.WithTimeout(waiting, time.Duration(p.Timeout)*time.Second)
		defer stop()
	}
	tell := progress(ctx, req, ids)
	run, err := c.home.Host.Await(waiting, id, ids, func(run *audit.Run) {
		if !c.service().Sharing().Sees(id) {
			cancel()
		} else if tell != nil {
			tell(run)
		}
	})
	// A share can end during a wait.
	if now, gone := c.run(ctx, runInput{id}); gone != nil {
		return report{}, gone
	} else if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return reportOn(now, ids)
	} else if err != nil {
		return report{}, err
	}
	return reportOn(run, ids)
}

// progress tells a client that has asked for it of each change. Its count only
// ever rises, as the protocol demands, and has no total.
func progress(ctx context.Context, req *mcp.CallToolRequest, ids []string) func(*audit.Run) {
	note := mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken()}
	if note.ProgressToken == nil {
		return nil
	}
	var sent time.Time
	return func(run *audit.Run) {
		all, _ := chosen(run, ids) // the wait itself reports an unknown id
		ended, calls, skills := 0, 0, 0
		for _, d := range all {
			if calls, skills = calls+d.ToolCalls, skills+len(d.LoadedSkills); d.Status.Ended() {
				ended++
			}
		}
		message := fmt.Sprintf("run %.8s: %d of %d ended; tool calls: %d; skills loaded: %d", run.ID, ended, len(all), calls, skills)
		if message != note.Message || time.Since(sent) > quietFor {
			note.Message, note.Progress, sent = message, note.Progress+1, time.Now()
			_ = req.Session.NotifyProgress(ctx, new(note)) // a client that has gone ends the wait
		}
	}
}
