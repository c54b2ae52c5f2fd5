package secret

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	// stretch is how many bytes of a stream may spell one byte of a form.
	stretch    = 12
	chunkBytes = 64 << 10
)

// hit is a place where a value stands.
type hit struct {
	start, end int
	label      string
}

// find returns the hits in text by their start. They may overlap.
func find(forms []form, text []byte) (hits []hit) {
	views := []view{plain(text).squeeze()}
	if hasEscapes(text) {
		views = append(views, plain(text).unescape().squeeze())
	}
	for _, v := range views {
		for _, f := range forms {
			hits = f.find(v, hits)
		}
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return hits
}

func (f form) find(v view, hits []hit) []hit {
	for from := 0; ; {
		i := bytes.Index(v.text[from:], f.text)
		if i < 0 {
			return hits
		}
		first := from + i
		last := first + len(f.text) - 1
		from = last + 1
		if f.before && first > 0 && isBase64(v.text[first-1]) {
			first--
		}
		if f.after && last+1 < len(v.text) && isBase64(v.text[last+1]) {
			last++
		}
		hits = append(hits, hit{int(v.from[first].start), int(v.from[last].end), f.label})
	}
}

// Mask returns text with [secret:NAME] in the place of each value.
func (s Set) Mask(text string) string {
	if !s.Masks() || len(text) < minBytes {
		return text
	}
	var out strings.Builder
	w := s.Writer(&out)
	_, _ = io.WriteString(w, text) // a Builder does not fail
	_ = w.Close()
	return out.String()
}

// Writer masks what is written to it, however that is split into writes, in
// bounded memory. It holds text back until Close, which does not close out.
func (s Set) Writer(out io.Writer) io.WriteCloser { return s.masker(out) }

func (s Set) masker(out io.Writer) *masker {
	m := &masker{out: out, forms: s.contents().forms}
	for _, f := range m.forms {
		m.window = max(m.window, stretch*len(f.text)+1024)
	}
	return m
}

type masker struct {
	out    io.Writer
	forms  []form
	window int // the most that one hit can span
	held   []byte
	done   int  // how much of held has been passed on, or lies under a mark that has
	found  bool // a value was masked
}

func (m *masker) Write(p []byte) (int, error) {
	if len(m.forms) == 0 {
		return m.out.Write(p)
	}
	for part := range slices.Chunk(p, chunkBytes) {
		if m.held = append(m.held, part...); len(m.held) >= chunkBytes+2*m.window {
			if err := m.release(len(m.held) - m.window); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (m *masker) Close() error { return m.release(len(m.held)) }

// release passes on the first n held bytes. A hit that starts among them lies
// wholly in what is held, so it is found.
func (m *masker) release(n int) error {
	if n == 0 {
		return nil
	}
	out := make([]byte, 0, n)
	for _, h := range find(m.forms, m.held) {
		if h.start >= n {
			break
		}
		if h.start >= m.done {
			out = append(append(out, m.held[m.done:h.start]...), "[secret:"+h.label+"]"...)
		}
		m.done, m.found = max(m.done, h.end), true
	}
	out = append(out, m.held[min(m.done, n):n]...)
	m.held, m.done = m.held[:copy(m.held, m.held[n:])], max(m.done-n, 0)
	_, err := m.out.Write(out)
	return err
}

// Reader returns what in holds, masked.
func (s Set) Reader(in io.Reader) io.Reader {
	if !s.Masks() {
		return in
	}
	r := &reader{in: in}
	r.masker = s.masker(&r.ready)
	return r
}

type reader struct {
	in     io.Reader
	masker *masker
	ready  bytes.Buffer
	err    error
}

func (r *reader) Read(p []byte) (int, error) {
	for r.ready.Len() == 0 && r.err == nil {
		if _, r.err = io.CopyN(r.masker, r.in, chunkBytes); errors.Is(r.err, io.EOF) {
			_ = r.masker.Close() // a Buffer does not fail
		}
	}
	if r.ready.Len() == 0 {
		return 0, r.err
	}
	return r.ready.Read(p)
}
