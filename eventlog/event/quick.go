package event

import (
	"bytes"
	"slices"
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

// readUsual reads a line, up to its hash, if it is as New writes one that keeps no value apart.
func readUsual(line []byte) (e Event, ok bool) {
	start, end := bytes.Index(line, []byte(`","data":`)), bytes.LastIndex(line, []byte(`,"prev":"`))
	if start < 0 || end < start+len(`","data":{`) {
		return e, false
	}
	e.Version, e.Data = Version, line[start+len(`","data":`):end:end]
	if e.Data[len(e.Data)-1] == ']' {
		if e.Data, e.Objects = cutObjects(e.Data); len(e.Data) == 0 {
			return e, false
		}
	}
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

// cutObjects parts an event's data from the list that follows it. It returns no data unless that list is of digests.
func cutObjects(both []byte) (data []byte, digests []string) {
	const member = `,"objects":["`
	at := bytes.LastIndex(both, []byte(member))
	if at < 0 {
		return nil, nil
	}
	list, closed := strings.CutSuffix(string(both[at+len(member):]), `"]`)
	if digests = strings.Split(list, `","`); !closed || slices.ContainsFunc(digests, func(d string) bool { return !IsDigest(d) }) {
		return nil, nil
	}
	return both[:at:at], digests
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
