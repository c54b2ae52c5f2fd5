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

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/model"
)

func (c *cli) run() *cobra.Command {
	var settings app.Settings
	var agent, file string
	var dryRun bool
	var failOn threshold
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
		RunE: c.working(func(ctx context.Context, at place, args []string) (err error) {
			if args = append(args, ""); file != "" {
				if settings.Engagement, err = app.LoadEngagement(file); err != nil {
					return err
				}
			}
			if dryRun {
				v, err := at.Preview(ctx, args[0], agent, settings)
				if err != nil {
					return err
				}
				return c.preview(ctx, at, v)
			}
			job, err := at.start(ctx, args[0], agent, settings)
			if err != nil {
				return err
			}
			run, err := at.carryOut(ctx, job)
			if err != nil {
				return err
			}
			return cmp.Or(c.conclude(run, ""), failOn.check(run.Findings))
		}),
	}
	cmd.Flags().StringVar(&settings.Model, "model", "", "the model, as `PROVIDER/NAME`; see \"remit models\" (default $REMIT_MODEL)")
	cmd.Flags().StringVar(&settings.Effort, "effort", "", "how much the models reason, as a `LEVEL` of "+strings.Join(model.Efforts, ", "))
	cmd.Flags().StringVar(&settings.Workspace, "workspace", "", "the `DIR` that the agents read (default the current one, or with --server the server's)")
	cmd.Flags().StringVar(&agent, "agent", "", "give the objective straight to the agent with this `ID`, with no root")
	cmd.Flags().StringSliceVar(&settings.Skills, "skill", nil, "with --agent, load the granted skill of this `NAME` before the first request; may be repeated")
	cmd.Flags().StringVarP(&file, "file", "f", "", "take the objective, the rules and the steps from this engagement `FILE`")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check it all, and print the agents, their grants and the rules")
	failOn.flag(cmd, never)
	budgetFlag(cmd, &settings)
	c.workFlags(cmd, &settings)
	secretFlag(cmd, &settings)
	return cmd
}

func isYAMLName(text string) bool {
	extension := strings.ToLower(filepath.Ext(text))
	_, absent := os.Stat(text)
	return (extension == ".yaml" || extension == ".yml") && (absent == nil || !strings.Contains(text, " "))
}

func (c *cli) preview(ctx context.Context, at place, v *app.Preview) error {
	var revisions []string
	for _, agent := range v.Agents {
		for _, s := range agent.Skills {
			revisions = append(revisions, s.Revision)
		}
	}
	err := c.warnOfWithdrawn(ctx, at, revisions)
	switch {
	case err != nil:
	case c.json:
		c.report(v)
	default:
		c.printPreview(v)
		c.err.line("This was a dry run: nothing was started.")
	}
	return err
}
