package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/record/signer"
	"github.com/remit/remit/internal/secret/relay"
)

// membershipFile is present in a home that belongs to a cluster, and says how its commands reach it.
func membershipFile(home string) string { return filepath.Join(home, "log", "cluster", "nats.json") }

// InCluster reports whether the home belongs to a cluster. It does not open the log.
func InCluster(opts Options) bool {
	home, err := opts.Home()
	if err == nil {
		_, err = os.Lstat(membershipFile(home))
	}
	return err == nil
}

// membership returns nil for a home that has its own log.
func membership(home string) (*eventlog.ClusterOptions, error) {
	content, err := os.ReadFile(membershipFile(home))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var c eventlog.ClusterOptions
	if err == nil {
		err = json.Unmarshal(content, &c)
	}
	if err != nil {
		return nil, fault.New("nats_invalid", "%s cannot be read: %w", membershipFile(home), err).WithHint("start the server with --nats, which writes it anew")
	}
	return &c, nil
}

// node completes the settings with which this process joins a cluster.
func (a *App) node(c eventlog.ClusterOptions, role string) (*eventlog.ClusterOptions, error) {
	host, _ := os.Hostname() // it is only a name
	c.Node.Role, c.Node.Name, c.Node.Release, c.Warn = role, cmp.Or(c.Node.Name, host, role), Release(), a.Warn
	for _, label := range c.Node.Labels {
		if err := event.CheckLabel(label); err != nil {
			return nil, fault.New("usage", "%w", err).WithHint("give a --label such as dmz or site=berlin")
		}
	}
	for _, path := range []*string{&c.Credentials, &c.CA, &c.Cert, &c.Key} {
		if *path != "" {
			*path, _ = filepath.Abs(*path) // a file that cannot be found is reported when it is read
		}
	}
	a.RelayKey = relay.NewKey()
	c.Node.Recipient, a.Self = a.RelayKey.Public(), c.Node
	return &c, nil
}

// openLog opens the home's own log or its cluster's. A server that is given a cluster moves the home into it first.
func (a *App) openLog() (*eventlog.Log, error) {
	known, err := membership(a.Dir)
	opts, given := a.Options.Log, a.Cluster
	switch {
	case given != nil && given.URL != "":
		opts.Cluster, err = a.node(*given, eventlog.Server)
	case err != nil || known == nil:
	case given != nil: // a server that is started again
		known.Node, known.Replicas, known.Lease, known.Wait = given.Node, given.Replicas, given.Lease, given.Wait
		opts.Cluster, err = a.node(*known, eventlog.Server)
	default:
		opts.Cluster, err = a.node(*known, eventlog.Command)
	}
	if err == nil && opts.Cluster != nil && known == nil && eventlog.HasStore(a.Dir) {
		err = a.move(*opts.Cluster)
	}
	if err != nil {
		return nil, err
	}
	opts.WhileHolding = func(ctx context.Context, log *eventlog.Log) error { return index.Serve(ctx, log, a.Dir) }
	// The others of a home that belongs to a cluster have their work done by its server in any case.
	if opts.Warn = a.Warn; a.Detached && a.Self.Role != eventlog.Server {
		opts.Detach = keeperName
	}
	log, err := eventlog.Open(a.Dir, opts)
	if err == nil && a.Self.Role == eventlog.Server {
		if err = a.enrol(log, opts.Cluster); err != nil {
			return nil, errors.Join(err, log.Close())
		}
	}
	return log, err
}

func (a *App) belongTo(c *eventlog.ClusterOptions) error {
	if err := os.MkdirAll(filepath.Dir(membershipFile(a.Dir)), 0o700); err != nil {
		return err
	}
	return disk.Write(membershipFile(a.Dir), func(w io.Writer) error { return json.NewEncoder(w).Encode(c) })
}

// SignersTable has the key of each server that has ever joined, by its fingerprint.
const SignersTable = "signers"

// Signer is the registered key of a cluster's server.
type Signer struct {
	Fingerprint string    `json:"fingerprint"`
	Key         string    `json:"key"` // Ed25519, in hex
	Name        string    `json:"name"`
	Registered  time.Time `json:"registeredAt"`
}

// enrol registers the home's key, and notes the cluster for the home's commands.
func (a *App) enrol(log *eventlog.Log, c *eventlog.ClusterOptions) error {
	key, err := signer.Load(a.Dir)
	if err != nil {
		return err
	}
	self := Signer{key.Fingerprint(), key.Public(), c.Node.Name, time.Now().UTC().Truncate(time.Second)}
	log.Cluster.Advertise(true, func(n *eventlog.Node) { n.Signer = self.Fingerprint })
	err = log.Table(SignersTable).Update(context.Background(), self.Fingerprint, func(old []byte) ([]byte, error) {
		if old == nil {
			old = event.Marshal(self)
		}
		return old, nil
	})
	if err != nil {
		return err
	}
	return a.belongTo(c)
}

// Trusts reports whether a key is that of one of the cluster's servers.
func (a *App) Trusts(fingerprint string) bool {
	row, _ := a.Log.Table(SignersTable).Get(fingerprint) // what cannot be read is not trusted
	return row != nil && a.Log.Cluster != nil
}

// OpenAsWorker joins the cluster of the options with a home that holds only config.yaml and a cache.
// prepare comes before the wait for NATS, so that a wrong setting is told at once.
func (a *App) OpenAsWorker(prepare func() error) (err error) {
	if a.Config, err = config.Load(a.Dir); err != nil {
		return err
	}
	opts := a.Options.Log
	if opts.Cluster, err = a.node(*a.Cluster, eventlog.Worker); err == nil {
		err = prepare()
	}
	if err == nil {
		a.Log, err = eventlog.Open(a.Dir, opts)
	}
	return err
}
