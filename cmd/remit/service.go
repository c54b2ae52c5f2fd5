package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/client"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/service"
)

type runE = func(*cobra.Command, []string) error

type work func(ctx context.Context, at service.Service, args []string) error

// at is an action on the server that was named, or else in the home, whose log is opened only if a verb needs it.
func (c *cli) at(do work) runE {
	return action(func(ctx context.Context, args []string) error {
		return c.with(func(at service.Service) error { return do(ctx, at, args) })
	})
}

func (c *cli) with(do func(service.Service) error) (err error) {
	var at service.Service = c.home.As(access.Local)
	if c.server.URL != "" {
		if at, err = client.New(c.server); err != nil {
			return err
		}
	}
	err = do(at)
	if closed := at.Close(); closed != nil && err == nil {
		c.Warn(closed) // the work is done and stored
	}
	return err
}

// working is at for a verb that sets a run to work, which a server of the home takes on if there is one.
func (c *cli) working(do work) runE {
	return action(func(ctx context.Context, args []string) error {
		use := func(at service.Service) error {
			const hint = `leave it out: "remit serve" and "remit worker" take their own`
			switch s := c.home.Settings; {
			case isLocal(at):
			case s.Sandbox != "":
				return service.Unsupported("--sandbox", hint)
			case s.Workers != 0:
				return service.Unsupported("--workers", hint)
			}
			return do(ctx, at, args)
		}
		if home, err := c.home.Options.Home(); err == nil && c.server.URL == "" {
			if shared := client.Shared(home, c.server); shared != nil {
				defer shared.Close()
				return use(shared)
			}
		}
		return c.with(use)
	})
}

func isLocal(at service.Service) bool {
	_, is := at.(*service.Local)
	return is
}

// onRun is at for a verb whose first argument is a RUN.
func (c *cli) onRun(do work) runE { return c.at(resolved(do)) }

// resolved turns the first argument into a run's id.
func resolved(do work) work {
	return func(ctx context.Context, at service.Service, args []string) (err error) {
		if strings.EqualFold(filepath.Ext(args[0]), ".zip") {
			return fault.New("run_not_found", "%s is a file, and this command takes a run", args[0]).WithHint("add it to the home first: remit import %s", args[0])
		}
		if args[0], err = at.Resolve(ctx, args[0]); err != nil {
			return err
		}
		return do(ctx, at, args)
	}
}

// calling is the work of a command that is one verb: it makes the request from the arguments, and prints the result.
func calling[In, Out any](c *cli, verb service.Verb[In, Out], request func(args []string) In, text func(Out)) work {
	return func(ctx context.Context, at service.Service, args []string) error {
		return showing(c, text)(verb.Call(ctx, at, request(args)))
	}
}

func nothing([]string) service.None { return service.None{} }

func theRun(args []string) service.RunRef { return service.RunRef{Run: args[0]} }

func theDelegation(args []string) service.DelegationRef {
	return service.DelegationRef{Run: args[0], Delegation: args[1]}
}

func showRun(ctx context.Context, at service.Service, id string) (*audit.Run, error) {
	return service.ShowRun.Call(ctx, at, service.RunRef{Run: id})
}
