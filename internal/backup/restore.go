package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/disk"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/signer"
	"github.com/remit/remit/internal/skill/bundle"
)

// Restore adds a backup to a home that is new, or that has the same key. It
// only ever adds, tombstones too, so it can be repeated, and backups can be laid one on another.
func Restore(ctx context.Context, log *eventlog.Log, home, path string) (*Summary, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New("file_not_found", "%s does not exist", path)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	b, err := open(file)
	if err != nil {
		return nil, fault.New("backup_invalid", "%s is not a whole backup: %w", path, err).
			WithHint(`"remit backup" makes one; an export goes to "remit import"`)
	}
	if b.index.Format > eventlog.Format {
		return nil, fault.New("format_too_new", "the backup has format %d, and this release reads up to %d", b.index.Format, eventlog.Format).WithHint("upgrade Remit")
	}
	if err := restoreKey(log, home, b.key); err != nil {
		return nil, err
	}

	// These come first, so that no restored run can be resumed without them.
	for _, w := range b.index.Withdrawn {
		if _, _, err := log.Withdraw(w); err != nil {
			return nil, err
		}
	}

	summary := &Summary{}
	if err := restoreTombstones(ctx, log, home, b.index.Removed, summary); err != nil {
		return nil, err
	}
	library := slices.DeleteFunc(b.library, func(f bundle.File) bool {
		_, absent := os.Lstat(filepath.Join(home, f.Path))
		return absent == nil || !inLibrary(f.Path)
	})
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

type opened struct {
	file    *os.File
	members map[string]*zip.File
	index   index
	key     []byte
	library bundle.Bundle
}

func open(file *os.File) (*opened, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return nil, err
	}
	b := &opened{file: file, members: map[string]*zip.File{}}
	for _, f := range archive.File {
		b.members[f.Name] = f
	}
	content, err := b.read(indexMember, 64<<20)
	if err == nil {
		err = json.Unmarshal(content, &b.index)
	}
	if err != nil || b.index.Format > eventlog.Format {
		return b, err
	}
	if b.key, err = b.read(signer.File, 1<<10); err != nil {
		return nil, err
	}
	if content, err = b.read(libraryMember, 2*maxLibraryBytes); err == nil {
		b.library, err = bundle.Decode(content)
	}
	return b, err
}

func (b *opened) read(name string, limit uint64) ([]byte, error) {
	f := b.members[name]
	if f == nil || f.UncompressedSize64 > limit {
		return nil, fmt.Errorf("%s is missing or too large", name)
	}
	member, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer member.Close()
	return io.ReadAll(member)
}

func (b *opened) restoreRun(ctx context.Context, log *eventlog.Log, id string) error {
	f := b.members[runMember(id)]
	if f == nil {
		return fault.New("backup_invalid", "its export is missing from the backup")
	}
	offset, err := f.DataOffset()
	if err != nil {
		return fault.New("backup_invalid", "its export cannot be found in the backup: %w", err)
	}
	export := io.NewSectionReader(b.file, offset, int64(f.CompressedSize64))
	archive, err := audit.OpenArchive(export, export.Size())
	if err == nil {
		err = restoreOwner(ctx, log, id, b.index.Owners[id])
	}
	if err == nil {
		_, err = audit.Import(ctx, log, archive)
	}
	return err
}

// restoreKey replaces only a key that has signed nothing.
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
	if !errors.Is(err, fs.ErrNotExist) && len(runs) > 0 {
		return fault.New("home_in_use", "%s has runs of its own, under another key", home).WithHint("set REMIT_HOME to a new folder, and restore there")
	}
	return disk.Write(path, func(w io.Writer) error {
		_, err := w.Write(key)
		return err
	})
}
