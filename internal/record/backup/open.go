package backup

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/signer"
	"github.com/remit/remit/internal/skill/bundle"
)

// Reading a backup.

type opened struct {
	file    *os.File
	members map[string]*zip.File
	index   contents
	key     []byte
	library bundle.Bundle
}

// open returns a backup of a format that this release reads, whose file the caller closes.
func open(path string) (*opened, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New("file_not_found", "%s does not exist", path)
	} else if err != nil {
		return nil, err
	}
	b, err := load(file)
	switch {
	case err != nil:
		err = fault.New("backup_invalid", "%s is not a whole backup: %w", path, err).WithHint(`"remit backup" makes one; an export goes to "remit import"`)
	case b.index.Format > eventlog.Format:
		err = fault.New("format_too_new", "the backup has format %d, and this release reads up to %d", b.index.Format, eventlog.Format).WithHint("upgrade Remit")
	default:
		return b, nil
	}
	_ = file.Close() // it was only read
	return nil, err
}

func load(file *os.File) (*opened, error) {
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

// export reads a run's member in place.
func (b *opened) export(id string) (*audit.Archive, error) {
	f := b.members[runMember(id)]
	if f == nil {
		return nil, fault.New("backup_invalid", "its export is missing from the backup")
	}
	offset, err := f.DataOffset()
	if err != nil {
		return nil, fault.New("backup_invalid", "its export cannot be found in the backup: %w", err)
	}
	member := io.NewSectionReader(b.file, offset, int64(f.CompressedSize64))
	return audit.OpenArchive(member, member.Size())
}
