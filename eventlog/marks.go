package eventlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
)

// marks are the high-water marks. JetStream skips a damaged message in
// silence, and a chain that has lost its tail still looks whole, so each
// acknowledged head is also noted outside it: a line "SESSION SEQ HASH CRC" in a
// file for each run. A mark is a lower bound. One that is lost or garbled
// weakens the check and never fails it.
type marks struct {
	dir  string
	stop context.CancelFunc
	done chan struct{}

	mu     sync.Mutex
	dirty  map[string]*os.File // by run, open until the next sync
	failed error

	readMu sync.Mutex
	read   map[string]*runMarks
}

// runMarks is as much of one run's file as has been read.
type runMarks struct {
	file   fs.FileInfo
	offset int64
	heads  map[string]event.Head
}

const (
	markSyncInterval = 100 * time.Millisecond
	maxCachedRuns    = 256
)

// openMarks keeps none with a dir of "".
func openMarks(dir string) *marks {
	ctx, stop := context.WithCancel(context.Background())
	m := &marks{dir: dir, stop: stop, done: make(chan struct{}), dirty: map[string]*os.File{}, read: map[string]*runMarks{}}
	go func() {
		defer close(m.done)
		for pause(ctx, markSyncInterval) == nil {
			m.sync()
		}
	}()
	return m
}

// note cannot fail the commit, which is already stored; close reports its error.
func (m *marks) note(run, session string, head event.Head) {
	if m.dir == "" {
		return
	}
	line := append(append(make([]byte, 0, 160), session...), ' ')
	line = append(append(strconv.AppendUint(line, head.Seq, 10), ' '), head.Hash...)
	line = fmt.Appendf(line, " %08x\n", crc32.ChecksumIEEE(line))
	m.mu.Lock()
	defer m.mu.Unlock()
	f, err := m.dirty[run], error(nil)
	if f == nil {
		f, err = os.OpenFile(filepath.Join(m.dir, run), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	if err == nil {
		m.dirty[run] = f
		_, err = f.Write(line)
	}
	if err != nil {
		m.failed = err
	}
}

func (m *marks) sync() {
	m.mu.Lock()
	dirty := m.dirty
	m.dirty = map[string]*os.File{}
	m.mu.Unlock()
	if len(dirty) == 0 {
		return
	}
	err := disk.Sync(m.dir)
	for _, f := range dirty {
		err = errors.Join(err, f.Sync(), f.Close())
	}
	if err != nil {
		m.mu.Lock()
		m.failed = err
		m.mu.Unlock()
	}
}

func (m *marks) close() error {
	m.stop()
	<-m.done
	m.sync()
	return m.failed
}

func (m *marks) of(run, session string) (event.Head, error) {
	m.readMu.Lock()
	defer m.readMu.Unlock()
	heads, err := m.load(run)
	return heads[session], err
}

func (m *marks) all(run string) (map[string]event.Head, error) {
	m.readMu.Lock()
	defer m.readMu.Unlock()
	heads, err := m.load(run)
	return maps.Clone(heads), err
}

// load reads what has been added to the run's file since the last call.
func (m *marks) load(run string) (map[string]event.Head, error) {
	if m.dir == "" {
		return nil, nil
	}
	f, err := os.Open(filepath.Join(m.dir, run))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	known := m.read[run]
	if known == nil || !os.SameFile(known.file, info) {
		if len(m.read) >= maxCachedRuns {
			clear(m.read)
		}
		known = &runMarks{file: info, heads: map[string]event.Head{}}
		m.read[run] = known
	}
	added := make([]byte, max(0, info.Size()-known.offset))
	if _, err := f.ReadAt(added, known.offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	added = added[:bytes.LastIndexByte(added, '\n')+1]
	known.offset += int64(len(added))
	for len(added) > 0 { // from the end, so that few are higher than one already seen
		start := bytes.LastIndexByte(added[:len(added)-1], '\n') + 1
		known.raise(added[start : len(added)-1])
		added = added[:start]
	}
	return known.heads, nil
}

func (r *runMarks) raise(line []byte) {
	space := []byte{' '}
	session, rest, _ := bytes.Cut(line, space)
	number, rest, _ := bytes.Cut(rest, space)
	seq, _ := strconv.ParseUint(string(number), 10, 64)
	if seq <= r.heads[string(session)].Seq {
		return
	}
	hash, rest, whole := bytes.Cut(rest, space)
	if sum, err := strconv.ParseUint(string(rest), 16, 32); whole && err == nil && uint32(sum) == crc32.ChecksumIEEE(line[:len(line)-len(rest)-1]) {
		r.heads[string(session)] = event.Head{Seq: seq, Hash: string(hash)}
	}
}

// Acknowledged returns, by session, a head that the run is known to have
// reached. A history that ends before it has lost its tail.
func (l *Log) Acknowledged(run string) (map[string]event.Head, error) { return l.marks.all(run) }

// Unmark drops the marks of a run that has a tombstone.
func (r Removals) Unmark(run string) error {
	if !errors.Is(r.log.Removed(run), ErrRemoved) {
		return nil
	}
	return os.RemoveAll(filepath.Join(r.log.marks.dir, run))
}

// Runs lists every run for which a commit was acknowledged, even one of which
// the store has lost everything. It leaves out those that were removed.
func (l *Log) Runs() ([]string, error) {
	runs, err := idsIn(l.marks.dir)
	removed, unlisted := l.removedRuns()
	return slices.DeleteFunc(runs, func(run string) bool {
		_, found := slices.BinarySearch(removed, run)
		return found
	}), errors.Join(err, unlisted)
}

func idsIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var runs []string
	for _, entry := range entries {
		if event.IsID(entry.Name()) {
			runs = append(runs, entry.Name())
		}
	}
	return runs, err
}
