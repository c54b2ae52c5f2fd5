package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
)

func (c *cli) skillsWithdraw() *cobra.Command {
	var w app.Withdrawal
	cmd := &cobra.Command{
		Use:   "withdraw NAME",
		Short: "Forbid one revision of a skill, also to delegations that froze it",
		Long: "From its next step on, each running or resumed delegation refuses that revision and drops it from its context.\n" +
			"What has been recorded stays as it is. Other revisions of the skill are not affected.",
		Example: "  remit skills usage migration-review\n  remit skills withdraw migration-review --revision 3f9a1c2b --reason \"It drops tables\"",
		Args:    arguments,
	}
	cmd.RunE = c.inPlace(func(ctx context.Context, at place, args []string) error {
		workspace, err := c.libraryWorkspace(cmd)
		if err != nil {
			return err
		}
		w.Name = args[0]
		change, err := at.Withdraw(ctx, w, workspace)
		return c.withdrawalChanged(change, err, "is now withdrawn")
	})
	cmd.Flags().StringVar(&w.Revision, "revision", "", "the `REVISION`, or its first digits (default the one in the library)")
	cmd.Flags().StringVar(&w.Reason, "reason", "", "`TEXT` for the record of each delegation that it reaches")
	return cmd
}

func (c *cli) skillsReinstate() *cobra.Command {
	var revision string
	cmd := &cobra.Command{
		Use:     "reinstate NAME",
		Short:   "Undo a withdrawal",
		Long:    "Undo a withdrawal. A delegation that dropped the skill may load it again.",
		Example: "  remit skills reinstate migration-review",
		Args:    arguments,
		RunE: c.inPlace(func(ctx context.Context, at place, args []string) error {
			change, err := at.Reinstate(ctx, args[0], revision)
			return c.withdrawalChanged(change, err, "may be used again")
		}),
	}
	cmd.Flags().StringVar(&revision, "revision", "", "the `REVISION`, or its first digits, if several are withdrawn")
	return cmd
}

func (c *cli) withdrawalChanged(change app.WithdrawalChange, err error, state string) error {
	switch {
	case err != nil:
		return err
	case c.json:
		c.report(change)
	case change.Changed:
		c.out.line("Revision %.12s of %s %s.", change.Revision, change.Name, state)
	default:
		c.out.line("Revision %.12s of %s was already withdrawn, and keeps its first reason.", change.Revision, change.Name)
	}
	return nil
}

func (c *cli) skillsWithdrawals() *cobra.Command {
	return &cobra.Command{
		Use:     "withdrawals",
		Short:   "List the revisions that are withdrawn",
		Example: "  remit skills withdrawals",
		Args:    arguments,
		RunE: c.inPlace(func(ctx context.Context, at place, _ []string) error {
			all, err := at.Withdrawals(ctx)
			switch {
			case err != nil:
				return err
			case c.json:
				c.report(map[string][]app.Withdrawal{"withdrawals": all})
			case len(all) == 0:
				c.err.line("No skill is withdrawn.")
			default:
				var rows [][]cell
				for _, w := range all {
					rows = append(rows, []cell{
						{bold, w.Name}, {plain, w.Revision[:12]}, {dim, moment(w.Time)}, {plain, brief(w.Reason, 100)},
					})
				}
				c.out.table([]string{"SKILL", "REVISION", "SINCE", "REASON"}, rows)
			}
			return nil
		}),
	}
}
