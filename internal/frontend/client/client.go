// Package client is the service.Service of a server, over the HTTP API. It fails with the same codes as a home.
//
// A request that could take effect twice is never sent twice. Only following a
// run, and starting one under a key, go on through an outage.
package client

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/base/fault"
)

// Options say which server to ask, and as whom.
type Options struct {
	// URL may end in "#token=…", as a server prints it, which then stands in for an empty Token.
	URL, Token string
	// CA is a PEM file of the authorities to trust, in place of the system's.
	CA string
	// Model is for a new run that names none. If it is empty too, the server chooses.
	Model string
	// Warn is told of what stops nothing, such as a wait for the server.
	Warn func(error)
}

// Client is safe for concurrent use.
type Client struct {
	opts Options
	// home is set if the server shares it, and so sees the same files.
	home string

	mu sync.Mutex
	at *endpoint

	// waiting is set from the warning of an outage until the next answer.
	waiting atomic.Bool
	// takeover is how long a run may be interrupted before no other server is expected to go on with it.
	takeover time.Duration
	// outage is how long a follower waits for the server.
	outage time.Duration
}

type endpoint struct {
	url, token string
	http       *http.Client
}

func newClient(opts Options) *Client {
	if opts.Warn == nil {
		opts.Warn = func(error) {}
	}
	return &Client{opts: opts, takeover: 25 * time.Second, outage: 10 * time.Minute}
}

func newEndpoint(address, token string, trust *tls.Config, proxy func(*http.Request) (*url.URL, error)) *endpoint {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.Proxy = trust, proxy
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // secrets go nowhere else
	return &endpoint{url: address, token: token, http: &http.Client{Transport: transport, CheckRedirect: stay}}
}

// New checks the options. It sends nothing.
func New(opts Options) (*Client, error) {
	u, err := url.Parse(strings.TrimSpace(opts.URL))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		// It is not quoted, since it may hold a token.
		return nil, fault.New("server_invalid", "the server's URL must start with http:// or https://, name a host, and have no user or query").WithHint("write it like https://remit.example:8443")
	}
	token := strings.TrimSpace(opts.Token)
	if printed, ok := strings.CutPrefix(u.Fragment, "token="); ok && token == "" {
		token = printed
	}
	address := u.Scheme + "://" + u.Host + strings.TrimRight(u.EscapedPath(), "/")
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fault.New("token_missing", "there is no usable token for %s", address).WithHint(`set REMIT_TOKEN to one from "remit tokens new"`)
	}
	plain, _ := strconv.ParseBool(os.Getenv("REMIT_PLAIN_HTTP")) // anything else is no
	if u.Scheme == "http" && !plain && !loopback(u.Hostname()) {
		return nil, fault.New("tls_off", "the token and any secrets would go to %s in the clear", u.Host).
			WithHint("use https, or set REMIT_PLAIN_HTTP=1 if the network between is safe")
	}
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	if opts.CA != "" {
		pem, err := os.ReadFile(opts.CA)
		if err != nil {
			return nil, fault.New("tls_invalid", "the authority's certificate cannot be read: %w", err)
		}
		if trust.RootCAs = x509.NewCertPool(); !trust.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fault.New("tls_invalid", "%s holds no certificate", opts.CA).WithHint("name a PEM file")
		}
	}
	c := newClient(opts)
	c.at = newEndpoint(address, token, trust, http.ProxyFromEnvironment)
	return c, nil
}

func loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && ip.IsLoopback())
}

// Shared returns a client of the server that has advertised itself in home, or
// nil if none has. Of the options, only Model and Warn count.
func Shared(home string, opts Options) *Client {
	c := newClient(opts)
	c.home = home
	if _, err := c.endpoint(); err != nil {
		return nil
	}
	return c
}

// endpoint looks in a shared home each time, since a server that restarts has a
// new secret, and the port of a dead one may be anyone's.
func (c *Client) endpoint() (*endpoint, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.home == "" {
		return c.at, nil
	}
	live := advertised(c.home)
	if len(live) == 0 {
		return nil, fault.New(codeUnreachable, "no server of this home is running").WithHint(`start one with "remit serve"`)
	}
	for _, a := range live {
		if c.at != nil && a.Secret == c.at.token {
			return c.at, nil
		}
	}
	c.at = newEndpoint(live[0].URL, live[0].Secret, pinned(live[0].Certificate), nil)
	return c.at, nil
}

// pinned trusts one certificate, whatever its names and its issuer.
func pinned(certificate []byte) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: true, VerifyConnection: func(s tls.ConnectionState) error {
		if !bytes.Equal(s.PeerCertificates[0].Raw, certificate) {
			return &tls.CertificateVerificationError{Err: errors.New("it is not the one that the server advertised")}
		}
		return nil
	}}
}

// URL is the server's, without a token.
func (c *Client) URL() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.at.url
}

// Close lets go of the connections. Runs go on.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.at.http.CloseIdleConnections()
	return nil
}
