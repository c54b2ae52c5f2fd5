package worker

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/manifest"
)

// deliveries are the output of a run's delegations that have ended, which commands see
// as /delegations. Most sessions never look, so unpacking is left to those that do.
type deliveries struct {
	scratch string
	// prepare makes the folder. A killed process leaves its scratch behind.
	prepare func() error

	unpacking sync.Mutex
	mu        sync.Mutex
	pending   map[string]string // bundles, by delegation
}

func newDeliveries(scratch string) *deliveries {
	d := &deliveries{scratch: scratch, pending: map[string]string{}}
	d.prepare = sync.OnceValue(func() error {
		if err := disk.RemoveAll(scratch); err != nil {
			return err
		}
		return os.MkdirAll(d.dir(), 0o700)
	})
	return d
}

func (d *deliveries) dir() string { return filepath.Join(d.scratch, "delegations") }

func (d *deliveries) close() error { return disk.RemoveAll(d.scratch) }

func (d *deliveries) expect(id, bundle string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pending[id] = bundle
}

func (d *deliveries) unpack(from manifest.Output) error {
	d.unpacking.Lock()
	defer d.unpacking.Unlock()
	d.mu.Lock()
	pending := maps.Clone(d.pending)
	d.mu.Unlock()
	for id, bundle := range pending {
		if err := d.deliver(id, bundle, from); err != nil {
			return fmt.Errorf("unpack the output of %s: %w", id, err)
		}
		d.mu.Lock()
		if d.pending[id] == bundle {
			delete(d.pending, id)
		}
		d.mu.Unlock()
	}
	return nil
}

// deliver moves a whole folder into place, since other sessions' commands are running.
func (d *deliveries) deliver(id, bundle string, from manifest.Output) error {
	staged, dir := filepath.Join(d.scratch, "staged"), filepath.Join(d.dir(), id)
	files, err := from.Load(bundle)
	if err == nil {
		err = files.Write(staged, 0o644)
	}
	if err != nil {
		return err
	}
	if err := disk.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(staged, dir)
}

// keepCurrent makes each tool see the deliveries as they are when it is called.
func (r *run) keepCurrent(id string, tools []tool.Tool) []tool.Tool {
	for i, t := range tools {
		tools[i].Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			// A file tool cannot leave the mount that its path names; a command can go anywhere.
			if t.Name == tool.Exec || strings.Contains(strings.ToLower(call.Arguments), "delegations") {
				err := r.catchUp(ctx)
				if err == nil {
					err = r.deliveries.unpack(manifest.Output{Fetch: r.log.Fetch(ctx), Reveal: r.log.Revealer(ctx, id, "")})
				}
				if err != nil {
					return tool.Result{}, err
				}
			}
			return t.Run(ctx, call)
		}
	}
	return tools
}
