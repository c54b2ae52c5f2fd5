package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

const (
	maxOutputFiles = 10_000
	maxSkipReasons = 100
)

// storeOutput puts what a turn left in dir into the log. What cannot be stored
// stays on disk, and is named.
func (t *turn) storeOutput(ctx context.Context, dir string, most int64) (event.Output, error) {
	var out event.Output
	skipped := 0
	skip := func(path string, why error) {
		if skipped++; skipped > maxSkipReasons {
			return
		}
		if cause, ok := errors.AsType[*fs.PathError](why); ok {
			why = fmt.Errorf("%s: %w", path, cause.Err)
		}
		out.Skipped = append(out.Skipped, strings.ToValidUTF8(why.Error(), "?"))
	}
	if err := t.secrets.MaskFiles(dir, time.Time{}); err != nil {
		skip("/output", err) // none of it, since some of it may hold a secret
		return out, nil
	}
	b, err := bundle.ReadDir(dir, bundle.Options{MaxBytes: most, MaxFiles: maxOutputFiles, Skip: skip})
	if err != nil {
		skip("/output", err) // a command can make its own folder unreadable
	}
	if skipped > maxSkipReasons {
		out.Skipped = append(out.Skipped, fmt.Sprintf("and %d more", skipped-maxSkipReasons))
	}
	if len(b) == 0 {
		return out, nil
	}
	for _, f := range b {
		out.Files = append(out.Files, f.Path)
	}
	out.Bundle, err = t.hold.PutObject(ctx, b.Encode())
	return out, err
}

// earlierOutput is what a session's history says of its /output.
type earlierOutput struct {
	stored  string             // the bundle of the last turn that ended
	touched bool               // a turn has been under way since, so the folder is ahead of the log
	partial *event.OutputSaved // what a worker of a cluster has saved since, if that was not all
}

func (o *earlierOutput) apply(data event.Data) {
	switch d := data.(type) {
	case event.AgentMounted:
		o.touched = true
	case event.OutputSaved:
		if o.partial = &d; !d.Partial {
			o.stored, o.partial = d.Bundle, nil
		}
	case event.TurnEnded:
		if !d.Output.OnDisk && (o.touched || d.Output.Bundle != "") { // a vetoed turn never saw the folder
			*o = earlierOutput{stored: d.Output.Bundle}
		}
	}
}

func (o earlierOutput) restore(fetch event.Fetch, dir string) error {
	if _, err := os.Lstat(dir); err == nil && o.touched {
		return nil
	}
	err := manifest.UnpackOutput(o.stored, fetch, dir)
	if err == nil && o.partial != nil {
		err = manifest.UnpackOutput(o.partial.Bundle, fetch, dir)
	}
	if err != nil {
		return fmt.Errorf("restore /output: %w", err)
	}
	return nil
}
