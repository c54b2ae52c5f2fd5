package event

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	quick "github.com/segmentio/encoding/json"
)

// plain text stands for itself between quotes.
func plain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// readUsual reads a line, up to its hash, if it is as New writes one that names no object.
func readUsual(line []byte) (e Event, ok bool) {
	start, end := bytes.Index(line, []byte(`","data":`)), bytes.LastIndex(line, []byte(`,"prev":"`))
	if start < 0 || end < start+len(`","data":{`) {
		return e, false
	}
	e.Version, e.Data = Version, line[start+len(`","data":`):end:end]
	envelope := scanner{rest: string(line[:start+1])}
	e.Run = envelope.between(lineStart+`"`, '"')
	e.Session = envelope.between(`","session":"`, '"')
	seq := envelope.between(`","seq":`, ',')
	at := envelope.between(`,"time":"`, '"')
	e.Type = Type(envelope.between(`","type":"`, '"'))
	tail := scanner{rest: string(line[end:])}
	e.Prev = tail.between(`,"prev":"`, '"')

	var err error
	if e.Seq, err = strconv.ParseUint(seq, 10, 64); err != nil || seq[0] == '0' || envelope.rest != `"` || tail.rest != `"` {
		return e, false
	}
	var stamp time.Time
	if len(at) != len(timeLayout) || stamp.UnmarshalText([]byte(at)) != nil {
		return e, false
	}
	e.Time = stamp
	return e, e.Data[0] == '{' && e.Data[len(e.Data)-1] == '}' && shallow(e.Data) && quick.Valid(e.Data)
}

// scanner has nothing left once it has met what it did not expect.
type scanner struct{ rest string }

func (s *scanner) between(before string, end byte) string {
	rest, ok := strings.CutPrefix(s.rest, before)
	n := strings.IndexByte(rest, end)
	if !ok || n < 0 || !plain(rest[:n]) {
		s.rest = ""
		return ""
	}
	s.rest = rest[n:]
	return rest[:n]
}
