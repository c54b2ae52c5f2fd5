package runner

import (
	"cmp"
	"context"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/sandbox"
)

// chooser returns the sandbox for a kind that was asked for, or for "".
type chooser func(ctx context.Context, kind string) (*sandbox.Sandbox, error)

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
func (a *Runner) pinImage(ctx context.Context, box *sandbox.Sandbox, image *event.Image) (err error) {
	switch {
	case box == nil && image.Name != "":
		box, _ = a.OpenSandbox(ctx, string(sandbox.Container)) // a name with a digest needs none
	case box == nil:
		return nil
	case box.Kind() == sandbox.Container:
		if image.Name = cmp.Or(image.Name, a.Getenv("REMIT_IMAGE")); image.Name == "" {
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

func (a *Runner) reportUnused(box *sandbox.Sandbox, image event.Image) {
	if box != nil && box.Kind() != sandbox.Container && image.Name != "" {
		a.Warn(fault.New("image_unused", "the sandbox is %s, so commands do not run in the image %s", box.Kind(), image.Name))
	}
}
