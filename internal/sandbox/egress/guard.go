package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

const (
	dialTimeout   = 15 * time.Second
	lookupTimeout = 10 * time.Second
	// recheck is how long an open connection outlasts the time window.
	recheck = 250 * time.Millisecond
	// refusalsPerSecond keeps a sweep of forbidden ports from flooding the log.
	refusalsPerSecond = 200
	maxAddresses      = 8
)

// Options are what a Guard asks of its machine. What is nil is the machine's own.
type Options struct {
	Resolve Resolver
	Dial    func(context.Context, netip.AddrPort) (net.Conn, error)
	Now     func() time.Time
	// Own reports whether Remit itself listens on a port of this machine.
	Own func(port uint16) bool
	// Mask hides the run's secrets. A host's name that holds one is refused before its case is lost.
	Mask func(string) string
	// Pace, if set, waits for a connection's turn where other machines share the rate, which is 0 for none.
	Pace func(ctx context.Context, perSecond float64) error
}

// Guard enforces one run's scope, for all of its workers. It is safe for concurrent use.
type Guard struct {
	opts              Options
	limiter, refusals *rate.Limiter

	mu      sync.Mutex
	written event.Scope
	scope   scope
	open    map[*guarded]bool
}

// Recorder stores an event.Connection, or the event.ConnectionFailed that follows one. If it fails, nothing is connected.
type Recorder func(event.Data) error

// NewGuard returns the guard of a scope.
func NewGuard(s event.Scope, opts Options) (*Guard, error) {
	if opts.Resolve == nil {
		opts.Resolve = systemResolver
	}
	if opts.Dial == nil {
		opts.Dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", to.String())
		}
	}
	if opts.Mask == nil {
		opts.Mask = func(text string) string { return text }
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	g := &Guard{opts: opts, written: s, open: map[*guarded]bool{}, limiter: rate.NewLimiter(rate.Inf, 1), refusals: rate.NewLimiter(refusalsPerSecond, refusalsPerSecond)}
	return g, g.Narrow(event.ScopeNarrowed{})
}

func systemResolver(ctx context.Context, name string) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

func (g *Guard) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if name == localhost {
		return loopback, nil
	}
	found, err := g.opts.Resolve(ctx, name)
	addrs := make([]netip.Addr, len(found))
	for i, addr := range found {
		addrs[i] = addr.Unmap().WithZone("")
	}
	return addrs, err
}

// Narrow takes away from the scope, and closes the connections that are no longer in it.
func (g *Guard) Narrow(n event.ScopeNarrowed) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	written := g.written.Narrowed(n)
	parsed, err := parseScope(written)
	if err != nil {
		return err
	}
	if g.written, g.scope = written, parsed; written.Rate > 0 {
		g.limiter.SetLimit(rate.Limit(written.Rate))
	}
	for c := range g.open {
		// One that was made to a bare address may be to a name that is now excluded.
		if _, refused := parsed.admit(c.to, g.opts.Now()); refused != nil || (c.to.name == "" && excludesNames(n)) {
			_ = c.Conn.Close() // its user finds out, and closes it again
		}
	}
	return nil
}

func excludesNames(n event.ScopeNarrowed) bool {
	for _, typed := range n.Deny {
		if e, _ := parseEntry(typed, true); e.name != "" && !e.below {
			return true
		}
	}
	return false
}

func (g *Guard) current() scope {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.scope
}

// Dial connects to "host:port" if the scope allows it. The connection ends with
// ctx, with the time window, and when the scope is narrowed to leave it out.
func (g *Guard) Dial(ctx context.Context, via, hostport string, record Recorder) (net.Conn, error) {
	if masked := g.opts.Mask(hostport); masked != hostport {
		return nil, g.refuse(ctx, event.Connection{Via: via, Host: strings.ToValidUTF8(masked[:min(len(masked), 260)], "?")}, refuse("scope_refused", "", "the host's name holds a secret"), record)
	}
	host, digits, _ := net.SplitHostPort(hostport)
	port, err := strconv.ParseUint(digits, 10, 16)
	name, addr, ok := parseHost(host)
	t := target{name, addr, uint16(port)}
	attempt := event.Connection{Via: via, Host: cmp.Or(name, addr.String()), Port: t.port}
	if !ok || err != nil || port == 0 {
		attempt.Host = strings.ToValidUTF8(hostport[:min(len(hostport), 260)], "?")
		return nil, g.refuse(ctx, attempt, refuse("scope_refused", "", "%q is not a host and a port in their usual form", attempt.Host), record)
	}
	addrs, refused := g.candidates(ctx, t)
	var failed error
	for _, t.addr = range addrs {
		attempt.Address = t.addr.String()
		conn, no, err := g.try(ctx, t, attempt, record)
		if conn != nil || (err != nil && fault.Code(err) != "connection_failed") {
			return conn, err
		}
		failed, refused = cmp.Or(failed, err), no
	}
	if failed != nil {
		return nil, failed
	}
	return nil, g.refuse(ctx, attempt, refused, record)
}

// candidates returns the addresses to try, or why there are none.
func (g *Guard) candidates(ctx context.Context, t target) ([]netip.Addr, *refusal) {
	s := g.current()
	if refused := s.admitName(t, g.opts.Now()); refused != nil {
		return nil, refused
	}
	if t.name == "" {
		return []netip.Addr{t.addr}, nil
	}
	addrs, err := g.resolve(ctx, t.name)
	if err != nil || len(addrs) == 0 {
		return nil, refuse("host_not_found", "", "%s has no address that could be looked up", t.name)
	}
	for _, t.addr = range addrs { // an exclusion of any of its addresses excludes the name
		if _, refused := s.admit(t, g.opts.Now()); refused != nil && refused.Code == "scope_denied" {
			return []netip.Addr{t.addr}, nil
		}
	}
	return addrs[:min(len(addrs), maxAddresses)], nil
}

func (g *Guard) admit(ctx context.Context, t target) (rule string, refused *refusal) {
	s := g.current()
	if rule, refused = s.admit(t, g.opts.Now()); refused != nil {
		return "", refused
	}
	if g.opts.Own != nil && g.opts.Own(t.port) && isThisMachine(t.addr) {
		return "", refuse("scope_refused", "", "port %d of this machine is Remit's own", t.port)
	}
	if t.name == "" {
		return rule, s.admitBare(ctx, t, g.resolve)
	}
	return rule, nil
}

func isThisMachine(addr netip.Addr) bool {
	own, err := net.InterfaceAddrs()
	for _, one := range own {
		if p, err := netip.ParsePrefix(one.String()); err == nil && p.Addr().Unmap() == addr {
			return true
		}
	}
	return addr.IsLoopback() || err != nil
}

func (g *Guard) try(ctx context.Context, t target, attempt event.Connection, record Recorder) (net.Conn, *refusal, error) {
	if _, refused := g.current().admit(t, g.opts.Now()); refused != nil {
		return nil, refused, nil // and takes no turn at the rate
	}
	if err := g.awaitTurn(ctx); err != nil {
		return nil, nil, err
	}
	rule, refused := g.admit(ctx, t) // the scope may have changed during the wait
	if refused != nil {
		return nil, refused, nil
	}
	attempt.Allowed, attempt.Rule = true, rule
	if err := record(attempt); err != nil {
		return nil, nil, err
	}
	conn, err := g.opts.Dial(ctx, netip.AddrPortFrom(t.addr, t.port))
	if err != nil {
		if ctx.Err() == nil { // else its command has ended, which says nothing of the host
			if err := record(event.ConnectionFailed{Host: attempt.Host, Port: attempt.Port, Address: attempt.Address}); err != nil {
				return nil, nil, err
			}
		}
		return nil, nil, fault.New("connection_failed", "%s is in the scope, but did not answer: %w", attempt.Host, err)
	}
	return g.watch(ctx, conn, t), nil, nil
}

func (g *Guard) awaitTurn(ctx context.Context) error {
	if g.opts.Pace == nil {
		return g.limiter.Wait(ctx)
	}
	g.mu.Lock()
	perSecond := g.written.Rate
	g.mu.Unlock()
	return g.opts.Pace(ctx, perSecond)
}

func (g *Guard) refuse(ctx context.Context, attempt event.Connection, why *refusal, record Recorder) error {
	attempt.Code, attempt.Rule = why.Code, why.rule
	if err := record(attempt); err != nil {
		return err
	}
	_ = g.refusals.Wait(ctx) // it is refused either way
	return why.WithHint("the refusal is recorded; do not look for another way there")
}

// guarded is an open connection.
type guarded struct {
	net.Conn
	to    target
	close func()
}

func (c *guarded) Close() error {
	c.close()
	return nil
}

// CloseWrite passes on the end of what a client has to say.
func (c *guarded) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (g *Guard) watch(ctx context.Context, conn net.Conn, to target) net.Conn {
	ctx, cancel := context.WithCancel(ctx)
	c := &guarded{Conn: conn, to: to, close: cancel}
	g.mu.Lock()
	g.open[c] = true
	g.mu.Unlock()
	inScope := func() bool {
		_, refused := g.current().admit(to, g.opts.Now())
		return refused == nil && ctx.Err() == nil
	}
	if !inScope() { // it was narrowed during the dial
		_ = conn.Close()
	}
	go func() {
		tick := time.NewTicker(recheck)
		defer tick.Stop()
		for inScope() {
			select {
			case <-ctx.Done():
			case <-tick.C:
			}
		}
		_ = conn.Close() // nothing is left to do about a failure
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.open, c)
	}()
	return c
}
