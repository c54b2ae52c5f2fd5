// Package segment keeps the messages of a stream in a folder of compressed files.
//
// A segment is named by the first sequence that it covers, and is a series of frames:
//
//	"RMT2" length(4) checksum(4) first(8) last(8) payload
//
// Numbers are big-endian, and the CRC-32C covers all that follows it. The payload is
// Zstandard. It holds, for each message from first to last that exists, its sequence
// and then its subject, header and data, each after its length, all as varints.
// A sequence that a frame covers and does not hold was erased.
package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/remit/remit/internal/base/disk"
)

const (
	// Size is about how large a segment grows, which is what an erasure rewrites.
	Size = 1 << 20
	// frameSize is about how much a frame holds, which is what one bad bit costs.
	frameSize = 256 << 10

	magic      = "RMT2"
	suffix     = ".seg"
	headerSize = len(magic) + 4 + 4 + 8 + 8
)

// Message is one message of a stream.
type Message struct {
	Seq          uint64
	Subject      string
	Header, Data []byte
}

// Equal reports whether both are the same message.
func (m Message) Equal(other Message) bool {
	return m.Seq == other.Seq && m.Subject == other.Subject && bytes.Equal(m.Header, other.Header) && bytes.Equal(m.Data, other.Data)
}

// Span is all the messages from First to Last.
type Span struct {
	First, Last uint64
	Messages    []Message
}

// Dir is the folder of one stream's segments.
type Dir string

// Path is the file of the segment that begins at first.
func (d Dir) Path(first uint64) string {
	return filepath.Join(string(d), fmt.Sprintf("%012d%s", first, suffix))
}

// List returns where each segment begins, in order.
func (d Dir) List() (firsts []uint64, err error) {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if first, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), suffix), 10, 64); err == nil {
			firsts = append(firsts, first)
		}
	}
	return firsts, err
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	encoder    = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20)) // the options are valid
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(16<<20)) // likewise
		return d
	})
)

// frames passes on the sound frames of a segment, and reports whether there was nothing else and none is missing.
func (d Dir) frames(first uint64, each func(last uint64, payload []byte)) (intact bool) {
	content, err := os.ReadFile(d.Path(first))
	intact = err == nil && len(content) > 0
	for next := first; len(content) > 0; {
		if len(content) >= headerSize && string(content[:4]) == magic {
			end := headerSize + int(binary.BigEndian.Uint32(content[4:]))
			from, last := binary.BigEndian.Uint64(content[12:]), binary.BigEndian.Uint64(content[20:])
			if end <= len(content) && crc32.Checksum(content[12:end], castagnoli) == binary.BigEndian.Uint32(content[8:]) && from >= next {
				each(last, content[headerSize:end])
				intact, next, content = intact && from == next, last+1, content[end:]
				continue
			}
		}
		intact, content = false, content[1:]
	}
	return intact
}

// Read returns what is sound of a segment. With nothing, Last is before First.
func (d Dir) Read(first uint64) (s Span, intact bool) {
	s = Span{First: first, Last: first - 1}
	decoded := true
	intact = d.frames(first, func(last uint64, payload []byte) {
		raw, err := decoder().DecodeAll(payload, nil)
		for ok := err == nil; ok && len(raw) > 0; {
			var m Message
			if m, raw, ok = cut(raw); ok {
				s.Messages = append(s.Messages, m)
			}
		}
		s.Last, decoded = last, decoded && err == nil && len(raw) == 0
	})
	return s, intact && decoded
}

func cut(raw []byte) (m Message, rest []byte, ok bool) {
	seq, n := binary.Uvarint(raw)
	var parts [3][]byte
	rest = raw[max(n, 0):]
	for i := range parts {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) {
			return m, raw, false
		}
		parts[i], rest = rest[n:n+int(size)], rest[n+int(size):]
	}
	return Message{seq, string(parts[0]), parts[1], parts[2]}, rest, true
}

func (s Span) encode() (out []byte) {
	size := 0
	for _, m := range s.Messages {
		size += 4*binary.MaxVarintLen32 + len(m.Subject) + len(m.Header) + len(m.Data)
	}
	raw, first := make([]byte, 0, min(size, 2*frameSize)), s.First
	frame := func(last uint64) {
		start := len(out)
		out = append(append(out, magic...), make([]byte, 8)...)
		out = encoder().EncodeAll(raw, binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, first), last))
		binary.BigEndian.PutUint32(out[start+4:], uint32(len(out)-start-headerSize))
		binary.BigEndian.PutUint32(out[start+8:], crc32.Checksum(out[start+12:], castagnoli))
		raw, first = raw[:0], last+1
	}
	for _, m := range s.Messages {
		if len(raw) >= frameSize {
			frame(m.Seq - 1)
		}
		raw = binary.AppendUvarint(raw, m.Seq)
		for _, part := range [][]byte{[]byte(m.Subject), m.Header, m.Data} {
			raw = append(binary.AppendUvarint(raw, uint64(len(part))), part...)
		}
	}
	frame(s.Last)
	return out
}

// Write makes s a segment, durably, in the place of one that begins where it does.
func (d Dir) Write(s Span) error {
	if err := disk.MkdirAll(string(d)); err != nil {
		return err
	}
	return disk.WriteFile(d.Path(s.First), s.encode())
}

// End is where the next messages go.
type End struct {
	Last uint64 // the last sequence that is covered

	dir   Dir
	first uint64 // of the segment that is added to
	size  int64  // of that, or 0 if a new one must begin
}

// End finds the end of the segments, and reports whether the last of them is intact.
func (d Dir) End() (end *End, intact bool, err error) {
	end = &End{dir: d}
	firsts, err := d.List()
	if len(firsts) == 0 {
		return end, true, err
	}
	end.first = firsts[len(firsts)-1]
	end.Last = end.first - 1
	intact = d.frames(end.first, func(last uint64, _ []byte) { end.Last = last })
	if info, err := os.Stat(d.Path(end.first)); err == nil && intact {
		end.size = info.Size()
	}
	return end, intact, nil
}

// Append durably adds the messages up to last.
func (e *End) Append(last uint64, messages []Message) (err error) {
	s := Span{e.Last + 1, last, messages}
	// A file that is not as it was left is damaged, and a repair will find it so.
	if info, gone := os.Stat(e.dir.Path(e.first)); gone != nil || info.Size() != e.size || e.size == 0 || e.size >= Size {
		e.first, err = s.First, e.dir.Write(s)
	} else {
		err = appendTo(e.dir.Path(e.first), e.size, s.encode())
	}
	if e.size = 0; err != nil {
		return err
	}
	if info, err := os.Stat(e.dir.Path(e.first)); err == nil {
		e.size = info.Size()
	}
	e.Last = last
	return nil
}

func appendTo(path string, size int64, frames []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(frames, size); err != nil {
		_ = f.Truncate(size) // else a repair finds half a frame
	}
	return errors.Join(err, f.Sync(), f.Close())
}
