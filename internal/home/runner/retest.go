package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/orchestrator"
)

// findingsInStep is how many one agent checks.
const findingsInStep = 5

// retest makes spec the check of an earlier run's findings.
func (a *Runner) retest(ctx context.Context, req *Request, spec *orchestrator.Spec) error {
	earlier, err := a.inherit(ctx, req.Retests, req, spec)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(earlier.Findings), func(f audit.Finding) bool { return !f.Stands() && f.Status != finding.Accepted })
	if len(req.Findings) > 0 {
		if chosen, err = earlier.Named(req.Findings); err != nil {
			return err
		}
	} else if len(chosen) == 0 {
		return fault.New("finding_not_found", "run %.8s has no finding that stands", earlier.ID).WithHint("name those that are to be checked all the same")
	}
	spec.Carried = &event.FindingsCarried{From: earlier.ID, Tree: earlier.Workspace.Tree, Last: earlier.LastFinding}
	spec.Engagement = &engagement.Engagement{File: "the retest"}
	for some := range slices.Chunk(chosen, findingsInStep) {
		var ids []string
		for _, f := range some {
			ids, spec.Carried.Findings = append(ids, f.ID), append(spec.Carried.Findings, f.Carried(earlier.ID))
		}
		spec.Engagement.Steps = append(spec.Engagement.Steps, engagement.Step{
			ID: fmt.Sprint("retest-", len(spec.Engagement.Steps)+1), Agent: cmp.Or(req.Agent, "retest"),
			Task: "Check whether these findings have been fixed, and give your verdict on each: " + strings.Join(ids, ", ") + ".",
		})
	}
	spec.Agent, spec.Objective = "", fmt.Sprintf("Retest %s of run %.8s.", format.Count(len(chosen), "finding"), earlier.ID)
	return nil
}

// inherit gives a new run an earlier one's heading, model and workspace and, unless the request has an engagement, its rules as last narrowed.
func (a *Runner) inherit(ctx context.Context, id string, req *Request, spec *orchestrator.Spec) (*audit.Run, error) {
	earlier, err := a.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	past, err := a.pastOf(ctx, id)
	if err != nil {
		return nil, err
	}
	foreign, err := a.foreign(past)
	if err != nil {
		return nil, err
	}
	was := earlier.Heading
	spec.Heading = event.Heading{Project: cmp.Or(spec.Heading.Project, was.Project), Title: cmp.Or(spec.Heading.Title, was.Title), Client: cmp.Or(spec.Heading.Client, was.Client)}
	if foreign || earlier.Imported != nil { // what it names means nothing here
		if req.File == nil && earlier.ScopeNow != nil {
			return nil, fault.New("run_foreign", "run %.8s is another home's, so its scope is not taken on trust", id).WithOption("give the rules that are in force now, with {}", "file")
		}
		return earlier, nil
	}
	if req.Model == "" {
		spec.Model = cmp.Or(earlier.Model, spec.Model)
	}
	if path := earlier.Workspace.Path; req.Workspace == "" && a.IsDemo(path) {
		req.demo = true
	} else if !event.HasMarker(path) {
		req.Workspace = cmp.Or(req.Workspace, path)
	}
	if req.File == nil && earlier.Rules != nil {
		spec.Rules = *earlier.Rules
		spec.Rules.Scope = earlier.ScopeNow
	}
	return earlier, nil
}
