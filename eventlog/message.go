package eventlog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// Reads use JetStream's direct get, not consumers. It keeps no state on the
// server, so a read that a change of holder breaks is simply asked again.

// message is one stored message of a stream.
type message struct {
	seq     uint64
	subject string
	header  nats.Header
	data    []byte
}

// query is a direct get.
type query struct {
	Seq      uint64 `json:"seq,omitempty"`
	LastFor  string `json:"last_by_subj,omitempty"`
	NextFor  string `json:"next_by_subj,omitempty"`
	Batch    int    `json:"batch,omitempty"`
	MaxBytes int    `json:"max_bytes,omitempty"`
}

func directGet(stream string) string { return "$JS.API.DIRECT.GET." + stream }

func (l *Log) getDirect(ctx context.Context, stream string, q query) (found *message, err error) {
	err = l.retry(ctx, func(ctx context.Context) error {
		reply, err := l.nc.RequestWithContext(ctx, directGet(stream), event.Marshal(q))
		if err == nil {
			found, err = readReply(reply)
		}
		return err
	})
	return found, err
}

// getBatch returns the next messages on subject, from seq on, and whether more follow.
func (l *Log) getBatch(ctx context.Context, stream, subject string, seq uint64) (batch []*message, more bool, err error) {
	err = l.retry(ctx, func(ctx context.Context) (err error) {
		batch, more, err = fetchBatch(ctx, l.nc, stream, subject, seq)
		return err
	})
	return batch, more, err
}

func fetchBatch(ctx context.Context, nc *nats.Conn, stream, subject string, seq uint64) (batch []*message, more bool, err error) {
	// Not a synchronous subscription, whose queue is half a megabyte.
	var replies []*nats.Msg
	done := make(chan []*nats.Msg, 1)
	inbox, err := nc.Subscribe(nc.NewInbox(), func(reply *nats.Msg) {
		if replies = append(replies, reply); reply.Header.Get("Status") != "" && len(done) == 0 {
			done <- replies
		}
	})
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = inbox.Unsubscribe() }() // fails only when the connection has gone
	if err := nc.PublishRequest(directGet(stream), inbox.Subject, event.Marshal(query{Seq: seq, NextFor: subject, Batch: 4096, MaxBytes: 4 << 20})); err != nil {
		return nil, false, err
	}
	select {
	case all := <-done:
		return readBatch(all)
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
}

var errUnreadable = fmt.Errorf("the server cannot read a message: %w", ErrCorrupt)

// readBatch takes replies that end with one that has a status.
func readBatch(replies []*nats.Msg) (batch []*message, more bool, err error) {
	for _, reply := range replies {
		m, err := readReply(reply)
		if m == nil {
			pending := reply.Header.Get("Nats-Num-Pending")
			return batch, len(batch) > 0 && pending != "" && pending != "0", err
		}
		batch = append(batch, m)
	}
	return batch, false, nil
}

func readReply(reply *nats.Msg) (*message, error) {
	switch status := reply.Header.Get("Status"); status {
	case "":
	case "404", "204": // nothing there; the end of a batch
		return nil, nil
	case "503", "429":
		return nil, nats.ErrNoResponders
	default:
		return nil, fmt.Errorf("read the log: %s %s", status, reply.Header.Get("Description"))
	}
	seq, err := strconv.ParseUint(reply.Header.Get(jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return nil, errUnreadable
	}
	return &message{seq: seq, subject: reply.Header.Get(jetstream.SubjectHeader), header: reply.Header, data: reply.Data}, nil
}

// put stores msg if the last message on its subject is still the one at after,
// and fails with ErrConflict otherwise. When an acknowledgement is lost it reads
// back, so the message is stored once or not at all.
func (l *Log) put(ctx context.Context, stream string, msg *nats.Msg, after uint64) (seq uint64, err error) {
	attempts, began := 0, time.Now()
	err = l.retry(ctx, func(ctx context.Context) error {
		attempts++
		recent := l.ownServer().recentOf(stream)
		if seq, err = l.backend.publish(ctx, stream, msg, after, began); err == nil {
			recent.add(&message{seq, msg.Subject, msg.Header, msg.Data})
		}
		return err
	})
	var refused *jetstream.APIError
	switch {
	case !errors.As(err, &refused):
		return seq, err
	case refused.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence:
		return 0, l.refusal("a write", err)
	case attempts > 1:
		next, err := l.get(ctx, stream, query{Seq: after + 1, NextFor: msg.Subject})
		if err != nil {
			return 0, err
		}
		if next != nil && bytes.Equal(next.data, msg.Data) {
			return next.seq, nil
		}
	}
	return 0, ErrConflict
}

func (l *Log) refusal(what string, err error) error {
	return l.backend.explain(fault.New(codeUnavailable, "the log refused %s: %w", what, err))
}

// request calls JetStream's API once.
func (l *Log) request(ctx context.Context, subject string, request, reply any) error {
	msg, err := l.nc.RequestWithContext(ctx, subject, event.Marshal(request))
	if err != nil {
		return err
	}
	var failed struct{ Error *jetstream.APIError }
	if bytes.Contains(msg.Data, []byte(`"error":`)) && json.Unmarshal(msg.Data, &failed) == nil && failed.Error != nil {
		return failed.Error
	}
	return json.Unmarshal(msg.Data, reply)
}

// delete takes a message out of its stream, unless it has gone already. With shred it is overwritten in its block too.
func (l *Log) delete(ctx context.Context, stream string, seq uint64, shred bool) error {
	request := struct {
		Seq     uint64 `json:"seq"`
		NoErase bool   `json:"no_erase,omitempty"`
	}{seq, !shred}
	refused := l.retry(ctx, func(ctx context.Context) error {
		return l.request(ctx, "$JS.API.STREAM.MSG.DELETE."+stream, request, &struct{}{})
	})
	if server := l.ownServer(); server != nil {
		server.recent.Store(newRecent())
	}
	if _, ok := errors.AsType[*jetstream.APIError](refused); !ok {
		return refused
	}
	// A server that is handing over refuses too, so what counts is whether the message is still there.
	if m, err := l.get(ctx, stream, query{Seq: seq, NextFor: ">"}); m == nil || m.seq != seq {
		return err
	}
	return l.refusal("to erase a message", refused)
}
