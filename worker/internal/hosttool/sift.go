package hosttool

import (
	"bytes"
	"context"
	"path"
	"runtime"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding"

	"github.com/remit/remit/internal/base/textfile"
)

// Files are tallied on every core, and only those with a line to show are read again, in order.

const batchFiles = 64

// batch is some files of one folder.
type batch struct {
	folder  place
	files   []place
	tallies []tally
	done    chan struct{}
}

// tally is what a search found in one file.
type tally struct {
	matches, long   int
	binary, garbled bool
	err             error
}

// sift passes on the files under start in the order of the walk, each with its tally.
func (s *grepSearch) sift(ctx context.Context, start place, take func(place, tally)) {
	cores := runtime.GOMAXPROCS(0)
	work, ordered := make(chan *batch, 8*cores), make(chan *batch, 16*cores)
	inMarker := s.needles.touch(s.secrets(start).Labels())
	for range cores {
		go func() {
			w := sifter{scanner: s.newScanner(), inMarker: inMarker}
			defer w.reader.close()
			for b := range work {
				w.sift(ctx, b)
			}
		}()
	}
	go func() {
		var b *batch
		send := func() {
			if b != nil {
				ordered <- b
				work <- b
			}
		}
		s.walk(ctx, start, func(p place) {
			if folder := path.Dir(p.name); b == nil || b.folder.name != folder || len(b.files) == batchFiles {
				send()
				b = &batch{folder: place{p.mount, p.root, folder}, done: make(chan struct{})}
			}
			b.files = append(b.files, p)
		})
		send()
		close(work)
		close(ordered)
	}()
	for b := range ordered {
		<-b.done
		for i, t := range b.tallies {
			take(b.files[i], t)
		}
	}
}

type sifter struct {
	*scanner
	inMarker bool // a match may appear only once the file is masked
	content  []byte
}

func (w *sifter) sift(ctx context.Context, b *batch) {
	defer close(b.done)
	folder, _, err := b.folder.open()
	if err == nil {
		defer folder.Close()
	}
	for i := 0; i < len(b.files) && ctx.Err() == nil; i++ {
		t, p := tally{err: err}, b.files[i]
		if err == nil {
			t = w.tally(ctx, p, int(folder.Fd()))
		}
		b.tallies = append(b.tallies, t)
	}
}

// tally masks a file, and parts it into lines, only if it may have a match.
func (w *sifter) tally(ctx context.Context, p place, folder int) tally {
	text, whole := w.load(folder, path.Base(p.name))
	switch {
	case !whole || textfile.Encoding(string(text[:min(len(text), 3)])) != encoding.Nop:
		return w.scanFile(ctx, p, nil)
	case bytes.IndexByte(text[:min(len(text), sniffBytes)], 0) >= 0:
		return tally{binary: true}
	case w.inMarker || w.needles.in(text, &w.room) || w.mayMiss && !utf8.Valid(text):
		return w.scan(ctx, p, bytes.NewReader(text), nil)
	}
	return tally{}
}

// load reads a file that is too small to have a line cut. It follows no link.
func (w *sifter) load(folder int, name string) (text []byte, whole bool) {
	fd, err := unix.Openat(folder, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer unix.Close(fd) //nolint:errcheck // it was only read
	if w.content == nil {
		w.content = make([]byte, maxLineBytes)
	}
	for size := 0; size < len(w.content); {
		n, err := unix.Read(fd, w.content[size:])
		if n <= 0 {
			return w.content[:size], err == nil
		}
		size += n
	}
	return nil, false
}
