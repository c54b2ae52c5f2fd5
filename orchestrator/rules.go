package orchestrator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/manifest"
)

func (r *Run) rules() event.Rules {
	return view(r.control, func(s *runstate.State) event.Rules { return s.Rules })
}

// underRules tells an agent what it will be held to. Telling it enforces nothing.
func underRules(p manifest.Profile, rules event.Rules) manifest.Profile {
	p.Image = rules.Image
	if p.Prompt += briefing("Rules of this engagement, which Remit enforces:", rules); rules.Scope != nil {
		p.Tools = slices.Concat(p.Tools, slices.DeleteFunc(tool.NetworkSchemas(), func(t model.Tool) bool { return slices.Contains(p.Withheld, t.Name) }))
	}
	return p
}

const rulesMark = "\n\n<rules>\n"

func briefing(title string, rules event.Rules) string {
	var lines []string
	if rules.Writable {
		lines = append(lines, "The workspace is writable, and other agents may be changing it too.")
	}
	if rules.Scope != nil {
		lines = append(lines, scopeLines(*rules.Scope)...)
	}
	for _, l := range rules.Logins {
		if len(l.Hosts) == 0 {
			lines = append(lines, fmt.Sprintf("Commands have the secret $%s.", l.Name))
			continue
		}
		lines = append(lines, fmt.Sprintf("The secret %s is for %s. Write $%[1]s in a command, and ${%[1]s} for web_fetch. "+
			"Either is a stand-in, for which Remit sends the value, in a URL, a header, a body or Basic; do not hash or encode it otherwise. "+
			"Where a response has the value, you see [secret:%[1]s].", l.Name, strings.Join(l.Hosts, ", ")))
	}
	for _, rule := range rules.Approvals.Require {
		switch {
		case rule.HTTP != "":
			lines = append(lines, "An HTTP request with a body, or with a method other than GET, HEAD and OPTIONS, waits for an operator's approval, as do a WebSocket and what is not HTTP. "+
				"The command's time stands still meanwhile, but give the program no timeout of its own, or it will have gone by then.")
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

func scopeLines(s event.Scope) []string {
	lines := []string{
		"The scope is: " + listed(s.Allow) + ". A path covers all below it. Commands and web_fetch reach it through Remit's gateway, which judges and records every request. " +
			"If one is refused, report that, and look for no other way.",
		"There is no UDP or ping, and a name resolves to a made-up address. The certificates and ciphers that a command sees are the gateway's, so report nothing about a target's TLS from them.",
	}
	if len(s.Opaque) > 0 {
		lines = append(lines, "Only these are not looked into, and so show their own TLS: "+listed(s.Opaque)+".")
	}
	if len(s.Deny) > 0 {
		lines = append(lines, "Excluded from it: "+listed(s.Deny)+".")
	}
	if s.Rate > 0 {
		lines = append(lines, fmt.Sprintf("Requests wait their turn, at %.3g a second for all agents together.", s.Rate))
	}
	return lines
}

// maxListed keeps a programme's thousands of entries out of every request.
const maxListed = 200

func listed(entries []string) string {
	if len(entries) > maxListed {
		return fmt.Sprintf("%s, and %d more", strings.Join(entries[:maxListed], ", "), len(entries)-maxListed)
	}
	return strings.Join(entries, ", ")
}

// hasLogins fails unless the caller has supplied the engagement's secrets, since a login would go out without one.
func (o *Orchestrator) hasLogins(rules event.Rules) error {
	var names []string
	for _, l := range rules.Logins {
		names = append(names, l.Name)
	}
	if missing := o.opts.Secrets.Missing(names); len(missing) > 0 {
		return secret.Required("the engagement", missing)
	}
	return nil
}

// withoutRules undoes underRules, for comparing a snapshot with the library.
func withoutRules(prompt string) string {
	if i := strings.LastIndex(prompt, rulesMark); i >= 0 && strings.HasSuffix(prompt, "\n</rules>") {
		return prompt[:i]
	}
	return prompt
}
