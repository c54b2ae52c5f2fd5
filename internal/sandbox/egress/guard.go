package egress

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/pace"
)

// refusalsPerSecond keeps a sweep of what is forbidden from flooding the log.
const refusalsPerSecond = 200

// Options are what a Guard asks of its machine. What is nil is the machine's own.
type Options struct {
	Resolve Resolver
	Dial    func(context.Context, netip.AddrPort) (net.Conn, error)
	Now     func() time.Time
	// Own reports whether Remit itself listens on a port of this machine.
	Own func(port uint16) bool
	// Mask hides the run's secrets. A host's name that holds one is refused before its case is lost.
	Mask func(string) string
	// Pace answers as a pace.Pacer does, where other machines share the rate.
	Pace func(context.Context, pace.Ask) (time.Duration, error)
}

// Guard enforces one run's scope, for all of its workers. It is safe for concurrent use.
type Guard struct {
	opts     Options
	refusals *rate.Limiter
	queues   sync.Map // of those who wait for a turn, by target
	excluded sync.Map // the last lookup of each name under deny

	mu       sync.Mutex
	written  event.Scope
	scope    scope
	open     map[*Conn]bool
	failures map[Target]int // in a row
}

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
	if opts.Pace == nil {
		var pacer pace.Pacer
		opts.Pace = func(_ context.Context, a pace.Ask) (time.Duration, error) { return pacer.Answer(a, time.Now()), nil }
	}
	g := &Guard{opts: opts, written: s, open: map[*Conn]bool{}, failures: map[Target]int{}, refusals: rate.NewLimiter(refusalsPerSecond, refusalsPerSecond)}
	return g, g.Narrow(event.ScopeNarrowed{})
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
	g.written, g.scope = written, parsed
	added := parsed.deny[len(parsed.deny)-len(n.Deny):]
	for c := range g.open {
		_, refused := parsed.admit(c.To, g.opts.Now())
		_, doubted := find(added, c.To.Port, func(e entry) bool {
			mayBe := c.To.Name == "" && e.exact() // a bare address may be that of the name
			return mayBe && !e.partial() || (mayBe || e.has(c.To)) && c.unseen.Load()
		})
		if refused != nil || doubted {
			_ = c.Conn.Close() // its user finds out, and closes it again
		}
	}
	return nil
}

func (g *Guard) current() scope {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.scope
}

// Scope is the scope as it is now.
func (g *Guard) Scope() event.Scope {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.written
}

// Refused is called after each refusal, and delays those that come too fast.
func (g *Guard) Refused(ctx context.Context) {
	_ = g.refusals.Wait(ctx) // it is refused either way
}
