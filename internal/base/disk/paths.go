package disk

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Resolved is path without symlinks, or as it is if it leads nowhere.
func Resolved(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return cmp.Or(target, path)
}

// Within reports whether the clean path is dir or lies below it, going by their names alone.
func Within(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

// IsLink reports whether path is a symbolic link.
func IsLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
