// Package event defines what the log stores: the envelope, the types of data,
// and the hash chain. It does no I/O and imports nothing else of Remit.
//
// An event is one line of JSON whose last member is "hash". The hash is the
// SHA-256, in hex, of the line's bytes before `,"hash":"`. Those bytes include
// "prev", the hash of the session's previous event, or "" for its first.
package event

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// Version is the version of the envelope and of every type's data.
const Version = 1

const (
	lineStart  = `{"v":1,"run":`
	timeLayout = "2006-01-02T15:04:05.000Z"
	hashMember = `,"hash":"`
	hashTail   = len(hashMember) + 2*sha256.Size + len(`"}`)
)

// Event is one stored fact.
type Event struct {
	Version int             `json:"v"`
	Run     string          `json:"run"`
	Session string          `json:"session"`
	Seq     uint64          `json:"seq"`
	Time    time.Time       `json:"time"`
	Type    Type            `json:"type"`
	Data    json.RawMessage `json:"data"`    // as stored; Decode puts large fields back
	Objects []string        `json:"objects"` // the digests that Data names
	// Private gives, by digest, the kind of each value that the event keeps apart. An export may lack those objects.
	Private map[string]string `json:"private"`
	Prev    string            `json:"prev"`
	Hash    string            `json:"hash"`
	// Cursor is where the log keeps the event. It is outside the hash.
	Cursor Cursor `json:"-"`

	line  []byte
	exact Data   // what Decode would give, if that is known without it
	whole []byte // Data with its large fields, for an event made in this process
}

// Head is the end of a session's chain. The zero Head is an empty session.
type Head struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"`
}

// New makes the event that follows head. It also returns the objects, by
// digest, that must be stored before the event is.
func New(run, session string, head Head, now time.Time, data Data) (Event, map[string][]byte) {
	return Draft{Run: run, Session: session, After: head, Time: now, Data: data}.Event()
}

// Draft is an event that is yet to be made.
type Draft struct {
	Run, Session string
	After        Head
	Time         time.Time
	Data         Data
	Private      map[string]string
	// Small is set for one that must take little room, whatever its data.
	Small bool
}

// Event is New with all that a Draft can say.
func (d Draft) Event() (Event, map[string][]byte) {
	run, session, data, maxData := d.Run, d.Session, d.Data, maxInlineData
	if d.Small {
		maxData = minMovedData
	}
	e := Event{
		Version: Version, Run: run, Session: session, Seq: d.After.Seq + 1, Prev: d.After.Hash, Private: d.Private,
		Time: d.Time.UTC().Truncate(time.Millisecond), Type: data.Type(), whole: Marshal(data),
	}
	e.exact = survives(data, e.whole)
	var objects map[string][]byte
	e.Data, e.Objects, objects = detach(data, e.whole, maxData)

	line := append(make([]byte, 0, len(e.Data)+len(e.Type)+320), lineStart...)
	line = appendQuoted(line, run)
	line = appendQuoted(append(line, `,"session":`...), session)
	line = strconv.AppendUint(append(line, `,"seq":`...), e.Seq, 10)
	line = e.Time.AppendFormat(append(line, `,"time":"`...), timeLayout)
	line = appendQuoted(append(line, `","type":`...), string(e.Type))
	line = append(append(line, `,"data":`...), e.Data...)
	if len(e.Objects) > 0 {
		line = append(append(line, `,"objects":`...), Marshal(e.Objects)...)
	}
	if len(e.Private) > 0 {
		line = append(append(line, `,"private":`...), Marshal(e.Private)...)
	}
	line = appendQuoted(append(line, `,"prev":`...), e.Prev)
	e.Hash = Digest(line)
	e.line = append(append(append(line, hashMember...), e.Hash...), `"}`...)
	return e, objects
}

// Parse reads a stored line, which the event then shares, and checks its hash.
func Parse(line []byte) (Event, error) {
	cut := len(line) - hashTail
	hash := Digest(line[:max(cut, 0)])
	if cut < 0 || !bytes.HasPrefix(line[cut:], []byte(hashMember)) || string(line[cut+len(hashMember):len(line)-2]) != hash || !bytes.HasSuffix(line, []byte(`"}`)) {
		return Event{}, errors.New("its bytes do not match its hash")
	}
	e, usual := readUsual(line[:cut])
	if e.Hash = hash; !usual {
		var other Event
		if err := json.Unmarshal(line, &other); err != nil {
			return Event{}, fmt.Errorf("it is not an event: %w", err)
		}
		e = other
	}
	e.line = line
	if e.Version != Version {
		return Event{}, fmt.Errorf("it has version %d, and this release reads version %d", e.Version, Version)
	}
	if !IsID(e.Run) || !IsID(e.Session) {
		return Event{}, errors.New("its run or session is not a UUID")
	}
	return e, nil
}

// Line returns the stored bytes. The caller must not change them.
func (e Event) Line() []byte { return e.line }

// Head returns the head of a chain that ends with e.
func (e Event) Head() Head { return Head{Seq: e.Seq, Hash: e.Hash} }

// Follows reports why e cannot come after head, or nil if it can.
func (e Event) Follows(head Head) error {
	switch {
	case e.Seq > head.Seq+1:
		return fmt.Errorf("it is missing; the session goes on with event %d", e.Seq)
	case e.Seq <= head.Seq:
		return fmt.Errorf("event %d stands in its place", e.Seq)
	case e.Prev != head.Hash:
		return errors.New("it is not chained to the event before it")
	}
	return nil
}

// MarshalJSON returns the stored bytes with "cursor" added as the last member.
func (e Event) MarshalJSON() ([]byte, error) {
	if len(e.line) == 0 {
		return nil, errors.New("the event was neither made by New nor read by Parse")
	}
	return fmt.Appendf(nil, `%s,"cursor":%q}`, e.line[:len(e.line)-1], e.Cursor), nil
}

// Digest is the SHA-256 of data in lower-case hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	var text [2 * sha256.Size]byte
	hex.Encode(text[:], sum[:])
	return string(text[:])
}
