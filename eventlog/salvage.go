package eventlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
)

// When JetStream recovers a block with one bad record, it cuts the block there
// and destroys every record after it, whichever run they belong to. So before
// the server opens the store, a damaged block is copied aside and rewritten with
// only the bad records left out. The chains and the marks then say whose they were.

// alwaysChecked is how much of each stream's end is checked at every start, for
// rot that changes neither a size nor a time. More would slow every command.
const alwaysChecked = 8 << 20

// salvage checks the newest blocks and those that changed since the last clean stop, or all of them.
func salvage(h home, all bool) error {
	stamps, _ := os.ReadFile(h.stamps()) // without them, every block is checked
	unchanged := map[string]bool{}
	for line := range strings.Lines(string(stamps)) {
		unchanged[line] = !all
	}
	blocks, newer := h.blocks(), map[string]int64{}
	slices.SortFunc(blocks, func(a, b block) int { return b.info.ModTime().Compare(a.info.ModTime()) })
	for _, b := range blocks {
		if newer[b.stream] += b.info.Size(); unchanged[b.stamp()] && newer[b.stream] > alwaysChecked {
			continue
		}
		if err := b.salvage(h, !unchanged[b.stamp()]); err != nil {
			return fmt.Errorf("check %s: %w", b.path, err)
		}
	}
	return nil
}

// stampBlocks notes the size and time of each block as the server left it.
func stampBlocks(h home) {
	var stamps []byte
	for _, b := range h.blocks() {
		stamps = append(stamps, b.stamp()...)
	}
	_ = disk.Replace(h.stamps(), stamps, 0o600) // without them the next start is only slower
}

// SetAside lists the copies of damaged blocks that the home has kept.
func (h Holder) SetAside() []string {
	entries, _ := os.ReadDir(h.log.home.damaged()) // absent until there is one
	var paths []string
	for _, entry := range entries {
		paths = append(paths, filepath.Join(h.log.home.damaged(), entry.Name()))
	}
	return paths
}

func (h home) stamps() string { return h.path("tmp", "blocks") }

// block is one file of a stream's messages.
type block struct {
	stream, index, path string
	info                fs.FileInfo
}

func (h home) blocksOf(stream string) string {
	return filepath.Join(h.store(), "jetstream", "$G", "streams", stream, "msgs")
}

func (h home) blocks() []block {
	var blocks []block
	for _, stream := range []string{eventStream, objectStream} {
		dir := h.blocksOf(stream)
		entries, _ := os.ReadDir(dir) // absent in a new home
		for _, entry := range entries {
			index, isBlock := strings.CutSuffix(entry.Name(), ".blk")
			if info, err := entry.Info(); isBlock && err == nil {
				blocks = append(blocks, block{stream, index, filepath.Join(dir, entry.Name()), info})
			}
		}
	}
	return blocks
}

func (b block) stamp() string {
	return fmt.Sprintf("%s %s %d %d\n", b.stream, b.index, b.info.Size(), b.info.ModTime().UnixNano())
}

func (b block) salvage(h home, changed bool) error {
	content, err := os.ReadFile(b.path)
	if err != nil {
		return err
	}
	sum, err := b.checksum()
	if err != nil {
		return err
	}
	var sound [][]byte
	size := 0
	for rest := content; len(rest) > 0; {
		n := soundRecord(rest, sum)
		if n > 0 {
			sound, size = append(sound, rest[:n]), size+n
		}
		rest = rest[max(n, 1):]
	}
	if size == len(content) && !changed {
		return nil
	}
	// The server trusts its summary of the blocks over the blocks, and this one has changed.
	if err := os.Remove(filepath.Join(filepath.Dir(b.path), "index.db")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if size == len(content) {
		return disk.Sync(b.path) // a killed server may have written what it had not yet synced, and a writer will read that back
	}
	if err := os.MkdirAll(h.damaged(), 0o700); err != nil {
		return err
	}
	kept := filepath.Join(h.damaged(), fmt.Sprintf("%s-%s-%.12s.blk", b.stream, b.index, event.Digest(content)))
	if _, err := disk.ReadOrCreate(kept, func() []byte { return content }); err != nil {
		return err
	}
	return disk.Write(b.path, func(w io.Writer) error {
		_, err := w.Write(bytes.Join(sound, nil))
		return err
	})
}

// soundRecord returns the length of the record that buf starts with, or 0 if
// it does not start with an intact one. In little-endian, a record is
//
//	length(4) sequence(8) time(8) subjectLength(2) subject [headerLength(4) header] data checksum(8)
//
// The top bit of length says that there is a header. The checksum is
// HighwayHash-64 of sequence, time, subject, header and data.
func soundRecord(buf []byte, sum hash.Hash64) int {
	const fixed, checksum, hasHeader = 22, 8, 1 << 31
	if len(buf) < fixed+checksum {
		return 0
	}
	length := int(binary.LittleEndian.Uint32(buf) &^ hasHeader)
	subjectEnd := fixed + int(binary.LittleEndian.Uint16(buf[20:]))
	if length > len(buf) || subjectEnd+checksum > length {
		return 0
	}
	subject, body := buf[fixed:subjectEnd], buf[subjectEnd:length-checksum]
	if binary.LittleEndian.Uint32(buf)&hasHeader != 0 {
		// The checksum does not cover headerLength, so the header's own end must.
		if len(body) < 4 || !bytes.HasPrefix(body[4:], []byte("NATS/1.0")) ||
			int(binary.LittleEndian.Uint32(body)) != bytes.Index(body[4:], []byte("\r\n\r\n"))+4 {
			return 0
		}
		body = body[4:]
	}
	sum.Reset()
	sum.Write(buf[4:20])
	sum.Write(subject)
	sum.Write(body)
	if !bytes.Equal(sum.Sum(nil), buf[length-checksum:length]) {
		return 0
	}
	return length
}
