package app

import (
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"

	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/remit/remit/internal/sandbox"
)

func (a *App) chosenSandbox(s Settings) string {
	return strings.ToLower(strings.TrimSpace(cmp.Or(s.Sandbox, a.opts.Getenv("REMIT_SANDBOX"), a.config.Sandbox)))
}

// chooser returns the sandbox for a kind that was asked for, or for "".
type chooser func(ctx context.Context, kind string) (*sandbox.Sandbox, error)

// earlySandbox is one that was tried before it was asked for. It is read only after Wait.
type earlySandbox struct {
	sync.WaitGroup
	kind string
	box  *sandbox.Sandbox // nil if it did not work
}

func (a *App) tryEarly(kind string) {
	a.early.kind = kind
	a.early.Go(func() { a.early.box, _ = a.probe(context.Background(), kind) }) // whoever asks for it tries again, and reports
}

func (a *App) sandbox(ctx context.Context, kind string) (*sandbox.Sandbox, error) {
	if a.early.Wait(); a.early.box != nil && (kind == a.early.kind || kind == string(a.early.box.Kind())) {
		return a.early.box, nil
	}
	return a.probe(ctx, kind)
}

func (a *App) probe(ctx context.Context, kind string) (*sandbox.Sandbox, error) {
	l := a.config.Limits
	return sandbox.New(ctx, kind, sandbox.Limits{
		Timeout: l.CommandTimeout, MaxTimeout: l.MaxCommandTimeout, MemoryBytes: l.CommandMemory, OutputBytes: l.CommandOutput, FileBytes: l.FileSize,
	})
}

// forImage makes the choice of "auto" a container, for a run that names an image.
func forImage(rules event.Rules, choose chooser) chooser {
	return func(ctx context.Context, kind string) (*sandbox.Sandbox, error) {
		if rules.Image.Name != "" && (kind == "" || kind == "auto") {
			kind = string(sandbox.Container)
		}
		return choose(ctx, kind)
	}
}

// pinImage gives a new run the digest of its image, or takes the image from one whose sandbox is of another kind. box is nil in a cluster.
func (a *App) pinImage(ctx context.Context, box *sandbox.Sandbox, image *event.Image) (err error) {
	switch {
	case box == nil && image.Name != "":
		box, _ = a.sandbox(ctx, string(sandbox.Container)) // a name with a digest needs none
	case box == nil:
		return nil
	case box.Kind() == sandbox.Container:
		if image.Name = cmp.Or(image.Name, a.opts.Getenv("REMIT_IMAGE")); image.Name == "" {
			return nil // which enforceable refuses
		}
	default:
		a.reportUnused(box, *image)
		*image = event.Image{}
		return nil
	}
	image.Digest, err = box.Pin(ctx, image.Name)
	return err
}

func (a *App) reportUnused(box *sandbox.Sandbox, image event.Image) {
	if box != nil && box.Kind() != sandbox.Container && image.Name != "" {
		a.opts.Warn(fault.New("image_unused", "the sandbox is %s, so commands do not run in the image %s", box.Kind(), image.Name))
	}
}
