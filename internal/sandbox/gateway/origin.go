package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"golang.org/x/net/http2"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/sandbox/egress"
)

// origin is a target as one connection of a client reaches it. It connects
// again if the target has hung up, as it will while a request is held.
type origin struct {
	*Gateway
	ctx           context.Context
	caller        Caller
	via, hostport string
	tls           *tls.Config // nil in clear
	lax           bool        // the client has accepted a certificate that does not verify
	two           bool        // it speaks HTTP/2
	backlog       backlog     // nil if each response is stored at once

	mu      sync.Mutex
	current *link
}

// link is one connection to a target.
type link struct {
	*peer
	conn   *egress.Conn
	tls    *event.TLS
	agreed string // by ALPN
	two    *http.ClientConn
	// writing is held until a request of HTTP/1 is out, which may be after its answer.
	writing sync.Mutex
}

func (g *Gateway) origin(ctx context.Context, c Caller, via, hostport string) *origin {
	return &origin{Gateway: g, ctx: ctx, caller: c, via: via, hostport: hostport}
}

var usualPorts = map[string]string{"http": "80", "https": "443"}

// originOf is that of a request for a whole URL.
func (g *Gateway) originOf(ctx context.Context, c Caller, via string, r *request) *origin {
	u := url.URL{Host: r.authority}
	o := g.origin(ctx, c, via, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usualPorts[r.scheme])))
	if r.scheme == "https" {
		o.tls = clientConfig(u.Hostname(), nil)
	}
	return o
}

// clientConfig takes whatever a target offers, since old servers are tested too. secure verifies.
func clientConfig(name string, protocols []string) *tls.Config {
	config := &tls.Config{ServerName: name, NextProtos: protocols, InsecureSkipVerify: true, MinVersion: tls.VersionTLS10}
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	return config
}

func (o *origin) dial() (*link, error) {
	conn, err := o.Guard.Dial(o.ctx, o.via, o.hostport, o.caller.attempts)
	if err != nil {
		return nil, err
	}
	return &link{peer: newPeer(o.ctx, conn), conn: conn}, nil
}

// secure puts a link under TLS, and notes what the target showed.
func (o *origin) secure(l *link) error {
	to, conn := l.conn.To, tls.Client(l.peer, o.tls)
	if err := conn.HandshakeContext(o.ctx); err != nil {
		failed := fault.New("connection_failed", "TLS with %s failed: %w", to, err).WithHint(`a client certificate or a scan of TLS needs "scope.opaque"`)
		if o.ctx.Err() == nil {
			o.caller.Note(failed.Text())
			_, _ = o.caller.Record(event.ConnectionFailed{Host: to.Host(), Port: to.Port, Address: address(to), Reason: err.Error()}) // nothing more is sent
		}
		return failed
	}
	state := conn.ConnectionState()
	chain, err := o.Store(o.ctx, egress.PEM(state.PeerCertificates))
	if err != nil {
		return errNotStored
	}
	l.peer, l.agreed = newPeer(o.ctx, conn), state.NegotiatedProtocol
	l.tls = &event.TLS{Name: o.tls.ServerName, Version: tls.VersionName(state.Version), Cipher: tls.CipherSuiteName(state.CipherSuite), Chain: chain}
	if err := o.verify(state.PeerCertificates, o.tls.ServerName); err != nil {
		l.tls.Problem = err.Error()
	}
	return nil
}

// verify takes a target's own certificate on trust, whatever its names and dates, if the scope has it.
func (g *Gateway) verify(chain []*x509.Certificate, name string) error {
	if slices.ContainsFunc(g.trusted, chain[0].Equal) {
		return nil
	}
	between := x509.NewCertPool()
	for _, c := range chain[1:] {
		between.AddCert(c)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{DNSName: name, Roots: g.roots(), Intermediates: between})
	return err
}

func unverified(l *link) *fault.Error {
	return fault.New("certificate_untrusted", "the certificate of %s does not verify (%s)", l.conn.To, l.tls.Problem).
		WithHint(`an operator can list it, or its authority, under "scope.trust"`)
}

func address(to egress.Target) string {
	if !to.Addr.IsValid() {
		return ""
	}
	return to.Addr.String()
}

// ready returns a link that can take a request.
func (o *origin) ready() (*link, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if l := o.current; l != nil && (l.two != nil && l.two.Err() == nil && l.two.Available() > 0 || l.two == nil && l.idle()) {
		return l, nil
	} else if l != nil && l.two == nil {
		_ = l.conn.Close()
	}
	o.current = nil
	l, err := o.dial()
	if err != nil {
		return nil, err
	}
	if o.tls != nil {
		if err = o.secure(l); err == nil && l.tls.Problem != "" && !o.lax {
			err = unverified(l)
		} else if err == nil && o.two != (l.agreed == http2.NextProtoTLS) {
			err = fault.New("connection_failed", "%s no longer speaks the same version of HTTP", l.conn.To)
		}
	}
	if err == nil && o.two {
		err = l.speakTwo()
	}
	if err != nil {
		_ = l.conn.Close()
		return nil, err
	}
	o.current = l
	return l, nil
}

func (o *origin) close() {
	if o != nil && o.current != nil {
		_ = o.current.conn.Close()
	}
}
