package workspace

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

var objectName = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// gitCommit returns the commit that is checked out at or above dir, or "".
func gitCommit(dir string) string {
	gitDir := findGitDir(dir)
	if gitDir == "" {
		return ""
	}
	head := readText(filepath.Join(gitDir, "HEAD"))
	if ref, symbolic := strings.CutPrefix(head, "ref: "); symbolic {
		head = resolveRef(gitDir, ref)
	}
	if !objectName.MatchString(head) {
		return ""
	}
	return head
}

func findGitDir(dir string) string {
	for {
		path := filepath.Join(dir, ".git")
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return path
		} else if target, linked := strings.CutPrefix(readText(path), "gitdir: "); linked { // a worktree or a submodule
			return relativeTo(dir, target)
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

func resolveRef(gitDir, ref string) string {
	if !filepath.IsLocal(ref) {
		return ""
	}
	common := relativeTo(gitDir, readText(filepath.Join(gitDir, "commondir")))
	if loose := readText(filepath.Join(common, ref)); loose != "" {
		return loose
	}
	for line := range strings.Lines(readText(filepath.Join(common, "packed-refs"))) {
		if commit, name, _ := strings.Cut(strings.TrimSpace(line), " "); name == ref {
			return commit
		}
	}
	return ""
}

func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// readText returns "" for anything but a regular file that can be read.
func readText(path string) string {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(f, 32<<20))
	return strings.TrimSpace(string(text))
}
