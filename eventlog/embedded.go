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
}

func startEmbedded(h home, token string, stores bool, alarm func()) (*embedded, error) {
	s, err := server.NewServer(&server.Options{
		ServerName: "remit", DontListen: true, NoSigs: true, Authorization: token,
		JetStream: stores, StoreDir: h.store(), SyncAlways: true, DisableJetStreamBanner: true,
		// The disk is the limit. The default is a share of what was free at start.
		JetStreamMaxStore: 1 << 50, JetStreamMaxMemory: 1 << 30,
		// Only views, which never leave this machine, exceed maxMessage.
		MaxPayload: 64 << 20, MaxPending: 256 << 20,
	})
	if err != nil {
		return nil, err
	}
	e := &embedded{Server: s, logger: &logger{alarm: alarm}}
	s.SetLogger(e.logger, false, false)
	s.Start()
	if !stores {
		return e, nil
	}
	if !s.JetStreamEnabled() {
		err = errors.New("JetStream did not start: " + e.logger.last())
	} else {
		err = e.createStreams(token)
	}
	if err != nil {
		e.stop()
		return nil, err
	}
	return e, nil
}

func (e *embedded) createStreams(token string) error {
	nc, err := nats.Connect("", nats.InProcessServer(e), nats.Token(token))
	if err != nil {
		return err
	}
	defer nc.Close()
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, config := range streams {
		config.AllowAtomicPublish = config.Storage == jetstream.FileStorage
		stream, err := js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			_, err = js.CreateStream(ctx, config)
		} else if err == nil && stream.CachedInfo().Config.AllowAtomicPublish != config.AllowAtomicPublish {
			_, err = js.UpdateStream(ctx, config)
		}
		if err != nil {
			return fmt.Errorf("stream %s: %w", config.Name, err)
		}
	}
	return nil
}

func (e *embedded) stop() {
	e.Shutdown()
	e.WaitForShutdown()
}

// logger keeps the server's last error, which is often the only account of why
// a write failed.
type logger struct {
	line  atomic.Value
	alarm func()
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
	l.alarm()
}

func (l *logger) Fatalf(format string, v ...any) { l.Errorf(format, v...) }
func (*logger) Noticef(string, ...any)           {}
func (*logger) Warnf(string, ...any)             {}
func (*logger) Debugf(string, ...any)            {}
func (*logger) Tracef(string, ...any)            {}
