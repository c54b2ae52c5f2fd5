package eventlog

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/remit/remit/internal/base/disk"
)

// JetStream's block format is private, and this file alone reads it. An erasure overwrites records in
// place, since the server rewrites a whole block for each. A block that is not exactly as expected
// is left alone, and its stream is rebuilt from the second copy instead.

// knownBlocks is the release of the server whose blocks these functions read.
const knownBlocks = "2.15."

var errUnknownBlock = errors.New("a block is damaged, or has an unknown format")

func (h home) streamDir(stream string) string {
	return filepath.Join(h.jetStream(), "$G", "streams", stream)
}

func (h home) blocks(stream string) (paths []string) {
	dir := filepath.Join(h.streamDir(stream), "msgs")
	names, _ := fs.Glob(os.DirFS(dir), "*.blk") // fails only for a bad pattern
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// block is the content of one file. In little-endian, each of its records is
//
//	length(4) sequence(8) time(8) subjectLength(2) subject [headerLength(4) header] data checksum(8)
//
// The top bit of length says that there is a header, and that of sequence that the
// record is erased. The checksum is HighwayHash-64 of sequence, time, subject, header and data.
type block struct {
	content []byte
	sum     hash.Hash64
}

const recordStart, recordChecksum, hasHeader, erasedBit = 22, 8, 1 << 31, 1 << 63

func readBlock(stream, path string) (block, error) {
	content, err := os.ReadFile(path)
	return block{content, checksumOf(stream, path)}, err
}

func checksumOf(stream, path string) hash.Hash64 {
	key := sha256.Sum256([]byte(stream + "-" + strings.TrimSuffix(filepath.Base(path), ".blk")))
	sum, _ := highwayhash.New64(key[:]) // fails only for a key of another size
	return sum
}

// record returns the length of the record at an offset, or 0 if there is no sound one.
func (b block) record(at int) (length int, subject []byte) {
	buf := b.content[at:]
	if len(buf) < recordStart+recordChecksum {
		return 0, nil
	}
	length = int(binary.LittleEndian.Uint32(buf) &^ hasHeader)
	subjectEnd := recordStart + int(binary.LittleEndian.Uint16(buf[20:]))
	if length > len(buf) || subjectEnd+recordChecksum > length {
		return 0, nil
	}
	subject, body := buf[recordStart:subjectEnd], buf[subjectEnd:length-recordChecksum]
	if binary.LittleEndian.Uint32(buf)&hasHeader != 0 {
		// The checksum does not cover headerLength, so the header's own end must.
		if len(body) < 4 || !bytes.HasPrefix(body[4:], []byte("NATS/1.0")) ||
			int(binary.LittleEndian.Uint32(body)) != bytes.Index(body[4:], []byte("\r\n\r\n"))+4 {
			return 0, nil
		}
		body = body[4:]
	}
	if !bytes.Equal(b.checksum(buf[4:20], subject, body), buf[length-recordChecksum:length]) {
		return 0, nil
	}
	return length, subject
}

func (b block) checksum(parts ...[]byte) []byte {
	b.sum.Reset()
	for _, part := range parts {
		b.sum.Write(part)
	}
	return b.sum.Sum(nil)
}

// overwrite blanks the records of the subjects that are gone, which the server must have deleted.
func overwrite(stream, path string, gone func(subject string) bool) error {
	if !strings.HasPrefix(server.VERSION, knownBlocks) {
		return errUnknownBlock
	}
	// It is opened first: if the server replaces the file meanwhile, the new one must not get these offsets.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	b, err := readBlock(stream, path)
	blanks := map[int][]byte{}
	for at := 0; at < len(b.content) && err == nil; {
		length, subject := b.record(at)
		if length == 0 {
			return errUnknownBlock
		}
		if len(subject) > 0 && gone(string(subject)) {
			blank := make([]byte, length-recordChecksum, length)
			binary.LittleEndian.PutUint32(blank, uint32(length))
			binary.LittleEndian.PutUint64(blank[4:], binary.LittleEndian.Uint64(b.content[at+4:])|erasedBit)
			blanks[at] = append(blank, b.checksum(blank[4:20], blank[recordStart:])...)
		}
		at += length
	}
	if err != nil || len(blanks) == 0 {
		return err
	}
	for at, blank := range blanks {
		if _, err := file.WriteAt(blank, int64(at)); err != nil {
			return err
		}
	}
	return file.Sync()
}

// dropBadRecords prepares a store of format 1, which has no second copy yet. The server
// would cut a block at its first bad record, and so destroy all that follows.
func (h home) dropBadRecords() (err error) {
	for _, stream := range storedStreams {
		for _, path := range h.blocks(stream) {
			err = cmp.Or(err, h.keepSound(stream, path))
		}
	}
	return err
}

func (h home) keepSound(stream, path string) error {
	b, err := readBlock(stream, path)
	if err != nil {
		return err
	}
	sound := make([]byte, 0, len(b.content))
	for at := 0; at < len(b.content); {
		length, _ := b.record(at)
		sound, at = append(sound, b.content[at:at+length]...), at+max(length, 1)
	}
	if len(sound) == len(b.content) {
		return nil
	}
	// The server trusts its summary of the blocks over the blocks.
	if err := errors.Join(h.setAside(path), os.RemoveAll(filepath.Join(filepath.Dir(path), "index.db"))); err != nil {
		return err
	}
	return disk.WriteFile(path, sound)
}

// alwaysWalked is how much of each stream's newest blocks every start looks through for a leap. A repair looks through all.
const alwaysWalked = 64 << 20

// dropLeaps takes out each record whose sequence has been damaged into a far higher one, and reports whether there was any.
// The server trusts a sequence before it checks the record, and fills the gap until it runs out of memory.
func (h home) dropLeaps(most int64) (found bool, err error) {
	if !strings.HasPrefix(server.VERSION, knownBlocks) {
		return false, nil
	}
	content := bytes.NewBuffer(make([]byte, 0, 8<<20+bytes.MinRead)) // a whole block, since to grow by steps costs more than the reading
	for _, stream := range storedStreams {
		paths, read := h.blocks(stream), int64(0)
		slices.SortFunc(paths, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(b, a)) })
		for i := 0; i < len(paths) && read < most; i++ {
			file, unreadable := os.Open(paths[i])
			if unreadable != nil {
				continue // nor can the server read it
			}
			content.Reset()
			n, _ := content.ReadFrom(file)
			if read, _ = read+n, file.Close(); (block{content.Bytes(), checksumOf(stream, paths[i])}).leaps() {
				found, err = true, cmp.Or(err, h.keepSound(stream, paths[i]))
			}
		}
	}
	return found, err
}

func (b block) leaps() bool {
	const tombstoneBit, harmless = 1 << 62, 1 << 16
	for at, last := 0, uint64(0); at+recordStart <= len(b.content); {
		length, seq := int(binary.LittleEndian.Uint32(b.content[at:])&^hasHeader), binary.LittleEndian.Uint64(b.content[at+4:])&^erasedBit
		if length < recordStart || at+length > len(b.content) {
			return false // the server stops here too
		}
		if seq&tombstoneBit == 0 && seq > last {
			if seq > last+harmless {
				if sound, _ := b.record(at); sound == 0 {
					return true
				}
			}
			last = seq
		}
		at += length
	}
	return false
}
