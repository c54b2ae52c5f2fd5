package library

import (
	"context"
	"path/filepath"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/store"
)

// Trusted returns the trusted projects, as the settings have them.
func (l *Library) Trusted() ([]string, error) {
	settings, err := config.Load(l.opts.Home)
	return append([]string{}, settings.Library.Trusted...), err
}

// SetTrust trusts the project in dir, or withdraws that trust. It reads nothing
// of the project's, so that a broken project can always be shut out.
func (l *Library) SetTrust(ctx context.Context, dir string, trusted bool) (change Change, err error) {
	given, err := filepath.Abs(dir)
	if err != nil {
		return change, err
	}
	change.Name = disk.Resolved(given)
	switch {
	case !trusted:
	case !isDir(given):
		return change, fault.New("file_not_found", "%s is not a folder", dir).WithHint("name the root of the project")
	case change.Name == "/" || l.opts.UserHome != "" && change.Name == disk.Resolved(l.opts.UserHome):
		return change, fault.New("project_invalid", "%s is too wide to be a project", change.Name).WithHint("name the root of one project; your own skills need no trust")
	}
	err = l.opts.Store.Update(ctx, func(files store.Files) error {
		if _, err := l.Trusted(); err != nil {
			return err
		}
		change.Changed, err = store.EditList(files, config.File, config.KeyTrusted, change.Name, trusted, func(entry string) bool {
			return l.trustedAs(entry) == change.Name || !trusted && l.expand(entry) == given
		})
		return err
	})
	if err != nil || trusted {
		return change, err
	}
	return change, l.stillTrusted(change)
}

// stillTrusted fails if a folder above one whose trust was withdrawn goes on giving it.
func (l *Library) stillTrusted(change Change) error {
	trusted, err := l.Trusted()
	if err != nil {
		return err
	}
	opts := l.opts
	opts.Workspace = change.Name
	if p, _ := Open(opts).findProject(trusted); p.trusted { // whatever its settings are
		return fault.New("project_trusted", "%s is still trusted, as a part of %s", change.Name, p.root).WithHint("withdraw that with: remit trust --revoke %s", p.root)
	}
	return nil
}

// Untrusted returns the root of the workspace's project if it has skills that wait for trust, or "".
func (c *Catalog) Untrusted() string {
	if len(c.skills) > 0 && !c.skills[0].Trusted() {
		return c.project.root
	}
	return ""
}
