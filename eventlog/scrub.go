package eventlog

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/minio/highwayhash"

	"github.com/remit/remit/internal/base/disk"
)

// JetStream erases a message in two writes: it notes the deletion at the end of
// the stream, and then rewrites the message's block. Killed in between, it keeps
// the text for good, and no request can reach it. So after an erasure that was
// cut short, the second write is made here, before the server opens the store.

// The top bits of a record's sequence.
const (
	erasedBit   = 1 << 63 // the record has been overwritten
	deletionBit = 1 << 62 // the record notes that the message with this sequence is deleted
)

// shredding is present from the first deletion of an erasure until the blocks are known to be clean.
func (h home) shredding() string { return filepath.Join(h.removed(), "erasing") }

// recoverStore makes the blocks fit for the server to open.
func recoverStore(h home, thorough bool) error {
	_, absent := os.Lstat(h.shredding())
	if err := salvage(h, thorough || absent == nil); err != nil || absent != nil {
		return err
	}
	deleted := map[string]map[uint64]bool{eventStream: {}, objectStream: {}}
	blocks := h.blocks()
	for _, b := range blocks {
		if _, err := b.records(func(seq uint64, _ []byte, _ hash.Hash64) {
			if seq&deletionBit != 0 {
				deleted[b.stream][seq&^deletionBit] = true
			}
		}); err != nil {
			return err
		}
	}
	for _, b := range blocks {
		if err := b.scrub(deleted[b.stream]); err != nil {
			return err
		}
	}
	return h.removeHalfWritten()
}

// records passes on the records of a salvaged block, as parts of the content that it returns.
func (b block) records(each func(seq uint64, record []byte, sum hash.Hash64)) ([]byte, error) {
	content, err := os.ReadFile(b.path)
	if err != nil {
		return nil, err
	}
	sum, err := b.checksum()
	if err != nil {
		return nil, err
	}
	for rest := content; ; {
		n := soundRecord(rest, sum)
		if n == 0 {
			return content, nil
		}
		each(binary.LittleEndian.Uint64(rest[4:]), rest[:n], sum)
		rest = rest[n:]
	}
}

func (b block) checksum() (hash.Hash64, error) {
	key := sha256.Sum256([]byte(b.stream + "-" + b.index))
	return highwayhash.New64(key[:])
}

// scrub overwrites deleted messages as the server does. soundRecord has the layout.
func (b block) scrub(deleted map[uint64]bool) error {
	changed := false
	content, err := b.records(func(seq uint64, record []byte, sum hash.Hash64) {
		if !deleted[seq] {
			return
		}
		clear(record)
		binary.LittleEndian.PutUint32(record, uint32(len(record)))
		binary.LittleEndian.PutUint64(record[4:], seq|erasedBit)
		end := len(record) - sum.Size()
		sum.Reset()
		sum.Write(record[4:20])
		sum.Write(record[22:end])
		copy(record[end:], sum.Sum(nil))
		changed = true
	})
	if err != nil || !changed {
		return err
	}
	if err := os.RemoveAll(filepath.Join(filepath.Dir(b.path), "index.db")); err != nil {
		return err
	}
	return disk.Write(b.path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// removeHalfWritten deletes the copies that were to replace a block.
func (h home) removeHalfWritten() (err error) {
	for _, stream := range []string{eventStream, objectStream} {
		dir := h.blocksOf(stream)
		for _, pattern := range []string{"*.blk.tmp", "*.new", ".partial-*"} {
			names, _ := fs.Glob(os.DirFS(dir), pattern) // fails only for a bad pattern
			for _, name := range names {
				err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
			}
		}
	}
	return err
}

// blockWith returns a block that has a commit of one of the runs, or "".
func (h home) blockWith(runs []string) (string, error) {
	for _, b := range h.blocks() {
		if b.stream != eventStream {
			continue
		}
		content, err := os.ReadFile(b.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		// Another run may speak of this one, but inside a string its quotes would be escaped.
		if slices.ContainsFunc(runs, func(run string) bool { return bytes.Contains(content, []byte(`{"v":1,"run":"`+run+`","session":"`)) }) {
			return b.path, nil
		}
	}
	return "", nil
}
