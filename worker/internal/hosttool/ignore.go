package hosttool

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
)

const (
	// maxRuleBytes bounds the rules of one search. Those beyond it leave nothing out.
	maxRuleBytes = 1 << 20
	namedIgnored = 8 // of files, and of folders
)

// rules are those of the .gitignore files that a walk has passed. Nil ones leave nothing out.
type rules struct {
	gitignore.Matcher
	bytes int64
}

// rulesAbove reads those of the folders above start. To name an ignored folder is to ask for it.
func rulesAbove(start place) *rules {
	r, dir := &rules{}, start
	if dir.name = "."; start.name == "." {
		return r
	}
	for name := range strings.SplitSeq(start.name, "/") {
		r.enter(dir)
		dir = dir.join(name)
	}
	if r.ignore(start, true) {
		return nil
	}
	return r
}

// enter reads a folder's file itself, since the library would follow a link out of the mount.
func (r *rules) enter(dir place) {
	if r == nil {
		return
	}
	p := dir.join(".gitignore")
	if info, err := p.root.Lstat(p.name); err != nil || !info.Mode().IsRegular() || r.bytes+info.Size() > maxRuleBytes {
		return
	}
	file, info, err := p.open()
	if err != nil {
		return
	}
	defer file.Close()
	if lines, err := io.ReadAll(io.LimitReader(file, maxRuleBytes)); err == nil {
		r.bytes += info.Size()
		r.AddPatterns(lines, path.Clean("/" + dir.name)[1:])
	}
}

func (r *rules) ignore(p place, folder bool) bool { return r != nil && r.MatchPath(p.name, folder) }

// leftOut is what the rules have kept from a search. Files and folders are
// named apart, so that many of the one do not hide the other.
type leftOut struct {
	files, folders []string
	total          int
	paths          []string // in their mount
}

// maxExcepted bounds the paths. A search that leaves out more adds nothing to the coverage.
const maxExcepted = 1000

func (l *leftOut) add(p place, folder bool) {
	name := around([]byte(p.String()), 0)
	if l.total < maxExcepted {
		l.paths = append(l.paths, p.name)
	}
	switch l.total++; {
	case folder && len(l.folders) < namedIgnored:
		l.folders = append(l.folders, name+"/")
	case !folder && len(l.files) < namedIgnored:
		l.files = append(l.files, name)
	}
}

func (l *leftOut) String() string {
	names := slices.Concat(l.files, l.folders)
	if rest := l.total - len(names); rest > 0 {
		names = append(names, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(names, ", ")
}
