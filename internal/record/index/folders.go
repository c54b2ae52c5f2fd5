package index

import (
	"context"
	"crypto/sha256"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/disk"
)

// folders is what the index knows of the files under runs/.
type folders struct {
	// turns keep two writes of one run's folder apart. One is taken before the fold's lock.
	turns [64]sync.Mutex
	// shown has, by run and while that is live, the digest of each loaded_skills.md that was written.
	shown sync.Map
	// failed has the runs whose files are behind for good, until they are written whole.
	failed sync.Map
}

func (f *folders) lock(run string) (unlock func()) {
	turn := &f.turns[crc32.ChecksumIEEE([]byte(run))%uint32(len(f.turns))]
	turn.Lock()
	return turn.Unlock
}

func (x *index) files(ctx context.Context) files {
	return files{home: x.home, fetch: x.log.Fetch(ctx), reveal: func(run string) func(string) string { return x.log.Revealer(ctx, run, "") }}
}

// writeStale returns how many delegations those runs have.
func (x *index) writeStale(ctx context.Context) (written int) {
	x.mu.Lock()
	runs := slices.Collect(maps.Keys(x.stale))
	x.mu.Unlock()
	for _, run := range runs {
		n, _ := x.writeChanges(ctx, run) // whoever next asks for the run is told
		written += n
	}
	return written
}

// writeChanges makes a run's files show all that has been folded.
func (x *index) writeChanges(ctx context.Context, run string) (delegations int, err error) {
	defer x.folders.lock(run)()
	_, behind := x.folders.failed.Load(run)
	r, changed, err := x.takeChanges(run, behind)
	if r == nil || x.log.Removed(run) != nil {
		return 0, err
	}
	known, _ := x.folders.shown.LoadOrStore(run, map[string][sha256.Size]byte{})
	shown := known.(map[string][sha256.Size]byte)
	if !r.Status.Live() {
		x.folders.shown.Delete(run)
	}
	// Most steps do not show in a delegation's folder, and one that is yet to be frozen has nothing to show.
	outdated := func(d *audit.Delegation) bool {
		if !changed[d.ID] && !changed[d.SessionID] || (d.Status == audit.Starting && d.Snapshot.Manifest == "") {
			return false
		}
		before := shown[d.ID]
		shown[d.ID] = sha256.Sum256(r.LoadedSkillsFile(d))
		return changed[d.ID] || !d.Status.Live() || shown[d.ID] != before
	}
	return len(r.Delegations), x.write(x.files(ctx), r, func(d *audit.Delegation) bool { return outdated(d) || behind || !r.Status.Live() })
}

// takeChanges returns no view if the files show every change, unless one is wanted anyway.
func (x *index) takeChanges(run string, anyway bool) (*audit.Run, map[string]bool, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	changed := x.stale[run]
	if x.store == nil || changed == nil && !anyway {
		return nil, nil, nil
	}
	p, err := x.entry(run)
	if err != nil {
		return nil, nil, err
	}
	delete(x.stale, run)
	r := p.Run()
	if damage := x.damage(run, p, nil); damage != nil {
		r.MarkCorrupt(damage)
	}
	return &r, changed, nil
}

func (x *index) write(f files, r *audit.Run, match func(*audit.Delegation) bool) error {
	err := f.write(r, match)
	if x.folders.failed.Delete(r.ID); err != nil {
		x.folders.failed.Store(r.ID, true)
	}
	return err
}

// clearScratch deletes what the commands of killed runs have left under tmp/, where a secret may lie unmasked.
func (x *index) clearScratch(ctx context.Context) {
	entries, _ := os.ReadDir(x.home.Scratch("")) // absent until a run has had a command
	for _, entry := range entries {
		if held, err := x.log.Holder.Locked(entry.Name()); held || err != nil {
			continue
		}
		if release, err := x.log.Holder.Lock(ctx, entry.Name()); err == nil {
			_ = disk.RemoveAll(x.home.Scratch(entry.Name())) // the next holder tries again
			release()
		}
	}
}
