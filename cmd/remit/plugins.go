package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) plugins() *cobra.Command {
	enable, disable := c.switches("plugin", "release-tools", service.EnablePlugin, service.DisablePlugin, new(false))
	rm := c.remover(&cobra.Command{
		Short:   "Forget a plugin, and leave its folder as it is",
		Example: "  remit plugins rm release-tools",
	}, "Removed the link to %s. Its folder is untouched.", service.RemovePlugin)
	return c.libraryFamily(&cobra.Command{
		Use:     "plugins",
		Short:   "Link folders of Agent Plugins 1.0 and of Claude Code",
		Example: "  remit plugins link ./release-tools",
	}, c.pluginsLs(), c.pluginsLink(), enable, disable, rm)
}

func (c *cli) pluginsLs() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Short:   "List the plugins",
		Example: "  remit plugins ls --json",
		Args:    arguments,
		RunE:    c.at(calling(c, service.ListPlugins, nothing, c.Plugins)),
	}
}

func (c *cli) pluginsLink() *cobra.Command {
	var waive []string
	cmd := &cobra.Command{
		Use:   "link DIR",
		Short: "Scan a plugin's skills and agents, and add its folder to the library",
		Long: "The folder is read in place, so later changes to it take effect with no new scan.\n" +
			"Its MCP servers are checked and listed. Nothing of the plugin is run.",
		Example: "  remit plugins link ./release-tools",
		Args:    arguments,
	}
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		p, err := service.LinkPlugin.Call(ctx, at, service.LinkRequest{Folder: service.Folder{Path: args[0]}, Waive: waive})
		if err == nil {
			c.Linked(p)
		}
		return err
	})
	waiveFlag(cmd, &waive)
	return cmd
}
