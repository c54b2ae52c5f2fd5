package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/finding"
	"github.com/remit/remit/internal/phrase"
)

// Completion. What an argument can be is read from the word for it in the verb's Use line.

const (
	// maxCompleted is how many of the latest runs are offered.
	maxCompleted = 200
	// maxCompletionWait keeps a log or a server that is away from holding up the shell.
	maxCompletionWait = 5 * time.Second
)

// offer lists the values of an argument or a flag, each with a description.
type offer func(ctx context.Context, cmd *cobra.Command, args []string) ([]cobra.Completion, error)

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
		"agent": c.offerAgents, "extends": c.offerAgents, "skill": c.offerSkills, "in": c.offerSkills, "pack": c.offerPacks,
		"fail-on": func(context.Context, *cobra.Command, []string) ([]string, error) { return finding.Severities(), nil },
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
		"AGENT": c.offerAgents, "SKILL": c.offerSkills, "TARGET": c.offerSkills, "skills": c.offerSkills, "packs": c.offerPacks, "plugins": c.offerPlugins,
	}[word]
}

// complete is silent: whatever fails, the verb itself will say.
func (c *cli) complete(values offer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		if values == nil {
			return nil, directive
		}
		c.options.Warn = func(error) {}
		c.chooseServer(cmd)
		offered := make(chan []cobra.Completion, 1)
		go func() { // opening a home cannot be cancelled, and ends with the process
			all, _ := values(cmd.Context(), cmd, args)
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
			out = append(out, cobra.CompletionWithDesc(phrase.Neutral(brief(value, 100)), phrase.Neutral(brief(about, 60))))
		}
	}
	return slices.Compact(out)
}

// inExistingPlace keeps a press of Tab from making a home.
func (c *cli) inExistingPlace(work func(place) error) error {
	home, err := c.options.Home()
	if err == nil {
		_, err = os.Stat(home)
	}
	if err != nil && c.server.URL == "" {
		return err
	}
	return c.withPlace(work)
}

func (c *cli) offerRuns(ctx context.Context, _ *cobra.Command, _ []string) (out []cobra.Completion, err error) {
	err = c.inExistingPlace(func(at place) error {
		runs, err := at.Latest(ctx, maxCompleted)
		out = described(runs, func(r *audit.Run) (string, string) { return r.ID[:8], string(r.Status) + ": " + r.Objective })
		if len(runs) > 0 {
			out = slices.Insert(out, 0, cobra.CompletionWithDesc("last", runs[0].ID[:8]))
		}
		return err
	})
	return out, err
}

// ofRun offers parts of the run that the first argument names.
func (c *cli) ofRun(parts func(*audit.Run) []cobra.Completion) offer {
	return func(ctx context.Context, _ *cobra.Command, args []string) (out []cobra.Completion, err error) {
		err = c.inExistingPlace(func(at place) error {
			id, err := at.Resolve(ctx, args[0])
			if err != nil {
				return err
			}
			run, err := at.Run(ctx, id)
			if err == nil {
				out = parts(run)
			}
			return err
		})
		return out, err
	}
}

func delegations(r *audit.Run) []cobra.Completion {
	return described(r.Delegations, func(d audit.Delegation) (string, string) { return d.ID, d.AgentID + ", " + string(d.Status) })
}

func requests(r *audit.Run) []cobra.Completion {
	return described(r.Delegations, func(d audit.Delegation) (string, string) {
		if a := d.PendingApproval(); a != nil {
			return fmt.Sprintf("%s:%d", d.ID, a.Request), describeCall(a.Tool, a.Arguments)
		}
		return "", ""
	})
}

func findings(r *audit.Run) []cobra.Completion {
	return described(r.Findings, func(f audit.Finding) (string, string) { return f.ID, f.Severity + ": " + f.Title })
}

func ofLibrary[T any](ctx context.Context, c *cli, cmd *cobra.Command, list func(shelf, context.Context) ([]T, error), describe func(T) (string, string)) ([]cobra.Completion, error) {
	library, err := c.openLibrary(cmd)
	if err != nil {
		return nil, err
	}
	all, err := list(library, ctx)
	return described(all, describe), err
}

func (c *cli) offerAgents(ctx context.Context, cmd *cobra.Command, _ []string) ([]cobra.Completion, error) {
	return ofLibrary(ctx, c, cmd, shelf.Agents, func(a app.AgentView) (string, string) { return a.ID, a.Description })
}

func (c *cli) offerSkills(ctx context.Context, cmd *cobra.Command, _ []string) ([]cobra.Completion, error) {
	return ofLibrary(ctx, c, cmd, shelf.TrustedSkills, func(s *app.Skill) (string, string) { return s.Name, s.Description })
}

func (c *cli) offerPacks(ctx context.Context, cmd *cobra.Command, _ []string) ([]cobra.Completion, error) {
	return ofLibrary(ctx, c, cmd, shelf.Packs, func(p *app.Pack) (string, string) { return p.Name, p.Version })
}

func (c *cli) offerPlugins(ctx context.Context, cmd *cobra.Command, _ []string) ([]cobra.Completion, error) {
	return ofLibrary(ctx, c, cmd, shelf.Plugins, func(p app.Plugin) (string, string) { return p.Name, p.Path })
}
