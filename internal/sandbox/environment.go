package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// programFolders hold the system's programs and libraries. /opt is not among
// them, since services keep their settings there.
var programFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"}

// environment is all that a command is told. Only PATH and TZ come from ours.
// shims, unless it is "", comes first on the PATH.
func (s *Sandbox) environment(mounts []Mount, shims string) []string {
	path, locale := strings.Join(systemPath(), ":"), "C.UTF-8"
	if s.kind == None && os.Getenv("PATH") != "" {
		path = os.Getenv("PATH")
	}
	if s.kind == Container {
		path = "" // the image's own follows
	}
	path = strings.Trim(strings.Join(slices.Concat([]string{shims}, s.toolPath(mounts), []string{path}), ":"), ":")
	if runtime.GOOS == "darwin" && s.kind != Container {
		locale = "en_US.UTF-8"
	}
	env := []string{
		"PATH=" + path, "SHELL=" + s.shell, "LANG=" + locale, "TERM=dumb", "NO_COLOR=1", "PAGER=cat",
		// git gives up on settings that it can see but not read.
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0",
		"PYTHONDONTWRITEBYTECODE=1", "PYTHONUNBUFFERED=1",
	}
	if zone, ok := os.LookupEnv("TZ"); ok {
		env = append(env, "TZ="+zone)
	}
	for _, mount := range mounts {
		if mount.Variable != "" {
			env = append(env, mount.Variable+"="+s.seen(mount))
		}
	}
	return env
}

// seen is the path by which a command reaches a mount.
func (s *Sandbox) seen(mount Mount) string {
	if s.kind == Bubblewrap || s.kind == Container {
		return mount.Path
	}
	return mount.Host
}

// overlay returns the variables of both, and of a name that both have, that of over.
func overlay(under, over []string) []string {
	return append(slices.DeleteFunc(slices.Clone(under), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(over, func(other string) bool { return strings.HasPrefix(other, name+"=") })
	}), over...)
}

// systemPath is the part of our PATH that a confined command can use, and then
// the usual folders.
func systemPath() []string {
	var dirs []string
	usual := []string{"/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"}
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), usual...) {
		if dir = filepath.Clean(dir); withinAny(programFolders, dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
