package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

// indexVersion changes whenever a row or the fold does, which rebuilds the index.
const indexVersion = 12

// store keeps projections in Pebble, a row for each run, delegation and session:
//
//	cursor
//	extent/RUN
//	list/RUN
//	row/RUN/, row/RUN/DELEGATION or row/RUN/SESSION
//	start/RUN/N or start/RUNSESSION/N, the commit that starts with the Nth event
//
// Rows and cursor go in one batch, so the store always stands at some commit of
// the log. That log is its write-ahead log, and it keeps none of its own.
type store struct {
	db  *pebble.DB
	dir string
}

// cursor says how much of which log the rows hold.
type cursor struct {
	Version int    `json:"version"`
	Commit  uint64 `json:"commit"`
	Digest  string `json:"digest"`
	Repair  string `json:"repair"` // the latest when the rows were begun
}

// errStore marks trouble with the index itself, which a rebuild mends.
var errStore = errors.New("the index cannot be read")

// openStore opens the index at dir. If it cannot, it starts an empty one; where
// even that fails, or the disk is nearly full, one that lives in memory. It warns of each.
func openStore(dir string, fresh bool, warn func(error)) (*store, error) {
	open := func(fs vfs.FS) (*store, error) {
		db, err := pebble.Open(dir, &pebble.Options{
			FS: fs, DisableWAL: true, FormatMajorVersion: pebble.FormatNewest, Logger: logger{warn},
			// Each command leaves a small table, and by default every second one would rewrite the whole index.
			L0CompactionThreshold: 16, L0StopWritesThreshold: 64,
			EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}}, // the read fails too
		})
		return &store{db: db, dir: dir}, err
	}
	err := os.MkdirAll(dir, 0o700)
	if err == nil && !hasRoom(dir) {
		err = errors.New("the disk is nearly full")
	}
	if err == nil && !fresh {
		s, err := open(vfs.Default)
		if err == nil {
			return s, nil
		}
		warn(indexTrouble("the index cannot be opened, and is rebuilt from the log: %v", err))
	}
	if err == nil {
		err = os.RemoveAll(dir)
	}
	if err == nil {
		var s *store
		if s, err = open(vfs.Default); err == nil {
			return s, nil
		}
	}
	warn(indexTrouble("the index is kept in memory, so each command first reads the whole log: %v", err).WithHint("make %s writable, with room to spare", dir))
	return open(vfs.NewMem())
}

// hasRoom keeps Pebble off a full disk, where it waits for ever or ends the process.
func hasRoom(dir string) bool { return disk.SpaceOf(dir).Free >= 32<<20 }

func indexTrouble(format string, args ...any) *fault.Error {
	return fault.New("index_failed", format, args...)
}

// logger passes Pebble's errors on.
type logger struct{ warn func(error) }

func (logger) Infof(string, ...any) {}

func (l logger) Errorf(format string, args ...any) {
	l.warn(indexTrouble("the index: "+format, args...))
}

// Fatalf must not return. A run survives the end of its process.
func (logger) Fatalf(format string, args ...any) {
	panic(fmt.Sprintf("the index failed, and is safe to delete: "+format, args...))
}

// checkpoint starts writing the rows to disk, so that a crash leaves less to fold again.
func (s *store) checkpoint() {
	if hasRoom(s.dir) {
		_, _ = s.db.AsyncFlush() // rows that miss the disk are folded again
	}
}

func (s *store) close(keep bool) error {
	var err error
	if keep && hasRoom(s.dir) {
		err = s.db.Flush()
	}
	return errors.Join(err, s.db.Close())
}

func (s *store) cursor() (c cursor, err error) {
	err = s.rows("cursor", func(_ string, value []byte) error { return json.Unmarshal(value, &c) })
	return c, err
}

// load returns an empty entry for a run that has no rows.
func (s *store) load(run string) (*entry, error) {
	p := &entry{Projection: audit.NewProjection(run)}
	err := s.rows("extent/"+run, func(_ string, value []byte) error { return json.Unmarshal(value, &p.extent) })
	return p, cmp.Or(err, s.rows("row/"+run+"/", p.Load))
}

func (s *store) rows(prefix string, each func(rest string, value []byte) error) error {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte(prefix), UpperBound: []byte(prefix + "\xff")})
	if err == nil {
		for ok := iter.First(); ok && err == nil; ok = iter.Next() {
			err = each(strings.TrimPrefix(string(iter.Key()), prefix), iter.Value())
		}
		err = errors.Join(err, iter.Close())
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errStore, err)
	}
	return nil
}

// drop takes the runs' rows out of the files too, and closes the store, since only then has Pebble deleted those that it replaced.
func (s *store) drop(ctx context.Context, runs []string) (err error) {
	var ranges [][2][]byte
	for _, run := range runs {
		for _, prefix := range []string{"extent/", "list/", "row/", "start/"} {
			bounds := [2][]byte{[]byte(prefix + run), []byte(prefix + run + "\xff")}
			ranges, err = append(ranges, bounds), cmp.Or(err, s.db.DeleteRange(bounds[0], bounds[1], pebble.NoSync))
		}
	}
	if !hasRoom(s.dir) {
		err = errStore
	}
	for i := 0; i < len(ranges) && err == nil; i++ {
		err = s.db.Compact(ctx, ranges[i][0], ranges[i][1], false)
	}
	return errors.Join(err, s.close(err == nil))
}

// start is where the events of a run, or of one of its sessions, go on from the Nth.
type start struct {
	of     string
	N      int
	Commit uint64
}

func (p start) key() []byte {
	return binary.BigEndian.AppendUint64([]byte("start/"+p.of+"/"), uint64(p.N))
}

// starts returns those that cover the events from the one numbered from, up to but without end.
func (s *store) starts(of string, from, end int) (found []start, err error) {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: start{of: of}.key(), UpperBound: start{of: of, N: end}.key()})
	if err == nil {
		for ok := iter.SeekLT(start{of: of, N: from + 1}.key()); ok && len(iter.Value()) == 8; ok = iter.Next() {
			n := binary.BigEndian.Uint64(iter.Key()[len(iter.Key())-8:])
			found = append(found, start{N: int(n), Commit: binary.BigEndian.Uint64(iter.Value())})
		}
		err = iter.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errStore, err)
	}
	return found, nil
}

func (s *store) save(rows map[string]any, starts []start) error {
	batch := s.db.NewBatch()
	defer batch.Close()
	for key, row := range rows {
		encoded, is := row.([]byte)
		if !is {
			encoded = event.Marshal(row)
		}
		_ = batch.Set([]byte(key), encoded, nil) // only an indexed batch can fail here
	}
	for _, p := range starts {
		_ = batch.Set(p.key(), binary.BigEndian.AppendUint64(nil, p.Commit), nil)
	}
	if err := batch.Commit(pebble.NoSync); err != nil {
		return fmt.Errorf("%w: %w", errStore, err)
	}
	return nil
}
