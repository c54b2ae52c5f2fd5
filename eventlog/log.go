// Package eventlog is Remit's only store of truth, and its only user of NATS.
//
// It guarantees that an acknowledged commit is on disk, that an object is
// stored before an event names it, that a session has one writer at a time,
// and that a read gives a session whole or fails with ErrCorrupt.
//
// Any number of processes may open one home. The one that gets the lock runs
// the server, and the others reach it through a unix socket. When it goes, one
// of them takes over, and calls in flight are retried without being repeated.
//
// The log can also be that of a NATS cluster, which any number of machines
// share. The guarantees are the same, as far as the cluster's settings allow.
package eventlog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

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
	// Thorough checks every block of the store before opening it, rather than
	// those that have changed since they were last checked.
	Thorough bool
	// Cluster, if set, holds the log in place of the home.
	Cluster *ClusterOptions
}

// Log is one process's connection to a home's events and objects.
type Log struct {
	Leases   Leases
	Removals Removals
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
}

// Open opens the log of the home at dir, and creates both if need be.
func Open(dir string, opts Options) (*Log, error) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Intercept == nil {
		opts.Intercept = func(commit func() error) error { return commit() }
	}
	l := &Log{opts: opts, home: home(dir)}
	l.Leases, l.Removals, l.Holder = Leases{l}, Removals{l}, Holder{l}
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
	if c != nil { // first, so that a process that waits for it does not hold the home meanwhile
		if err := l.join(*c); err != nil {
			return err
		}
	}
	// A server that fails may leave requests unanswered, so they are tried again at once.
	l.host = newHost(l.home, token, l.opts.Thorough, c == nil, l.link.renew)
	if err := l.connect(token); err != nil || c != nil {
		return err
	}
	l.nc, l.backend, l.pace = l.local, inHome{l, map[string]*group{eventStream: {}, objectStream: {}}}, onThisMachine
	l.js, err = jetstream.New(l.nc)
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
			nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // dropped wake-ups are harmless
			nats.DisconnectErrHandler(func(*nats.Conn, error) { l.link.renew() }))
		if err == nil {
			return nil
		}
		if failed := l.host.failure(); failed != nil {
			return failed
		}
		if time.Now().After(deadline) {
			return l.unavailable(err)
		}
		time.Sleep(retryPause)
	}
}

// Holder is the one process of a home that has its lock, and what the others share with it on this machine.
type Holder struct{ log *Log }

// Holding is closed once this process holds the home's lock, which it then
// keeps until Close. The holder owns whatever else only one process may open.
func (h Holder) Holding() <-chan struct{} { return h.log.host.holding }

// Close disconnects, and hands the home to another process if one wants it.
func (l *Log) Close() error {
	var err error
	if l.marks != nil {
		err = l.marks.close()
	}
	if l.Cluster != nil {
		l.Cluster.leave()
	}
	if l.host != nil {
		l.local.Close()
		err = errors.Join(err, l.host.close())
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
