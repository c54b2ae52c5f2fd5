package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/home/host"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) integrations() *cobra.Command {
	return family(&cobra.Command{
		Use:     "integrations",
		Short:   "List the tools that hold credentials, and log them in",
		Example: "  remit integrations login lark-cli\n  remit integrations status lark-cli",
	}, &cobra.Command{
		Use:     "ls",
		Short:   "List the integrations",
		Example: "  remit integrations ls --json",
		Args:    arguments,
		RunE:    c.at(calling(c, service.ListIntegrations, nothing, c.Integrations)),
	}, c.onIntegration(&cobra.Command{
		Use:     "status NAME",
		Short:   "Ask an integration's tool whether it is logged in",
		Example: "  remit integrations status lark-cli",
	}, c.integrationStatus), c.onIntegration(&cobra.Command{
		Use:     "login NAME",
		Short:   "Run an integration's login, and show what it prints until it ends",
		Example: "  remit integrations login lark-cli",
	}, c.logIn))
}

func (c *cli) onIntegration(cmd *cobra.Command, do func(context.Context, service.Service, service.IntegrationRequest) error) *cobra.Command {
	var in service.IntegrationRequest
	cmd.Args, cmd.RunE = arguments, c.at(func(ctx context.Context, at service.Service, args []string) error {
		in.Name = args[0]
		return do(ctx, at, in)
	})
	secretFlag(cmd, &in.Secrets)
	return cmd
}

func (c *cli) integrationStatus(ctx context.Context, at service.Service, in service.IntegrationRequest) error {
	status, err := service.IntegrationStatus.Call(ctx, at, in)
	if err != nil {
		return err
	}
	if terminal.Show(c.Screen, status, func(host.IntegrationStatus) { c.Out.Write(status.Output) }); !status.OK {
		return fault.New("integration_failed", "the status command of %q has failed", in.Name).WithHint("log in with: remit integrations login %s", in.Name)
	}
	return nil
}

// logIn shows the output as progress, since a person must read it also with --json.
func (c *cli) logIn(ctx context.Context, at service.Service, in service.IntegrationRequest) error {
	login, err := service.LogIn.Call(ctx, at, in)
	for shown := ""; err == nil; login, err = nextOfLogin(ctx, at, in.Name) {
		c.Err.Write(strings.TrimPrefix(login.Output, shown))
		if shown = login.Output; login.Running {
			continue
		} else if *login.Exit != 0 {
			return fault.New("integration_failed", "the login of %q has ended with status %d", in.Name, *login.Exit).WithHint("mend what it says, and log in again")
		}
		terminal.Show(c.Screen, login, func(host.LoginState) { c.Out.Line("%s is logged in.", in.Name) })
		break
	}
	return err
}

func nextOfLogin(ctx context.Context, at service.Service, name string) (host.LoginState, error) {
	select {
	case <-ctx.Done():
		return host.LoginState{}, context.Cause(ctx)
	case <-time.After(200 * time.Millisecond):
	}
	list, err := service.ListIntegrations.Call(ctx, at, service.None{})
	i := slices.IndexFunc(list.Integrations, func(i service.Integration) bool { return i.Name == name && i.Login != nil })
	if i < 0 {
		return host.LoginState{}, cmp.Or[error](err, fault.New("integration_failed", "the server no longer knows of the login").WithHint("log in again"))
	}
	return *list.Integrations[i].Login, nil
}
