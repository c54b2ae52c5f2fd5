package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/gitdir"
)

// Mounts are the host's folders that a command may use. Output and Scratch are
// required; another that is "" is left out.
type Mounts struct {
	Workspace         string
	WorkspaceWritable bool
	Output            string // writable, and the working directory
	Skills            string
	Delegations       string
	// Repository, if set, is the one that git is to use in the workspace.
	Repository *gitdir.Repository
	// Tools are read-only, keep their paths, and are on the PATH.
	Tools []string
	// Scratch holds the commands' home and temporary files. The caller removes
	// it, and must expect folders in it that lack write permission.
	Scratch string
	// Hidden folders stay unreadable inside a system folder or a read-only
	// mount. A mount that is one of them, or lies inside one, is still shown.
	Hidden []string
}

// Mount is one folder as an agent knows it.
type Mount struct {
	Path     string // such as /workspace
	Variable string // such as WORKSPACE
	Host     string // absolute, and free of links
	Writable bool
	OnPath   bool
	Hidden   []string // the hidden folders inside Host, as host paths
}

// Resolve lists the folders that an agent may name, which Scratch is not.
func (m Mounts) Resolve() ([]Mount, error) {
	hidden := realFolders(m.Hidden)
	var mounts []Mount
	for _, mount := range []Mount{
		{Path: "/workspace", Variable: "WORKSPACE", Host: m.Workspace, Writable: m.WorkspaceWritable},
		{Path: outputPath, Variable: "OUTPUT", Host: m.Output, Writable: true},
		{Path: "/skills", Variable: "SKILLS", Host: m.Skills},
		{Path: "/delegations", Variable: "DELEGATIONS", Host: m.Delegations},
	} {
		if mount.Host == "" && mount.Path != outputPath {
			continue
		}
		var err error
		if mount.Host, err = realFolder(mount.Host); err != nil {
			return nil, unusable(mount.Path, err)
		}
		mount.Hidden = inside(mount.Host, hidden)
		if mount.Writable && len(mount.Hidden) > 0 { // renaming a folder above it would uncover it
			return nil, fault.New("sandbox_failed", "%s cannot be writable, because it contains a folder that must stay hidden", mount.Path).
				WithHint("choose a folder that contains neither your home nor Remit's")
		}
		mounts = append(mounts, mount)
	}
	for _, outer := range mounts {
		for _, inner := range mounts {
			if outer.Writable && !inner.Writable && outer.Shows(inner.Host) {
				return nil, fault.New("sandbox_failed", "%s is read-only, but lies inside %s, which is writable", inner.Path, outer.Path)
			}
		}
	}
	return mounts, nil
}

// Shows reports whether a host path that is free of links is a visible part of m.
func (m Mount) Shows(host string) bool {
	return within(m.Host, host) && !withinAny(m.Hidden, host)
}

const outputPath = "/output"

// homeFiles are the settings that no environment variable can give.
var homeFiles = map[string]string{
	".gitconfig":                "[safe]\n\tdirectory = *\n", // the workspace may be another user's
	".config/go/telemetry/mode": "off",                       // or go tries to start a daemon
}

// scratchMounts makes the parts of Scratch. Commands cannot write Scratch
// itself, so they cannot swap a part for a link.
func (m Mounts) scratchMounts() ([]Mount, error) {
	scratch, err := realFolder(m.Scratch)
	if err != nil {
		return nil, unusable("temporary files", err)
	}
	home := filepath.Join(scratch, "home")
	mounts := []Mount{
		{Path: "/home/agent", Variable: "HOME", Host: home, Writable: true},
		{Path: "/tmp", Variable: "TMPDIR", Host: filepath.Join(scratch, "tmp"), Writable: true},
	}
	for _, mount := range mounts {
		err := os.Mkdir(mount.Host, 0o700)
		if err == nil && mount.Host == home {
			err = furnish(home)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, unusable("temporary files", err)
		}
	}
	return mounts, nil
}

// furnish goes through a root, since another command may be using home already.
func furnish(home string) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range homeFiles {
		if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if err := root.WriteFile(name, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// unusable leaves the host's path out, since a model reads the error.
func unusable(purpose string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fault.New("sandbox_failed", "the folder for %s cannot be used: %w", purpose, err)
}

func realFolder(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", errors.New("it is not a folder")
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// realFolders resolves the paths that are folders, and drops the rest.
func realFolders(paths []string) []string {
	var folders []string
	for _, path := range paths {
		if folder, err := realFolder(path); err == nil && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// inside returns the outermost of the paths that lie strictly inside dir.
func inside(dir string, paths []string) []string {
	var found []string
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if path != dir && within(dir, path) && !withinAny(found, path) {
			found = append(found, path)
		}
	}
	return found
}

func within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, path) })
}
