package backup

import (
	"context"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
)

// Describe verifies a backup that was made elsewhere, and says what it holds.
func Describe(ctx context.Context, path string) (*Summary, error) {
	b, err := open(path)
	if err != nil {
		return nil, err
	}
	defer b.file.Close()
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
	archive, err := b.export(id)
	if err != nil {
		return nil, err
	}
	v, err := audit.Verify(ctx, archive)
	if err != nil {
		return nil, err
	}
	return v, v.Damage.Err()
}
