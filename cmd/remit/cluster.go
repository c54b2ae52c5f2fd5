package main

import "github.com/spf13/cobra"

// nodeVerbs are those that run a node of a cluster, or show them.
func (c *cli) nodeVerbs() []*cobra.Command { return []*cobra.Command{c.serve()} }
