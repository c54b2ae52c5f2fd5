package api

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
)

const (
	defaultRate = 200
	// Wrong tokens that one address may try each second, and at once.
	guessRate, guessBurst = 5, 100
	maxLimiters           = 10_000
	// bodyTimeout is how long a request's body may take to arrive.
	bodyTimeout = 10 * time.Minute
)

// gate decides whose a request is, and whether it may go on.
type gate struct {
	secrets           map[string]access.Identity
	tokens            access.Tokens
	requests, guesses limiters
}

func newGate(opts Options, tokens access.Tokens) *gate {
	perSecond := cmp.Or(opts.Rate, defaultRate)
	return &gate{
		secrets: opts.Secrets, tokens: tokens,
		requests: limiters{rate: perSecond, burst: 5 * perSecond}, guesses: limiters{rate: guessRate, burst: guessBurst},
	}
}

var errUnauthorized = fault.New("unauthorized", "the request has no token in force").
	WithHint(`send "Authorization: Bearer TOKEN", or open the URL that "remit serve" printed`)

func (g *gate) admit(r *http.Request) (access.Identity, error) {
	if bearer(r) == "" {
		return access.Identity{}, errUnauthorized
	}
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	guesses := g.guesses.of(address)
	if guesses.Tokens() < 1 {
		return access.Identity{}, fault.New("rate_limited", "this address has tried too many wrong tokens").WithHint("wait a second")
	}
	id, err := g.identify(r)
	if errors.Is(err, errUnauthorized) {
		guesses.Allow()
	} else if err == nil && !g.requests.of(id.Name).Allow() {
		err = fault.New("rate_limited", "the token %q makes more than %d requests a second", id.Name, g.requests.rate).WithHint("wait a second")
	}
	return id, err
}

func (g *gate) identify(r *http.Request) (access.Identity, error) {
	given := bearer(r)
	for secret, id := range g.secrets {
		if access.Same(secret, given) {
			return id, nil
		}
	}
	id, known, err := g.tokens.Identify(r.Context(), given)
	if err == nil && !known {
		err = errUnauthorized
	}
	return id, err
}

func bearer(r *http.Request) string {
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return ""
}

// limiters has a limit for each key, and forgets them all when there are too many.
type limiters struct {
	rate, burst int

	mu    sync.Mutex
	byKey map[string]*rate.Limiter
}

func (l *limiters) of(key string) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byKey[key] == nil {
		if l.byKey == nil || len(l.byKey) == maxLimiters {
			l.byKey = map[string]*rate.Limiter{}
		}
		l.byKey[key] = rate.NewLimiter(rate.Limit(l.rate), l.burst)
	}
	return l.byKey[key]
}

type callerKey struct{}

// Caller returns whose request ctx belongs to. Outside a request it has no role.
func Caller(ctx context.Context) access.Identity {
	id, _ := ctx.Value(callerKey{}).(access.Identity)
	return id
}

// guarded serves a caller with the role.
func (s *server) guarded(role access.Role, maxBody int64, handle func(*call) error) http.Handler {
	return s.open(func(c *call) (err error) {
		if c.caller, err = s.gate.admit(c.r); err != nil {
			return err
		}
		c.w.actor = c.caller.Name
		if err := c.caller.Require(role); err != nil {
			return err
		}
		c.service = s.home.As(c.caller)
		c.ctx = context.WithValue(c.ctx, callerKey{}, c.caller)
		c.r = c.r.WithContext(c.ctx)
		most := max(maxBody, 1<<10)
		if c.r.ContentLength > most {
			return unreadable(&http.MaxBytesError{Limit: most})
		}
		c.r.Body = http.MaxBytesReader(c.w.ResponseWriter, c.r.Body, most)
		if c.r.ContentLength != 0 {
			_ = http.NewResponseController(c.w).SetReadDeadline(time.Now().Add(bodyTimeout)) // it fails only on a closed connection
		}
		return handle(c)
	})
}

// open serves anyone.
func (s *server) open(handle func(*call) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{ctx: r.Context(), w: w.(*recorder), r: r}
		c.w.Header().Set("Cache-Control", "no-store")
		c.w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
		if err := handle(c); err != nil {
			c.fail(err)
		}
	})
}

// sameSite keeps other sites' pages out. One that points its own name at this
// machine sends that name as Host; an address cannot be pointed anywhere.
func (s *server) sameSite(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		if err := s.checkSite(r); err != nil {
			s.open(func(*call) error { return err }).ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (s *server) checkSite(r *http.Request) error {
	named := func(name string) bool {
		return slices.ContainsFunc(s.opts.Names, func(n string) bool { return strings.EqualFold(n, name) })
	}
	name := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	if _, err := netip.ParseAddr(name); err != nil && !strings.EqualFold(name, "localhost") && !named(name) {
		return fault.New("host_refused", "this server does not go by the name %q", name).WithHint("start it with --host for that name")
	}
	if given := r.Header.Get("Origin"); given != "" {
		// A proxy in front may change Host, so a name that was given to the server is its own too.
		if origin, err := url.Parse(given); err != nil || (!strings.EqualFold(origin.Host, r.Host) && !named(origin.Hostname())) {
			return fault.New("origin_refused", "pages of %q may not use this server", given)
		}
	}
	return nil
}
