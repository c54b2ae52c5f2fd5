package eventlog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	eventStream  = "REMIT_EVENTS"
	objectStream = "REMIT_OBJECTS"
	workStream   = "REMIT_WORK"

	eventPrefix  = "remit.events."  // RUN.SESSION
	storedPrefix = "remit.stored."  // the same, announced by the server once it is on disk
	objectPrefix = "remit.objects." // DIGEST.CHUNK
	workPrefix   = "remit.work."    // QUEUE.RUN.SESSION
	askPrefix    = "remit.ask."

	// maxMessage leaves room for headers in the 1 MiB that any NATS server accepts.
	maxMessage = 960 << 10
)

var streams = []jetstream.StreamConfig{{
	Name: eventStream, Subjects: []string{eventPrefix + ">"}, Storage: jetstream.FileStorage,
	AllowDirect: true, DenyPurge: true, Duplicates: time.Second,
	RePublish: &jetstream.RePublish{Source: eventPrefix + ">", Destination: storedPrefix + ">", HeadersOnly: true},
}, {
	Name: objectStream, Subjects: []string{objectPrefix + ">"}, Storage: jetstream.FileStorage,
	AllowDirect: true, Duplicates: time.Second,
}, {
	// The queue is only a hint, so it is not worth a sync.
	Name: workStream, Subjects: []string{workPrefix + ">"}, Storage: jetstream.MemoryStorage,
	Retention: jetstream.WorkQueuePolicy, MaxMsgsPerSubject: 1, MaxAge: 10 * time.Minute, Duplicates: time.Second,
}}

// embedded is a JetStream server inside this process, with no open port.
type embedded struct {
	*server.Server
	logger *logger
	// nc and js are the store's own, which work while no other connection is let in.
	nc *nats.Conn
	js jetstream.JetStream

	recent atomic.Pointer[recent]
}

// storage is what a server does with the home's streams.
type storage int

const (
	noStreams storage = iota
	synced
	unsynced
)

func startServer(h home, token string, stores storage, alarm func()) (*embedded, error) {
	s, err := server.NewServer(&server.Options{
		ServerName: "remit", DontListen: true, NoSigs: true, Authorization: token,
		JetStream: stores != noStreams, StoreDir: h.store(), SyncAlways: stores == synced, DisableJetStreamBanner: true,
		// The disk is the limit. The default is a share of what was free at start.
		JetStreamMaxStore: 1 << 50, JetStreamMaxMemory: 1 << 30,
		JetStreamLimits: server.JSLimitOpts{DefaultMaxConsumers: -1}, // each live run has one
		// Only views, which never leave this machine, exceed maxMessage.
		MaxPayload: 64 << 20, MaxPending: 256 << 20,
	})
	if err != nil {
		return nil, err
	}
	e := &embedded{Server: s, logger: &logger{alarm: alarm}}
	e.recent.Store(newRecent())
	s.SetLogger(e.logger, false, false)
	if s.Start(); stores != noStreams && !s.JetStreamEnabled() {
		e.stop()
		return nil, errors.New("JetStream did not start: " + e.logger.last())
	}
	return e, nil
}

// startEmbedded starts a server that has the streams. It calls alarm at each error, after which requests may go unanswered.
func startEmbedded(h home, token string, alarm func()) (*embedded, error) {
	e, err := startServer(h, token, synced, alarm)
	if err != nil {
		return nil, err
	}
	e.nc, err = nats.Connect("", nats.InProcessServer(e), nats.Token(token), nats.NoReconnect(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err == nil {
		e.js, err = jetstream.New(e.nc)
	}
	if err == nil {
		err = e.createStreams()
	}
	if err != nil {
		e.stop()
		return nil, err
	}
	return e, nil
}

func (e *embedded) createStreams() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, config := range streams {
		config.AllowAtomicPublish = config.Storage == jetstream.FileStorage
		stream, err := e.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			_, err = e.js.CreateStream(ctx, config)
		} else if err == nil && stream.CachedInfo().Config.AllowAtomicPublish != config.AllowAtomicPublish {
			_, err = e.js.UpdateStream(ctx, config)
		}
		if err != nil {
			return fmt.Errorf("stream %s: %w", config.Name, err)
		}
	}
	return nil
}

func (e *embedded) lastSequence(ctx context.Context, stream string) (uint64, error) {
	s, err := e.js.Stream(ctx, stream)
	if err != nil {
		return 0, err
	}
	return s.CachedInfo().State.LastSeq, nil
}

func (e *embedded) batch(ctx context.Context, stream string, from uint64) (batch []*message, more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return fetchBatch(ctx, e.nc, stream, "", from)
}

// scan is the second copy's scanner of all subjects.
func (e *embedded) scan(ctx context.Context, stream, _ string, after uint64, each func(*message) error) error {
	after, err := e.recentOf(stream).take(forCopy, after, each)
	if err != nil {
		return err
	}
	for {
		batch, more, err := e.batch(ctx, stream, after+1)
		for i := 0; i < len(batch) && err == nil; i++ {
			after, err = batch[i].seq, each(batch[i])
		}
		if err != nil || !more {
			return err
		}
	}
}

// broken reports whether the server has given up on a stream, as it does when a write fails.
func (e *embedded) broken() bool { return !e.JetStreamEnabled() || e.logger.stored.Load() }

func (e *embedded) stop() {
	e.nc.Close()
	e.Shutdown()
	e.WaitForShutdown()
}

// logger keeps the server's last error, which is often the only account of why
// a write failed.
type logger struct {
	line   atomic.Value
	stored atomic.Bool // an error was about the store
	alarm  func()
}

func (l *logger) last() string {
	line, _ := l.line.Load().(string)
	return line
}

func (l *logger) Errorf(format string, v ...any) {
	if strings.HasPrefix(format, unfinishedBatch) {
		return
	}
	l.line.Store(fmt.Sprintf(format, v...))
	if line := strings.ToLower(l.last()); strings.Contains(line, "jetstream") || strings.Contains(line, "store") {
		l.stored.Store(true)
	}
	l.alarm()
}

func (l *logger) Fatalf(format string, v ...any) { l.Errorf(format, v...) }
func (*logger) Noticef(string, ...any)           {}
func (*logger) Warnf(string, ...any)             {}
func (*logger) Debugf(string, ...any)            {}
func (*logger) Tracef(string, ...any)            {}
