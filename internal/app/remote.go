package app

import (
	"context"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/backup"
	"github.com/remit/remit/internal/importer"
	"github.com/remit/remit/internal/library"
)

// What a server's client needs, with no home of its own.
type (
	// ImportedRun is one run of an ImportReport.
	ImportedRun = importer.Run
	// SkillMatch is a line of a skill that a search found.
	SkillMatch = library.Match
)

// DescribeBackup verifies the backup at path, and says what it holds.
func DescribeBackup(ctx context.Context, path string) (*BackupSummary, error) {
	return backup.Describe(ctx, path)
}

// Asker is the delegation whose pending request d answers.
func (d Decision) Asker(run *audit.Run) (*audit.Delegation, error) { return pending(run, d.Request) }
