package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/external/broker"
	"github.com/remit/remit/internal/external/mcpclient"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/manifest"
)

// equipped reports why a grant's servers or integrations could not be used. It starts nothing.
func (o *Orchestrator) equipped(g grant) error {
	for _, s := range g.Servers {
		if missing := o.opts.Secrets.Missing(mcpclient.Needs(s)); len(missing) > 0 {
			return secret.Required(fmt.Sprintf("the MCP server %q", s.Name), missing)
		}
	}
	for _, i := range g.Integrations {
		// In a cluster the program is on the worker's machine.
		if err := broker.Check(i, o.opts.Secrets); err != nil && (o.opts.Log.Cluster == nil || fault.Code(err) == codeSecretRequired) {
			return err
		}
	}
	return nil
}

// site is where a run's servers would work, and under which rules.
type site struct {
	workspace string
	rules     event.Rules
}

func siteOf(s *runstate.State) site { return site{s.Opening.Workspace.Path, s.Rules} }

// survey returns the grant with its servers' tools, as they are now, in its profile, which it fits to its model.
func (o *Orchestrator) survey(ctx context.Context, g grant, at site) (grant, error) {
	if err := o.equipped(g); err != nil {
		return g, refusal{err}
	}
	tools, errs := make([][]model.Tool, len(g.Servers)), make([]error, len(g.Servers))
	var listing sync.WaitGroup
	for i, s := range g.Servers {
		listing.Go(func() {
			client := mcpclient.New(s, o.opts.Secrets)
			if at.rules.Scope != nil && s.Confinable() {
				client = mcpclient.New(s, o.opts.Secrets.StandingIn(at.rules.StoodIn()))
				o.opts.Confine(client, at.workspace, at.rules)
			}
			defer client.Close()
			tools[i], errs[i] = client.Tools(ctx)
		})
	}
	listing.Wait()
	for i, name := range g.Agent.Servers {
		if ctx.Err() != nil {
			return g, context.Cause(ctx)
		} else if errs[i] != nil {
			return g, refusal{errs[i]}
		}
		frozen := manifest.Server{Name: name, Tools: []string{}}
		for _, t := range tools[i] {
			if g.Agent.Tools.Allows(t.Name, g.profile.SkillUse) {
				frozen.Tools, g.profile.Tools = append(frozen.Tools, t.Name), append(g.profile.Tools, t)
			} else {
				frozen.Withheld = append(frozen.Withheld, t.Name)
			}
		}
		g.profile.Servers = append(g.profile.Servers, frozen)
	}
	info := o.opts.Describe(ctx, g.profile.Model)
	if err := offerable(g.profile, info.MaxTools); err != nil {
		return g, refusal{err}
	}
	g.profile = fitted(g.profile, info.ContextWindow.Value)
	return g, nil
}

// idleApprovals names the approvals for an MCP server that is not declared, since their author relies on them.
func idleApprovals(catalog *library.Catalog, rules event.Rules) (warnings []error) {
	declared, _ := catalog.Declared()
	for _, rule := range rules.Approvals.Require {
		fits := func(name string) bool {
			s, _ := catalog.Server(name) // it is declared
			return mcpclient.MayName(rule.Tool, s.Name)
		}
		if strings.HasPrefix(rule.Tool, "mcp_") && !slices.ContainsFunc(declared, fits) {
			warnings = append(warnings, fault.New("approval_unused", "the rule for %q fits no MCP server that is declared, so it holds nothing", rule.Tool).
				WithHint("write mcp__SERVER__TOOL; the servers are: %s", cmp.Or(strings.Join(declared, ", "), "none")))
		}
	}
	return warnings
}

// idleRules are notes on the approvals that name one of a profile's servers, and none of its tools.
func idleRules(p manifest.Profile, rules event.Rules) (notes []string) {
	for _, rule := range rules.Approvals.Require {
		for _, s := range p.Servers {
			name := s.Name[strings.LastIndex(s.Name, "/")+1:] // without its plugin
			if strings.HasPrefix(rule.Tool, "mcp__"+name+"__") && !slices.ContainsFunc(s.Tools, func(t string) bool { return tool.Matches(rule.Tool, t) }) {
				notes = append(notes, fmt.Sprintf("the approval rule for %s fits no tool of the MCP server %s, so it holds nothing", rule.Tool, s.Name))
			}
		}
	}
	return notes
}

// integrationsPrompt tells an agent of its integrations' commands.
func integrationsPrompt(catalog *library.Catalog, agent library.Agent) string {
	if len(agent.Integrations) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n\nYour commands can also run these programs, which work outside the sandbox with credentials of their own. " +
		"They do not see your files, so use their standard input and output.\n")
	for _, name := range agent.Integrations {
		i, _ := catalog.Integration(name) // one that is missing fails the grant
		text.WriteString(strings.TrimSuffix("\n- "+name+": "+strings.Join(strings.Fields(i.Description), " "), ": "))
	}
	return text.String()
}

// need adds what one step needs to the plan's secrets. Any work may meet any value that the run has had, and must mask it.
func (p *Plan) need(step Step, had, ofRun []string) {
	if step.Action == Record {
		return
	}
	p.Secrets = slices.Concat(p.Secrets, had, ofRun)
	slices.Sort(p.Secrets)
	p.Secrets = slices.Compact(p.Secrets)
}

// keepTyped keeps apart the credentials in an operator's text. The caller holds the vault until a session of the run does.
func (o *Orchestrator) keepTyped(run, text string) *eventlog.Vault {
	vault := o.opts.Log.Vault(run)
	for _, value := range secret.Issued(text) {
		vault.Keep(event.Credential, value)
	}
	return vault
}
