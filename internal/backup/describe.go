package backup

import (
	"context"
	"io"
	"os"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/fault"
)

// Describe verifies a backup that was made elsewhere, and says what it holds.
func Describe(ctx context.Context, path string) (*Summary, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	b, err := open(file)
	if err != nil {
		return nil, fault.New("backup_invalid", "%s is not a whole backup: %w", path, err)
	}
	summary := &Summary{Runs: len(b.index.Runs), LibraryFiles: len(b.library)}
	for _, id := range b.index.Runs {
		v, err := b.verify(ctx, id)
		if err != nil {
			return nil, fault.New("backup_invalid", "run %.8s cannot be read from %s: %w", id, path, err)
		}
		if v.Open {
			summary.Open++
		}
	}
	return summary, nil
}

func (b *opened) verify(ctx context.Context, id string) (*audit.Verification, error) {
	f := b.members[runMember(id)]
	if f == nil {
		return nil, os.ErrNotExist
	}
	offset, err := f.DataOffset()
	if err != nil {
		return nil, err
	}
	size := int64(f.CompressedSize64)
	archive, err := audit.OpenArchive(io.NewSectionReader(b.file, offset, size), size)
	if err != nil {
		return nil, err
	}
	v, err := audit.Verify(ctx, archive)
	if err != nil {
		return nil, err
	}
	return v, v.Damage.Err()
}
