// Package gateway is a sandbox's only way to the network. It ends TLS, and so sees each request.
//
//	scope ▸ approval ▸ rate ▸ store ▸ add secrets ─▶ target
//	        store ◂ mask ◂ decompress ◂───────────────┘
//
// It changes as little as it can, since a tester's odd headers and paths are the test. That
// is why it reads HTTP/1 itself: net/http would respell and reorder headers, and refuse such paths.
package gateway

import (
	"context"
	"crypto/x509"
	"errors"
	"sync"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/secret"
)

// Options are what a Gateway works with.
type Options struct {
	Guard   *egress.Guard
	Logins  []event.Login
	Secrets secret.Set // that have the logins' values
	// Mask hides secrets in a body before it is cut and given to Store.
	Mask func(string) string
	// Notice is shown a response's headers before the client is, and each masked body before the next request is read.
	Notice func(text string)
	Store  func(ctx context.Context, content []byte) (digest string, err error)
}

// Gateway serves one turn. It is safe for concurrent use.
type Gateway struct {
	Options
	agreed    []event.Header
	trusted   []*x509.Certificate
	roots     func() *x509.CertPool
	authority *authority
	logins    []login
	hidden    secret.Set // the values that never enter the sandbox
}

// Caller is the call whose traffic it is. Its functions are used concurrently.
type Caller struct {
	// Record returns an event's seq once it is on disk.
	Record func(event.Data) (uint64, error)
	// Hold, if set, is asked before each write. It returns the seq of the request for approval, if it made one.
	Hold func(context.Context, Held) (uint64, error)
	// Note tells the agent what its program may hide.
	Note func(string)
}

// Held is something that needs approval.
type Held struct {
	// Kind is the same for all that one approval for the rest of the run covers.
	Kind string
	// Whole returns all of it, for the operator.
	Whole func() (string, error)
}

// New makes an authority whose key never leaves memory.
func New(opts Options) (*Gateway, error) {
	scope := opts.Guard.Scope()
	g := &Gateway{Options: opts, agreed: scope.Headers}
	var err error
	if g.trusted, err = egress.Certificates([]byte(scope.Trust)); err != nil {
		return nil, err
	}
	g.roots = sync.OnceValue(func() *x509.CertPool {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		for _, c := range g.trusted {
			pool.AddCert(c)
		}
		return pool
	})
	g.admitLogins()
	g.authority, err = newAuthority()
	return g, err
}

// Trusted returns, in PEM, what the sandbox must trust besides the system's authorities.
func (g *Gateway) Trusted() []byte {
	return egress.PEM(append([]*x509.Certificate{g.authority.cert}, g.trusted...))
}

var errNotStored = fault.New("proxy_failed", "it could not be recorded, so it was not sent")

// attempts records connections, and tells the agent of those that are refused.
func (c Caller) attempts(data event.Data) error {
	if a, ok := data.(event.Connection); ok && !a.Allowed && a.Via != "http" { // there the request says it
		c.Note("refused a connection to " + egress.Target{Name: a.Host, Port: a.Port}.String() + " (" + a.Code + ")")
	}
	if _, err := c.Record(data); err != nil {
		return errNotStored
	}
	return nil
}

// refuseConnection records that one which was made goes no further.
func (g *Gateway) refuseConnection(ctx context.Context, c Caller, via string, to egress.Target, why error) {
	refused := event.Connection{Via: via, Host: to.Host(), Port: to.Port, Code: fault.Code(why)}
	if r, ok := errors.AsType[*egress.Refusal](why); ok {
		refused.Rule = r.Rule
	}
	c.Note("refused a connection (" + refused.Code + "): " + fault.From(why).Message)
	_, _ = c.Record(refused) // it is refused either way
	g.Guard.Refused(ctx)
}
