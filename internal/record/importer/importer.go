// Package importer brings records that were made elsewhere into a home: Remit's
// own exports, an older program's delegation folders, and DeepSeek Harness logs.
//
// Another program's record is rebuilt in memory as a sealed run, and verified
// before a byte is stored. The run's id and events follow from the content alone,
// so a second import adds nothing, and one that was cut short is finished by
// repeating it. A source is only read, and no link in it is followed.
package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/record/importer/dsh"
	"github.com/remit/remit/internal/record/signer"
)

// Report is what an import did.
type Report struct {
	Runs []Run
	// Refused has an error for each part of a folder that could not be imported.
	Refused []error
	// Warnings are about the source, and are no part of any run.
	Warnings []error
}

// Run is one run that the home now has.
type Run struct {
	ID     string
	Source string // the file or folder that it came from
	Added  bool   // false if the home had all of it already
}

const sourcesHint = "import takes an export, a V2 or V3 delegation folder, a DeepSeek Harness session log, or a folder of the last two"

// Import adds what is at path to the home of log, and seals foreign records
// with key. The Report also covers what was done before an error.
func Import(ctx context.Context, log *eventlog.Log, key signer.Key, trusts func(fingerprint string) bool, path string) (Report, error) {
	im := &importer{log: log, key: key, trusts: trusts, reported: map[string]string{}}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fault.New("file_not_found", "%s does not exist", path)
	case err != nil:
	case info.IsDir():
		err = im.folder(ctx, path)
	case info.Mode().IsRegular():
		err = im.file(ctx, path)
	default:
		err = fault.New(dsh.ErrNotLog.Code, "%s is neither a file nor a folder", path).WithHint(sourcesHint)
	}
	if err == nil && len(im.Runs) == 0 && len(im.Refused) == 1 {
		return Report{}, im.Refused[0]
	}
	return im.Report, err
}

type importer struct {
	trusts func(fingerprint string) bool // the keys of a cluster's other servers
	Report
	log      *eventlog.Log
	key      signer.Key
	reported map[string]string // sources, by run
}

func (im *importer) report(run Run) {
	if first, again := im.reported[run.ID]; again {
		im.Warnings = append(im.Warnings, fault.New("import_duplicate", "%s has the same content as %s, so both are run %.8s", run.Source, first, run.ID))
		return
	}
	im.Runs, im.reported[run.ID] = append(im.Runs, run), run.Source
}

func (im *importer) refuse(source string, why error) {
	f := fault.From(why)
	if f.Code == "internal_error" {
		f.Code = "import_unreadable"
	}
	if f.Code == dsh.ErrNotLog.Code && f.Hint == "" {
		f.Hint = sourcesHint
	}
	im.Refused = append(im.Refused, fault.New(f.Code, "%s: %w", source, why).WithHint("%s", f.Hint))
}

func (im *importer) file(ctx context.Context, path string) error {
	switch start, err := textfile.Load(os.OpenFile, path, 2); {
	case err != nil:
		return err
	case !bytes.HasPrefix(start, []byte("PK")):
		return im.sessions(ctx, []*logFile{{source: path, open: func() (fs.File, error) { return os.Open(path) }}})
	}
	return audit.WithArchive(path, func(archive *audit.Archive) error {
		archive.Own = func(fingerprint string) bool {
			return fingerprint == im.key.Fingerprint() || (im.trusts != nil && im.trusts(fingerprint))
		}
		unfinished := im.log.Partial(archive.ID()) != nil
		added, err := audit.Import(ctx, im.log, archive)
		if err == nil {
			im.report(Run{ID: archive.ID(), Source: path, Added: added > 0 || unfinished})
		}
		return err
	})
}

func (im *importer) folder(ctx context.Context, path string) error {
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	tree := plainFS{root}
	source := func(name string) string { return filepath.Join(path, name) }
	found, err := search(ctx, tree, ".", baseName(path), func(name string, why error) { im.refuse(source(name), why) })
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(found.delegations)+len(found.logs)+len(im.Refused) == 0 {
		return fault.New(dsh.ErrNotLog.Code, "%s holds nothing to import", path).WithHint(sourcesHint)
	}
	for _, name := range found.delegations {
		d, err := readLegacy(ctx, sub(tree, name), baseName(source(name)))
		if err := im.keep(ctx, source(name), d, err); err != nil {
			return err
		}
	}
	files := make([]*logFile, len(found.logs))
	for i, name := range found.logs {
		files[i] = &logFile{source: source(name), open: func() (fs.File, error) { return tree.Open(name) }}
	}
	return im.sessions(ctx, files)
}

// baseName also names "." and "..".
func baseName(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return filepath.Base(path)
}

// keep stores a draft, or reports why it could not be read. It returns only
// trouble of the home's, which the next source would meet too.
func (im *importer) keep(ctx context.Context, source string, d *draft, unread error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if unread != nil {
		im.refuse(source, unread)
		return nil
	}
	added, err := d.store(ctx, im.log, im.key)
	switch {
	case err == nil:
		im.report(Run{ID: d.id(), Source: source, Added: added})
	case errors.Is(err, errConflict), errors.Is(err, eventlog.ErrCorrupt), errors.Is(err, eventlog.ErrRemoved):
		im.refuse(source, err)
	default:
		return err
	}
	return nil
}
