package main

import (
	"cmp"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

// Handing a verb's work to a server.

// nodes are the verbs that are this machine's own, whatever $REMIT_SERVER says.
var nodes = []string{"serve", "worker"}

func (c *cli) serverFlags(root *cobra.Command) {
	root.PersistentFlags().StringVar(&c.server.URL, "server", "", "hand the work to the server at `URL`, with the token in $REMIT_TOKEN (default $REMIT_SERVER)")
	root.PersistentFlags().StringVar(&c.server.CA, "server-ca", "", "trust the authority in the PEM `FILE` for that server (default $REMIT_SERVER_CA)")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if c.verb = cmd.CommandPath(); !cmd.HasParent() || cmd.Parent() != root || !slices.Contains(nodes, cmd.Name()) {
			c.chooseServer(cmd)
		} else if c.server.URL != "" {
			return verbError{c.unserved()}
		}
		if c.home.Workspace != "" && c.server.URL != "" {
			return verbError{service.Unsupported("--workspace", "leave it out: a server shows the library as it is seen from its own")}
		}
		return nil
	}
}

// chooseServer lets an empty --server mean this machine's home.
func (c *cli) chooseServer(cmd *cobra.Command) {
	if c.serverFlag = cmd.Flags().Changed("server"); !c.serverFlag {
		c.server.URL = os.Getenv("REMIT_SERVER")
	}
	c.server.CA = cmp.Or(c.server.CA, os.Getenv("REMIT_SERVER_CA"))
	c.server.Token, c.server.Model, c.server.Warn = os.Getenv("REMIT_TOKEN"), os.Getenv("REMIT_MODEL"), c.Warn
}

func (c *cli) unserved() error {
	return service.Unsupported(strconv.Quote(c.verb), "it works on this machine's home: leave out --server, and unset REMIT_SERVER")
}
