package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) models() *cobra.Command {
	return &cobra.Command{
		Use:   "models [PROVIDER[/NAME]]",
		Short: "List what is known of each model: its window, output limit, effort levels and prices",
		Long: "The facts come from config.yaml, then from the model's server, then from the built-in catalogue.\n" +
			"Only the servers of the default model and of a PROVIDER/NAME are asked. Listed prices are US dollars for a million tokens.",
		Example: "  remit models anthropic\n  remit models ollama/MODEL",
		Args:    arguments,
		RunE: c.at(func(ctx context.Context, at service.Service, args []string) error {
			all, err := service.ListModels.Call(ctx, at, service.ModelQuery{Only: cmp.Or(args...)})
			switch {
			case err != nil:
				return err
			case c.JSON:
				c.Report(all)
			case len(all.Models) == 0:
				c.Err.Line("The catalogue lists none. To ask about one: remit models %s/NAME", cmp.Or(args...))
			default:
				c.Models(all.Models)
			}
			return nil
		}),
	}
}
