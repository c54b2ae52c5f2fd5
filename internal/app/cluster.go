package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/courier"
	"github.com/remit/remit/internal/disk"
	"github.com/remit/remit/internal/fault"
)

type (
	// Cluster says how to reach a NATS cluster, and who this process is in it.
	Cluster = eventlog.Cluster
	// Node is a server, a worker or a command that has a lease in a cluster.
	Node = eventlog.Node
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
func membership(home string) (*Cluster, error) {
	content, err := os.ReadFile(membershipFile(home))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var c Cluster
	if err == nil {
		err = json.Unmarshal(content, &c)
	}
	if err != nil {
		return nil, fault.New("nats_invalid", "%s cannot be read: %w", membershipFile(home), err).WithHint("start the server with --nats, which writes it anew")
	}
	return &c, nil
}

// node completes the settings with which this process joins a cluster.
func (a *App) node(c Cluster, role string) (*Cluster, error) {
	host, _ := os.Hostname() // it is only a name
	c.Node.Role, c.Node.Name, c.Node.Release, c.Warn = role, cmp.Or(c.Node.Name, host, role), Release(), a.opts.Warn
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
	a.courier = courier.NewKey()
	c.Node.Recipient, a.self = a.courier.Public(), c.Node
	return &c, nil
}

// openLog opens the home's own log or its cluster's. A server that is given a cluster moves the home into it first.
func (a *App) openLog() (*eventlog.Log, error) {
	known, err := membership(a.home)
	opts, given := a.opts.Log, a.opts.Cluster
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
	if err == nil && opts.Cluster != nil && known == nil && eventlog.HasStore(a.home) {
		err = a.move(*opts.Cluster)
	}
	if err != nil {
		return nil, err
	}
	log, err := eventlog.Open(a.home, opts)
	if err == nil && a.self.Role == eventlog.Server {
		if err = a.enrol(log, opts.Cluster); err != nil {
			return nil, errors.Join(err, log.Close())
		}
	}
	return log, err
}

func (a *App) belongTo(c *Cluster) error {
	if err := os.MkdirAll(filepath.Dir(membershipFile(a.home)), 0o700); err != nil {
		return err
	}
	return disk.Write(membershipFile(a.home), func(w io.Writer) error { return json.NewEncoder(w).Encode(c) })
}

// mayDrive keeps a command from carrying out a cluster's run, which would stall when the command ends.
func (a *App) mayDrive() error {
	if a.self.Role == eventlog.Command {
		return fault.New("server_required", "this home belongs to a cluster, whose runs are carried out by servers, and none is running here").
			WithHint(`start one with "remit serve", or name one with --server`)
	}
	return nil
}
