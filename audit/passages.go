package audit

import (
	"bytes"
	"hash/maphash"
)

// passages tells whether a text quotes any of some others: a whole line of at least window bytes, half as much again
// of a longer one, or all of a short text.
type passages struct {
	starts map[uint64]string // kinds
	short  []shortText
}

type shortText struct {
	text []byte
	kind string
}

const (
	window   = 24
	minShort = 8
	maxShort = 1000
)

var seed = maphash.MakeSeed()

func (p *passages) add(content []byte, kind string) {
	if text := bytes.TrimSpace(content); len(text) >= minShort && len(text) < window && len(p.short) < maxShort {
		p.short = append(p.short, shortText{text, kind})
	}
	for line := range bytes.Lines(content) {
		for line = bytes.TrimSpace(line); len(line) >= window; line = line[window/2:] {
			p.starts[maphash.Bytes(seed, line[:window])] = kind
		}
	}
}

// forget takes out a text that is shown anyway.
func (p *passages) forget(text []byte) {
	for ; len(text) >= window; text = text[1:] {
		delete(p.starts, maphash.Bytes(seed, text[:window]))
	}
}

// in returns the kind of what text quotes, or "".
func (p *passages) in(text []byte) string {
	for _, s := range p.short {
		if bytes.Contains(text, s.text) {
			return s.kind
		}
	}
	for ; len(text) >= window; text = text[1:] {
		if kind := p.starts[maphash.Bytes(seed, text[:window])]; kind != "" {
			return kind
		}
	}
	return ""
}
