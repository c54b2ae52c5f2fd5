// Package gitdir reads the git repository that a folder belongs to. It never runs git, and trusts none of its settings.
package gitdir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

var objectName = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// Repository is where git keeps a folder's history.
type Repository struct {
	// Dir has HEAD and the index, and Common the objects and the refs. They differ for a worktree.
	Dir, Common string
	// Top is the top of the work tree, and Prefix the way from there to the folder, or ".".
	Top, Prefix string
}

// Outside reports whether git would need more than the folder itself.
func (r Repository) Outside() bool { return r.Prefix != "." || r.Dir != filepath.Join(r.Top, ".git") }

// Of returns the repository that tracks the folder at dir, a real path, or nil. A folder cannot claim one:
// the repository must point back at it. The one in the user's own home does not count.
func Of(dir string) *Repository {
	gitDir, top := findGitDir(dir)
	if home, _ := os.UserHomeDir(); gitDir == "" || same(top, home) {
		return nil
	}
	r := &Repository{Dir: gitDir, Common: gitDir, Top: top}
	if link := filepath.Join(top, ".git"); gitDir != link {
		if same(relativeTo(gitDir, readText(filepath.Join(gitDir, "gitdir"))), link) && filepath.Base(filepath.Dir(gitDir)) == "worktrees" {
			r.Common = filepath.Dir(filepath.Dir(gitDir))
		} else if m := workTree.FindStringSubmatch(readText(filepath.Join(gitDir, "config"))); m == nil || !same(relativeTo(gitDir, m[1]), top) {
			return nil
		}
	}
	for _, path := range []string{r.Dir, filepath.Join(r.Common, "objects")} { // a link could lead to any other
		if found, err := filepath.EvalSymlinks(path); err != nil || found != path {
			return nil
		}
	}
	r.Prefix, _ = filepath.Rel(top, dir) // both are absolute
	if r.Prefix != "." {
		const compressed = "DIRC\x00\x00\x00\x04" // an index that does not spell its paths out
		if index := readText(filepath.Join(gitDir, "index")); !strings.HasPrefix(index, compressed) && !strings.Contains(index, r.Prefix+"/") {
			return nil
		}
	}
	return r
}

var workTree = regexp.MustCompile(`(?m)^\s*worktree = (.+)$`)

func same(a, b string) bool {
	first, err := os.Stat(a)
	second, other := os.Stat(b)
	return err == nil && other == nil && os.SameFile(first, second)
}

// CopyTo makes dir a repository with r's refs and index, but with no objects, hooks or remotes.
func (r Repository) CopyTo(dir string) error {
	config, settings := "[core]\nrepositoryformatversion = 1\n[diff]\nrelative = true\n[extensions]\n", readText(filepath.Join(r.Common, "config"))
	config += strings.Join(extensions.FindAllString(settings, -1), "\n") + "\n[core]\n" + strings.Join(comparisons.FindAllString(settings, -1), "\n") + "\n"
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "refs"), 0o700), os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600))
	for _, from := range slices.Compact([]string{r.Common, r.Dir}) {
		err = errors.Join(err, filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
			name, _ := filepath.Rel(from, path)
			if err != nil || name == "." {
				return err
			} else if wanted := copied.MatchString(name); !wanted && entry.IsDir() {
				return fs.SkipDir
			} else if !wanted || !entry.Type().IsRegular() {
				return nil
			}
			to := filepath.Join(dir, name)
			info, err := entry.Info()
			content, unread := os.ReadFile(path)
			if err != nil || unread != nil {
				return nil //nolint:nilerr // git has just removed it
			}
			// Git compares the index's own time with those in it.
			return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
		}))
	}
	return err
}

var (
	copied      = regexp.MustCompile(`^(HEAD|index|sharedindex\.\w+|packed-refs|shallow|info|info/exclude|(refs|reftable)(/.*)?)$`)
	extensions  = regexp.MustCompile(`(?i)(objectformat|refstorage) = \w+`)
	comparisons = regexp.MustCompile(`(?i)(filemode|autocrlf|ignorecase|symlinks) = \w+`)
)

// Commit returns the one that is checked out at or above dir, or "".
func Commit(dir string) string {
	gitDir, _ := findGitDir(dir)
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

func findGitDir(dir string) (gitDir, top string) {
	for {
		path := filepath.Join(dir, ".git")
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return path, dir
		} else if target, linked := strings.CutPrefix(readText(path), "gitdir: "); linked { // a worktree or a submodule
			return relativeTo(dir, target), dir
		}
		if dir == filepath.Dir(dir) {
			return "", ""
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
