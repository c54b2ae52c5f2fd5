package session

import (
	"crypto/sha256"
	"hash"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

// kindSummary is the kind of the message that a compaction makes.
const kindSummary = "summary"

// entry is a message of the conversation, with where it came from.
type entry struct {
	model.Message
	seq   uint64
	kind  string     // of a user's message
	call  model.Call // that a result answers
	parts []part     // of Text, if any of it is a skill's
	apart bool       // the digest has a reference in the place of its text
	size  int        // in bytes, as a line of the request
}

// part is a stretch of a message's text.
type part struct {
	text         string
	skill        string // whose text it is, if anyone's
	instructions bool
}

// edited returns e with each part of its text changed.
func (e entry) edited(change func(part) part) entry {
	if e.parts == nil {
		e.Text = change(part{text: e.Text}).text
		return e
	}
	var text strings.Builder
	parts := make([]part, len(e.parts))
	for i, p := range e.parts {
		parts[i] = change(p)
		text.WriteString(parts[i].text)
	}
	e.Text, e.parts = text.String(), parts
	return e
}

// history is a request that grows by a message at a time, at a cost that does not depend on its length.
type history struct {
	request model.Request
	entries []entry   // one for each of its messages
	digest  hash.Hash // of request
	size    int       // of what was digested
}

func (h *history) add(e entry) {
	line := append(event.Marshal(e.Message), '\n')
	if e.size = len(line); e.apart {
		named := e.Message
		named.Text = event.Reference(e.Text)
		line = append(event.Marshal(named), '\n')
	}
	h.digest.Write(line)
	h.request.Messages, h.entries, h.size = append(h.request.Messages, e.Message), append(h.entries, e), h.size+e.size
}

// rewrite starts again from the head of the request, which may have changed.
func (h *history) rewrite(entries []entry) {
	h.request.Messages, h.entries, h.digest = nil, nil, sha256.New()
	head := append(event.Marshal(h.request), '\n')
	h.digest.Write(head)
	h.size = len(head)
	for _, e := range entries {
		h.add(e)
	}
}

// clip keeps the start and the end of text, within about limit bytes.
func clip(text string, limit int) string {
	const gap = "\n[… left out to make room …]\n"
	if limit <= 0 || len(text) <= limit+len(gap) {
		return text
	}
	head, tail := limit/3, len(text)-(limit-limit/3)
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + gap + text[tail:]
}
