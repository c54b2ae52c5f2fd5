package hosttool

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"unicode/utf8"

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

func (f files) read(ctx context.Context, args readArguments) (string, error) {
	if args.Offset < 0 || args.Limit < 0 {
		return "", tool.Invalid(`arguments "offset" and "limit" must not be negative`)
	}
	found, err := f.find(args.Path)
	if err != nil {
		return "", err
	}
	defer found.close()
	p, out := found[0], &page{limit: cmp.Or(args.Limit, pageLines)}
	if err := f.readInto(ctx, out, p, max(args.Offset, 1)); err != nil {
		return "", err
	}
	if len(found) > 1 {
		out.note("this is %s; there is also %s", p, found[1])
	} else if p.mount.Path == "/workspace" && !path.IsAbs(expand(args.Path)) {
		out.note("this is %s", p)
	}
	return out.String(), nil
}

func (f files) readInto(ctx context.Context, out *page, p place, first int) error {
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
