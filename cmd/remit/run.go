package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/service"
)

func (c *cli) run() *cobra.Command {
	var in service.StartRequest
	var file string
	var dryRun bool
	var failOn threshold
	var known baseline
	cmd := &cobra.Command{
		Use:   "run [OBJECTIVE]",
		Short: "Have a team of agents work on a folder",
		Long: "A root agent divides the objective among the other agents, and its last reply is the result.\n" +
			"Agents can read the workspace but not change it, and their commands have no network.\n" +
			"An engagement file, in place of OBJECTIVE, can add steps, a scope, budgets and approvals.",
		Example: "  remit run \"Review the session handling\" --model anthropic/MODEL --workspace ./shop\n" +
			"  remit run \"List the risky dependencies\" --model ollama/MODEL --agent dependency-audit\n" +
			"  remit run \"Check the login\" --agent web --skill session-lifecycle-checks\n" +
			"  remit run -f engagement.yaml --dry-run",
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case file == "" && len(args) == 0:
				return errors.New(`OBJECTIVE is missing: the usage is "remit run OBJECTIVE" or "remit run -f FILE"`)
			case file != "" && len(args) > 0:
				return errors.New("an engagement file has its own objective, so give OBJECTIVE or -f, not both")
			case len(args) > 0 && isYAMLName(args[0]):
				return fmt.Errorf("%q looks like an engagement file, whose rules an objective would not have; did you mean: remit run -f %[1]s", args[0])
			}
			return arguments(cmd, args)
		},
		RunE: c.working(func(ctx context.Context, at service.Service, args []string) (err error) {
			if in.Objective = cmp.Or(args...); file != "" {
				if in.File, err = engagement.Load(file); err != nil {
					return err
				}
			}
			if err := known.read(ctx, at); err != nil {
				return err
			}
			var w service.Work
			if dryRun {
				err = c.preview(ctx, at, in)
			} else if w, err = service.StartRun.Call(ctx, at, in); err == nil {
				_, err = c.gated(ctx, at, w, known, failOn)
			}
			if fault.Code(err) == runner.ErrUnchanged.Code {
				terminal.Show(c.Screen, map[string]string{"status": "unchanged"}, func(map[string]string) { c.Err.Line("No run was started: %s.", err.Error()) })
				return nil
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&in.Model, "model", "", "the model, as `PROVIDER/NAME`; see \"remit models\" (default $REMIT_MODEL)")
	cmd.Flags().StringVar(&in.Effort, "effort", "", "how much the models reason, as a `LEVEL` of "+strings.Join(model.Efforts, ", "))
	cmd.Flags().StringVar(&in.Workspace, "workspace", "", "the `DIR` that the agents read (default the current one, or with --server the server's)")
	cmd.Flags().StringVar(&in.Agent, "agent", "", "give the objective straight to the agent with this `ID`, with no root")
	cmd.Flags().StringSliceVar(&in.Skills, "skill", nil, "with --agent, load the granted skill of this `NAME` before the first request, or by its id a shadowed one in its place; may be repeated")
	cmd.Flags().StringVarP(&file, "file", "f", "", "take the objective, the rules and the steps from this engagement `FILE`")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check it all, and print the agents, their grants and the rules")
	cmd.Flags().StringVar(&in.Project, "project", "", "the `NAME` that groups this client's runs")
	cmd.Flags().StringVar(&in.Base, "base", "", "review only what has changed since the merge base with this git `REF`")
	known.flag(cmd)
	failOn.flag(cmd, never)
	budgetFlag(cmd, &in.Choices)
	c.workFlags(cmd)
	secretFlag(cmd, &in.Secrets)
	return cmd
}

func isYAMLName(text string) bool {
	extension := strings.ToLower(filepath.Ext(text))
	_, absent := os.Stat(text)
	return (extension == ".yaml" || extension == ".yml") && (absent == nil || !strings.Contains(text, " "))
}

func (c *cli) preview(ctx context.Context, at service.Service, in service.StartRequest) error {
	v, err := service.PreviewRun.Call(ctx, at, in)
	if err != nil {
		return err
	}
	for _, warning := range v.Warnings {
		c.Warn(warning)
	}
	var revisions []string
	for _, agent := range v.Agents {
		for _, s := range agent.Skills {
			revisions = append(revisions, s.Revision)
		}
	}
	if err = c.warnOfWithdrawn(ctx, at, revisions); err == nil {
		terminal.Show(c.Screen, v, c.Preview)
	}
	return err
}
