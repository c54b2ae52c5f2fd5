package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/mcpserver"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
)

func (c *cli) mcp() *cobra.Command {
	settings := &c.home.Settings
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let your own coding agent be the root, over MCP on stdio",
		Long: "Your agent starts this command, and gets tools to delegate, await, message, cancel and read the audit.\n" +
			"Work that is under way when it exits is interrupted, and goes on at its next await.",
		Example: "  remit mcp --model anthropic/MODEL --workspace ./shop",
		Args:    arguments,
		RunE: action(func(ctx context.Context, _ []string) error {
			return c.withHome(func(a *app.App) error { return c.serveStdio(ctx, a) })
		}),
	}
	cmd.Flags().StringVar(&settings.Model, "model", "", "the workers' model, as `PROVIDER/NAME` (default $REMIT_MODEL)")
	cmd.Flags().StringVar(&settings.Workspace, "workspace", "", "the `DIR` that the agents read (default the current one)")
	c.workFlags(cmd)
	return cmd
}

func (c *cli) serveStdio(ctx context.Context, a *app.App) error {
	c.Reported = true // stdout is the protocol's
	runs, err := host.ForServer(a, c.home.Settings)
	if err != nil {
		return err
	}
	defer runs.Close()
	if err = mcpserver.New(runs).Stdio(ctx, os.Stdin, os.Stdout); ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	} else if _, garbled := errors.AsType[*json.SyntaxError](err); garbled {
		return fault.New("usage", "stdin is not JSON-RPC, one message a line: %w", err).WithHint("have an MCP client start this command")
	}
	return err
}
