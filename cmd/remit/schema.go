package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/engagement"
)

func (c *cli) schema() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of an engagement file, for your editor",
		Example: "  remit schema > engagement.schema.json",
		Args:    arguments,
		RunE: action(func(context.Context, []string) error {
			c.Document(engagement.Schema)
			return nil
		}),
	}
}
