package worker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/secret"
)

// bind decides, for each secret that a loaded skill declares, whether a command gets it.
func bind(skills []tool.LoadedSkill, supplied secret.Set) (all []event.Binding) {
	for _, s := range skills {
		for _, declared := range s.Secrets {
			b := event.Binding{Name: declared.Name, Skill: s.Name}
			switch {
			case !supplied.Has(b.Name) && declared.Optional:
				continue
			case !supplied.Has(b.Name):
				b.Withheld = event.NotSupplied
			case !s.SecretsAutonomous && !s.ByOperator:
				b.Withheld = event.NeedsOperator
			}
			all = append(all, b)
		}
	}
	return all
}

func given(bindings []event.Binding) (names []string) {
	for _, b := range bindings {
		if b.Withheld == "" && !slices.Contains(names, b.Name) {
			names = append(names, b.Name)
		}
	}
	return names
}

// withheld tells the model of what a command that failed was without.
func withheld(bindings []event.Binding) string {
	var text strings.Builder
	for _, b := range bindings {
		why := "the caller did not supply it"
		if b.Withheld == event.NeedsOperator {
			why = "only an operator's activation of that skill releases it"
		}
		if !slices.Contains(given(bindings), b.Name) {
			fmt.Fprintf(&text, "\n[%s, which the skill %q asks for, was not set: %s]", b.Name, b.Skill, why)
		}
	}
	return text.String()
}
