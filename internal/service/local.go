package service

import (
	"context"
	"io"
	"sync"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/library"
)

// Home is what the callers of one home share.
type Home struct {
	// Options and Settings open the Host, when a verb first needs the log. A server sets the Host itself.
	Options  app.Options
	Settings runner.Settings
	Host     *host.Host
	// Workspace is where a command sees the library from.
	Workspace string
	// Trace writes a run as one page that opens offline.
	Trace func(ctx context.Context, w io.Writer, a *app.App, run string) error

	// Served is set if the callers are a server's, whose results must say all that a command would be warned of.
	Served bool
	// Changed, if set, is told of a run that was removed or shared, and who had it before.
	Changed func(run string, former ...string)
	// LastGood, if set, has the catalog to show while the library cannot be read.
	LastGood func() *library.Catalog
}

// Local is the Service of a home, for one caller. It is safe for concurrent use once it is open, but for the verbs of the library.
type Local struct {
	*host.Host
	Caller access.Identity
	// User is whose skills and agents the personal verbs work with.
	User string

	home     *Home
	resolved sync.Map // the ids that need no second look
	catalog  *library.Catalog
	stale    error // why the catalog is not the latest
}

// As returns the home as a caller has it.
func (h *Home) As(caller access.Identity) *Local {
	return &Local{Host: h.Host, Caller: caller, home: h}
}

// Open opens the log, unless that has been done.
func (l *Local) Open() error {
	if l.Host != nil {
		return nil
	}
	a, err := app.Open(l.home.Options)
	if err == nil {
		l.Host = host.New(a, l.home.Settings)
	}
	return err
}

// Close interrupts the runs that l began, and closes the log, if l opened it.
func (l *Local) Close() error {
	if l.Host == l.home.Host {
		return nil
	}
	l.Host.Close()
	return l.App.Close()
}

// Sharing has the runs that the caller may see.
func (l *Local) Sharing() sharing.Caller { return sharing.As(l.App, l.Caller) }

// Do implements Service.
func (l *Local) Do(ctx context.Context, op *Op, in, out any) error {
	if err := l.Caller.Require(op.Role); err != nil {
		return err
	}
	if !op.offline {
		if err := l.Open(); err != nil {
			return err
		}
	}
	for _, p := range op.Params(in) {
		if p.In == "path" && p.Name == "id" {
			id, err := l.resolve(ctx, p.Value.String(), op.right)
			if err != nil {
				return err
			}
			p.Value.SetString(id)
		}
	}
	return op.do(ctx, l, in, out)
}

// Resolve implements Service.
func (l *Local) Resolve(ctx context.Context, ref string) (string, error) {
	if err := l.Open(); err != nil {
		return "", err
	}
	return l.resolve(ctx, ref, sharing.MayRead)
}

func (l *Local) resolve(ctx context.Context, ref string, need sharing.Right) (string, error) {
	if _, known := l.resolved.Load(ref); known {
		return ref, nil
	}
	id, err := l.Sharing().Resolve(ctx, ref, need)
	if err == nil && l.Sharing().Admin() {
		l.resolved.Store(id, true)
	}
	return id, err
}

// Events implements Streams.
func (l *Local) Events(ctx context.Context, run string, each func(event.Event) error) error {
	return l.Record(run).Events(ctx, each)
}

// Follow implements Streams.
func (l *Local) Follow(ctx context.Context, run string, each func(event.Event) error) error {
	return l.Log.FollowRun(ctx, run, each)
}

// Decode implements Streams.
func (l *Local) Decode(ctx context.Context, e event.Event) (event.Data, error) {
	return e.Decode(func(digest string) ([]byte, error) { return l.Record(e.Run).Object(ctx, digest) })
}

// Await implements Streams.
func (l *Local) Await(ctx context.Context, run string, delegations []string) (*audit.Run, error) {
	return l.Host.Await(ctx, run, delegations, nil)
}

func (l *Local) changed(run string, was sharing.Access) {
	if l.home.Changed != nil {
		l.home.Changed(run, was.Users()...)
	}
}
