package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/model"
)

func (c *cli) models() *cobra.Command {
	return &cobra.Command{
		Use:   "models [PROVIDER[/NAME]]",
		Short: "List what is known of each model: its window, output limit, effort levels and prices",
		Long: "The facts come from config.yaml, then from the model's server, then from the built-in catalogue.\n" +
			"Only the servers of the default model and of a PROVIDER/NAME are asked. Listed prices are US dollars for a million tokens.",
		Example: "  remit models anthropic\n  remit models ollama/MODEL",
		Args:    arguments,
		RunE: c.inPlace(func(ctx context.Context, at place, args []string) error {
			all, err := at.Models(ctx, cmp.Or(args...))
			switch {
			case err != nil:
				return err
			case c.json:
				c.report(all)
			case len(all.Models) == 0:
				c.err.line("The catalogue lists none. To ask about one: remit models %s/NAME", cmp.Or(args...))
			default:
				c.printModels(all.Models)
			}
			return nil
		}),
	}
}

func (c *cli) printModels(all []app.KnownModel) {
	rows := make([][]cell, len(all))
	for i, m := range all {
		name := cell{plain, m.Name}
		if m.Default {
			name = cell{bold, m.Name + " (default)"}
		}
		sources := slices.DeleteFunc([]string{string(m.ContextWindow.Source), string(m.OutputLimit.Source), string(m.Efforts.Source), string(m.Price.Source)},
			func(source string) bool { return source == "" })
		rows[i] = []cell{
			name, factCell(m.ContextWindow, strconv.Itoa), factCell(m.OutputLimit, strconv.Itoa),
			factCell(m.Price, func(p model.Price) string { return fmt.Sprintf("%.4g / %.4g", p.Input, p.Output) }),
			{dim, cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(sources))), ", "), "-")},
			factCell(m.Efforts, func(levels []string) string { return cmp.Or(strings.Join(levels, " "), "-") }),
		}
	}
	c.out.table([]string{"MODEL", "WINDOW", "OUTPUT", "PRICE IN / OUT", "FROM", "EFFORTS"}, rows)
	if m := all[0]; m.Silent {
		c.err.line("The server of %s did not answer. See: remit doctor --model %[1]s", m.Name)
	}
}

func factCell[T any](f model.Fact[T], text func(T) string) cell {
	if !f.Known() {
		return cell{dim, "unknown"}
	}
	return cell{plain, text(f.Value)}
}
