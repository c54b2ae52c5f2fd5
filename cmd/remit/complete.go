package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/service"
)

// Completion. What an argument can be is read from the word for it in the verb's Use line.

const (
	// maxCompleted is how many of the latest runs are offered.
	maxCompleted = 200
	// maxCompletionWait keeps a log or a server that is away from holding up the shell.
	maxCompletionWait = 5 * time.Second
)

// offer lists the values of an argument or a flag, each with a description.
type offer func(ctx context.Context, at service.Service, args []string) ([]cobra.Completion, error)

func (c *cli) completions(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.Name() != "help" && cmd.Name() != "completion" { // which cobra completes
			c.completeVerb(cmd)
			c.completions(cmd)
		}
	}
}

func (c *cli) completeVerb(cmd *cobra.Command) {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		words := strings.Fields(cmd.Use)[1:]
		if strings.Contains(cmd.Use, "...") && len(args) >= len(words) {
			args = args[:len(words)-1]
		}
		if len(args) >= len(words) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		word := strings.Trim(words[len(args)], "[].")
		found, directive := c.complete(c.offerFor(cmd, word))(cmd, args, typed)
		if slices.Contains([]string{"RUN|FILE", "FILE", "PATH", "DIR", "TARGET"}, word) {
			directive = cobra.ShellCompDirectiveDefault
		}
		return found, directive
	}
	for name, values := range map[string]offer{
		"agent": offerAgents, "extends": offerAgents, "skill": offerSkills, "in": offerSkills, "pack": offerPacks,
		"fail-on": func(context.Context, service.Service, []string) ([]string, error) { return finding.Severities(), nil },
	} {
		if cmd.Flags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, c.complete(values)) // it fails only for a flag that does not exist
		}
	}
}

func (c *cli) offerFor(cmd *cobra.Command, word string) offer {
	if cmd.Name() == "new" {
		return nil
	}
	if word == "NAME" {
		word = cmd.Parent().Name()
	}
	return map[string]offer{
		"RUN": c.offerRuns, "RUN|FILE": c.offerRuns, "DELEGATION": c.ofRun(delegations), "REQUEST": c.ofRun(requests), "FINDING": c.ofRun(findings),
		"AGENT": offerAgents, "SKILL": offerSkills, "TARGET": offerSkills, "skills": offerSkills, "packs": offerPacks, "plugins": offerPlugins,
	}[word]
}

// complete is silent: whatever fails, the verb itself will say.
func (c *cli) complete(values offer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		if values == nil {
			return nil, directive
		}
		c.Log.Store(slog.New(slog.DiscardHandler))
		c.chooseServer(cmd)
		offered := make(chan []cobra.Completion, 1)
		go func() { // opening a home cannot be cancelled, and ends with the process
			var all []cobra.Completion
			_ = c.with(func(at service.Service) (err error) {
				all, err = values(cmd.Context(), at, args)
				return err
			})
			offered <- all
		}()
		select {
		case found = <-offered:
		case <-time.After(maxCompletionWait):
		}
		return slices.DeleteFunc(found, func(value string) bool { return !strings.HasPrefix(value, typed) }), directive
	}
}

// described makes an offer of each thing. The shell shows descriptions, which a model may have written.
func described[T any](all []T, describe func(T) (value, about string)) (out []cobra.Completion) {
	for _, one := range all {
		if value, about := describe(one); value != "" {
			out = append(out, cobra.CompletionWithDesc(format.Neutral(terminal.Brief(value, 100)), format.Neutral(terminal.Brief(about, 60))))
		}
	}
	return slices.Compact(out)
}

// hasRuns keeps a press of Tab from making a home.
func (c *cli) hasRuns() bool {
	home, err := c.home.Options.Home()
	if err == nil {
		_, err = os.Stat(home)
	}
	return err == nil || c.server.URL != ""
}

func (c *cli) offerRuns(ctx context.Context, at service.Service, _ []string) ([]cobra.Completion, error) {
	if !c.hasRuns() {
		return nil, nil
	}
	latest, err := service.ListRuns.Call(ctx, at, service.RunQuery{Limit: maxCompleted})
	out := described(latest.Runs, func(r *audit.Run) (string, string) { return r.ID[:8], string(r.Status) + ": " + r.Objective })
	if len(latest.Runs) > 0 {
		out = slices.Insert(out, 0, cobra.CompletionWithDesc("last", latest.Runs[0].ID[:8]))
	}
	return out, err
}

// ofRun offers parts of the run that the first argument names.
func (c *cli) ofRun(parts func(*audit.Run) []cobra.Completion) offer {
	return func(ctx context.Context, at service.Service, args []string) ([]cobra.Completion, error) {
		if !c.hasRuns() {
			return nil, nil
		}
		run, err := showRun(ctx, at, args[0])
		if err != nil {
			return nil, err
		}
		return parts(run), nil
	}
}

func delegations(r *audit.Run) []cobra.Completion {
	return described(r.Delegations, func(d audit.Delegation) (string, string) { return d.ID, d.AgentID + ", " + string(d.Status) })
}

func requests(r *audit.Run) []cobra.Completion {
	return described(r.Delegations, func(d audit.Delegation) (string, string) {
		if a := d.PendingApproval(); a != nil {
			return fmt.Sprintf("%s:%d", d.ID, a.Request), terminal.DescribeCall(a.Tool, a.Arguments)
		}
		return "", ""
	})
}

func findings(r *audit.Run) []cobra.Completion {
	return described(r.Findings, func(f audit.Finding) (string, string) { return f.ID, f.Severity + ": " + f.Title })
}

func offerAgents(ctx context.Context, at service.Service, _ []string) ([]cobra.Completion, error) {
	all, err := service.ListAgents.Call(ctx, at, service.None{})
	return described(all.Agents, func(a library.AgentView) (string, string) { return a.ID, a.Description }), err
}

func offerSkills(ctx context.Context, at service.Service, _ []string) ([]cobra.Completion, error) {
	all, err := trustedSkills(ctx, at)
	return described(all, func(s *library.Skill) (string, string) { return s.Name, s.Description }), err
}

func offerPacks(ctx context.Context, at service.Service, _ []string) ([]cobra.Completion, error) {
	all, err := service.ListPacks.Call(ctx, at, service.None{})
	return described(all.Packs, func(p *library.Pack) (string, string) { return p.Name, p.Version }), err
}

func offerPlugins(ctx context.Context, at service.Service, _ []string) ([]cobra.Completion, error) {
	all, err := service.ListPlugins.Call(ctx, at, service.None{})
	return described(all.Plugins, func(p library.Plugin) (string, string) { return p.Name, p.Path }), err
}
