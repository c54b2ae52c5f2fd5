package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) check() *cobra.Command {
	return &cobra.Command{
		Use:     "check",
		Short:   "Verify the whole home, repair it, and name what cannot be repaired",
		Long:    "It also puts back what runs/ lacks, keeps your edits of output files, and finishes an \"rm\" that was cut short.",
		Example: "  remit check",
		Args:    arguments,
		RunE: c.at(func(ctx context.Context, at service.Service, _ []string) error {
			checked, err := service.CheckHome.Call(ctx, at, service.None{})
			if err != nil {
				return err
			}
			c.reportErasure(checked.Erased)
			for _, path := range checked.SetAside {
				c.Warn(fault.New("block_set_aside", "a file of the log was damaged; its copy is %s", path))
			}
			for _, path := range checked.Edited {
				c.Warn(fault.New("output_edited", "%s is not as the log has it, and is kept", path).WithHint("to get the log's, move it away and check again"))
			}
			if damage := checked.Damage.Err(); damage != nil {
				return c.Damaged(checked, damage, `the other runs are sound; "remit backup" keeps those, and "remit restore" adds an earlier backup`)
			}
			if len(checked.Incomplete) > 0 {
				return c.Damaged(checked, fault.New("import_incomplete", "the import of run %s has not finished", checked.Incomplete[0]), "run the same import again")
			}
			terminal.Show(c.Screen, checked, c.Sound)
			return nil
		}),
	}
}
