package eventlog

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/eventlog/event"
)

// One server syncs each message by itself, but an atomic batch only once. So the
// writes that come while one is on its way wait for it, and then go together.
// Each keeps its own compare-and-set. If one of them fails, the server stores
// nothing of the batch, and each is sent again alone to get its own answer.

const (
	maxGroup      = 500
	maxGroupBytes = 4 << 20
	// A batch costs as much as this many single writes, by where the server stages it.
	batchCostInMemory = 4
	batchCostOnDisk   = 16
)

// group is the writes of this process to one stream.
type group struct {
	mu      sync.Mutex
	busy    bool
	waiting []*write
}

type write struct {
	ctx  context.Context
	msg  *nats.Msg
	seq  uint64
	err  error
	done chan struct{}
}

// expecting is a copy of msg that is stored only after the one at after.
func expecting(msg *nats.Msg, after uint64) *nats.Msg {
	out := &nats.Msg{Subject: msg.Subject, Data: msg.Data, Header: make(nats.Header, len(msg.Header)+4)}
	maps.Copy(out.Header, msg.Header)
	out.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(after, 10))
	return out
}

func (l inHome) publish(ctx context.Context, stream string, msg *nats.Msg, after uint64, _ time.Time) (uint64, error) {
	if !l.hasPlenty() && l.home.full() { // the server would give up, and not even say no
		return 0, nats.ErrTimeout
	}
	w, g := &write{ctx: ctx, msg: expecting(msg, after)}, l.groups[stream]
	if g.lead(w) {
		l.sendAlone(w)
		if next := g.take(); next != nil {
			go l.drain(stream, g, next)
		}
		return w.seq, w.err
	}
	select {
	case <-w.done:
		return w.seq, w.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// lead reports whether w may go at once. If not, it is queued.
func (g *group) lead(w *write) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.busy {
		w.done, g.waiting = make(chan struct{}), append(g.waiting, w)
		return false
	}
	g.busy = true
	return true
}

// take returns the next writes, no two of them to one subject. With none, the group is free again.
func (g *group) take() (taken []*write) {
	g.mu.Lock()
	defer g.mu.Unlock()
	subjects, size := map[string]bool{}, 0
	g.waiting = slices.DeleteFunc(g.waiting, func(w *write) bool {
		if w.ctx.Err() != nil {
			return true
		}
		if subjects[w.msg.Subject] || len(taken) == maxGroup || size > maxGroupBytes {
			return false
		}
		subjects[w.msg.Subject], size, taken = true, size+len(w.msg.Data), append(taken, w)
		return true
	})
	g.busy = taken != nil
	return taken
}

// drain ends when no write waits. Each of its requests is bounded as an attempt is.
func (l *Log) drain(stream string, g *group, writes []*write) {
	for ; writes != nil; writes = g.take() {
		worth := len(writes) >= batchCostInMemory && (l.home.stageInMemory(stream) || len(writes) >= batchCostOnDisk)
		if !worth || !l.sendBatch(writes) {
			var all sync.WaitGroup
			for _, w := range writes {
				all.Go(func() {
					l.sendAlone(w)
					close(w.done)
				})
			}
			all.Wait()
		}
	}
}

func (l *Log) sendAlone(w *write) { w.seq, w.err = l.send(w.ctx, w.msg) }

// send is the client's PublishMsg, less its costly reading of the usual answer.
func (l *Log) send(ctx context.Context, msg *nats.Msg) (seq uint64, err error) {
	reply, err := l.nc.RequestMsgWithContext(ctx, msg)
	if errors.Is(err, nats.ErrNoResponders) {
		return 0, jetstream.ErrNoStreamResponse
	} else if err != nil {
		return 0, err
	}
	var ack struct {
		Stream string              `json:"stream"`
		Seq    uint64              `json:"seq"`
		Error  *jetstream.APIError `json:"error"`
	}
	switch err := event.Unmarshal(reply.Data, &ack); {
	case ack.Error != nil:
		return 0, ack.Error
	case err != nil || ack.Stream == "" || ack.Seq == 0:
		return 0, jetstream.ErrInvalidJSAck
	}
	return ack.Seq, nil
}

const (
	batchIDHeader     = "Nats-Batch-Id"
	batchPlaceHeader  = "Nats-Batch-Sequence"
	batchCommitHeader = "Nats-Batch-Commit"
)

// sendBatch answers every write, unless the server refuses the batch.
func (l *Log) sendBatch(writes []*write) (answered bool) {
	var last uint64
	id := []string{rand.Text()[:12]}
	err := l.attempt(context.Background(), attemptTimeout, func(ctx context.Context) (err error) {
		for i, w := range writes {
			w.msg.Header[batchIDHeader], w.msg.Header[batchPlaceHeader] = id, []string{strconv.Itoa(i + 1)}
			if i == len(writes)-1 {
				w.msg.Header.Set(batchCommitHeader, "1")
				last, err = l.send(ctx, w.msg)
			} else if err := l.nc.PublishMsg(w.msg); err != nil {
				return err
			}
		}
		return err
	})
	_, refused := errors.AsType[*jetstream.APIError](err)
	for i, w := range writes {
		if refused {
			for _, name := range []string{batchIDHeader, batchPlaceHeader, batchCommitHeader} {
				delete(w.msg.Header, name)
			}
			continue
		}
		if w.err = err; err == nil { // a batch has the stream to itself
			w.seq = last - uint64(len(writes)-1-i)
		}
		close(w.done)
	}
	return !refused
}
