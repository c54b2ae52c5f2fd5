package engagement

import (
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
)

// Step is one task of a workflow.
type Step struct {
	ID, Agent, Task string
	Skills          []string
	// Needs and After are ids of steps. It is skipped unless those that it needs complete.
	Needs, After []string
	// Labels are those that its worker must have.
	Labels []string
	Line   int
}

type step struct {
	ID, Agent, Task              string
	Skills, Needs, After, Labels list[string]
}

const maxSteps = 1000

var validID = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]*$`) // a counted repeat would slow every start

// order checks the steps, and keeps the file's order as far as their waiting allows.
func order(file string, written []yamlfile.Located[step]) (ordered []Step, err error) {
	steps, ids := map[string]Step{}, []string{}
	for i, w := range written {
		s := Step{w.Value.ID, w.Value.Agent, strings.TrimSpace(w.Value.Task), w.Value.Skills, w.Value.Needs, w.Value.After, w.Value.Labels, w.Line}
		switch first, taken := steps[s.ID]; {
		case i == maxSteps:
			return nil, yamlfile.Invalid(file, s.Line, "there are more than %d steps", maxSteps)
		case !validID.MatchString(s.ID) || len(s.ID) > 200:
			return nil, yamlfile.Invalid(file, s.Line, `a step needs an "id", not %q`, s.ID).WithHint("give it a short name with no spaces, such as code-review")
		case taken:
			return nil, yamlfile.Invalid(file, s.Line, "the id %q is that of the step on line %d too", s.ID, first.Line)
		case s.Agent == "" || s.Task == "":
			return nil, yamlfile.Invalid(file, s.Line, `step %q needs both "agent" and "task"`, s.ID).WithHint("see the agents with: remit agents ls")
		}
		for _, label := range s.Labels {
			if err := event.CheckLabel(label); err != nil {
				return nil, yamlfile.Invalid(file, s.Line, "%s", err.Error()).WithHint("rename it here and on the workers")
			}
		}
		steps[s.ID], ids = s, append(ids, s.ID)
	}
	placed := map[string]bool{}
	var place func(s Step, path []string) error
	place = func(s Step, path []string) error {
		if i := slices.Index(path, s.ID); i >= 0 {
			return yamlfile.Invalid(file, s.Line, "these steps wait for each other in a cycle: %s", strings.Join(append(path[i:], s.ID), " → ")).WithHint("remove one of those links")
		}
		if placed[s.ID] {
			return nil
		}
		for _, id := range slices.Concat(s.Needs, s.After) {
			if _, known := steps[id]; !known {
				return unknownStep(file, s, id, ids)
			}
			if err := place(steps[id], append(path, s.ID)); err != nil {
				return err
			}
		}
		placed[s.ID], ordered = true, append(ordered, s)
		return nil
	}
	for _, id := range ids {
		if err := place(steps[id], nil); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

func unknownStep(file string, s Step, id string, ids []string) error {
	err := yamlfile.Invalid(file, s.Line, "step %q waits for %q, which is not a step", s.ID, id)
	if near := fault.Nearest(id, ids); near != "" {
		return err.WithHint("did you mean %q?", near)
	}
	return err.WithHint("write several as a list: [a, b]")
}
