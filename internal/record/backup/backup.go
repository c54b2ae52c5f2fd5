// Package backup copies a home while its runs go on, and restores the copy.
//
// A backup is a ZIP file: an export of each run, the signing key, the withdrawals,
// the tombstones, the owners and shares, and the library as one bundle. It is read through the log, not from
// the store's files, so each run in it is verified and stands as it did at one moment.
package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/withdrawal"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/record/signer"
	"github.com/remit/remit/internal/skill/bundle"
)

const (
	indexMember   = "backup.json"
	libraryMember = "library.bundle"

	maxLibraryBytes = 1 << 30
	maxLibraryFiles = 1_000_000
)

// libraryParts are the entries of a home that its user wrote.
var libraryParts = []string{"config.yaml", "agents", "skills", "packs", "plugins"}

// contents is backup.json.
type contents struct {
	Format int      `json:"format"`
	Runs   []string `json:"runs"` // oldest first
	// Withdrawn are the revisions of skills that may not be used.
	Withdrawn []withdrawal.Withdrawal `json:"withdrawn,omitempty"`
	// Removed are the tombstones.
	Removed []eventlog.Tombstone `json:"removed,omitempty"`
	// Owners are the rows of OwnersTable, by run.
	Owners map[string]json.RawMessage `json:"owners,omitempty"`
}

func runMember(id string) string { return "runs/" + id + ".zip" }

// Summary says what a backup or a restore covered.
type Summary struct {
	Runs         int `json:"runs"`
	Open         int `json:"open"` // how many of them had not finished
	LibraryFiles int `json:"libraryFiles"`
	// File is where a backup was written.
	File string `json:"file,omitempty"`
	// Failed holds an error for each run that was left out.
	Failed []*fault.Error `json:"failed,omitempty"`
	// Skipped says why each file of the library was left out.
	Skipped []string `json:"skipped,omitempty"`
	// Removed are the runs that a restore left out or erased, since they have a tombstone.
	Removed []string `json:"removed,omitempty"`
	// Unfinished says what that erasure had to leave.
	Unfinished *fault.Error `json:"unfinished,omitempty"`
}

// Write backs up the home. A damaged run is left out and named; the rest are kept.
func Write(ctx context.Context, log *eventlog.Log, home string, now time.Time, w io.Writer) (*Summary, error) {
	key, err := signer.Load(home)
	if err != nil {
		return nil, err
	}
	ids, err := index.NewViews(log).IDs(ctx)
	if err != nil {
		return nil, err
	}
	archive, summary, idx := zip.NewWriter(w), &Summary{}, contents{Format: eventlog.Format, Runs: []string{}}
	for _, id := range slices.Backward(ids) {
		// Stored as it is, so that it can be read in place. One that fails half way is not in the index.
		member, err := archive.CreateHeader(&zip.FileHeader{Name: runMember(id), Method: zip.Store, Modified: now})
		if err != nil {
			return nil, err
		}
		v, err := audit.Export(ctx, audit.InLog(log, id), key, now, member)
		switch {
		case errors.Is(err, eventlog.ErrCorrupt) || fault.Code(err) == "import_incomplete":
			summary.Failed = append(summary.Failed, fault.From(err))
			continue
		case errors.Is(err, eventlog.ErrRemoved): // just now, and part of it may be in the file
			return nil, fault.From(err).WithHint("make the backup again")
		case err != nil:
			return nil, err
		}
		if idx.Runs, summary.Runs = append(idx.Runs, id), summary.Runs+1; v.Open {
			summary.Open++
		}
	}

	if idx.Withdrawn, err = withdrawal.In(log).All(); err != nil {
		return nil, err
	}
	if idx.Removed, err = log.Removals.Tombstones(); err != nil {
		return nil, err
	}
	if idx.Owners, err = readOwners(ctx, log, idx.Runs, summary); err != nil {
		return nil, err
	}
	library, err := readLibrary(home, summary)
	if err != nil {
		return nil, err
	}
	pem, err := os.ReadFile(filepath.Join(home, signer.File))
	if err != nil {
		return nil, err
	}
	for _, m := range []struct {
		name    string
		content []byte
	}{{libraryMember, library.Encode()}, {signer.File, pem}, {indexMember, event.Marshal(idx)}} {
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: now}
		header.SetMode(0o600)
		member, err := archive.CreateHeader(header)
		if err == nil {
			_, err = member.Write(m.content)
		}
		if err != nil {
			return nil, err
		}
	}
	return summary, archive.Close()
}

func inLibrary(path string) bool {
	parts := strings.SplitN(path, "/", 4)
	if parts[0] == "users" { // whose credentials stay out
		return len(parts) < 3 || slices.Contains(libraryParts, parts[2])
	}
	return slices.Contains(libraryParts, parts[0])
}

func readLibrary(home string, summary *Summary) (bundle.Bundle, error) {
	library, err := bundle.ReadDir(home, bundle.Options{
		MaxBytes: maxLibraryBytes, MaxFiles: maxLibraryFiles,
		Ignore: func(path string, _ fs.DirEntry) bool { return !inLibrary(path) },
		Skip:   func(_ string, why error) { summary.Skipped = append(summary.Skipped, why.Error()) },
	})
	if err != nil {
		return nil, fmt.Errorf("read the library: %w", err)
	}
	summary.LibraryFiles = len(library)
	return library, nil
}
