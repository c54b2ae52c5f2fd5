package eventlog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// In a home a lease is a file lock, which the kernel takes back when its process dies
// and which, unlike a heartbeat, is not lost while the home changes holder.

// Claim is the lease of a run that this process carries out.
type Claim struct {
	// Tenure is how long it holds.
	*Tenure
	// Inherited is set if another node of a cluster left the run unfinished.
	Inherited bool
	end       func(pass bool)
}

// End gives up the lease. With pass, a cluster lists the run among its Orphans.
func (c *Claim) End(pass bool) { c.end(pass) }

// Leases say which process works on a run.
type Leases struct{ log *Log }

// Claim makes this process the one that carries out a run.
func (s Leases) Claim(ctx context.Context, run string) (c *Claim, err error) {
	err = s.outwait(ctx, run, func() (err error) {
		c, err = s.claim(ctx, run, true)
		return err
	})
	return c, err
}

// Take makes this process the one that works on a run, or on anything else with a
// one-word name, until release is called or the process ends.
func (s Leases) Take(ctx context.Context, name string) (release func(), err error) {
	err = s.outwait(ctx, name, func() (err error) {
		release, err = s.take(ctx, name)
		return err
	})
	return release, err
}

// Free returns ErrBusy if Claim would.
func (s Leases) Free(ctx context.Context, run string) error {
	return s.outwait(ctx, run, func() error {
		if held, err := s.Held(ctx, run); !held {
			return err
		}
		return Busy(run)
	})
}

// maxLinger outlasts the default lease of a cluster's node that dies just after a run's end.
const maxLinger = 15 * time.Second

// outwait repeats try while it finds a run busy that has come to rest. The log shows
// a run's end before its process lets go, and whoever has seen that end may act on it at once.
func (s Leases) outwait(ctx context.Context, name string, try func() error) error {
	for began := time.Now(); ; {
		err := try()
		if !errors.Is(err, ErrBusy) || time.Since(began) > maxLinger || !s.atRest(ctx, name) {
			return err
		}
		if err := pause(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
}

func (s Leases) atRest(ctx context.Context, run string) bool {
	if !event.IsID(run) {
		return false
	}
	m, err := s.log.get(ctx, eventStream, query{LastFor: s.log.Session(run, run).subject()})
	if err != nil || m == nil {
		return s.log.Removed(run) != nil
	}
	events, err := commitOf(m).Events()
	return err == nil && len(events) > 0 && comesToRest(events[len(events)-1])
}

// comesToRest reports whether e is the last word of the process that carried a run out.
func comesToRest(e event.Event) bool {
	return e.Type == event.RunSealed{}.Type() || e.Type == event.RunInterrupted{}.Type()
}

func (s Leases) take(ctx context.Context, name string) (release func(), err error) {
	c, err := s.claim(ctx, name, false)
	if err != nil {
		return nil, err
	}
	return func() { c.End(c.Inherited && s.log.Removed(name) == nil) }, nil
}

func (s Leases) claim(ctx context.Context, name string, driven bool) (*Claim, error) {
	c, err := s.log.backend.claim(ctx, name, driven)
	if err != nil {
		return nil, err
	}
	err = s.log.Refresh(ctx)
	if removed := s.log.Removed(name); err != nil || removed != nil {
		c.End(c.Inherited && removed == nil)
		return nil, cmp.Or(removed, err)
	}
	return c, nil
}

// Lock is Leases.Take among the processes of this home alone.
func (h Holder) Lock(ctx context.Context, name string) (release func(), err error) {
	lock := flock.New(filepath.Join(h.log.home.leases(), name))
	// Locked holds the lock for an instant, so one try is not enough.
	brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	switch locked, err := lock.TryLockContext(brief, retryPause); {
	case locked:
		return func() { _ = lock.Unlock() }, nil // the lock goes with the process at the latest
	case ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		return nil, Busy(name)
	default:
		return nil, err
	}
}

// ErrBusy matches the error for a lease that another process holds.
var ErrBusy = fault.New("run_busy", "another process has the lease")

// Busy is ErrBusy for a run.
func Busy(run string) error {
	return fault.New(ErrBusy.Code, "run %.8s is still going in another process", run).
		WithHint(`wait for it, or watch it with "remit events %.8s --follow"`, run)
}

// Held reports whether a live process works on run.
func (s Leases) Held(ctx context.Context, run string) (bool, error) {
	live, _, err := s.log.backend.leased(ctx, run)
	return live, err
}

// Tended is Held that also counts a run which a cluster's servers are to take over.
func (s Leases) Tended(ctx context.Context, run string) (bool, error) {
	live, orphaned, err := s.log.backend.leased(ctx, run)
	return live || orphaned, err
}

// Locked reports whether a live process has the Lock of that name.
func (h Holder) Locked(name string) (bool, error) {
	lock := flock.New(filepath.Join(h.log.home.leases(), name), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return !free, lock.Unlock()
}
