package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/internal/broker"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/mcpclient"
	"github.com/remit/remit/internal/model"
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
		if err := broker.Check(i, o.opts.Secrets); err != nil && (!o.opts.Log.Clustered() || fault.Code(err) == codeSecretRequired) {
			return err
		}
	}
	return nil
}

// survey returns the grant with its servers' tools, as they are now, in its profile.
func (o *Orchestrator) survey(ctx context.Context, g grant) (grant, error) {
	if err := o.equipped(g); err != nil {
		return g, refusal{err}
	}
	tools, errs := make([][]model.Tool, len(g.Servers)), make([]error, len(g.Servers))
	var listing sync.WaitGroup
	for i, s := range g.Servers {
		listing.Go(func() {
			client := mcpclient.New(s, o.opts.Secrets)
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
			frozen.Tools = append(frozen.Tools, t.Name)
		}
		g.profile.Servers, g.profile.Tools = append(g.profile.Servers, frozen), append(g.profile.Tools, tools[i]...)
	}
	return g, nil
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

// need adds what one step needs to the plan's secrets. A delegation's new turn
// needs those that it has had; any other work may come to need all that the run had.
func (p *Plan) need(step Step, had, ofRun []string) {
	if step.Action == Record {
		return
	}
	if p.Secrets = append(p.Secrets, had...); step.Action != NewTurn || step.Delegation == "" {
		p.Secrets = append(p.Secrets, ofRun...)
	}
	slices.Sort(p.Secrets)
	p.Secrets = slices.Compact(p.Secrets)
}

// holds refuses secrets for a run at work that began without them.
func (l *ledger) holds(run string, secrets secret.Set) error {
	for _, name := range secrets.Names() {
		if !slices.Contains(l.secrets, name) {
			return fault.New("secret_too_late", "run %.8s is at work without the secret %s, and cannot be given it now", run, name).
				WithHint("wait for the run or stop it, and then send this again")
		}
	}
	return nil
}
