package eventlog

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// Any replica may answer a direct get, and one that is behind knows only a
// beginning of the stream. So a message that it gives is true, but only the
// leader can say that there is none, or which is the last.

func (c *Cluster) get(ctx context.Context, stream string, q query) (*message, error) {
	if neverChanges := (q.LastFor == "" && q.NextFor == "") || stream == objectStream; neverChanges {
		if m, err := c.log.getDirect(ctx, stream, q); m != nil || err != nil {
			return m, err
		}
	}
	return c.askLeader(ctx, stream, q)
}

func (c *Cluster) askLeader(ctx context.Context, stream string, q query) (found *message, err error) {
	if stream == eventStream {
		if err := c.awaitFloor(ctx); err != nil {
			return nil, err
		}
	}
	var reply struct {
		Message *struct {
			Subject    string
			Seq        uint64
			Hdrs, Data []byte
		}
	}
	err = c.retry(ctx, func(ctx context.Context) error {
		return c.log.request(ctx, "$JS.API.STREAM.MSG.GET."+stream, q, &reply)
	})
	if refused, ok := errors.AsType[*jetstream.APIError](err); ok && refused.ErrorCode == jetstream.JSErrCodeMessageNotFound {
		return nil, nil
	} else if ok {
		return nil, c.unavailable(err)
	} else if err != nil || reply.Message == nil {
		return nil, err
	}
	m := reply.Message
	found = &message{seq: m.Seq, subject: m.Subject, data: m.Data}
	if len(m.Hdrs) > 0 {
		found.header, err = nats.DecodeHeadersMsg(m.Hdrs)
	}
	return found, err
}

// scan goes on until it has all that the leader had when it began.
func (c *Cluster) scan(ctx context.Context, stream, subject string, after uint64, each func(*message) error) error {
	take := func(m *message) error {
		if after = m.seq; stream == eventStream {
			c.floor.raise(m.seq)
		}
		return each(m)
	}
	last, err := c.askLeader(ctx, stream, query{LastFor: cmp.Or(subject, ">")})
	if last == nil && err == nil && subject == "" { // that quick way finds nothing once the last message is deleted
		last, err = c.askLeader(ctx, stream, query{LastFor: "remit.>"})
	}
	for err == nil && last != nil && after < last.seq {
		before := after
		if err = c.log.scanDirect(ctx, stream, subject, after, take); err == nil && after == before {
			var next *message
			if next, err = c.askLeader(ctx, stream, query{Seq: after + 1, NextFor: cmp.Or(subject, ">")}); next == nil {
				break // the last has been deleted since
			}
			err = take(next)
		}
	}
	return err
}

// floor is how far this process knows the event stream to go. A leader that has
// been cut off goes on answering for a while, and a new connection may lead to it.
type floor struct {
	seq     atomic.Uint64
	mu      sync.Mutex
	reached context.Context // the connection on which the leader was seen to have got there
}

// deposedWithin is how long a leader without a quorum may take to step down.
const deposedWithin = 21 * time.Second

var errBehind = errors.New("the leader that answers is behind")

func (f *floor) raise(seq uint64) {
	for known := f.seq.Load(); known < seq && !f.seq.CompareAndSwap(known, seq); {
		known = f.seq.Load()
	}
}

// awaitFloor believes a leader that stays behind. The marks then report what was lost.
func (c *Cluster) awaitFloor(ctx context.Context) error {
	f, connection := &c.floor, c.log.link.current()
	f.mu.Lock()
	reached := f.reached == connection
	f.mu.Unlock()
	for began := time.Now(); !reached && f.seq.Load() > 0; {
		known := f.seq.Load()
		info, err := c.streamInfo(ctx, eventStream)
		if err != nil {
			return err
		}
		if info.State.LastSeq >= known {
			break
		} else if time.Since(began) > deposedWithin {
			f.seq.Store(0)
		} else if err := pause(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reached = connection
	return nil
}

// lastSequence reads where the subject stands from the refusal of a compare-and-set.
func lastSequence(err error) (seq uint64, conflict bool) {
	refused, ok := errors.AsType[*jetstream.APIError](err)
	if !ok || refused.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence {
		return 0, false
	}
	seq, _ = strconv.ParseUint(refused.Description[strings.LastIndexByte(refused.Description, ' ')+1:], 10, 64) // 0 if it does not say
	return seq, true
}

// RaiseMark notes the head of a session that another node writes.
func (c *Cluster) RaiseMark(run, session string, head event.Head) {
	c.log.marks.note(run, session, head)
}

func (c *Cluster) publish(ctx context.Context, stream string, msg *nats.Msg, after uint64, since time.Time) (uint64, error) {
	seq, err := c.log.send(ctx, expecting(msg, after))
	if last, conflict := lastSequence(err); stream == eventStream {
		if c.floor.raise(max(seq, last)); conflict && last < after && time.Since(since) < clusterPatience/2 {
			return 0, errBehind // it may not know of an earlier attempt either
		}
	}
	return seq, err
}

// erased asks the leader, since a replica that is behind may still have the object.
func (c *Cluster) erased(ctx context.Context, digest string) (bool, error) {
	first, err := c.askLeader(ctx, objectStream, query{LastFor: chunkSubject(digest, 0)})
	return first == nil && err == nil, err
}

func (*Cluster) explain(f *fault.Error) error { return f }
