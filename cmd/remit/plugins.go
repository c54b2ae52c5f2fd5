package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/fault"
)

func (c *cli) plugins() *cobra.Command {
	enable, disable := c.switches("plugin", "release-tools", shelf.SetPlugin)
	rm := c.remover(&cobra.Command{
		Short:   "Forget a plugin, and leave its folder as it is",
		Example: "  remit plugins rm release-tools",
	}, "Removed the link to %s. Its folder is untouched.", shelf.RemovePlugin)
	return libraryFamily(&cobra.Command{
		Use:     "plugins",
		Short:   "Link folders in the Agent Plugins 1.0 format",
		Example: "  remit plugins link ./release-tools",
	}, c.pluginsLs(), c.pluginsLink(), enable, disable, rm)
}

func (c *cli) pluginsLs() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Short:   "List the plugins",
		Example: "  remit plugins ls --json",
		Args:    arguments,
		RunE: c.inLibrary(func(ctx context.Context, library shelf, _ []string) error {
			plugins, err := library.Plugins(ctx)
			switch {
			case err != nil:
				return err
			case c.json:
				c.report(map[string]any{"plugins": plugins})
			case len(plugins) == 0:
				c.err.line("No plugins yet. Add one with: remit plugins link DIR")
			default:
				var rows [][]cell
				for _, p := range plugins {
					c.warnOfPlugin(p.Name, p.Warnings)
					rows = append(rows, []cell{
						{bold, p.Name}, {plain, brief(p.Version, 20)}, standing(p.Status), {plain, strconv.Itoa(len(p.Skills))},
						{plain, strconv.Itoa(len(p.Servers))}, {dim, p.ID}, {plain, p.Path},
					})
				}
				c.out.table([]string{"PLUGIN", "VERSION", "STATUS", "SKILLS", "SERVERS", "ID", "PATH"}, rows)
			}
			return nil
		}),
	}
}

func (c *cli) pluginsLink() *cobra.Command {
	var waive []string
	cmd := &cobra.Command{
		Use:   "link DIR",
		Short: "Scan a plugin's skills, and add its folder to the library",
		Long: "The folder is read in place, so later changes to it take effect with no new scan.\n" +
			"Its mcp.json is checked and listed. Nothing of the plugin is run.",
		Example: "  remit plugins link ./release-tools",
		Args:    arguments,
	}
	cmd.RunE = c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
		p, err := library.LinkPlugin(ctx, args[0], waive)
		if err != nil {
			return err
		}
		if c.warnOfPlugin(p.Name, p.Warnings); c.json {
			c.report(p)
		} else {
			c.out.line("Linked %s as %s, with %s and %s.", c.out.paint(bold, "%s", p.Name), p.ID, count(len(p.Skills), "skill"), count(len(p.Servers), "MCP server"))
		}
		return nil
	})
	waiveFlag(cmd, &waive)
	return cmd
}

func (c *cli) warnOfPlugin(name string, warnings []string) {
	for _, warning := range warnings {
		c.options.Warn(fault.New("plugin_part_skipped", "%s: %s", name, warning))
	}
}
