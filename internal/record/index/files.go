package index

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/layout"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// files writes a run's folder under runs/. Each file is replaced atomically,
// and only when it differs.
type files struct {
	home  layout.Home
	fetch event.Fetch
	// deep also checks the content of snapshots and of output, not just that they are there.
	deep bool
	// edited gains, in a deep check, the files of an output that differ from the log.
	edited *[]string
	reveal func(run string) func(string) string
}

// write brings run.json up to date, and the folders of the delegations that match.
func (f files) write(r *audit.Run, match func(*audit.Delegation) bool) error {
	var errs []error
	for i := range r.Delegations {
		if d := &r.Delegations[i]; match(d) {
			errs = append(errs, f.delegation(r, d))
		}
	}
	// run.json comes last, so that a current one stands for a whole folder.
	return errors.Join(append(errs, disk.Replace(f.runJSON(r), encodeRun(r), 0o644))...)
}

func everyDelegation(*audit.Delegation) bool { return true }

func (f files) runJSON(r *audit.Run) string { return filepath.Join(f.home.Run(r.ID), "run.json") }

func (f files) current(r *audit.Run) bool {
	content, err := os.ReadFile(f.runJSON(r))
	return err == nil && bytes.Equal(content, encodeRun(r))
}

func encodeRun(r *audit.Run) []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, event.Marshal(r), "", "  ") // Marshal's output is valid
	return append(out.Bytes(), '\n')
}

func (f files) delegation(r *audit.Run, d *audit.Delegation) error {
	dir := f.home.Delegation(r.ID, d.ID)
	if err := disk.Replace(filepath.Join(dir, "loaded_skills.md"), r.LoadedSkillsFile(d), 0o644); err != nil {
		return err
	}
	var err error
	if d.Status.Ended() {
		err = disk.Replace(filepath.Join(dir, "result.md"), d.ResultFile(), 0o644)
	} else if err = os.Remove(filepath.Join(dir, "result.md")); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil || d.Snapshot.Manifest == "" || d.Status.Live() {
		return err // the folders of a turn in progress are its worker's
	}
	all := []error{f.snapshot(r, d), f.output(r, d), f.legacy(dir, d)}
	return errors.Join(slices.DeleteFunc(all, func(err error) bool { return errors.Is(err, event.ErrWithheld) })...)
}

func (f files) snapshot(r *audit.Run, d *audit.Delegation) error {
	dir := f.home.Snapshot(r.ID, d.ID)
	if !f.deep && manifest.Unpacked(dir, d.Snapshot) {
		return nil
	}
	snapshot, err := manifest.Read(d.Snapshot, f.fetch)
	if errors.Is(err, manifest.ErrInvalid) {
		return nil // the delegation has failed with that error, and there is nothing to show
	} else if err != nil {
		return err
	}
	return snapshot.In(dir, f.home.Cache("bundles")).Unpack()
}

func (f files) output(r *audit.Run, d *audit.Delegation) error {
	folder := manifest.Output{Dir: f.home.Output(r.ID, d.ID), Fetch: f.fetch, Reveal: f.reveal(r.ID)}
	if !f.deep && folder.Current(d.Output.Bundle) {
		return nil
	}
	_, edited, err := folder.Update(d.Output.Bundle)
	if f.deep && d.Status.Ended() && !d.Output.OnDisk { // else they may be a cut-off call's
		for _, path := range edited {
			*f.edited = append(*f.edited, filepath.Join(folder.Dir, path))
		}
	}
	return err
}

// legacy keeps an older program's own record beside Remit's, as it was.
func (f files) legacy(dir string, d *audit.Delegation) error {
	if d.Legacy == nil || d.Legacy.Files == "" {
		return nil
	}
	files, err := bundle.Load(d.Legacy.Files, f.fetch)
	if err != nil {
		return err
	}
	return files.Write(filepath.Join(dir, "legacy"), 0o644)
}
