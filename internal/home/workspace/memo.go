package workspace

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
)

// memo is what is remembered of a folder. It holds no name and no content, and losing it costs only time.
type memo struct {
	path string // of its file, or ""
	// State stands for the paths and stamps of all the files, when they had Tree.
	State, Tree string
	Whole       bool
	// Digests is the SHA-256 of the file beside it, which has each file's stamp and digest.
	Digests string
	// Uncommitted is git's answer for the commit and the tree in Asked.
	Asked       string
	Uncommitted int
}

func recall(cache, folder string) *memo {
	m := &memo{}
	if cache != "" {
		m.path = filepath.Join(cache, event.Digest([]byte(folder))[:32])
		content, _ := os.ReadFile(m.path)
		if len(content) < sumBytes || event.Digest(content[sumBytes:]) != string(content[:sumBytes]) || json.Unmarshal(content[sumBytes:], m) != nil {
			return &memo{path: m.path}
		}
	}
	return m
}

const sumBytes = 2 * sha256.Size

func (m *memo) save() {
	content := event.Marshal(m)
	m.write("", append([]byte(event.Digest(content)), content...))
}

func (m *memo) write(suffix string, content []byte) {
	if m.path != "" && os.MkdirAll(filepath.Dir(m.path), 0o700) == nil {
		_ = disk.Write(m.path+suffix, func(w io.Writer) error { _, err := w.Write(content); return err })
	}
}

func (s stamp) append(b []byte) []byte {
	for _, n := range [...]int64{s.device, s.inode, s.changed, s.size} {
		b = binary.LittleEndian.AppendUint64(b, uint64(n))
	}
	return b
}

func stateOf(files []file) string {
	sum := sha256.New()
	w := bufio.NewWriterSize(sum, 64<<10)
	for _, f := range files {
		_, _ = w.Write(f.append(append(append(w.AvailableBuffer(), f.path...), 0))) // a hash does not fail
	}
	_ = w.Flush()
	return hex.EncodeToString(sum.Sum(nil))
}

func (m *memo) digests() map[stamp][]byte {
	if m.Digests == "" {
		return nil
	}
	content, _ := os.ReadFile(m.path + ".files")
	if event.Digest(content) != m.Digests {
		return nil
	}
	known := make(map[stamp][]byte, len(content)/64)
	for record := range slices.Chunk(content, 64) {
		at := func(i int) int64 { return int64(binary.LittleEndian.Uint64(record[8*i:])) }
		known[stamp{at(0), at(1), at(2), at(3)}] = record[32:]
	}
	return known
}

// settled is how coarse a file system's clock may be. A file that changed more lately could change again, and keep its stamp.
const settled = 2 * time.Second

func (m *memo) learn(files []file, state string, began time.Time) {
	m.State = state
	m.Tree, m.Whole = treeOf(files)
	var records []byte
	for _, f := range files {
		if f.digest == "" || f.changed > began.Add(-settled).UnixNano() {
			m.State = ""
		} else {
			records, _ = hex.AppendDecode(f.append(records), []byte(f.digest))
		}
	}
	if len(files) >= worthRemembering {
		m.Digests = event.Digest(records)
		m.write(".files", records)
		m.save()
	} else {
		m.path = ""
	}
}

const worthRemembering = 200 // files
