package modeltest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// object is a JSON object on the wire.
type object = map[string]any

func toJSON(value any) string { return string(must(json.Marshal(value))) }

// merged is a copy of base with the fields of more.
func merged(base, more object) object {
	out := maps.Clone(base)
	maps.Copy(out, more)
	return out
}

// stream writes server-sent events. It ignores errors: the client may be gone.
type stream struct {
	w   http.ResponseWriter
	cut bool
}

func (s *stream) send(name string, data object) {
	if name != "" {
		fmt.Fprintf(s.w, "event: %s\n", name)
	}
	s.line("data: " + toJSON(data))
}

func (s *stream) line(text string) { s.write(text + "\n\n") }

func (s *stream) write(text string) {
	fmt.Fprint(s.w, text)
	_ = http.NewResponseController(s.w).Flush()
}

// beforeFinish is where a stream breaks, if it is to.
func (s *stream) beforeFinish() {
	if s.cut {
		panic(http.ErrAbortHandler)
	}
}

// fragments cuts text into pieces of a few characters, or of more where that
// would make very many.
func fragments(text string) []string {
	runes := []rune(text)
	var out []string
	for piece := range slices.Chunk(runes, max(7, len(runes)/64)) {
		out = append(out, string(piece))
	}
	return out
}
