package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/api"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/mcpserver"
	"github.com/remit/remit/internal/web"
)

const defaultListen = "127.0.0.1:7420"

// serving is how to serve a home.
type serving struct {
	app.Settings
	listen, cert, key string
	names             []string
	rate              int
	resume, noSignIn  bool
	level             slog.Level
	// page is where the printed URL leads.
	page string
	// clustered makes the server take the work of its home's commands.
	clustered bool
}

func (c *cli) serve() *cobra.Command {
	var s serving
	var j joining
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
		if err := j.settle(ctx, &s.Settings); err != nil {
			return err
		}
		if s.clustered = j.URL != "" || app.InCluster(c.options); s.clustered {
			c.options.Cluster = &j.Cluster
			c.logger(s.level) // it may have to wait for NATS
		} else if i := slices.IndexFunc(clusterOnly, cmd.Flags().Changed); i >= 0 {
			return fault.New("usage", "--%s is for a server of a cluster", clusterOnly[i]).WithHint("pass --nats URL too")
		} else if s.Workers == app.NoWorkers {
			return fault.New("usage", "--workers 0 leaves the work to other nodes, and there are none without a cluster").WithHint("pass --nats URL too")
		}
		return c.withHome(func(a *app.App) error { return c.serveHome(ctx, a, s) })
	})
	flags := cmd.Flags()
	listenFlag(cmd, &s)
	flags.StringSliceVar(&s.names, "host", nil, "a `NAME` by which clients reach the server, besides localhost and addresses")
	flags.StringVar(&s.cert, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	flags.StringVar(&s.key, "tls-key", "", "the certificate's key, in `FILE`")
	flags.StringVar(&s.Model, "model", "", "the `PROVIDER/NAME` of a run that names none (default $REMIT_MODEL)")
	flags.StringVar(&s.Workspace, "workspace", "", "the `DIR` of a run that names none; only admins can leave it (default the current one)")
	flags.IntVar(&s.rate, "rate", 200, "allow each token `N` requests a second")
	flags.BoolVar(&s.resume, "resume", false, "go on with the interrupted runs")
	flags.BoolVar(&s.noSignIn, "no-sign-in", false, "print the URL without a token, as for a service whose output is kept")
	flags.TextVar(&s.level, "log-level", slog.LevelInfo, "log from `LEVEL` up: debug, info, warn or error")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	j.flags(cmd, &s.Settings)
	flags.IntVar(&j.Replicas, "replicas", 1, "keep `N` copies of the cluster's streams; it never lowers them")
	flags.DurationVar(&j.Lease, "lease", 0, "the `TIME` after which a silent node's work is taken over, set when the streams are made (default 12s)")
	flags.StringSliceVar(&j.Monitors, "nats-monitor", nil, "check the settings of the NATS server whose monitoring port is at `URL`; may be repeated")
	c.workFlags(cmd, &s.Settings)
	flags.Lookup("workers").Usage += "; in a cluster, 0 leaves them to other nodes"
	check := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if flags.Changed("workers") && s.Workers == 0 {
			s.Workers = app.NoWorkers
			return nil
		}
		return check(cmd, args)
	}
	return cmd
}

func listenFlag(cmd *cobra.Command, s *serving) {
	cmd.Flags().StringVar(&s.listen, "listen", "", "serve at `HOST:PORT` (default "+defaultListen+", or a free port if that is taken)")
}

func (c *cli) serveHome(ctx context.Context, a *app.App, s serving) error {
	opts := api.Options{Secrets: map[string]access.Identity{}, Names: s.names, Rate: s.rate, Pages: web.Handler(), Trace: web.WriteTrace, Log: c.logger(s.level)}
	var err error
	if s.rate < 0 {
		return fault.New("usage", "--rate must be at least 1, not %d", s.rate)
	}
	if opts.TLS, err = s.tls(); err != nil {
		return err
	}
	if opts.Host, err = a.Host(s.Settings); err != nil {
		return err
	}
	defer opts.Host.Close()
	opts.MCP = mcpserver.New(opts.Host).Handler(api.Caller)
	opts.Host.Ended = func(run string, err error) {
		if err != nil {
			opts.Log.Warn("run interrupted", "run", run, "error", err)
		} else {
			opts.Log.Info("run at rest", "run", run)
		}
	}
	listener, err := s.open()
	if err != nil {
		return err
	}
	defer listener.Close()
	if name, _, _ := net.SplitHostPort(s.listen); name != "" && net.ParseIP(name) == nil && name != "localhost" {
		opts.Names = append(opts.Names, name)
	}
	if !api.Loopback(listener.Addr()) && opts.TLS == nil {
		c.options.Warn(fault.New("tls_off", "other machines can reach the server, and tokens will cross the network in the clear").WithHint("pass --tls-cert and --tls-key"))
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
	if err := opts.Host.Join(); err != nil {
		return err
	}
	if s.resume {
		if err := opts.Host.ResumeInterrupted(ctx, logResume(opts.Log)); err != nil {
			return err
		}
	}
	if c.json && !c.reported {
		c.report(map[string]string{"url": url})
	} else if !c.json {
		c.out.line("%s", url)
	}
	opts.Log.Info("serving", "address", listener.Addr().String(), "workspace", opts.Host.Workspace())
	defer opts.Log.Info("stopping")
	return api.Serve(ctx, listener, opts)
}

// logger writes JSON lines, or text on a terminal. Warnings go there too from now on.
func (c *cli) logger(level slog.Level) *slog.Logger {
	var handler slog.Handler = slog.NewJSONHandler(c.err.w, &slog.HandlerOptions{Level: level})
	if c.err.terminal {
		handler = slog.NewTextHandler(c.err.w, &slog.HandlerOptions{Level: level})
	}
	log := slog.New(handler)
	c.log.Store(log)
	return log
}

// admit adds the token that the environment sets.
func (c *cli) admit(secrets map[string]access.Identity) {
	secret := strings.TrimSpace(os.Getenv("REMIT_TOKEN"))
	if secret == "" {
		return
	}
	if secrets[secret] = (access.Identity{Name: "@env", Role: access.Admin}); len(secret) < 20 {
		c.options.Warn(fault.New("token_weak", "REMIT_TOKEN is short enough to guess").WithHint("use at least 20 random characters"))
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

func (s serving) tls() (*tls.Config, error) {
	if s.cert == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(s.cert, s.key)
	if err != nil {
		return nil, fault.New("tls_invalid", "the certificate cannot be used: %w", err).WithHint("--tls-cert and --tls-key take PEM files that belong together")
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

func (s serving) open() (listener net.Listener, err error) {
	switch {
	case s.listen == "":
		if listener, err = net.Listen("tcp", defaultListen); err != nil {
			listener, err = net.Listen("tcp", "127.0.0.1:0")
		}
	case strings.Trim(s.listen, "0123456789") == "": // a bare port stays on this machine
		listener, err = net.Listen("tcp", "127.0.0.1:"+s.listen)
	default:
		listener, err = net.Listen("tcp", s.listen)
	}
	if _, malformed := errors.AsType[*net.AddrError](err); malformed {
		return nil, fault.New("usage", "--listen takes HOST:PORT, not %q", s.listen).WithHint("write it like %s", defaultListen)
	} else if err != nil {
		return nil, fault.New("listen_failed", "the server cannot start: %v", err).WithHint("choose another address with --listen")
	}
	return listener, nil
}

func (s serving) url(addr net.Addr, opts api.Options) string {
	scheme := "http"
	if opts.TLS != nil {
		scheme = "https"
	}
	host, port, _ := net.SplitHostPort(addr.String())
	if len(opts.Names) > 0 && (opts.TLS != nil || !api.Loopback(addr)) {
		host = opts.Names[0]
	} else if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return fmt.Sprintf("%s://%s/%s", scheme, net.JoinHostPort(host, port), s.page)
}
