package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
)

// store is what the holder of a home runs: the server, and the second copy of its streams.
// In a home of a cluster the server has no streams, and only joins the home's processes.
type store struct {
	log   *Log
	home  home
	token string

	// upkeep lets one at a time copy, repair or erase.
	upkeep   sync.Mutex
	copy     secondCopy
	stamps   stamps    // of the files as the server found them
	repaired time.Time // when the last repair ended
	unsure   bool      // the next start must compare
	// connection is the one on which a cluster's streams were last found to continue the copy.
	connection context.Context

	rows   sync.Mutex // of writes to the home's tables
	closed bool       // set with both locks

	// starting holds connections back while the server is not fit to be seen.
	starting sync.RWMutex
	server   atomic.Pointer[embedded]
}

func (s *store) connect() (net.Conn, error) {
	s.starting.RLock()
	defer s.starting.RUnlock()
	if server := s.server.Load(); server != nil {
		return server.InProcessConn()
	}
	return nil, net.ErrClosed
}

// open starts the server, after a repair if anything is not as a clean stop leaves it. The caller holds starting.
func (s *store) open() error {
	h := s.home
	if s.log.Cluster != nil {
		server, err := startServer(h, s.token, noStreams, func() {})
		s.server.Store(server)
		return cmp.Or(err, h.writeFormat())
	}
	h.keepRoom()
	s.copy.folder, s.stamps = h.path("log", copyFolder), h.takeStamps()
	_, absent := os.Lstat(s.copy.folder)
	damaged, version := s.stamps.changed(h, false), h.format()
	if version == 0 && absent == nil {
		damaged = append(damaged, "format")
	} else if version < Format && absent != nil {
		if err := errors.Join(h.dropBadRecords(), s.log.copyTables()); err != nil {
			return err
		}
	}
	intact, err := s.copy.open()
	if err = cmp.Or(err, h.setAllAside(damaged), h.writeFormat()); err != nil {
		return err
	}
	leapt, err := h.dropLeaps(alwaysWalked)
	if err != nil {
		return err
	}
	if s.stamps != nil && len(damaged) == 0 && intact && !leapt && s.startWhole() {
		return nil
	}
	return s.repair(damaged)
}

func (h home) setAllAside(names []string) (err error) {
	for _, name := range names {
		err = errors.Join(err, h.setAside(h.path("log", name)))
	}
	return err
}

func (s *store) start() error {
	server, err := startEmbedded(s.home, s.token, s.log.link.renew)
	s.server.Store(server)
	return err
}

// startWhole leaves the server stopped unless its streams end where their copy does.
func (s *store) startWhole() bool {
	if s.start() != nil {
		return false
	}
	for _, stream := range storedStreams {
		if last, err := s.server.Load().lastSequence(context.Background(), stream); err != nil || last < s.copy.ends[stream].Last {
			s.stop()
			return false
		}
	}
	return true
}

func (s *store) stop() {
	if server := s.server.Swap(nil); server != nil {
		server.stop()
		_ = s.home.clearStaging() // the next start tries again
	}
}

// restartAndRepair reads the disk afresh, which a running server does not. The caller holds upkeep.
func (s *store) restartAndRepair() error {
	s.starting.Lock()
	defer s.starting.Unlock()
	// The server may still have in memory what the disk has lost.
	_ = s.catchUp(context.Background())
	changed := s.stamps.changed(s.home, true)
	s.stop()
	s.home.keepRoom()
	// A file that has only grown is not damaged.
	changed = slices.DeleteFunc(changed, func(name string) bool {
		start, _, err := s.home.sums(name, s.stamps[name].Size)
		return !grows(name) || err == nil && start == s.stamps[name].Sum
	})
	if !s.unsure {
		_ = s.home.setAllAside(changed) // the repair matters more
	}
	return s.repair(nil)
}

// repair compares each stream with its copy, mends whichever lacks something, and starts the server.
func (s *store) repair(damaged []string) (err error) {
	defer s.log.host.beBusy()()
	defer func() {
		if s.unsure, s.repaired = s.unsure || err != nil, time.Now(); err != nil {
			s.stop()
		}
	}()
	s.unsure, s.stamps = false, nil
	if _, err := s.home.dropLeaps(math.MaxInt64); err != nil {
		return err
	}
	if err := s.startAnyhow(); err != nil {
		return err
	}
	var rebuild []string
	restored, mended, doubtful := 0, len(damaged) > 0, false
	for _, stream := range storedStreams {
		c := comparison{log: s.log, server: s.server.Load(), stream: stream, copy: &s.copy}
		if err := c.run(context.Background()); isFull(err) && len(c.missing) == 0 {
			s.unsure = true // a run must be removable even so
			continue
		} else if err != nil {
			return fmt.Errorf("compare %s with its copy: %w", stream, err)
		}
		for _, n := range c.missing {
			restored += n
		}
		if len(c.missing) > 0 || c.behind {
			rebuild = append(rebuild, stream)
		}
		mended, doubtful = mended || c.mended, doubtful || c.gaps
	}
	if _, err := s.copy.open(); err != nil {
		return err
	}
	if doubtful {
		s.log.doubt(context.Background())
	}
	if len(rebuild) > 0 {
		if err := cmp.Or(s.log.noteRepair(context.Background()), s.rebuildStreams(rebuild)); err != nil {
			return err
		}
	}
	s.stamps, _ = stamps(nil).renewed(s.home)
	if restored > 0 {
		s.log.tellRepaired("the log had lost %s, which its second copy has put back", format.Count(restored, "record"))
	} else if mended {
		s.log.tellRepaired("a file of the log or of its second copy was damaged, and has been written anew")
	}
	return s.log.mendTables()
}

func (s *store) rebuildStreams(names []string) error {
	s.stop()
	for _, stream := range names {
		if err := s.rebuild(stream); err != nil {
			return fmt.Errorf("rebuild %s from its copy: %w", stream, err)
		}
	}
	return s.start()
}

// rebuildAll leaves nothing in the blocks that the copy does not have. The caller holds upkeep.
func (s *store) rebuildAll() error {
	s.starting.Lock()
	defer s.starting.Unlock()
	defer s.log.host.beBusy()()
	if err := s.shutOut(); err != nil {
		return err
	}
	return s.rebuildStreams(storedStreams)
}

// shutOut ends every connection but the store's own, and copies all that they wrote. The caller holds starting.
func (s *store) shutOut() error {
	s.stop()
	return cmp.Or(s.start(), s.catchUp(context.Background()))
}

// startAnyhow sets aside a store that the server cannot open, if there is a copy to make another from.
func (s *store) startAnyhow() error {
	for _, stream := range storedStreams { // what a killed writer left could hold a run that is later removed
		for _, dir := range []string{filepath.Join(s.home.streamDir(stream), "msgs"), string(s.copy.of(stream))} {
			for _, pattern := range []string{"*.tmp", "*.new", ".partial-*"} {
				names, _ := fs.Glob(os.DirFS(dir), pattern) // fails only for a bad pattern
				for _, name := range names {
					_ = os.Remove(filepath.Join(dir, name)) // the server reports a folder that cannot be written
				}
			}
		}
	}
	err := cmp.Or(s.home.clearStaging(), s.start())
	if err == nil || isFull(err) || s.home.full() || s.copy.ends[eventStream].Last == 0 {
		return err
	}
	aside := filepath.Join(s.home.damaged(), "jetstream-"+time.Now().UTC().Format("20060102T150405.000"))
	if disk.MkdirAll(s.home.damaged()) != nil || os.Rename(s.home.jetStream(), aside) != nil {
		return err
	}
	return s.start()
}

func (l *Log) tellRepaired(what string, args ...any) {
	f := fault.New("log_repaired", what, args...).WithHint("check the disk")
	if len(l.Holder.SetAside()) > 0 {
		f = f.WithHint("check the disk; what was damaged is kept in %s", l.home.damaged())
	}
	l.Holder.Tell(f)
}

// catchUp brings the copy up to date. The caller holds upkeep.
func (s *store) catchUp(ctx context.Context) error {
	if s.log.Cluster != nil {
		return s.catchUpCluster(ctx)
	}
	server := s.server.Load()
	if server == nil {
		return net.ErrClosed
	}
	gaps, err := s.copy.catchUp(ctx, server.scan)
	if gaps {
		s.log.doubt(ctx)
	}
	return err
}

// tend is called after commits, and now and then. It also brings back a server that a full disk has stopped.
func (s *store) tend(ctx context.Context) {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	if s.log.Cluster == nil {
		s.home.keepRoom()
		if server := s.server.Load(); (server == nil || server.broken()) && !s.home.full() && time.Since(s.repaired) > time.Second {
			s.log.host.fail(s.restartAndRepair())
		}
	}
	_ = s.catchUp(ctx) // the end of a run tries again, and says so
}

func (s *store) close() {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	server := s.server.Load()
	clean := s.log.Cluster == nil && server != nil && !server.broken() && s.catchUp(context.Background()) == nil && !s.unsure
	s.rows.Lock()
	s.closed = true
	s.rows.Unlock()
	if s.stop(); !clean {
		return
	}
	if now, rewritten := s.stamps.renewed(s.home); len(rewritten) == 0 {
		_ = disk.Replace(s.home.stampsFile(), event.Marshal(now), 0o600) // without them the next start is only slower
	}
}
