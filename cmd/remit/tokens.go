package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/service"
)

func (c *cli) tokens() *cobra.Command {
	var role, user string
	ls := &cobra.Command{Use: "ls", Short: "List the tokens", Example: "  remit tokens ls", Args: arguments, RunE: c.at(calling(c, service.ListTokens, nothing, c.Tokens))}
	issue := &cobra.Command{
		Use:   "new NAME",
		Short: "Make a token, and print it this once",
		Long: "A viewer reads the runs that its user has. An operator also starts and steers runs, and has skills of its own.\n" +
			"An admin has every run, and changes the shared library and the tokens.",
		Example: "  remit tokens new ci --role operator\n  remit tokens new ann-laptop --user ann --role operator",
		Args:    arguments,
		RunE: c.at(calling(c, service.NewToken, func(args []string) access.Identity {
			return access.Identity{Name: args[0], Role: access.Role(strings.ToLower(role)), User: user}
		}, func(issued access.Issued) {
			c.Out.Line("%s", issued.Secret)
			c.Err.Line("This %s token is not shown again: only its hash is kept.", string(issued.Role))
		})),
	}
	issue.Flags().StringVar(&role, "role", string(access.Viewer), "the token's `ROLE`: viewer, operator or admin")
	issue.Flags().StringVar(&user, "user", "", "the `USER` whose runs and skills it has (default NAME)")
	revoke := &cobra.Command{
		Use: "revoke NAME", Short: "End a token, in running servers too", Example: "  remit tokens revoke ci", Args: arguments,
		RunE: c.at(calling(c, service.RevokeToken, func(args []string) service.TokenRef { return service.TokenRef{Name: args[0]} },
			func(token access.Token) { c.Out.Line("The token %s is revoked.", token.Name) })),
	}
	return family(&cobra.Command{Use: "tokens", Short: "Manage who may use the server", Example: "  remit tokens new client --role viewer"}, ls, issue, revoke)
}
