package app

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/remit/remit/internal/sandbox"
)

// ChosenSandbox is the kind that was named, or else that of the settings.
func (a *App) ChosenSandbox(named string) string {
	return strings.ToLower(strings.TrimSpace(cmp.Or(named, a.Getenv("REMIT_SANDBOX"), a.Config.Sandbox)))
}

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

// OpenSandbox returns one of that kind, or the best for "".
func (a *App) OpenSandbox(ctx context.Context, kind string) (*sandbox.Sandbox, error) {
	if a.early.Wait(); a.early.box != nil && (kind == a.early.kind || kind == string(a.early.box.Kind())) {
		return a.early.box, nil
	}
	return a.probe(ctx, kind)
}

func (a *App) probe(ctx context.Context, kind string) (*sandbox.Sandbox, error) {
	l := a.Config.Limits
	return sandbox.New(ctx, kind, sandbox.Limits{
		DiskBytes: a.Config.Limits.CommandDisk,
		Timeout:   l.CommandTimeout, MaxTimeout: l.MaxCommandTimeout, MemoryBytes: l.CommandMemory, OutputBytes: l.CommandOutput, FileBytes: l.FileSize,
	})
}
