// Package api serves a home over HTTP.
//
// The verbs of package service give the routes, the role that each needs and the
// OpenAPI description, so the three cannot drift apart. A caller can slow down
// only itself: runs write to the log, and everything here reads from it.
package api

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/library/withdrawal"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

const prefix = "/api/v1"

// Options say what Serve serves, and to whom.
type Options struct {
	Host *host.Host
	// Secrets are tokens that last as long as the process, by their secret.
	Secrets map[string]access.Identity
	// Names are host names by which clients reach the server, besides localhost and addresses.
	Names []string
	// Rate is the requests per second that one token may make. 0 takes 200.
	Rate int
	// Pages serves every path that is not the API's.
	Pages http.Handler
	// Trace writes a run as one page that opens offline.
	Trace func(ctx context.Context, w io.Writer, a *app.App, run string) error
	// MCP, if set, is served at /mcp to any token. Caller tells it whose a request is.
	MCP http.Handler
	TLS *tls.Config
	Log *slog.Logger
}

// server is the HTTP face of a host.
type server struct {
	opts    Options
	host    *host.Host
	home    *service.Home
	gate    *gate
	notices *notices
	// streams has an *atomic.Int32 for each token.
	streams sync.Map
	metrics *metrics
	// library is the shared catalog that the watcher last loaded.
	library atomic.Pointer[library.Catalog]
	// stopping ends the streams, which would otherwise never let the server go.
	stopping context.Context
}

// gracePeriod is how long requests in flight get when the server stops.
const gracePeriod = 5 * time.Second

// Serve answers on listener until ctx ends. The host's runs go on until it is closed.
func Serve(ctx context.Context, listener net.Listener, opts Options) error {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
		release, err := opts.Host.Listening(ctx, tcp.AddrPort().Port())
		if err != nil && ctx.Err() != nil {
			return listener.Close()
		} else if err != nil {
			return err
		}
		defer release()
	}
	group, serving := errgroup.WithContext(ctx)
	s := &server{opts: opts, host: opts.Host, notices: &notices{listeners: map[chan notice]bool{}}, stopping: serving}
	s.home = &service.Home{
		Host: s.host, Served: true, Trace: opts.Trace, LastGood: s.library.Load,
		Changed: func(run string, former ...string) { s.notices.publish(runChanged(run, former...)) },
	}
	s.gate, s.metrics = newGate(opts, s.host.Tokens()), newMetrics(s.host)
	listening := &http.Server{
		Handler: s.handler(Loopback(listener.Addr())), TLSConfig: opts.TLS, ErrorLog: slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	group.Go(func() error { return s.watchRuns(serving) })
	group.Go(func() error { return s.watchLibrary(serving) })
	withdrawn, _ := withdrawal.In(s.host.Log).Revisions() // what is missed here is announced
	group.Go(func() error { return s.watchWithdrawals(serving, withdrawn) })
	group.Go(func() error {
		if r := s.host.Replica(); r != nil {
			r.Follow(serving)
		}
		return nil
	})
	group.Go(func() error {
		if opts.TLS != nil {
			return listening.ServeTLS(listener, "", "")
		}
		return listening.Serve(listener)
	})
	group.Go(func() error {
		<-serving.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), gracePeriod)
		defer cancel()
		if listening.Shutdown(grace) != nil {
			return listening.Close()
		}
		return nil
	})
	err := group.Wait()
	if ctx.Err() != nil && (errors.Is(err, http.ErrServerClosed) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}

// Loopback reports whether only this machine can reach addr.
func Loopback(addr net.Addr) bool {
	tcp, ok := addr.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}

func (s *server) handler(loopback bool) http.Handler {
	mux, routes := http.NewServeMux(), s.routes()
	for _, r := range routes {
		mux.Handle(r.Method+" "+prefix+r.Path, s.guarded(r.Role, r.maxBody(), r.handle))
	}
	mux.Handle("/api/", s.guarded(access.Viewer, 0, func(c *call) error { return noRoute(c, mux) }))
	mux.Handle("GET /healthz", s.open(s.health))
	if scrape := promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{}); loopback {
		mux.Handle("GET /metrics", scrape)
	} else {
		mux.Handle("GET /metrics", s.guarded(access.Viewer, 0, passTo(scrape)))
	}
	if s.opts.MCP != nil {
		mux.Handle("/mcp", s.guarded(access.Viewer, maxJSON, s.untilStopping(passTo(s.opts.MCP))))
	}
	if s.opts.Pages != nil {
		mux.Handle("/", s.opts.Pages)
	}
	return s.observed(s.sameSite(mux))
}

func passTo(h http.Handler) func(*call) error {
	return func(c *call) error {
		h.ServeHTTP(c.w, c.r)
		return nil
	}
}

// untilStopping ends a request that may stay open when the server stops.
func (s *server) untilStopping(handle func(*call) error) func(*call) error {
	return func(c *call) error {
		ctx, cancel := context.WithCancel(c.ctx)
		defer cancel()
		defer context.AfterFunc(s.stopping, cancel)()
		c.ctx, c.r = ctx, c.r.WithContext(ctx)
		return handle(c)
	}
}

func noRoute(c *call, mux *http.ServeMux) error {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: c.r.URL}); pattern != "/api/" {
			c.w.Header().Add("Allow", method)
		}
	}
	if allowed := strings.Join(c.w.Header().Values("Allow"), " or "); allowed != "" {
		return fault.New("method_not_allowed", "%s does not take %s", c.r.URL.Path, c.r.Method).WithHint("use %s", allowed)
	}
	return fault.New("route_not_found", "there is no route %s", c.r.URL.Path).WithHint("see %s/openapi.json", prefix)
}

// health proves that the log and the index answer.
func (s *server) health(c *call) error {
	ctx, cancel := context.WithTimeout(c.ctx, 5*time.Second)
	defer cancel()
	if err := s.host.Sync(ctx, ""); err != nil {
		s.opts.Log.Error("unhealthy", "error", err)
		return fault.New("log_unavailable", "the log does not answer").WithHint("the server's own log has the cause")
	}
	return c.send(http.StatusOK, map[string]string{"status": "ok"})
}
