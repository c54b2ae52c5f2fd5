package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

type whoami struct {
	access.Identity
	Release   string `json:"release"`
	Format    int    `json:"format"`
	Model     string `json:"model" jsonschema_description:"The model of a run that names none. It may be empty."`
	Workspace string `json:"workspace"`
}

type tokenList struct {
	Tokens []access.Token `json:"tokens"`
}

type imported struct {
	Runs     []*audit.Run   `json:"runs"`
	Added    []string       `json:"added" jsonschema_description:"The ids of those that the home did not have yet."`
	Warnings []*fault.Error `json:"warnings,omitempty"`
}

func (s *server) homeRoutes() []route {
	return []route{
		get("/whoami", "whoami", "Show the caller's token, and the server's release and defaults", func(c *call) (whoami, error) {
			return whoami{c.caller, app.Release(), app.Format, s.host.Model(), s.host.Workspace()}, nil
		}),
		stream(access.Viewer, eventStream, "/notices", "followNotices", "Hear of changes: runs.changed, skills.changed and skills.reload_failed", s.listen),
		get("/workers", "listWorkers", "List a cluster's workers and servers, its signing keys, and warnings about its settings", func(c *call) (app.Nodes, error) {
			return s.app.Nodes(c.ctx)
		}),
		get("/models", "listModels", "List what is known of each model", s.listModels).
			with(text("only", "A provider, or PROVIDER/NAME. That has its server asked, and needs an operator.")),
		act(access.Operator, http.MethodPost, "/import", "importRun", "Import an export, or a DeepSeek Harness log", s.importRun).taking(maxUpload).with(uploadName),
		act(access.Admin, http.MethodPost, "/check", "checkHome", "Verify every run, and mend the derived files", func(c *call) (*audit.Checked, error) {
			return s.app.Check(c.ctx)
		}),
		stream(access.Admin, zipFile, "/backup", "backupHome", "Download a backup, which holds the home's signing key", func(c *call) error {
			return c.downloadMade(zipFile, "remit-backup.zip", func(file string) error {
				summary, err := s.app.Backup(c.ctx, file)
				if err == nil && len(summary.Failed) > 0 {
					err = summary.Failed[0].WithHint(`"remit backup" on the server saves the other runs`)
				}
				return err
			})
		}),
		act(access.Admin, http.MethodPost, "/restore", "restoreHome", "Add what a backup holds to the home", func(c *call) (*app.BackupSummary, error) {
			return withUpload(c, "backup.zip", func(file string) (*app.BackupSummary, error) { return s.app.Restore(c.ctx, file) })
		}).taking(maxUpload).with(uploadName),
		act(access.Admin, http.MethodGet, "/tokens", "listTokens", "List the named tokens", func(c *call) (out tokenList, err error) {
			out.Tokens, err = s.app.Tokens().List(c.ctx)
			return out, err
		}),
		post(access.Admin, "/tokens", "newToken", "Make a token. Its secret is shown this once.", func(c *call, in access.Identity) (access.Issued, error) {
			return s.app.Tokens().Issue(c.ctx, in, time.Now())
		}),
		act(access.Admin, http.MethodDelete, "/tokens/{name}", "revokeToken", "Revoke a token, by its name", func(c *call) (access.Token, error) {
			return s.app.Tokens().Revoke(c.ctx, c.path("name"), time.Now())
		}),
	}
}

func (s *server) listModels(c *call) (app.KnownModels, error) {
	if err := c.caller.Require(access.Operator); err != nil && strings.Contains(c.query("only"), "/") {
		return app.KnownModels{}, err
	}
	return s.app.Models(c.ctx, c.query("only"))
}

func (s *server) importRun(c *call) (imported, error) {
	return withUpload(c, "upload", func(file string) (out imported, err error) {
		report, err := c.home.Import(c.ctx, file)
		if err == nil && len(report.Refused) > 0 {
			err = report.Refused[0]
		}
		for _, warning := range report.Warnings {
			out.Warnings = append(out.Warnings, fault.From(warning))
		}
		out.Runs, out.Added = make([]*audit.Run, len(report.Runs)), []string{}
		for i := 0; i < len(out.Runs) && err == nil; i++ {
			if out.Runs[i], err = s.app.Run(c.ctx, report.Runs[i].ID); report.Runs[i].Added {
				out.Added = append(out.Added, report.Runs[i].ID)
			}
		}
		return out, err
	})
}
