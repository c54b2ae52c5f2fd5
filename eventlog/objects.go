package eventlog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// An object is stored in chunks, each under its own subject and each written
// only if absent. So two processes can store one object at once, and storing it
// again mends a lost chunk. JetStream's Object Store does neither: a second put
// purges the chunks that the first one's readers are reading.
const (
	chunkSize  = 512 << 10
	sizeHeader = "Remit-Size"
)

func chunkSubject(digest string, n int) string { return objectPrefix + digest + "." + strconv.Itoa(n) }

// digestIn returns "" for a subject that is no chunk's.
func digestIn(subject string) string {
	rest, _ := strings.CutPrefix(subject, objectPrefix)
	if digest, _, _ := strings.Cut(rest, "."); event.IsDigest(digest) {
		return digest
	}
	return ""
}

func chunkCount(size int) int { return max(1, (size+chunkSize-1)/chunkSize) }

func (l *Log) putObject(ctx context.Context, digest string, content []byte) error {
	if l.stored.has(digest) {
		return nil
	}
	if err := l.backend.room(nil, len(content)); err != nil {
		return err
	}
	epoch := l.stored.now()
	for n := range chunkCount(len(content)) {
		msg := &nats.Msg{
			Subject: chunkSubject(digest, n), Header: nats.Header{sizeHeader: {strconv.Itoa(len(content))}},
			Data: content[n*chunkSize : min(len(content), (n+1)*chunkSize)],
		}
		if _, err := l.put(ctx, objectStream, msg, 0); err != nil && !errors.Is(err, ErrConflict) {
			return err
		}
	}
	l.stored.add(digest, epoch)
	return nil
}

func (l *Log) hasObject(ctx context.Context, digest string) (bool, error) {
	if l.stored.has(digest) {
		return true, nil
	}
	_, err := l.readObject(ctx, digest)
	if err == nil {
		var erased bool
		if erased, err = l.backend.erased(ctx, digest); erased {
			l.stored.remove(digest)
			return false, nil
		}
	}
	if errors.Is(err, ErrCorrupt) {
		return false, nil
	}
	return err == nil, err
}

// Object returns the content with that SHA-256, or ErrCorrupt: an event only
// ever names an object that was stored.
func (l *Log) Object(ctx context.Context, digest string) (content []byte, err error) {
	if !event.IsDigest(digest) {
		ctx = AsIs(ctx)
	}
	err = l.Mending(ctx, digest, func() (err error) {
		if content, err = l.readObject(ctx, digest); errors.Is(err, ErrCorrupt) && l.Withheld(digest) {
			return ErrWithheld
		}
		return err
	})
	return content, err
}

func (l *Log) readObject(ctx context.Context, digest string) ([]byte, error) {
	lost := func(how string) error {
		l.stored.remove(digest)
		return fault.New(ErrCorrupt.Code, "object %s %s", digest, how).WithHint("%s", ErrCorrupt.Hint)
	}
	if !event.IsDigest(digest) {
		return nil, lost("is not a digest")
	}
	var content []byte
	epoch := l.stored.now()
	for n, count := 0, 1; n < count; n++ {
		m, err := l.get(ctx, objectStream, query{LastFor: chunkSubject(digest, n)})
		if err != nil {
			return nil, fmt.Errorf("read object %s: %w", digest, err)
		}
		if m == nil {
			return nil, lost("is missing")
		}
		size, _ := strconv.Atoi(m.header.Get(sizeHeader)) // the digest judges a bad one
		content, count = append(content, m.data...), chunkCount(size)
	}
	if event.Digest(content) != digest {
		return nil, lost("does not match its digest")
	}
	l.stored.add(digest, epoch)
	return content, nil
}

// Fetch returns Object in the form that decoding an event takes.
func (l *Log) Fetch(ctx context.Context) event.Fetch {
	return func(digest string) ([]byte, error) { return l.Object(ctx, digest) }
}

// Decode is e.Decode, with what is wrong with the event reported as Damage.
// An event of a control session has its local paths back, if they can be fetched.
func Decode(e event.Event, fetch event.Fetch) (event.Data, error) {
	data, err := e.Decode(fetch)
	if err == nil && data != nil && fetch != nil && e.Session == e.Run && len(e.Private) > 0 {
		data, err = withPaths(e, data, fetch)
	}
	if errors.Is(err, ErrCorrupt) || errors.Is(err, ErrWithheld) || errors.Is(err, event.ErrMalformed) {
		return nil, &Damage{Run: e.Run, Session: e.Session, Seq: e.Seq, Reason: err.Error()}
	}
	return data, err
}
