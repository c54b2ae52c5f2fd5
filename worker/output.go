package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// output keeps the log's record of a turn's /output in step with the folder.
type output struct {
	*turn
	folder  manifest.Output
	scratch string

	digest  string            // what the log has
	stored  map[string]stored // likewise, by path
	skipped []string
	// chain is how many bytes a reader of digest must fetch. Changes start afresh when that is far more than the folder.
	chain int64

	seen   map[string]fileState // at the last look
	looked time.Time
}

type stored struct {
	sum        [sha256.Size]byte
	executable bool
}

// earlierOutput is what a session's history says of its /output.
type earlierOutput struct {
	digest  string
	partial string // a bundle of format 1 that has only some of the files since
	skipped []string
}

func (o *earlierOutput) apply(data event.Data) {
	switch d := data.(type) {
	case event.OutputSaved:
		if o.partial = d.Bundle; !d.Partial {
			*o = earlierOutput{digest: d.Bundle, skipped: d.Skipped}
		}
	case event.TurnEnded:
		if d.Output.Bundle != "" && !d.Output.OnDisk {
			*o = earlierOutput{digest: d.Output.Bundle, skipped: d.Output.Skipped}
		}
	}
}

// openOutput puts back what the folder lacks. What else it has is recorded with the next call.
func (t *turn) openOutput(ctx context.Context, before earlierOutput, dir, scratch string) (*output, error) {
	o := &output{turn: t, scratch: scratch, digest: before.digest, stored: map[string]stored{}, skipped: before.skipped}
	o.folder = manifest.Output{Dir: dir, Reveal: t.vault.Reveal, Fetch: func(digest string) ([]byte, error) {
		content, err := t.pool.Log.Object(ctx, digest)
		o.chain += int64(len(content)) + linkCost
		return content, err
	}}
	files, _, err := o.folder.Update(before.digest)
	for _, f := range files {
		o.stored[f.Path] = stored{sha256.Sum256(f.Content), f.Executable}
	}
	if err == nil && before.partial != "" {
		if files, err = o.folder.Load(before.partial); err == nil {
			err = files.Write(dir, 0o644)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("restore /output: %w", err)
	}
	return o, nil
}

// linkCost is what one more object to fetch counts for, in bytes.
const linkCost = 4 << 10

// recorded makes the changes of each call with effects part of its result's commit.
func (o *output) recorded(tools []tool.Tool) []tool.Tool {
	for i, t := range tools {
		if t.Effect != tool.Irreversible {
			continue
		}
		tools[i].Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			result, err := t.Run(ctx, call)
			if err != nil || result.Code != "" && t.Name != tool.Exec { // only a command can fail halfway
				return result, err
			}
			saved, notes, err := o.save(context.WithoutCancel(ctx)) // the call has had its effects
			for _, note := range notes {
				result.Text += "\n[" + note + "]"
			}
			result.Events = append(result.Events, saved...)
			return result, err
		}
	}
	return tools
}

// end returns what the turn leaves, after any changes that no call has recorded.
func (o *output) end(ctx context.Context, record func(...event.Data) uint64) (event.Output, error) {
	saved, _, err := o.save(ctx)
	if record(saved...); err == nil {
		_ = o.folder.Matches(o.digest) // without the note, the folder is compared
	}
	return event.Output{Bundle: o.digest, Files: slices.Sorted(maps.Keys(o.stored)), Skipped: o.skipped}, err
}

// unchanged does not trust a time that is too near the last look, since a clock's tick can hold two writes.
func (o *output) unchanged(name string, state fileState) bool {
	tick := 20 * time.Millisecond
	if state.changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	was, known := o.seen[name]
	return known && was.size == state.size && was.mode == state.mode && was.changed.Equal(state.changed) && o.looked.Sub(state.changed) > tick
}

// save masks and stores what has changed. Its notes are for the model.
func (o *output) save(ctx context.Context) (saved []event.Data, notes []string, err error) {
	began := time.Now()
	root, err := os.OpenRoot(o.folder.Dir)
	if err != nil && os.Chmod(o.folder.Dir, 0o755) == nil { // a command can take away its own permission
		root, err = os.OpenRoot(o.folder.Dir)
	}
	if err != nil {
		return o.note(event.OutputSaved{Bundle: o.digest, Skipped: []string{because(".", err)}}, nil)
	}
	defer root.Close()
	entries, unlisted := scanOutput(root)
	same := len(entries) == len(o.seen) && (o.seen != nil || len(o.stored) == 0) && len(unlisted) == 0
	for name, state := range entries {
		same = same && o.unchanged(name, state)
	}
	if same {
		return nil, nil, nil
	}
	packed, err := o.masks.MaskFiles(o.folder.Dir, func(name string) bool { return !o.unchanged(name, entries[name]) })
	for _, name := range packed {
		aside := filepath.Join(o.scratch, "tmp", path.Base(name))
		if os.MkdirAll(filepath.Dir(aside), 0o700) != nil || os.Rename(filepath.Join(o.folder.Dir, name), aside) != nil {
			err = errors.Join(err, root.Remove(name))
		}
		notes = append(notes, fmt.Sprintf("/output/%s was moved to $TMPDIR, since it is packed and holds a secret; pack it again without that", printable(name)))
	}
	if err != nil { // none of it, since some of it may hold a secret
		return o.note(event.OutputSaved{Bundle: o.digest, Skipped: []string{because(".", err)}}, notes)
	}
	entries, unlisted = scanOutput(root)
	chosen, skipped := choose(entries, o.pool.MaxOutput)
	change, err := o.store(ctx, root, chosen, entries)
	if err != nil {
		return nil, nil, err
	}
	o.seen, o.looked = entries, began
	change.Skipped = brief(slices.Concat(change.Skipped, skipped, unlisted, notes))
	for _, why := range change.Skipped {
		if !slices.Contains(o.skipped, why) && !slices.Contains(notes, why) && len(notes) < 5 && len(o.skipped) == 0 {
			notes = append(notes, "not kept of /output: "+why)
		}
	}
	return o.note(change, notes)
}

func printable(name string) string { return strings.ToValidUTF8(name, "?") }

func (o *output) note(change event.OutputSaved, notes []string) ([]event.Data, []string, error) {
	if change.Bundle == o.digest && slices.Equal(change.Skipped, o.skipped) {
		return nil, notes, nil
	}
	o.digest, o.skipped = change.Bundle, change.Skipped
	return []event.Data{change}, notes, nil
}

// store puts the chosen files that differ from the log into it.
func (o *output) store(ctx context.Context, root *os.Root, chosen []string, entries map[string]fileState) (change event.OutputSaved, err error) {
	var total int64
	for _, name := range chosen {
		total += entries[name].size
	}
	afresh, space := o.chain > 4*total+1<<20, disk.SpaceOf(o.folder.Dir)
	room, now := (space.Free-space.Floor/4)/3, map[string]stored{}
	changes := bundle.Changes{Base: o.digest}
	for _, name := range chosen {
		was, known := o.stored[name]
		if known && !afresh && o.unchanged(name, entries[name]) {
			now[name] = was
			continue
		}
		f, why := o.read(root, name, entries[name], room)
		if why != nil {
			if change.Skipped = append(change.Skipped, because(name, why)); known && !afresh {
				now[name] = was
			}
			continue
		}
		if now[name] = (stored{sha256.Sum256(f.Content), f.Executable}); now[name] != was {
			change.Changed = append(change.Changed, name)
		} else if !afresh {
			continue
		}
		f.Content = []byte(o.conceal(string(f.Content)))
		changes.Files, room = append(changes.Files, f), room-int64(len(f.Content))
	}
	for _, name := range slices.Sorted(maps.Keys(o.stored)) {
		if _, kept := now[name]; !kept {
			change.Removed = append(change.Removed, name)
		}
	}
	if change.Bundle, changes.Removed = o.digest, change.Removed; len(change.Changed)+len(change.Removed) == 0 {
		return change, nil
	}
	if len(changes.Files) == len(now) {
		changes, o.chain = bundle.Changes{Files: changes.Files}, 0
	}
	if change.Bundle = ""; len(now) > 0 {
		content := changes.Encode()
		var storing errgroup.Group
		storing.Go(func() (err error) { change.Bundle, err = o.hold.PutObject(ctx, content); return err })
		o.sync(change.Changed)
		o.chain, err = o.chain+int64(len(content))+linkCost, storing.Wait()
	}
	if err == nil {
		o.stored = now
	}
	return change, err
}

func (o *output) read(root *os.Root, name string, state fileState, room int64) (f bundle.File, err error) {
	if state.size > max(room, 64<<10) {
		return f, errors.New("the disk is nearly full")
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return f, err
	}
	defer file.Close()
	f = bundle.File{Path: name, Executable: state.mode&0o100 != 0, Content: make([]byte, state.size)}
	if _, err = io.ReadFull(file, f.Content); err == nil && secret.PackedWith(f.Content, o.vault.HasCredential) {
		err = errors.New("it is packed, and holds a target's credential")
	}
	return f, err
}

// sync keeps a power cut from leaving the folder behind the log. If it fails, the log still has the files.
func (o *output) sync(names []string) {
	if o.visit != nil { // its folder does not outlast the turn
		return
	}
	paths := map[string]bool{}
	for _, name := range names {
		paths[name], paths[path.Dir(name)] = true, true
	}
	var syncs errgroup.Group
	syncs.SetLimit(32)
	for name := range paths {
		syncs.Go(func() error { return disk.Sync(filepath.Join(o.folder.Dir, name)) })
	}
	_ = syncs.Wait()
}
