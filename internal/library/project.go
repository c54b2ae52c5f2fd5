package library

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/home/config"
)

// projectSettings is a project's own file of settings, from its root.
const projectSettings = ".agents/remit.yaml"

// project is the code that the workspace belongs to. It has no root if there is none.
type project struct {
	root     string
	folders  []string // from the workspace up to the root
	trusted  bool
	disabled []string
}

// findProject takes the outermost trusted folder above the workspace as the root,
// else the repository, else the workspace. Trust does not reach into a repository
// from outside it, so a clone in a trusted folder is still someone else's code.
func (l *Library) findProject(trusted []string) (p project, err error) {
	if l.opts.Workspace == "" {
		return p, nil
	}
	userHome, top := disk.Resolved(l.opts.UserHome), 0
	for dir := disk.Resolved(l.opts.Workspace); dir != userHome && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		p.folders = append(p.folders, dir)
		if slices.ContainsFunc(trusted, func(entry string) bool { return l.expand(entry) == dir || l.trustedAs(entry) == dir }) {
			p.trusted, top = true, len(p.folders)-1
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			if !p.trusted {
				top = len(p.folders) - 1
			}
			break
		}
	}
	if len(p.folders) == 0 {
		return p, nil
	}
	if p.root, p.folders = p.folders[top], p.folders[:top+1]; p.trusted {
		p.disabled, err = p.readSettings()
	}
	return p, err
}

// trustedAs follows the links above an entry of the settings, but not the entry
// itself: to put a link in a trusted folder's place must not pass the trust on.
func (l *Library) trustedAs(entry string) string {
	dir := l.expand(entry)
	return filepath.Join(disk.Resolved(filepath.Dir(dir)), filepath.Base(dir))
}

func (p project) readSettings() ([]string, error) {
	path := filepath.Join(p.root, projectSettings)
	if !disk.Within(disk.Resolved(filepath.Dir(path)), p.root) || !disk.Within(disk.Resolved(path), p.root) {
		return nil, fault.New("project_invalid", "%s leads out of the project", projectSettings).WithHint("replace the link with a file or folder of the project's own")
	}
	data, err := yamlfile.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fault.From(err)
	}
	return config.ParseDisabled(projectSettings, data)
}

func (l *Library) projectRoots(c *Catalog) (roots []*source) {
	p := c.project
	if p.root == "" {
		return nil
	}
	var dirs []string
	for _, folder := range p.folders {
		dirs = append(dirs, filepath.Join(folder, ".agents/skills"))
	}
	for _, dir := range append(dirs, filepath.Join(p.root, ".deepcode/skills"), filepath.Join(p.root, ".claude/skills")) {
		s := l.root(c, fromProject, "."+dir[len(p.root):], dir, folderRules{boundary: p.root})
		if !p.trusted {
			s.off = fault.New("skill_untrusted", "belongs to a project that is not trusted").
				WithHint(`vet it with "remit skills review DIR", then run "remit trust DIR" on the project`)
		}
		roots = append(roots, s)
	}
	return roots
}
