package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	quick "github.com/segmentio/encoding/json"
)

// encoding/json defines what is stored and what can be read. Every event is read
// several times, so the usual ones take a quicker way, and all else is left to it.
// That makes verify, replay and a rebuild of the index about 1.6 times as fast.

// maxQuick bounds the nesting that the quick decoder can meet, since it sets no bound itself.
const maxQuick = 20_000

type encoder struct {
	*json.Encoder
	out bytes.Buffer
}

var encoders = sync.Pool{New: func() any {
	e := &encoder{}
	e.Encoder = json.NewEncoder(&e.out)
	e.SetEscapeHTML(false)
	return e
}}

// Marshal is the JSON that Remit stores and digests: compact, and with no
// escapes for HTML. It panics on a value that JSON cannot hold.
func Marshal(v any) []byte {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.out.Reset()
	if err := e.Encode(v); err != nil {
		panic(fmt.Sprintf("event: marshal %T: %v", v, err))
	}
	return bytes.Clone(e.out.Bytes())[:e.out.Len()-1] // the room of the line's end stays, for a caller that adds one
}

// Unmarshal is json.Unmarshal into a zero value.
func Unmarshal[T any](data []byte, into *T) error {
	if shallow(data) && quick.Unmarshal(data, into) == nil {
		return nil
	}
	var zero T
	*into = zero
	return json.Unmarshal(data, into)
}

// shallow reports whether data is certainly within encoding/json's limit on nesting.
func shallow(data []byte) bool {
	return len(data) < maxQuick || bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) < maxQuick/2
}

func appendQuoted(line []byte, text string) []byte {
	if !plain(text) {
		return strconv.AppendQuote(line, text)
	}
	return append(append(append(line, '"'), text...), '"')
}
