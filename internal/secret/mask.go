package secret

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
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

func (h hit) marker() string { return "[secret:" + h.label + "]" }

// index finds the forms that start as a place in a text does, so that thousands cost no more than a few.
type index struct {
	pairs [1 << 16]bool
	forms map[[minBytes]byte][]form
}

func indexOf(forms []form) *index {
	x := &index{forms: map[[minBytes]byte][]form{}}
	for _, f := range forms {
		x.pairs[binary.BigEndian.Uint16(f.text)], x.forms[[minBytes]byte(f.text)] = true, append(x.forms[[minBytes]byte(f.text)], f)
	}
	return x
}

// find returns the hits in text by their start. They may overlap. buffer is room to work in.
func (c *contents) find(text []byte, buffer *[]byte) (hits []hit) {
	if len(c.forms) > 0 {
		hits = c.starts().find(plain(text), hits, buffer)
		if hasEscapes(text) {
			hits = c.starts().find(plain(text).unescape(), hits, buffer)
		}
	}
	if c.shapes != nil {
		shaped(text, func(start, end int, kind string) {
			if c.shapes(text[start:end]) {
				hits = append(hits, hit{start, end, labelOf(kind, end-start)})
			}
		})
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return hits
}

func (x *index) find(whole view, hits []hit, buffer *[]byte) []hit {
	text := slices.Grow((*buffer)[:0], len(whole.text))
	for _, c := range whole.text {
		if !isFiller(c) {
			text = append(text, c)
		}
	}
	*buffer = text
	squeezed := sync.OnceValue(whole.squeeze) // where each byte came from is dear, and seldom needed
	for at := 0; at+minBytes <= len(text); at++ {
		if !x.pairs[binary.BigEndian.Uint16(text[at:])] {
			continue
		}
		for _, f := range x.forms[[minBytes]byte(text[at:])] {
			if !bytes.HasPrefix(text[at:], f.text) {
				continue
			}
			first, last := at, at+len(f.text)-1
			if f.before && first > 0 && isBase64(text[first-1]) {
				first--
			}
			if f.after && last+1 < len(text) && isBase64(text[last+1]) {
				last++
			}
			hits = append(hits, hit{int(squeezed().from[first].start), int(squeezed().from[last].end), f.label})
		}
	}
	return hits
}

// Mask returns text with [secret:NAME] in the place of each value.
func (s Set) Mask(text string) string {
	if !s.Masks() || len(text) < minBytes {
		return text
	}
	if len(text) <= chunkBytes && len(s.contents().find([]byte(text), new([]byte))) == 0 {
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
	m := &masker{out: out, contents: s.contents()}
	if m.shapes != nil {
		m.window = maxShape
	}
	for _, f := range m.forms {
		m.window = max(m.window, stretch*len(f.text)+1024)
	}
	return m
}

type masker struct {
	*contents
	out    io.Writer
	window int // the most that one hit can span
	held   []byte
	buffer []byte
	masked []byte // what was last passed on
	done   int    // how much of held has been passed on, or lies under a mark that has
	found  bool   // a value was masked
}

func (m *masker) Write(p []byte) (int, error) {
	if !m.masks() {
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
	out := m.masked[:0]
	for _, h := range m.find(m.held, &m.buffer) {
		if h.start >= n {
			break
		}
		if h.start >= m.done {
			out = append(append(out, m.held[m.done:h.start]...), h.marker()...)
		}
		m.done, m.found = max(m.done, h.end), true
	}
	out = append(out, m.held[min(m.done, n):n]...)
	gone := max(0, n-lead) // what is left of it may name the next value
	m.held, m.done = m.held[:copy(m.held, m.held[gone:])], max(m.done, n)-gone
	m.masked = out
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
	for r.ready.Len() == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.in.Read(p)
		if _, _ = r.masker.Write(p[:n]); errors.Is(r.err, io.EOF) { // a Buffer does not fail
			_ = r.masker.Close()
		}
	}
	if r.ready.Len() == 0 {
		return 0, r.err
	}
	return r.ready.Read(p)
}

// Labels returns what its markers can say, with or without the length that some end in.
func (s Set) Labels() (labels []string) {
	c := s.contents()
	for _, f := range c.forms {
		labels = append(labels, f.label)
	}
	if c.shapes != nil {
		labels = append(labels, privateKey)
		for _, words := range keywords() {
			for _, word := range words {
				labels = append(labels, word.shape.ID)
			}
		}
	}
	return slices.Compact(labels)
}
