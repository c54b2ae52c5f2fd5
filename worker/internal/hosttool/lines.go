package hosttool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
)

const (
	maxLineBytes = 1 << 20 // that are held of one line
	sniffBytes   = 8 << 10
)

// lineReader reads files by lines in bounded memory.
type lineReader struct {
	reader *bufio.Reader
	long   []byte
}

type line struct {
	number int
	text   []byte // without its ending; valid until the next line is read
	cut    bool
}

// Most files are far smaller than the buffer, which would be most of the cost of reading them.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

func newLineReader() *lineReader { return &lineReader{reader: buffers.Get().(*bufio.Reader)} }

func (r *lineReader) close() {
	r.reader.Reset(nil)
	buffers.Put(r.reader)
}

// start turns to a file, and reports whether it looks like text.
func (r *lineReader) start(file io.Reader) bool {
	r.reader.Reset(file)
	sample, _ := r.reader.Peek(sniffBytes) // a failure comes again when the lines are read
	return bytes.IndexByte(sample, 0) < 0
}

// each visits lines until visit returns false, or the file or ctx ends.
func (r *lineReader) each(ctx context.Context, visit func(line) bool) error {
	for number := 1; ctx.Err() == nil; number++ {
		text, more, err := r.reader.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		cut := false
		if more {
			text, cut, err = r.finishLine(ctx, text)
		}
		if err != nil {
			return err
		}
		if !visit(line{number, text, cut}) {
			return nil
		}
	}
	return ctx.Err()
}

func (r *lineReader) finishLine(ctx context.Context, start []byte) (text []byte, cut bool, err error) {
	r.long = append(r.long[:0], start...)
	for more := true; more && ctx.Err() == nil; {
		var part []byte
		if part, more, err = r.reader.ReadLine(); err != nil && !errors.Is(err, io.EOF) {
			return nil, false, err
		}
		room := maxLineBytes - len(r.long)
		r.long, cut = append(r.long, part[:min(room, len(part))]...), cut || len(part) > room
	}
	return r.long, cut, ctx.Err()
}
