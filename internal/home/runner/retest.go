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
