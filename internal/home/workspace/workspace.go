// Package workspace checks and identifies the folder that a run is pointed at.
// The folder is often someone else's code, so nothing in it is ever run, git included.
package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

// Resolve returns the real path of dir, which must be a folder that neither
// holds the home nor lies in it: agents can read all of a workspace.
func Resolve(dir, home string) (string, error) {
	path, err := realPath(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.New("workspace_not_found", "the workspace %s does not exist", dir).WithOption("name a folder with {}", "workspace")
	}
	if err == nil {
		err = readable(path)
	}
	if err != nil {
		return "", fault.New("workspace_invalid", "cannot use %s as the workspace: %w", dir, err).WithOption("name a folder that you can read with {}", "workspace")
	}
	if home, err = realPath(home); err != nil {
		return "", err
	}
	switch {
	case disk.Within(home, path):
		return "", fault.New("workspace_invalid", "the workspace %s contains Remit's home %s, with its keys and every run", path, home).
			WithOption("name a narrower folder with {}, or set REMIT_HOME to a folder outside it", "workspace")
	case disk.Within(path, home):
		return "", fault.New("workspace_invalid", "the workspace %s is inside Remit's home", path).
			WithOption("copy it somewhere else, and name the copy with {}", "workspace")
	}
	return path, nil
}

// Within reports whether path exists and, with its links followed, lies in dir.
func Within(path, dir string) bool {
	path, err := realPath(path)
	if err == nil {
		dir, err = realPath(dir)
	}
	return err == nil && disk.Within(path, dir)
}

func readable(path string) error {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return errors.New("it is not a folder")
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return f.Close()
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
