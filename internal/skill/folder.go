package skill

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/remit/remit/internal/skill/bundle"
)

// The limits of one skill's bundle.
const (
	MaxBundleBytes = 10 << 20
	MaxBundleFiles = 4096
	// MaxPackedBundleBytes takes the place of MaxBundleBytes in a pack.
	MaxPackedBundleBytes = 32 << 20
)

var bundleOptions = bundle.Options{
	MaxBytes: MaxBundleBytes,
	MaxFiles: MaxBundleFiles,
	Ignore:   func(_ string, entry fs.DirEntry) bool { return Ignored(entry.Name()) },
}

// ReadBundle reads a skill's folder as the library does: within maxBytes and
// MaxBundleFiles, without what is Ignored, and refusing any symlink below dir.
func ReadBundle(dir string, maxBytes int64) (bundle.Bundle, error) {
	opts := bundleOptions
	opts.MaxBytes = maxBytes
	return bundle.ReadDir(dir, opts)
}

// ReadBundleFS is ReadBundle, within MaxBundleBytes, for a folder that is not on disk.
func ReadBundleFS(fsys fs.FS) (bundle.Bundle, error) { return bundle.Read(fsys, bundleOptions) }

// Ignored reports whether a file or folder of this name is left out of bundles:
// tools put it beside a skill, and it changes when the skill does not.
func Ignored(name string) bool {
	switch name {
	case ".git", ".hg", ".svn", ".jj", "node_modules", ".venv", "__pycache__", ".DS_Store", "__MACOSX":
		return true
	}
	return false
}

// FileOf returns the bundle's own SKILL.md. Upper case sorts first, so the standard spelling wins.
func FileOf(b bundle.Bundle) (bundle.File, bool) {
	if i := slices.IndexFunc(b, func(f bundle.File) bool { return IsSkillFile(f.Path) }); i >= 0 {
		return b[i], true
	}
	return bundle.File{}, false
}

// IsSkillFile reports whether a file of this name makes its folder a skill.
func IsSkillFile(name string) bool {
	return len(name) == len(fileName) && strings.EqualFold(name, fileName)
}
