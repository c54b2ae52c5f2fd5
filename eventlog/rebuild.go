package eventlog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/eventlog/internal/segment"
	"github.com/remit/remit/internal/base/disk"
)

// rebuild makes a stream anew from its copy, with every message at its old sequence, while no
// server runs. A rebuild that is cut short leaves a stream that lacks messages, so it is made again.
func (s *store) rebuild(stream string) error {
	dir := s.home.streamDir(stream)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	var config server.StreamConfig
	if err := json.Unmarshal(event.Marshal(streams[slices.IndexFunc(streams, func(c jetstream.StreamConfig) bool { return c.Name == stream })]), &config); err != nil {
		return err
	}
	e, err := startServer(s.home, s.token, unsynced, func() {})
	if err != nil {
		return err
	}
	backup, feed := io.Pipe()
	fed := make(chan error, 1)
	go func() {
		err := s.writeBackup(feed, stream)
		_ = feed.CloseWithError(err) // it always succeeds
		fed <- err
	}()
	_, err = e.GlobalAccount().RestoreStreamV2(&config, backup)
	_ = backup.Close() // likewise
	if unfed := <-fed; !errors.Is(unfed, io.ErrClosedPipe) {
		err = cmp.Or(unfed, err)
	}
	e.stop()
	return cmp.Or(err, syncTree(dir), disk.Sync(filepath.Dir(dir)))
}

// syncTree passes over what the server, though it has stopped, is still deleting.
func syncTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err = cmp.Or(err, disk.Sync(path)); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// writeBackup gives a stream's copy the form in which the server takes a backup.
func (s *store) writeBackup(w io.Writer, stream string) error {
	compressed := s2.NewWriter(w, s2.WriterUncompressed(), s2.WriterConcurrency(1))
	out, now := archive.NewWriter(compressed), time.Now().UnixNano()
	add := func(m segment.Message) error {
		err := out.WriteHeader(&archive.Header{Name: m.Subject, Sequence: m.Seq, Timestamp: now, HeaderSize: int64(len(m.Header)), PayloadSize: int64(len(m.Data))})
		if err == nil {
			_, err = out.Write(slices.Concat(m.Header, m.Data))
		}
		return err
	}
	if err := add(segment.Message{Subject: "state.json", Data: event.Marshal(server.StreamState{FirstSeq: 1, LastSeq: s.copy.ends[stream].Last})}); err != nil {
		return err
	}
	if err := s.copy.each(stream, func(subject string) bool { return !s.log.removedSubject(subject) }, add); err != nil {
		return err
	}
	return cmp.Or(out.WriteHeader(&archive.Header{}), out.Close(), compressed.Close())
}

// streamCursor reads all that can be read of a stream. The server takes a bad message for the end, so it steps over that.
type streamCursor struct {
	server    *embedded
	stream    string
	next, end uint64
	ahead     []*message
}

func (e *embedded) cursor(stream string, end uint64) *streamCursor {
	return &streamCursor{server: e, stream: stream, next: 1, end: end}
}

// upTo returns the next messages, as far as last. Given room, it stops when that many bytes are read, and says where.
func (c *streamCursor) upTo(ctx context.Context, last uint64, room int) (read []segment.Message, reached uint64, err error) {
	for size := 0; ; c.ahead = c.ahead[1:] {
		for len(c.ahead) == 0 && c.next <= c.end {
			if c.ahead, _, err = c.server.batch(ctx, c.stream, c.next); err != nil && !errors.Is(err, errUnreadable) {
				return nil, 0, err
			}
			if c.next++; len(c.ahead) > 0 {
				c.next = max(c.next, c.ahead[len(c.ahead)-1].seq+1)
			}
		}
		if len(c.ahead) == 0 || c.ahead[0].seq > last {
			return read, last, nil
		}
		if room > 0 && size >= room {
			return read, c.ahead[0].seq - 1, nil
		}
		read, size = append(read, c.ahead[0].copied()), size+len(c.ahead[0].data)
	}
}
