package eventlog

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog/internal/segment"
)

// The second copy has every message of the two streams that are kept for good, at its own
// sequence. The home's holder writes it a moment after the server, and before a run's end is reported.

const copyFolder = "copy"

// storedStreams are copied in this order, so that the copy has each object that its events name.
var storedStreams = []string{eventStream, objectStream}

// ownHeaders are those that Remit reads back.
var ownHeaders = []string{afterHeader, typesHeader, sizeHeader}

func (m *message) copied() segment.Message {
	header := append(make([]byte, 0, 128), "NATS/1.0\r\n"...)
	for _, name := range ownHeaders {
		if values := m.header[name]; len(values) > 0 {
			header = append(append(append(append(header, name...), ": "...), values[0]...), "\r\n"...)
		}
	}
	return segment.Message{Seq: m.seq, Subject: m.subject, Header: append(header, "\r\n"...), Data: m.data}
}

func original(m segment.Message) *message {
	header, _ := nats.DecodeHeadersMsg(m.Header) // the chain or the digest judges a message that has none
	return &message{seq: m.Seq, subject: m.Subject, header: header, data: m.Data}
}

// secondCopy is the copy of both streams in one folder. It is not safe for concurrent use.
type secondCopy struct {
	folder string
	ends   map[string]*segment.End
}

func (c *secondCopy) of(stream string) segment.Dir { return segment.Dir(c.folder + "/" + stream) }

// open finds where each stream's copy ends, and reports whether those ends are intact.
func (c *secondCopy) open() (intact bool, err error) {
	c.ends, intact = map[string]*segment.End{}, true
	for _, stream := range storedStreams {
		end, sound, failed := c.of(stream).End()
		c.ends[stream], intact, err = end, intact && sound, errors.Join(err, failed)
	}
	return intact, err
}

type scanner func(ctx context.Context, stream, subject string, after uint64, each func(*message) error) error

// catchUp reports whether the streams lacked a message that was never copied.
func (c *secondCopy) catchUp(ctx context.Context, scan scanner) (gaps bool, err error) {
	var syncs errgroup.Group // of the streams' last frames, which wait for the disk together
	defer func() { err = cmp.Or(syncs.Wait(), err) }()
	for _, stream := range storedStreams {
		end, size := c.ends[stream], 0
		var batch []segment.Message
		take := func() (last uint64, messages []segment.Message) {
			last, messages = batch[len(batch)-1].Seq, batch
			gaps, batch, size = gaps || last-end.Last > uint64(len(batch)), nil, 0
			return last, messages
		}
		err := scan(ctx, stream, "", end.Last, func(m *message) error {
			if batch, size = append(batch, m.copied()), size+len(m.data); size >= segment.Size {
				return end.Append(take())
			}
			return nil
		})
		if err != nil {
			return gaps, err
		}
		if len(batch) > 0 {
			last, messages := take()
			syncs.Go(func() error { return end.Append(last, messages) })
		}
	}
	return gaps, nil
}

// each passes on what is sound of the subjects that are wanted.
func (c *secondCopy) each(stream string, wanted func(subject string) bool, take func(segment.Message) error) error {
	firsts, err := c.of(stream).List()
	for _, first := range firsts {
		span, _ := c.of(stream).Read(first)
		for _, m := range span.Messages {
			if !wanted(m.Subject) {
				continue
			}
			if err := take(m); err != nil {
				return err
			}
		}
	}
	return err
}

var errCopyDamaged = errors.New("the second copy is damaged")

// erase rewrites the segments that have a subject which is gone. It leaves a damaged one to a repair, unless it must drop what is bad in it.
func (c *secondCopy) erase(gone func(subject string) bool, dropDamage bool) error {
	var damaged error
	for _, stream := range storedStreams {
		dir := c.of(stream)
		firsts, err := dir.List()
		if err != nil {
			return err
		}
		for _, first := range firsts {
			span, intact := dir.Read(first)
			had := len(span.Messages)
			span.Messages = slices.DeleteFunc(span.Messages, func(m segment.Message) bool { return gone(m.Subject) })
			if !intact && !dropDamage {
				damaged = errCopyDamaged
			} else if !intact || len(span.Messages) < had {
				if err := dir.Write(span); err != nil {
					return err
				}
			}
		}
	}
	_, err := c.open()
	return errors.Join(err, damaged)
}
