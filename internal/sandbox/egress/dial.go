package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

const (
	dialTimeout = 15 * time.Second
	// recheck is how long an open connection outlasts the time window.
	recheck      = 250 * time.Millisecond
	maxAddresses = 8
)

// Recorder stores an event.Connection, or the event.ConnectionFailed that follows one. If it fails, nothing is connected.
type Recorder func(event.Data) error

// Dial connects to "host:port" if the scope allows it. The connection ends with
// ctx, with the time window, and when the scope is narrowed to leave it out.
func (g *Guard) Dial(ctx context.Context, via, hostport string, record Recorder) (*Conn, error) {
	if masked := g.opts.Mask(hostport); masked != hostport {
		return nil, g.refuse(ctx, event.Connection{Via: via, Host: strings.ToValidUTF8(masked[:min(len(masked), 260)], "?")}, refuse("scope_refused", "", "the host's name holds a secret"), record)
	}
	t, ok := parseTarget(hostport)
	attempt := event.Connection{Via: via, Host: t.Host(), Port: t.Port}
	if !ok {
		attempt.Host = strings.ToValidUTF8(hostport[:min(len(hostport), 260)], "?")
		return nil, g.refuse(ctx, attempt, refuse("scope_refused", "", "%q is not a host and a port in their usual form", attempt.Host), record)
	}
	addrs, refused := g.candidates(ctx, t)
	var failed error
	for _, t.Addr = range addrs {
		if t.Addr.IsValid() {
			attempt.Address = t.Addr.String()
		}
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

func parseTarget(hostport string) (Target, bool) {
	host, digits, _ := net.SplitHostPort(hostport)
	port, err := strconv.ParseUint(digits, 10, 16)
	name, addr, ok := parseHost(host)
	return Target{name, addr, uint16(port)}, ok && err == nil && port != 0
}

// Private reports whether "host:port" is on a command's own loopback, since the scope has no such port of the host's.
func (g *Guard) Private(hostport string) bool {
	t, _ := parseTarget(hostport)
	_, allowed := find(g.current().allow, t.Port, func(e entry) bool { return e.hasAddress(t.Addr) && (e.name != "" || e.first.IsLoopback()) })
	return t.Addr.IsLoopback() && !allowed
}

// candidates returns the addresses to try, or why there are none.
func (g *Guard) candidates(ctx context.Context, t Target) ([]netip.Addr, *Refusal) {
	s := g.current()
	if refused := s.admitName(t, g.opts.Now()); refused != nil {
		return nil, refused
	}
	if t.Name == "" {
		return []netip.Addr{t.Addr}, nil
	}
	addrs, err := g.resolve(ctx, t.Name)
	if (err != nil || len(addrs) == 0) && g.Scope().Upstream != "" {
		return []netip.Addr{{}}, nil
	} else if err != nil || len(addrs) == 0 {
		return nil, &Refusal{cause: fault.New("host_not_found", "%s has no address that could be looked up", t.Name)}
	}
	for _, t.Addr = range addrs { // an exclusion of any of its addresses excludes the name
		if _, refused := s.admit(t, g.opts.Now()); refused != nil && refused.cause.Code == "scope_denied" {
			return []netip.Addr{t.Addr}, nil
		}
	}
	return addrs[:min(len(addrs), maxAddresses)], nil
}

func (g *Guard) admit(ctx context.Context, t Target) (rule string, refused *Refusal) {
	s := g.current()
	if rule, refused = s.admit(t, g.opts.Now()); refused != nil {
		return "", refused
	}
	if g.opts.Own != nil && g.opts.Own(t.Port) && isThisMachine(t.Addr) {
		return "", refuse("scope_refused", "", "port %d of this machine is Remit's own", t.Port)
	}
	if excluded, found := find(s.deny, t.Port, func(e entry) bool {
		return t.Name == "" && e.exact() && !e.partial() && g.mayLeadTo(ctx, e.name, t.Addr)
	}); found {
		return "", refuse("scope_denied", excluded, "%s is an address of the excluded %s, or that cannot be looked up", t.Addr, excluded)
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

func (g *Guard) try(ctx context.Context, t Target, attempt event.Connection, record Recorder) (*Conn, *Refusal, error) {
	if _, refused := g.current().admit(t, g.opts.Now()); refused != nil {
		return nil, refused, nil // and takes no turn at the rate
	}
	if err := g.awaitTurn(ctx, ""); err != nil {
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
	conn, err := g.connect(ctx, t)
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

func (g *Guard) refuse(ctx context.Context, attempt event.Connection, why *Refusal, record Recorder) error {
	attempt.Code, attempt.Rule = why.cause.Code, why.Rule
	if err := record(attempt); err != nil {
		return err
	}
	g.Refused(ctx)
	return why
}

// Conn is an open connection to a target.
type Conn struct {
	net.Conn
	To     Target
	unseen atomic.Bool
	close  func()
}

// Unseen notes that its requests are not judged, so that it ends if the scope comes to exclude some.
func (c *Conn) Unseen() { c.unseen.Store(true) }

// Close implements net.Conn.
func (c *Conn) Close() error {
	c.close()
	return nil
}

// CloseWrite passes on the end of what a client has to say.
func (c *Conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (g *Guard) watch(ctx context.Context, conn net.Conn, to Target) *Conn {
	ctx, cancel := context.WithCancel(ctx)
	c := &Conn{Conn: conn, To: to, close: cancel}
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
