package main

import (
	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) skillsWithdraw() *cobra.Command {
	var w service.WithdrawRequest
	cmd := &cobra.Command{
		Use:   "withdraw NAME",
		Short: "Forbid one revision of a skill, also to delegations that froze it",
		Long: "From its next step on, each running or resumed delegation refuses that revision and drops it from its context.\n" +
			"What has been recorded stays as it is. Other revisions of the skill are not affected.",
		Example: "  remit skills usage migration-review\n  remit skills withdraw migration-review --revision 3f9a1c2b --reason \"It drops tables\"",
		Args:    arguments,
	}
	cmd.RunE = c.at(calling(c, service.WithdrawSkill, func(args []string) service.WithdrawRequest {
		w.Skill = args[0]
		return w
	}, c.withdrawalChanged("is now withdrawn")))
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
		RunE: c.at(calling(c, service.ReinstateSkill, func(args []string) service.ReinstateRequest {
			return service.ReinstateRequest{SkillRef: service.SkillRef{Skill: args[0]}, Revision: revision}
		}, c.withdrawalChanged("may be used again"))),
	}
	cmd.Flags().StringVar(&revision, "revision", "", "the `REVISION`, or its first digits, if several are withdrawn")
	return cmd
}

func (c *cli) withdrawalChanged(state string) func(service.WithdrawalChange) {
	return func(change service.WithdrawalChange) {
		if !change.Changed {
			state = "was already withdrawn, and keeps its first reason"
		}
		c.Out.Line("Revision %.12s of %s %s.", change.Revision, change.Name, state)
	}
}

func (c *cli) skillsWithdrawals() *cobra.Command {
	return &cobra.Command{
		Use:     "withdrawals",
		Short:   "List the revisions that are withdrawn",
		Example: "  remit skills withdrawals",
		Args:    arguments,
		RunE:    c.at(calling(c, service.ListWithdrawals, nothing, c.Withdrawals)),
	}
}
