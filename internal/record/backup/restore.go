package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/withdrawal"
	"github.com/remit/remit/internal/record/signer"
	"github.com/remit/remit/internal/skill/bundle"
)

// Restore adds a backup to a home that is new, or that has the same key. It
// only ever adds, tombstones too, so it can be repeated, and backups can be laid one on another.
func Restore(ctx context.Context, log *eventlog.Log, home, path string) (*Summary, error) {
	b, err := open(path)
	if err != nil {
		return nil, err
	}
	defer b.file.Close()
	if err := restoreKey(log, home, b.key); err != nil {
		return nil, err
	}

	// These come first, so that no restored run can be resumed without them.
	for _, w := range b.index.Withdrawn {
		if _, err := withdrawal.In(log).Add(ctx, w); err != nil {
			return nil, err
		}
	}

	summary := &Summary{}
	if err := restoreTombstones(ctx, log, b.index.Removed, summary); err != nil {
		return nil, err
	}
	library := lacking(home, b.library, summary)
	if err := library.Write(home, 0o644); err != nil {
		return nil, err
	}
	summary.LibraryFiles = len(library)
	for _, id := range b.index.Runs {
		switch err := b.restoreRun(ctx, log, id); fault.Code(err) {
		case "":
			summary.Runs++
		case eventlog.ErrRemoved.Code:
			summary.Removed = append(summary.Removed, id)
		case "backup_invalid", "export_invalid", "export_too_large", "import_conflict", eventlog.ErrCorrupt.Code:
			summary.Failed = append(summary.Failed, fault.From(fmt.Errorf("run %s: %w", id, err)))
		default:
			return nil, err
		}
	}
	return summary, nil
}

// lacking is what the home gains of a library. Where it has another version of
// a skill or a pack it gains no file of it, since a blend would be neither.
func lacking(home string, library bundle.Bundle, summary *Summary) bundle.Bundle {
	differs := map[string]bool{}
	library = slices.DeleteFunc(library, func(f bundle.File) bool {
		path := filepath.Join(home, f.Path)
		if !inLibrary(f.Path) {
			return true
		} else if _, absent := os.Lstat(path); absent != nil {
			return false
		}
		if unit := unitOf(f.Path); !differs[unit] && !holds(path, f.Content) {
			differs[unit] = true
			summary.Skipped = append(summary.Skipped, unit+" differs from the backup's, and stays as it is; to get the backup's, move it away and restore again")
		}
		return true
	})
	return slices.DeleteFunc(library, func(f bundle.File) bool { return differs[unitOf(f.Path)] })
}

func holds(path string, content []byte) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(content)) {
		return false
	}
	has, err := os.ReadFile(path)
	return err == nil && bytes.Equal(has, content)
}

// unitOf is the folder directly below skills/ or packs/ that a file is in, or else the file.
func unitOf(path string) string {
	parts, top := strings.Split(path, "/"), 0
	if parts[0] == "users" {
		top = 2
	}
	if len(parts) > top+2 && (parts[top] == "skills" || parts[top] == "packs") {
		return strings.Join(parts[:top+2], "/")
	}
	return path
}

func (b *opened) restoreRun(ctx context.Context, log *eventlog.Log, id string) error {
	archive, err := b.export(id)
	if err == nil {
		err = restoreOwner(ctx, log, id, b.index.Owners[id])
	}
	if err == nil {
		_, err = audit.Import(ctx, log, archive)
	}
	return err
}

// restoreKey replaces only a key that has signed nothing, or a damaged one by what it was.
func restoreKey(log *eventlog.Log, home string, key []byte) error {
	path := filepath.Join(home, signer.File)
	has, err := os.ReadFile(path)
	if err == nil && bytes.Equal(has, key) {
		return nil
	}
	runs, listed := log.Runs()
	if listed != nil {
		return listed
	}
	if !errors.Is(err, fs.ErrNotExist) && len(runs) > 0 && !signer.Was(home, key) {
		return fault.New("home_in_use", "%s has runs of its own, under another key", home).WithHint("set REMIT_HOME to a new folder, and restore there")
	}
	return cmp.Or(signer.Forget(home), disk.WriteFile(path, key))
}
