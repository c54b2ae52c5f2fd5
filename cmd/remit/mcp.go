package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/mcpserver"
)

func (c *cli) mcp() *cobra.Command {
	var settings app.Settings
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let your own coding agent be the root, over MCP on stdio",
		Long: "Your agent starts this command, and gets tools to delegate, await, message, cancel and read the audit.\n" +
			"Work that is under way when it exits is interrupted, and goes on at its next await.",
		Example: "  remit mcp --model anthropic/MODEL --workspace ./shop",
		Args:    arguments,
		RunE: c.inHome(func(ctx context.Context, a *app.App, _ []string) error {
			c.reported = true // stdout is the protocol's
			host, err := a.Host(settings)
			if err != nil {
				return err
			}
			defer host.Close()
			if err = mcpserver.New(host).Stdio(ctx, os.Stdin, os.Stdout); ctx.Err() != nil || errors.Is(err, io.EOF) {
				return nil
			} else if _, garbled := errors.AsType[*json.SyntaxError](err); garbled {
				return fault.New("usage", "stdin is not JSON-RPC, one message a line: %w", err).WithHint("have an MCP client start this command")
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&settings.Model, "model", "", "the workers' model, as `PROVIDER/NAME` (default $REMIT_MODEL)")
	cmd.Flags().StringVar(&settings.Workspace, "workspace", "", "the `DIR` that the agents read (default the current one)")
	c.workFlags(cmd, &settings)
	return cmd
}
