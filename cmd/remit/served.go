package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/client"
	"github.com/remit/remit/internal/fault"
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
		return nil
	}
}

// chooseServer lets an empty --server mean this machine's home.
func (c *cli) chooseServer(cmd *cobra.Command) {
	if c.serverFlag = cmd.Flags().Changed("server"); !c.serverFlag {
		c.server.URL = os.Getenv("REMIT_SERVER")
	}
	c.server.CA = cmp.Or(c.server.CA, os.Getenv("REMIT_SERVER_CA"))
	c.server.Token, c.server.Model, c.server.Warn = os.Getenv("REMIT_TOKEN"), os.Getenv("REMIT_MODEL"), c.options.Warn
}

func (c *cli) namedServer() (*client.Client, error) { return client.New(c.server) }

// sharedServer is the one that has advertised itself in the home. It is nil if there is none, or if a server was named.
func (c *cli) sharedServer() *client.Client {
	home, err := c.options.Home()
	if err != nil || c.server.URL != "" {
		return nil
	}
	return client.Shared(home, c.server)
}

func (c *cli) unserved() error {
	return client.Unsupported(strconv.Quote(c.verb), "it works on this machine's home: leave out --server, and unset REMIT_SERVER")
}

// served is a server as a place.
type served struct {
	*client.Client
	c *cli
}

func (s served) record(run string) record { return s.Record(run) }

func (s served) shares() shares { return s.Client }

func (s served) start(ctx context.Context, objective, agent string, settings app.Settings) (job, error) {
	j, err := s.Start(ctx, objective, agent, settings)
	return asJob(j), err
}

func (s served) demo(ctx context.Context, settings app.Settings) (job, error) {
	j, err := s.Demo(ctx, settings)
	return asJob(j), err
}

func (s served) resume(ctx context.Context, r app.Resumption) (job, *app.Plan, error) {
	j, plan, err := s.Resume(ctx, r)
	return asJob(j), plan, err
}

func (s served) send(ctx context.Context, r app.Resumption) (job, []string, error) {
	j, ids, err := s.Send(ctx, r)
	return asJob(j), ids, err
}

// carryOut only watches: the run is the server's, and goes on without this process.
func (s served) carryOut(ctx context.Context, j job) (*audit.Run, error) {
	c := s.c
	c.announce(j)
	err := c.watch(ctx, s, j)
	if err == nil {
		return s.Look(ctx, j.ID())
	}
	at := ""
	if c.serverFlag {
		at = " --server " + s.URL()
	}
	next := fmt.Sprintf("wait for it with: remit await %.8s%s, or stop it with: remit stop %.8[1]s%[2]s", j.ID(), at)
	if ctx.Err() == nil {
		return nil, fault.From(err).WithHint("run %.8s may still be at work; %s", j.ID(), next)
	}
	if c.json {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if run, err := s.Run(brief, j.ID()); err == nil {
			c.report(run)
		}
	}
	return nil, fault.New("interrupted", "no longer watching; run %.8s goes on at the server", j.ID()).WithHint("%s", next)
}
