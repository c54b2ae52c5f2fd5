package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/fault"
)

// CheckTools refuses a folder of tools that is missing, or that would show Remit's home or all of a hidden folder.
func CheckTools(tools []string, home string, hidden []string) error {
	for _, dir := range tools {
		host, err := realFolder(dir)
		switch {
		case err != nil:
			return fault.New("tools_invalid", "%s cannot be among the tools: %w", dir, err).WithHint(`under "tools", list folders of the machine that runs the commands`)
		case withinAny(realFolders([]string{home}), host) || host == "/" || slices.ContainsFunc(realFolders(hidden), func(h string) bool { return within(host, h) }):
			return fault.New("tools_invalid", "%s cannot be among the tools, since commands could then read your home or Remit's", dir).WithHint("name the folder that has the programs")
		}
	}
	return nil
}

func (s *Sandbox) toolMounts(tools, hidden []string) (mounts []Mount, err error) {
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(tools))) {
		host, err := realFolder(dir)
		if err != nil {
			return nil, unusable("the tools in "+filepath.Base(dir), err)
		}
		mounts = append(mounts, Mount{Path: dir, Host: host, OnPath: true, Hidden: inside(host, hidden)})
		if host != dir && s.kind != Container && withinAny(programFolders, dir) { // the link is shown already
			mounts[len(mounts)-1].Path = host
		}
	}
	return mounts, nil
}

// toolPath has each folder of tools, after its bin if it has one.
func (s *Sandbox) toolPath(mounts []Mount) (dirs []string) {
	for _, m := range mounts {
		if !m.OnPath {
			continue
		}
		if info, err := os.Stat(filepath.Join(m.Host, "bin")); err == nil && info.IsDir() {
			dirs = append(dirs, filepath.Join(s.seen(m), "bin"))
		}
		dirs = append(dirs, s.seen(m))
	}
	return dirs
}

// Dropped returns the folders on our PATH whose programs a confined command cannot run.
func Dropped(tools []string) (dirs []string) {
	shown := slices.Concat(programFolders, realFolders(tools))
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if host, err := realFolder(dir); err == nil && filepath.IsAbs(dir) && !withinAny(shown, host) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
