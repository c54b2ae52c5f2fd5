// Package eventlog is Remit's only store of truth, and its only user of NATS.
//
// It guarantees that an acknowledged commit is on disk, that an object is
// stored before an event names it, that a session has one writer at a time,
// and that a read gives a session whole or fails with ErrCorrupt.
//
// All that it acknowledges gets a second copy, from which a read that meets
// damage has the log repaired.
//
// Any number of processes may open one home. The holder of its lock runs the
// server, and the others reach it through a unix socket. When it goes, another
// takes over, and calls in flight are retried without being repeated.
//
// The log can also be that of a NATS cluster, which any number of machines
// share. The guarantees are the same, as far as the cluster's settings allow.
package eventlog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Options adjust a Log. The zero value is right for ordinary use.
type Options struct {
	// Now is the clock that events are stamped with.
	Now func() time.Time
	// Intercept, if set, stands around each append and must call commit to let
	// it happen. Tests use it to fail or stop a process at any write.
	Intercept func(commit func() error) error
	// LocalPaths are kept apart in every run, as the home's own path is.
	LocalPaths []string
	// Warn is told of repairs, and of what else the holder has to say.
	Warn func(error)
	// WhileHolding, if set, runs for as long as this process holds the home, and owns whatever else only one process may open.
	WhileHolding func(context.Context, *Log) error
	// Detach, if set, lets no other process depend on this one. As soon as two share the home, this program
	// is run again under that name, with the home as its argument, to be the keeper that holds it for them.
	Detach string
	// Keeper is set in that process, to the line that it was given as descriptor 3.
	Keeper net.Conn
	// Cluster, if set, holds the log in place of the home.
	Cluster *ClusterOptions
}

// Log is one process's connection to a home's events and objects.
type Log struct {
	Leases   Leases
	Removals Removals
	Repairs  Repairs
	Holder   Holder
	// Cluster is nil unless one keeps the log.
	Cluster *Cluster

	backend backend
	pace    pace
	opts    Options
	home    home
	host    *host
	local   *nats.Conn // to the home's holder
	nc      *nats.Conn // to the log: the same, or a cluster
	js      jetstream.JetStream
	marks   *marks
	link    link
	stored  digestSet
	masks   sync.Map // a func(string) string, by run

	plenty   atomic.Pointer[time.Time] // when the disk last had that
	vaultsMu sync.Mutex
	vaults   map[string]weak.Pointer[Vault]
}

// Open opens the log of the home at dir, and creates both if need be.
func Open(dir string, opts Options) (*Log, error) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Intercept == nil {
		opts.Intercept = func(commit func() error) error { return commit() }
	}
	if opts.Warn == nil {
		opts.Warn = func(error) {}
	}
	l := &Log{opts: opts, home: home(dir), vaults: map[string]weak.Pointer[Vault]{}}
	l.Leases, l.Removals, l.Repairs, l.Holder = Leases{l}, Removals{l}, Repairs{l}, Holder{l}
	l.link.renew()
	if err := l.open(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Log) open() (err error) {
	c := l.opts.Cluster
	if c != nil && c.Node.Role == Worker { // it has nothing to keep, and nobody to serve
		l.marks = openMarks("")
		return l.join(*c)
	}
	marks := l.home.marks()
	if c != nil {
		marks = l.home.clusterMarks()
	}
	token, err := l.home.prepare(marks)
	if err != nil {
		return err
	}
	l.marks = openMarks(marks)
	l.host = newHost(l, token)
	if c == nil {
		l.backend, l.pace = inHome{l, map[string]*group{eventStream: {}, objectStream: {}}}, onThisMachine
	} else if err := l.join(*c); err != nil { // first, so that a process that waits for it does not hold the home meanwhile
		return err
	}
	if err := l.connect(token); err != nil {
		return err
	}
	if c == nil {
		l.nc = l.local
		l.js, err = jetstream.New(l.nc)
	}
	l.host.serve()
	return err
}

func (l *Log) connect(token string) error {
	deadline := time.Now().Add(patience)
	for {
		var err error
		l.local, err = nats.Connect("", nats.InProcessServer(l.host), nats.Token(token),
			nats.MaxReconnects(-1), nats.ReconnectWait(retryPause), nats.ReconnectJitter(retryPause, 0),
			nats.ReconnectBufSize(-1), // a request is retried by its caller, never replayed behind its back
			nats.IgnoreAuthErrorAbort(),
			nats.WriteBufferSize(512), // so a commit is written by its caller, who need not wake the flusher
			nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // dropped wake-ups are harmless
			nats.DisconnectErrHandler(func(*nats.Conn, error) { l.link.renew() }))
		if err == nil {
			return nil
		}
		if failed := l.host.failure(); failed != nil {
			return failed
		}
		if l.host.busy.Load() {
			deadline = time.Now().Add(patience)
		} else if time.Now().After(deadline) {
			return l.unavailable(err)
		}
		time.Sleep(retryPause)
	}
}

// Close disconnects, and hands the home to another process if one wants it.
func (l *Log) Close() error {
	var err error
	if l.marks != nil {
		err = l.marks.close()
	}
	if l.host != nil {
		l.host.stop()
	}
	if l.Cluster != nil {
		l.Cluster.leave()
	}
	if l.host != nil {
		l.local.Close()
		l.host.close()
	}
	if err != nil {
		return fmt.Errorf("close the log: %w", err)
	}
	return nil
}

// Disconnected is closed when the present connection ends, as it does when the
// holder changes. The work queue does not outlive it.
func (l *Log) Disconnected() <-chan struct{} { return l.link.current().Done() }

// link is a context for each connection in turn, so that a request in flight
// is retried as soon as its connection ends, not after a timeout.
type link struct {
	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelFunc
}

func (k *link) renew() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.cancel != nil {
		k.cancel()
	}
	k.ctx, k.cancel = context.WithCancel(context.Background())
}

func (k *link) current() context.Context {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.ctx
}
