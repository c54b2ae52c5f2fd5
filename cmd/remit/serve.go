package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/api"
	"github.com/remit/remit/internal/frontend/client"
	"github.com/remit/remit/internal/frontend/mcpserver"
	"github.com/remit/remit/internal/frontend/web"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/workspace"
)

// serving is how to serve a home.
type serving struct {
	duty             host.Duty
	listen           address
	cert, key        string
	names            []string
	rate             int
	resume, noSignIn bool
	level            slog.Level
	// page is where the printed URL leads.
	page string
	// clustered makes the server take the work of its home's commands.
	clustered bool
}

func (c *cli) serve() *cobra.Command {
	var s serving
	var j joining
	settings := &c.home.Settings
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the trace UI, the HTTP API and MCP",
		Long: "The URL that it prints signs a browser in, as an admin, until the server stops.\n" +
			"Programs use a token from \"remit tokens new\", or the admin token in $REMIT_TOKEN.",
		Example: "  remit serve --model anthropic/MODEL --workspace ./shop\n" +
			"  remit serve --listen :8443 --host remit.example --tls-cert cert.pem --tls-key key.pem --resume\n" +
			"  remit serve --nats nats://nats1:4222,nats://nats2:4222,nats://nats3:4222 --replicas 3 --workers 0",
		Args: arguments,
	}
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		if err := j.settle(ctx); err != nil {
			return err
		}
		if cmd.Flags().Changed("workers") && settings.Workers == 0 {
			settings.Workers, c.home.Options.Sandbox = host.NoWorkers, nil
		}
		if s.clustered = j.URL != "" || app.InCluster(c.home.Options); s.clustered {
			c.home.Options.Cluster, s.duty = &j.ClusterOptions, j.duty
			c.logger(s.level) // it may have to wait for NATS
		} else if i := slices.IndexFunc(clusterOnly, cmd.Flags().Changed); i >= 0 {
			return fault.New("usage", "--%s is for a server of a cluster", clusterOnly[i]).WithHint("pass --nats URL too")
		} else if settings.Workers == host.NoWorkers {
			return fault.New("usage", "--workers 0 leaves the work to other nodes, and there are none without a cluster").WithHint("pass --nats URL too")
		}
		return c.withHome(func(a *app.App) error { return c.serveHome(ctx, a, s) })
	})
	flags := cmd.Flags()
	s.listen.flag(cmd)
	flags.StringSliceVar(&s.names, "host", nil, "a `NAME` by which clients reach the server, besides localhost and addresses; may be repeated")
	flags.StringVar(&s.cert, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	flags.StringVar(&s.key, "tls-key", "", "the certificate's key, in `FILE`")
	flags.StringVar(&settings.Model, "model", "", "the `PROVIDER/NAME` of a run that names none (default $REMIT_MODEL)")
	flags.StringVar(&settings.Workspace, "workspace", "", "the `DIR` of a run that names none; only admins can leave it (default the current one)")
	flags.Var(whole(&s.rate, 200, 1), "request-rate", "allow each token `N` requests a second")
	flags.BoolVar(&s.resume, "resume", false, "go on with the interrupted runs")
	flags.BoolVar(&s.noSignIn, "no-sign-in", false, "print the URL without a token, as for a service whose output is kept")
	logLevelFlag(cmd, &s.level)
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	j.flags(cmd)
	flags.Var(whole(&j.Replicas, 1, 1), "replicas", "keep `N` copies of the cluster's streams; it never lowers them")
	flags.DurationVar(&j.Lease, "lease", 0, "the `TIME` after which a silent node's work is taken over, set when the streams are made (default 12s)")
	flags.StringSliceVar(&j.Monitors, "nats-monitor", nil, "check the settings of the NATS server whose monitoring port is at `URL`; may be repeated")
	c.workFlags(cmd)
	workers := flags.Lookup("workers")
	workers.Value, workers.Usage = whole(&settings.Workers, 0, 0), workers.Usage+"; in a cluster, 0 leaves them to other nodes"
	return cmd
}

func (c *cli) serveHome(ctx context.Context, a *app.App, s serving) error {
	opts := api.Options{Secrets: map[string]access.Identity{}, Names: s.names, Rate: s.rate, Pages: web.Handler(), Trace: web.WriteTrace, Log: c.logger(s.level)}
	var err error
	if opts.TLS, err = s.tls(); err != nil {
		return err
	}
	if opts.Host, err = host.ForServer(a, c.home.Settings); err != nil {
		return err
	}
	defer opts.Host.Close()
	if _, err := workspace.Resolve(opts.Host.Workspace, a.Dir); err != nil && s.page == "" { // the demo serves only to show its run
		c.Warn(fmt.Errorf("runs can be watched here, but a new one must name a folder: %w", err))
	}
	opts.MCP = mcpserver.New(opts.Host).Handler(api.Caller)
	opts.Host.Ended = func(run string, err error) {
		if err != nil {
			opts.Log.Warn("run interrupted", "run", run, "error", err)
		} else {
			opts.Log.Info("run finished", "run", run)
		}
	}
	listener, err := s.listen.open()
	if err != nil {
		return err
	}
	defer listener.Close()
	if name, _, _ := net.SplitHostPort(s.listen.String()); name != "" && net.ParseIP(name) == nil && name != "localhost" {
		opts.Names = append(opts.Names, name)
	}
	if !api.Loopback(listener.Addr()) && opts.TLS == nil {
		c.Warn(fault.New("tls_off", "other machines can reach the server, and tokens will cross the network in the clear").WithHint("pass --tls-cert and --tls-key"))
	}
	url := s.url(listener.Addr(), opts)
	c.admit(opts.Secrets)
	if !s.noSignIn {
		secret := access.NewSecret()
		opts.Secrets[secret], url = access.Identity{Name: "@sign-in", Role: access.Admin}, url+"#token="+secret
	}
	if s.clustered {
		withdraw, err := c.advertise(listener.Addr(), opts)
		if err != nil {
			return err
		}
		defer withdraw()
	}
	if err := opts.Host.Join(s.duty); err != nil {
		return err
	}
	if s.resume {
		if err := opts.Host.ResumeInterrupted(ctx, logResume(opts.Log)); err != nil {
			return err
		}
	}
	if c.JSON && !c.Reported {
		c.Report(map[string]string{"url": url})
	} else if !c.JSON {
		c.Out.Line("%s", url)
	}
	opts.Log.Info("serving", "address", listener.Addr().String(), "workspace", opts.Host.Workspace)
	defer opts.Log.Info("stopping")
	return api.Serve(ctx, listener, opts)
}

// admit adds the token that the environment sets.
func (c *cli) admit(secrets map[string]access.Identity) {
	secret := strings.TrimSpace(os.Getenv("REMIT_TOKEN"))
	if secret == "" {
		return
	}
	if secrets[secret] = (access.Identity{Name: "@env", Role: access.Admin}); len(secret) < 20 {
		c.Warn(fault.New("token_weak", "REMIT_TOKEN is short enough to guess").WithHint("use at least 20 random characters"))
	}
}

func logResume(log *slog.Logger) func(string, error) {
	return func(run string, err error) {
		if err != nil {
			log.Warn("run not resumed", "run", run, "code", fault.Code(err), "error", err)
		} else {
			log.Info("run resumed", "run", run)
		}
	}
}

// advertise lets the commands of this home hand their work to the server, with the rights that they have in the home.
func (c *cli) advertise(addr net.Addr, opts api.Options) (withdraw func(), err error) {
	home, err := c.home.Options.Home()
	if err != nil {
		return nil, err
	}
	secret := access.NewSecret()
	opts.Secrets[secret] = access.Local
	return client.Advertise(home, addr, opts.TLS, secret)
}
