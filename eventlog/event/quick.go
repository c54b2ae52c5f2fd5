package event

import (
	"bytes"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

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

func (d *ToolCall) readFlat(s *scanner) {
	d.CallID, d.Name, d.Arguments = s.text(`{"callId":"`), s.text(`,"name":"`), s.text(`,"arguments":"`)
}

func (d *ToolResult) readFlat(s *scanner) {
	d.CallID = s.text(`{"callId":"`)
	call, isError := s.between(`,"call":`, ','), s.between(`,"isError":`, ',')
	var err error
	if d.Call, err = strconv.ParseUint(call, 10, 64); err != nil || call[0] == '0' || (isError != "true" && isError != "false") {
		s.rest = ""
	}
	if d.IsError = isError == "true"; strings.HasPrefix(s.rest, `,"code":"`) {
		d.Code = strings.Clone(s.text(`,"code":"`)) // it outlives the text
	}
	d.Text = s.text(`,"text":"`)
}

// text reads a string of valid UTF-8 whose escapes each have one letter.
func (s *scanner) text(before string) string {
	rest, ok := strings.CutPrefix(s.rest, before)
	s.rest = ""
	var unescaped strings.Builder
	for ok {
		n, seen := 0, byte(0)
		for ; n < len(rest) && !special[rest[n]]; n++ {
			seen |= rest[n]
		}
		if n+1 >= len(rest) || rest[n] < ' ' || (seen >= utf8.RuneSelf && !utf8.ValidString(rest[:n])) {
			break
		}
		if rest[n] == '"' {
			if s.rest = rest[n+1:]; unescaped.Len() == 0 {
				return rest[:n]
			}
			unescaped.WriteString(rest[:n])
			return unescaped.String()
		}
		i := strings.IndexByte(`"\ntr`, rest[n+1])
		if ok = i >= 0; ok {
			unescaped.Grow(len(rest))
			unescaped.WriteString(rest[:n])
			unescaped.WriteByte("\"\\\n\t\r"[i])
			rest = rest[n+2:]
		}
	}
	return ""
}

var special = func() (is [256]bool) {
	for c := range ' ' {
		is[c] = true
	}
	is['"'], is['\\'] = true, true
	return is
}()
