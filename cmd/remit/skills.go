package main

import (
	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) skills() *cobra.Command {
	var inProject bool
	enable, disable := c.switches("skill", "migration-review", service.EnableSkill, service.DisableSkill, &inProject)
	for _, cmd := range []*cobra.Command{enable, disable} {
		cmd.Long = cmd.Short + ". A name stands for every skill that has it, and an id for one."
		cmd.Flags().BoolVar(&inProject, "project", false, "change the trusted project's settings, not your own")
	}
	rm := c.remover(&cobra.Command{
		Short:   "Delete a skill from the home",
		Long:    "Delete a skill from the home, by its name or its id. Of a linked folder, only the link is deleted.\nDelegations that froze the skill keep it.",
		Example: "  remit skills rm migration-review",
	}, "Removed %s.", service.RemoveSkill)
	return c.libraryFamily(&cobra.Command{
		Use:     "skills",
		Short:   "Find, vet and install skills",
		Example: "  remit skills ls\n  remit skills review ./migration-review\n  remit skills install ./migration-review",
	}, c.skillsLs(), c.skillsShow(), c.skillsSearch(), c.skillsValidate(), c.skillsReview(), c.skillsInstall(), c.skillsNew(),
		c.skillsCreate(), c.skillsCat(), c.skillsWrite(), enable, disable, rm, c.skillsReload(), c.skillsUsage(), c.skillsWithdraw(), c.skillsWithdrawals(), c.skillsReinstate())
}
