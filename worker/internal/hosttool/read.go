package hosttool

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"unicode/utf8"

	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/run/tool"
)

const (
	pageLines    = 2000
	maxLineChars = 2000
)

type readArguments struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (f files) read(ctx context.Context, args readArguments, seen *event.Seen) (string, error) {
	if args.Offset < 0 || args.Limit < 0 {
		return "", tool.Invalid(`arguments "offset" and "limit" must not be negative`)
	}
	found, err := f.find(args.Path)
	if err != nil {
		return "", err
	}
	defer found.close()
	p, out := found[0], &page{limit: cmp.Or(args.Limit, pageLines)}
	if err := f.readInto(ctx, out, p, max(args.Offset, 1), seen); err != nil {
		return "", err
	}
	if len(found) > 1 {
		out.note("this is %s; there is also %s", p, found[1])
	} else if p.mount.Path == "/workspace" && !path.IsAbs(expand(args.Path)) {
		out.note("this is %s", p)
	}
	return out.String(), nil
}

func (f files) readInto(ctx context.Context, out *page, p place, first int, seen *event.Seen) error {
	file, info, err := p.open()
	if err != nil {
		return err
	}
	defer file.Close()
	if info.IsDir() {
		return list(p, file, first, out)
	}
	lines := newLineReader()
	defer lines.close()
	if !lines.start(f.secrets(p).Reader(textfile.Reader(file))) {
		return notText(p, info)
	}
	last, garbled := 0, false
	err = lines.each(ctx, func(l line) bool {
		if last = l.number; last >= first && out.add(numbered(l)) {
			garbled = garbled || !utf8.Valid(firstChars(l.text, maxLineChars))
		}
		return !out.full
	})
	if p.mount.Path == "/workspace" && (len(out.lines) > 0 || last == 0) {
		*seen = event.Seen{Path: p.name, From: first, To: first + len(out.lines) - 1, End: !out.full && err == nil}
	}
	switch {
	case ctx.Err() != nil:
		out.note("cut: reading stopped after %gs, at line %d of a file of %d bytes; use exec", f.timeout.Seconds(), last+1, info.Size())
	case err != nil:
		return p.explain(err)
	case out.full:
		out.note("cut: the file has %d bytes; go on with offset %d", info.Size(), last)
	case last == 0:
		out.note("the file is empty")
	case last < first:
		out.note("the file has only %s", count(last, "line"))
	}
	if garbled {
		out.note("the file is not UTF-8, so some bytes are shown as \uFFFD; %s", convertHint(p))
	}
	return nil
}

func numbered(l line) string {
	shown := firstChars(l.text, maxLineChars)
	text := fmt.Sprintf("%d\t%s", l.number, printable(shown))
	if len(shown) < len(l.text) {
		text += " [cut: the line goes on; use grep or exec for the rest]"
	}
	return text
}

func notText(p place, info fs.FileInfo) error {
	return fault.New("file_binary", "%s is not text (%s)", p, count(info.Size(), "byte")).
		WithHint("look at it with exec, using file, strings, od or iconv")
}

func list(p place, dir *os.File, first int, out *page) error {
	entries, cut, err := entriesOf(dir)
	if err != nil {
		return p.explain(err)
	}
	for i := first - 1; i < len(entries); i++ {
		name := printableName(entries[i].Name())
		if entries[i].IsDir() {
			name += "/"
		}
		if !out.add(name) {
			out.note("cut: the folder has %s; go on with offset %d", count(len(entries), "name"), i+1)
			break
		}
	}
	switch {
	case cut:
		out.note("cut: only %d of the folder's entries were read; use exec", len(entries))
	case len(entries) == 0:
		out.note("the folder is empty")
	case len(entries) < first:
		out.note("the folder has only %s", count(len(entries), "name"))
	}
	return nil
}

// maxCitedBytes bounds the file that Lines holds.
const maxCitedBytes = 32 << 20

// Lines returns a file of the workspace as read_file shows it, without the numbers, and its path there.
func (h Host) Lines(ctx context.Context, name string) (path string, all []string, err error) {
	f := h.files()
	p, err := f.locate(name)
	if !strings.HasPrefix(name, "/") || err != nil || p.mount.Path != "/workspace" {
		if err == nil {
			_ = p.Close() // it was only looked at
		}
		if p, err = f.locate("/workspace/" + strings.TrimPrefix(name, "/")); err != nil {
			return "", nil, err
		}
	}
	defer p.Close()
	if p.mount.Path != "/workspace" {
		return "", nil, fault.New("file_not_found", "%s is not in the workspace", p)
	}
	file, info, err := p.open()
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	lines := newLineReader()
	defer lines.close()
	if info.IsDir() || info.Size() > maxCitedBytes || !lines.start(f.secrets(p).Reader(textfile.Reader(file))) {
		return "", nil, fault.New("file_binary", "%s is no text of up to %d MiB", p, maxCitedBytes>>20)
	}
	err = lines.each(ctx, func(l line) bool {
		all = append(all, printable(l.text))
		return true
	})
	return p.name, all, err
}
