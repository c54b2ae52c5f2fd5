package eventlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/internal/base/fault"
)

func (c *Cluster) connect() error {
	l := c.log
	options, err := c.security()
	if err != nil {
		return fault.New("nats_invalid", "the files for NATS cannot be used: %w", err).WithHint("check --nats-creds, --nats-ca, --nats-cert and --nats-key")
	}
	nc, err := nats.Connect(c.URL, append(options, nats.Name("remit "+c.Node.Role+" "+c.Node.Name),
		nats.MaxReconnects(-1), nats.ReconnectWait(200*time.Millisecond), nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		nats.ReconnectBufSize(-1), nats.IgnoreAuthErrorAbort(), nats.Timeout(2*time.Second),
		// A server that has gone without a word must be noticed well within a lease.
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(attemptTimeout),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !errors.Is(err, nats.ErrSlowConsumer) { // dropped wake-ups are harmless
				c.complaint.Store(err.Error())
			}
		}),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { l.link.renew() }))...)
	if err != nil {
		return c.unreachable(err)
	}
	var major, minor int
	_, _ = fmt.Sscanf(nc.ConnectedServerVersion(), "%d.%d", &major, &minor) // one that says nothing is too old
	switch {
	case major < 2 || (major == 2 && minor < 11):
		err = fault.New("nats_invalid", "NATS at %s is version %s, and Remit needs 2.11 or later", c.Address(), nc.ConnectedServerVersion()).WithHint("upgrade nats-server")
	case nc.MaxPayload() < 1<<20:
		err = fault.New("nats_invalid", "NATS at %s takes messages of %d bytes, and Remit needs 1 MiB", c.Address(), nc.MaxPayload()).WithHint("raise max_payload")
	default:
		l.js, err = jetstream.New(nc)
	}
	if err != nil {
		nc.Close()
		return err
	}
	l.nc = nc
	return nil
}

func (c *Cluster) security() (options []nats.Option, err error) {
	if c.Credentials != "" {
		content, err := os.ReadFile(c.Credentials)
		option := nats.UserCredentials(c.Credentials)
		if err == nil && !bytes.Contains(content, []byte("JWT")) {
			option, err = nats.NkeyOptionFromSeed(c.Credentials)
		}
		if err != nil {
			return nil, err
		}
		options = append(options, option)
	}
	if c.CA != "" {
		options = append(options, nats.RootCAs(c.CA))
	}
	if c.Cert+c.Key != "" {
		options = append(options, nats.ClientCert(c.Cert, c.Key))
	}
	for _, option := range options {
		err = cmp.Or(err, option(&nats.Options{}))
	}
	return options, err
}

// unreachable tells what waiting cannot mend from what it can.
func (c *Cluster) unreachable(err error) error {
	_, malformed := errors.AsType[*url.Error](err)
	switch text := strings.ToLower(err.Error()); {
	case malformed: // its text quotes the password
		return fault.New("nats_invalid", "the URL of NATS cannot be read").WithHint("write it like nats://HOST:4222, with commas between several")
	case strings.Contains(text, "authoriz") || strings.Contains(text, "authentic") || errors.Is(err, nats.ErrNkeysNotSupported):
		return fault.New("nats_refused", "NATS at %s refused the credentials: %s", c.Address(), err.Error()).WithHint("pass --nats-creds, or put the user and password in the URL")
	case strings.Contains(text, "tls") || strings.Contains(text, "x509") || errors.Is(err, nats.ErrSecureConnWanted):
		return fault.New("nats_refused", "no TLS connection to NATS at %s: %s", c.Address(), err.Error()).WithHint("check --nats-ca, --nats-cert and --nats-key")
	}
	return c.unavailable(err)
}

func (c *Cluster) unavailable(err error) *fault.Error {
	why := "has no quorum, or does not answer"
	if c.log.nc == nil || !c.log.nc.IsConnected() {
		why = "cannot be reached"
	}
	cause := err.Error() // quoted, so that it never passes for a cancellation
	if complaint, _ := c.complaint.Load().(string); complaint != "" {
		cause = complaint
	}
	return fault.New(codeUnavailable, "NATS at %s %s (%s)", c.Address(), why, cause).WithHint("work pauses, and goes on when it is back")
}
