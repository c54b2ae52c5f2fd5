package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

type file struct {
	path, kind, digest string
	stamp
}

// stamp changes whenever a file does: no program can set the time of the last change.
type stamp struct {
	device, inode, changed, size int64
}

// folder is what one has, in the byte order of the paths.
type folder struct {
	entries []entry
	err     error
}

type entry struct {
	file
	folder *folder
}

// list returns up to most files in the byte order of their paths, and why the first that it left out was.
func list(ctx context.Context, root string, most int) (files []file, missed string) {
	w, top := walker{ctx: ctx, root: root, most: 2 * int64(most), spare: make(chan struct{}, runtime.GOMAXPROCS(0))}, &folder{}
	w.walk(top, "")
	w.group.Wait()
	files, room := make([]file, 0, min(most, int(w.seen.Load()))), int64(maxBytes)
	var gather func(*folder)
	gather = func(f *folder) {
		if f.err != nil {
			missed = cmp.Or(missed, f.err.Error())
		}
		for _, e := range f.entries {
			switch {
			case e.folder != nil:
				gather(e.folder)
			case len(files) == most:
				missed = cmp.Or(missed, fmt.Sprintf("it has more than %d files", most))
				return
			case e.size > room:
				missed = cmp.Or(missed, fmt.Sprintf("%s takes it past %d GiB", e.path, maxBytes>>30))
			default:
				files, room = append(files, e.file), room-e.size
			}
		}
	}
	gather(top)
	return files, missed
}

var errTooMany = fmt.Errorf("it has more than %d files", maxFiles)

type walker struct {
	ctx   context.Context
	root  string
	most  int64
	seen  atomic.Int64
	spare chan struct{}
	group sync.WaitGroup
}

func (w *walker) walk(f *folder, prefix string) {
	if w.ctx.Err() != nil || w.seen.Load() > w.most {
		f.err = errTooMany
		return
	}
	f.entries, f.err = read(w.root+"/"+prefix, prefix)
	w.seen.Add(int64(len(f.entries)))
	for _, e := range f.entries {
		if e.folder == nil {
			continue
		}
		select {
		case w.spare <- struct{}{}:
			w.group.Go(func() { w.walk(e.folder, e.path); <-w.spare })
		default:
			w.walk(e.folder, e.path)
		}
	}
}

// read gives a folder's path a slash at its end, so that it sorts as the files in it do.
func read(path, prefix string) (entries []entry, failed error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	names, failed := dir.Readdirnames(-1)
	entries = make([]entry, 0, len(names))
	for _, name := range names {
		var s unix.Stat_t
		if err := unix.Fstatat(fd, name, &s, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			failed = &os.PathError{Op: "lstat", Path: path + name, Err: err}
			continue
		}
		f := file{path: prefix + name, kind: "644", stamp: stamp{int64(s.Dev), int64(s.Ino), s.Ctim.Nano(), s.Size}}
		switch kind := s.Mode & unix.S_IFMT; {
		case kind == unix.S_IFDIR && name != ".git":
			entries = append(entries, entry{file{path: f.path + "/"}, &folder{}})
			continue
		case kind == unix.S_IFLNK:
			f.kind, f.size = "link", 0
		case kind != unix.S_IFREG:
			continue
		case s.Mode&0o100 != 0:
			f.kind = "755"
		}
		entries = append(entries, entry{file: f})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	return entries, failed
}
