package service

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/record/backup"
	"github.com/remit/remit/internal/record/importer"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/record/signer"
)

const maxUpload = 1 << 30

// The verbs of the home as a whole.
var (
	WhoAmI      = verb("whoami", "GET /whoami", viewer, "Show the caller's token, and the server's release and defaults", (*Local).whoami)
	_           = verb("engagementSchema", "GET /schema", viewer, "The JSON Schema of an engagement", (*Local).engagementSchema)
	ListWorkers = verb("listWorkers", "GET /workers", viewer, "List a cluster's workers and servers, its signing keys, and warnings about its settings", (*Local).listWorkers)
	ImportRun   = verb("importRun", "POST /import", operator, "Import an export, or a DeepSeek Harness log", (*Local).importRun, takes("upload", maxUpload))
	CheckHome   = verb("checkHome", "POST /check", admin, "Verify every run, and mend the derived files", (*Local).checkHome)
	BackupHome  = verb("backupHome", "GET /backup", admin, "Download a backup, which holds the home's signing key", (*Local).backupHome, gives(zipFile))
	RestoreHome = verb("restoreHome", "POST /restore", admin, "Add what a backup holds to the home", (*Local).restoreHome, takes("backup.zip", maxUpload))
)

// Whoami is what a server says of itself and of the caller.
type Whoami struct {
	access.Identity
	Release   string `json:"release"`
	Format    int    `json:"format"`
	Model     string `json:"model" jsonschema_description:"The model of a run that names none. It may be empty."`
	Workspace string `json:"workspace"`
}

func (l *Local) whoami(context.Context, None) (Whoami, error) {
	return Whoami{l.Caller, app.Release(), eventlog.Format, l.UsualModel(), l.Workspace}, nil
}

func (*Local) engagementSchema(context.Context, None) (json.RawMessage, error) {
	return json.RawMessage(engagement.Schema), nil
}

func (l *Local) listWorkers(ctx context.Context, _ None) (host.Nodes, error) { return l.Nodes(ctx) }

// Imported is what an import brought. With an error, Runs has those that came before it.
type Imported struct {
	Runs     []*audit.Run   `json:"runs"`
	Added    []string       `json:"added" jsonschema_description:"The ids of those that the home did not have yet."`
	Warnings []*fault.Error `json:"warnings,omitempty"`
	// Sources has the path of each run, and Refused says why others of a folder were left out. A server takes one file, or refuses it.
	Sources map[string]string `json:"-"`
	Refused []error           `json:"-"`
}

func (l *Local) importRun(ctx context.Context, in Upload) (Imported, error) {
	out := Imported{Runs: []*audit.Run{}, Added: []string{}, Sources: map[string]string{}}
	key, err := signer.Load(l.Dir)
	if err != nil {
		return out, err
	}
	add := func() (importer.Report, error) { return importer.Import(ctx, l.Log, key, l.Trusts, in.Path) }
	var report importer.Report
	if !l.home.Served {
		report, err = add()
	} else if report, err = l.Sharing().Import(ctx, in.Path, add); err == nil && len(report.Refused) > 0 {
		err = report.Refused[0]
	}
	out.Warnings, out.Refused = faults(report.Warnings...), report.Refused
	for _, imported := range report.Runs {
		run := &audit.Run{ID: imported.ID}
		if err == nil {
			run, err = l.Run(ctx, imported.ID)
		}
		if out.Runs, out.Sources[imported.ID] = append(out.Runs, run), imported.Source; imported.Added {
			out.Added = append(out.Added, imported.ID)
		}
	}
	return out, err
}

func faults(all ...error) (out []*fault.Error) {
	for _, err := range all {
		if err != nil {
			out = append(out, fault.From(err))
		}
	}
	return out
}

// checkHome first finishes any erasure that was cut short.
func (l *Local) checkHome(ctx context.Context, _ None) (*index.Checked, error) {
	if _, absent := os.Lstat(filepath.Join(l.Dir, signer.File)); absent == nil {
		if _, err := signer.Load(l.Dir); err != nil {
			return nil, err
		}
	}
	erased, err := index.Erase(ctx, l.Log)
	if err != nil {
		return nil, err
	}
	checked, err := index.Check(ctx, l.Log)
	if err == nil && len(erased.Runs) > 0 {
		checked.Erased = &erased
	}
	return checked, err
}

// BackupFile has its summary once it is written, unless it comes from a server.
type BackupFile struct {
	File
	summary *backup.Summary
}

func (l *Local) backupHome(ctx context.Context, _ None) (out BackupFile, err error) {
	if r := l.Replica(); r != nil {
		err = r.Pull(ctx)
	}
	out.summary = &backup.Summary{}
	out.File = File{"remit-backup.zip", zipFile, func(w io.Writer) error {
		summary, err := backup.Write(ctx, l.Log, l.Dir, time.Now(), w)
		if err != nil {
			return err
		} else if *out.summary = *summary; l.home.Served && len(summary.Failed) > 0 {
			return summary.Failed[0].WithHint(`"remit backup" on the server saves the other runs`)
		}
		return nil
	}}
	return out, err
}

// Backup writes the home to path. Runs may be going on. A backup that lacks
// a run never replaces a file, which may have it, and gets a name of its own.
func Backup(ctx context.Context, s Service, path string) (*backup.Summary, error) {
	file, err := BackupHome.Call(ctx, s, None{})
	if err != nil {
		return nil, err
	}
	err = disk.WriteAs(path, file.Write, func() string {
		if _, absent := os.Lstat(path); absent == nil && file.summary != nil && len(file.summary.Failed) > 0 {
			ext := filepath.Ext(path)
			path = strings.TrimSuffix(path, ext) + "-incomplete-" + time.Now().UTC().Format("20060102T150405") + ext
		}
		return path
	})
	if err == nil && file.summary == nil {
		file.summary, err = backup.Describe(ctx, path)
	}
	if err != nil {
		return nil, err
	}
	file.summary.File = path
	return file.summary, nil
}

func (l *Local) restoreHome(ctx context.Context, in Upload) (*backup.Summary, error) {
	summary, err := backup.Restore(ctx, l.Log, l.Dir, in.Path)
	if r := l.Replica(); err == nil && r != nil {
		err = r.Join(ctx)
	}
	if err != nil {
		return nil, err
	}
	return summary, l.Owners().DisownRemoved(ctx)
}
