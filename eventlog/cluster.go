package eventlog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/internal/fault"
)

// Cluster says how to reach a NATS cluster that holds the log in a home's place.
type Cluster struct {
	// URL lists servers, with commas between them. It may hold a password or a token.
	URL string `json:"url"`
	// Credentials is a file with a user's JWT and seed, or with a seed alone.
	Credentials string `json:"credentials,omitempty"`
	// CA, Cert and Key are PEM files for TLS.
	CA   string `json:"ca,omitempty"`
	Cert string `json:"cert,omitempty"`
	Key  string `json:"key,omitempty"`
	// Monitors are the URLs of the servers' monitoring ports, where their settings can be seen.
	Monitors []string `json:"monitors,omitempty"`

	// Node is what this process tells the others of itself. Only a Server creates streams.
	Node Node `json:"-"`
	// Replicas is the fewest copies of each stream. It never lowers them.
	Replicas int `json:"-"`
	// Lease is how long a silent node keeps its work. It holds from the creation of the streams. 0 takes 12 s.
	Lease time.Duration `json:"-"`
	// Wait, if set, makes Open wait for the cluster until it ends.
	Wait context.Context `json:"-"`
	// Warn is told when the cluster stops answering, and when it answers again.
	Warn func(error) `json:"-"`
}

// Address is URL without its passwords and tokens.
func (c *Cluster) Address() string {
	servers := strings.Split(c.URL, ",")
	for i, server := range servers {
		if at := strings.LastIndex(server, "@"); at >= 0 {
			scheme, _, found := strings.Cut(server[:at], "://")
			if servers[i] = server[at+1:]; found {
				servers[i] = scheme + "://" + servers[i]
			}
		}
	}
	return strings.Join(servers, ",")
}

// cluster is what a Log has besides, when it is a node of one.
type cluster struct {
	Cluster
	log       *Log
	lease     time.Duration
	identity  string
	complaint atomic.Value // the last thing that a server refused this connection

	outage outage
	floor  floor
	tables mirror
	member member
	roster roster
	holds  heldDigests
	claims sync.Map // the names that this process holds
	queues sync.Map // the classes of work whose consumer it has seen to

	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// Clustered reports whether the log is that of a cluster.
func (l *Log) Clustered() bool { return l.cluster != nil }

// ClusterID is the same on every node of one cluster. It is "" in a home that has the log itself.
func (l *Log) ClusterID() string {
	if l.cluster == nil {
		return ""
	}
	return l.cluster.identity
}

// ClusterPorts are the ports at which this process knows NATS to listen.
func (l *Log) ClusterPorts() (ports []uint16) {
	if l.cluster == nil {
		return nil
	}
	for _, server := range slices.Concat(l.nc.Servers(), l.cluster.Monitors) {
		if u, err := url.Parse(server); err == nil {
			port, _ := strconv.ParseUint(u.Port(), 10, 16) // 0 is nobody's
			ports = append(ports, uint16(port))
		}
	}
	return ports
}

func (l *Log) join(settings Cluster) error {
	if settings.Warn == nil {
		settings.Warn = func(error) {}
	}
	c := &cluster{Cluster: settings, log: l}
	l.cluster = c
	waiting := cmp.Or(c.Wait, context.Background())
	for said := ""; ; {
		err := c.prepare(waiting)
		if err == nil {
			break
		}
		if waiting.Err() != nil {
			return context.Cause(waiting)
		} else if c.Wait == nil || fault.Code(err) != codeUnavailable {
			return err
		}
		if f := fault.From(err); f.Message != said {
			said = f.Message
			c.Warn(f.WithHint("waiting for it"))
		}
		_ = pause(waiting, 500*time.Millisecond) // the next round sees its end
	}
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	c.member.begin(c.Node)
	c.tasks.Go(func() { c.beat(ctx) })
	c.tasks.Go(func() { c.followTables(ctx) })
	c.tasks.Go(func() { c.watchRoster(ctx) })
	for {
		if _, err := l.Tenure(waiting); c.Wait == nil || fault.Code(err) != codeUnavailable {
			return err
		}
	}
}

// prepare can be repeated until the cluster is ready.
func (c *cluster) prepare(ctx context.Context) error {
	if c.log.nc == nil {
		if err := c.connect(); err != nil {
			return err
		}
	}
	if err := c.prepareStreams(ctx); err != nil {
		return err
	}
	if err := c.log.Refresh(ctx); err != nil {
		return err
	}
	facts := c.log.Table("cluster")
	if id, _ := facts.Get("id"); id == nil && c.Node.Role == Server { // a mirror cannot fail
		err := facts.Update(ctx, "id", func(old []byte) ([]byte, error) { return []byte(cmp.Or(string(old), rand.Text())), nil })
		if err != nil {
			return err
		}
	}
	id, err := facts.Get("id")
	c.identity = string(id)
	return err
}

func (c *cluster) connect() error {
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

func (c *cluster) security() (options []nats.Option, err error) {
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
func (c *cluster) unreachable(err error) error {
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

func (c *cluster) unavailable(err error) *fault.Error {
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

// leave ends the node's lease first, so that others take its work at once.
func (c *cluster) leave() {
	if c.stop != nil {
		c.stop()
		c.tasks.Wait()
	}
	if c.log.nc != nil {
		c.log.nc.Close()
	}
}
