package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
)

func (c *cli) tokens() *cobra.Command {
	var role, user string
	ls := &cobra.Command{Use: "ls", Short: "List the tokens", Example: "  remit tokens ls", Args: arguments, RunE: c.onTokens(c.listTokens)}
	issue := &cobra.Command{
		Use:   "new NAME",
		Short: "Make a token, and print it this once",
		Long: "A viewer reads the runs that its user has. An operator also starts and steers runs, and has skills of its own.\n" +
			"An admin has every run, and changes the shared library and the tokens.",
		Example: "  remit tokens new ci --role operator\n  remit tokens new ann-laptop --user ann --role operator",
		Args:    arguments,
		RunE: c.onTokens(func(ctx context.Context, tokens keyring, args []string) error {
			role = strings.ToLower(role)
			issued, err := tokens.Issue(ctx, access.Identity{Name: args[0], Role: access.Role(role), User: user}, time.Now())
			switch {
			case err != nil:
				return err
			case c.json:
				c.report(issued)
			default:
				c.out.line("%s", issued.Secret)
				c.err.line("This %s token is not shown again: only its hash is kept.", role)
			}
			return nil
		}),
	}
	issue.Flags().StringVar(&role, "role", string(access.Viewer), "the token's `ROLE`: viewer, operator or admin")
	issue.Flags().StringVar(&user, "user", "", "the `USER` whose runs and skills it has (default NAME)")
	revoke := &cobra.Command{
		Use: "revoke NAME", Short: "End a token, in running servers too", Example: "  remit tokens revoke ci", Args: arguments,
		RunE: c.onTokens(func(ctx context.Context, tokens keyring, args []string) error {
			token, err := tokens.Revoke(ctx, args[0], time.Now())
			if err == nil && c.json {
				c.report(token)
			} else if err == nil {
				c.out.line("The token %s is revoked.", token.Name)
			}
			return err
		}),
	}
	return family(&cobra.Command{Use: "tokens", Short: "Manage who may use the server", Example: "  remit tokens new client --role viewer"}, ls, issue, revoke)
}

// keyring is the tokens of the home, or of a server.
type keyring interface {
	List(ctx context.Context) ([]access.Token, error)
	Issue(ctx context.Context, id access.Identity, now time.Time) (access.Issued, error)
	Revoke(ctx context.Context, name string, now time.Time) (access.Token, error)
}

func (c *cli) onTokens(work func(context.Context, keyring, []string) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		if c.server.URL != "" {
			return c.withPlace(func(at place) error { return work(ctx, at.(served).Tokens(), args) })
		}
		return app.WithTokens(c.options, func(tokens access.Tokens) error { return work(ctx, tokens, args) })
	})
}

func (c *cli) listTokens(ctx context.Context, tokens keyring, _ []string) error {
	all, err := tokens.List(ctx)
	switch {
	case err != nil:
		return err
	case c.json:
		c.report(map[string]any{"tokens": all})
	case len(all) == 0:
		c.err.line("No tokens yet. Make one with: remit tokens new NAME --role ROLE")
	default:
		rows := make([][]cell, len(all))
		for i, t := range all {
			state := cell{green, "in force"}
			if !t.Revoked.IsZero() {
				state = cell{dim, "revoked " + moment(t.Revoked)}
			}
			rows[i] = []cell{{bold, t.Name}, {plain, t.User}, {plain, string(t.Role)}, {plain, moment(t.Created)}, state}
		}
		c.out.table([]string{"NAME", "USER", "ROLE", "MADE", "STATE"}, rows)
	}
	return nil
}
