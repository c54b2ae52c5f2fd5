package orchestrator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/manifest"
)

func (r *Run) rules() event.Rules {
	return view(r.control, func(s *runstate.State) event.Rules { return s.Rules })
}

// underRules tells an agent what it will be held to. Telling it enforces nothing.
func underRules(p manifest.Profile, rules event.Rules) manifest.Profile {
	p.Image = rules.Image
	if p.Prompt += briefing("Rules of this engagement, which Remit enforces:", rules); rules.Scope != nil && !slices.Contains(p.Withheld, tool.WebFetch) {
		p.Tools = append(slices.Clip(p.Tools), tool.FetchSchema())
	}
	return p
}

const rulesMark = "\n\n<rules>\n"

func briefing(title string, rules event.Rules) string {
	var lines []string
	if rules.Writable {
		lines = append(lines, "The workspace is writable, and other agents may be changing it too.")
	}
	if s := rules.Scope; s != nil {
		lines = append(lines, "The scope is: "+strings.Join(s.Allow, ", ")+". Commands reach it only through the proxy that their environment names, as curl does unasked, "+
			"and web_fetch reaches it too. There is no DNS, UDP or ping. Every attempt is recorded. If one is refused, report that, and look for no other way.")
		if len(s.Deny) > 0 {
			lines = append(lines, "Excluded from it: "+strings.Join(s.Deny, ", ")+".")
		}
		if s.Rate > 0 {
			lines = append(lines, fmt.Sprintf("New connections wait their turn, at %.3g a second for all agents together.", s.Rate))
		}
	}
	for _, rule := range rules.Approvals.Require {
		switch {
		case rule.HTTP != "":
			lines = append(lines, "An HTTP request with a body, or with a method other than GET, HEAD and OPTIONS, needs an operator's approval. Send one only with web_fetch or curl, which wait for it.")
		case rule.Command == "":
			lines = append(lines, fmt.Sprintf("A call of %s waits for an operator's approval.", rule.Tool))
		default:
			lines = append(lines, fmt.Sprintf("A command like %q waits for an operator's approval.", rule.Command))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return rulesMark + title + "\n- " + strings.Join(lines, "\n- ") + "\n</rules>"
}

// withoutRules undoes underRules, for comparing a snapshot with the library.
func withoutRules(prompt string) string {
	if i := strings.LastIndex(prompt, rulesMark); i >= 0 && strings.HasSuffix(prompt, "\n</rules>") {
		return prompt[:i]
	}
	return prompt
}
