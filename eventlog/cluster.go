package eventlog

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/base/fault"
)

// ClusterOptions say how to reach a NATS cluster that holds the log in a home's place.
type ClusterOptions struct {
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
func (c *ClusterOptions) Address() string {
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

// Cluster is the back end of a log that NATS keeps, and this process's place among its nodes.
type Cluster struct {
	ClusterOptions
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

// ID is the same on every node of one cluster.
func (c *Cluster) ID() string { return c.identity }

// Ports are the ports at which this process knows NATS to listen.
func (c *Cluster) Ports() (ports []uint16) {
	for _, server := range slices.Concat(c.log.nc.Servers(), c.Monitors) {
		if u, err := url.Parse(server); err == nil {
			port, _ := strconv.ParseUint(u.Port(), 10, 16) // 0 is nobody's
			ports = append(ports, uint16(port))
		}
	}
	return ports
}

func (l *Log) join(settings ClusterOptions) error {
	if settings.Warn == nil {
		settings.Warn = func(error) {}
	}
	c := &Cluster{ClusterOptions: settings, log: l}
	l.Cluster, l.backend, l.pace = c, c, overNetwork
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
		if _, err := c.Tenure(waiting); c.Wait == nil || fault.Code(err) != codeUnavailable {
			return err
		}
	}
}

// prepare can be repeated until the cluster is ready.
func (c *Cluster) prepare(ctx context.Context) error {
	if c.log.nc == nil {
		if err := c.connect(); err != nil {
			return err
		}
	}
	if err := c.prepareStreams(ctx); err != nil {
		return err
	}
	if err := c.refresh(ctx); err != nil {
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

// leave ends the node's lease first, so that others take its work at once.
func (c *Cluster) leave() {
	if c.stop != nil {
		c.stop()
		c.tasks.Wait()
	}
	if c.log.nc != nil {
		c.log.nc.Close()
	}
}
