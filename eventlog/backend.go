package eventlog

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// backend keeps the streams: the home's embedded server, or a cluster. Open chooses it, and nothing else asks which it is.
type backend interface {
	// get returns the message that q asks for, or nil if there is none.
	get(ctx context.Context, stream string, q query) (*message, error)
	scan(ctx context.Context, stream, subject string, after uint64, each func(*message) error) error
	// publish makes one of the attempts, begun at since, to store msg after the one at after. It returns once msg is on disk.
	publish(ctx context.Context, stream string, msg *nats.Msg, after uint64, since time.Time) (uint64, error)
	// room refuses a write that would take the last of the disk.
	room(events []event.Event, objectBytes int) error
	// retry runs try until it gives an answer. try must be safe to run again after an attempt whose outcome is unknown.
	retry(ctx context.Context, try func(context.Context) error) error
	// explain adds what it knows of the cause of a refusal.
	explain(*fault.Error) error
	ask(ctx context.Context, name string, question []byte) ([]byte, error)

	table(name string) Table
	refresh(ctx context.Context) error

	claim(ctx context.Context, name string, driven bool) (*Claim, error)
	// leased reports whether a live process has it, and whether another must go on with the run if none has.
	leased(ctx context.Context, name string) (live, driven bool, err error)

	eraser
}

// eraser keeps an erasure apart from the writers of objects.
type eraser interface {
	hold(ctx context.Context, h *Hold, digest string) error
	release(*Hold)
	// closeGate returns once no process can begin to use an object.
	closeGate(ctx context.Context, t *Tenure) (closedGate, error)
	// erased reports whether an object that has just been read is gone all the same.
	erased(ctx context.Context, digest string) (bool, error)
	// scanCopy passes on as many of the log's first commits as can be read more quickly than by a scan, and returns how far it got.
	scanCopy(each func(Commit) error) (uint64, error)
	// shred takes what an erasure has deleted out of the home's own files.
	shred(ctx context.Context, gone func(subject string) bool, out *Erasure) error
}

// pace is how a log is best read at its back end's distance.
type pace struct {
	walks    bool // commits that lie far apart are found by their links, at a round trip for each
	minSteps int  // of a walk back through a session, before a scan may take over
	hearsAll bool // no announcement is lost while a connection lasts
	poll     time.Duration
}

var (
	onThisMachine = pace{walks: true, minSteps: 16, hearsAll: true, poll: 250 * time.Millisecond}
	overNetwork   = pace{minSteps: 4, poll: time.Second}
)

func (l *Log) get(ctx context.Context, stream string, q query) (*message, error) {
	return l.backend.get(ctx, stream, q)
}

func (l *Log) retry(ctx context.Context, try func(context.Context) error) error {
	return l.backend.retry(ctx, try)
}
