package dsh

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

const (
	maxLineBytes = 16 << 20
	// MaxSteps bounds a Session, which many short lines would make far larger than its log.
	MaxSteps = 500_000
)

// ErrNotLog matches content that does not start with a session's header.
var ErrNotLog = fault.New("import_unrecognised", "its first line is not the header of a session log")

// Header is what a log says of its session.
type Header struct {
	ID, Parent string // the harness's own ids, which repeat across files
	// Subagent is set if Parent delegated to the session, and not for a plain fork of it.
	Subagent bool
	Depth    *int      // of delegation, if the log gives it
	Created  time.Time // zero if unknown
	Folder   string
	Preset   string

	seed uint64 // how many of the first events are a copy of Parent's
}

// Log is a session log whose header has been read.
type Log struct {
	Header
	// Digest is the SHA-256 of the decompressed content.
	Digest string
	// Size is that content's length.
	Size int
	// Cut is set if some of the file could not be decompressed.
	Cut bool

	rows   []byte
	damage string
}

// Open reads a log, plain or compressed, as far as its header.
func Open(r io.Reader) (*Log, error) {
	text, damage, err := content(r)
	if err != nil {
		return nil, err
	}
	header, rows, err := readHeader(text)
	if err != nil && damage != "" {
		return nil, fault.New("import_invalid", "nothing can be read: %s", damage)
	} else if err != nil {
		return nil, err
	}
	return &Log{Header: header, Digest: event.Digest(text), Size: len(text), Cut: damage != "", rows: rows, damage: damage}, nil
}

func readHeader(text []byte) (h Header, rows []byte, err error) {
	line, rows, whole := bytes.Cut(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\n"))
	if len(line) > maxHeaderBytes {
		return h, nil, ErrNotLog
	}
	var wire headerRow
	err = json.Unmarshal(line, &wire)
	switch {
	case wire.Type != "session":
		return h, nil, ErrNotLog
	case wire.Version != 0:
		return h, nil, fault.New("format_too_new", "the log has format version %v, and this release reads version 0", wire.Version)
	case err != nil:
		return h, nil, fault.New("import_invalid", "the log's header is malformed: %s", mismatch(err))
	case !whole:
		return h, nil, fault.New("import_invalid", "nothing can be read: the log's header has no line end")
	}
	h = Header{
		ID: wire.ID, Parent: wire.ParentSession, Depth: wire.DelegationDepth, Created: time.Time(wire.CreatedAt), Folder: wire.Cwd, Preset: wire.AgentPreset,
		// Older logs give no origin. A fork is then told by its seed.
		Subagent: wire.ParentSession != "" && (wire.Origin == "subagent" || wire.SeedLength == nil),
	}
	if wire.SeedLength != nil {
		h.seed = *wire.SeedLength
	}
	return h, rows, nil
}

// Session retells the log's usable rows.
func (l *Log) Session() (*Session, error) {
	t := &teller{now: l.Created, open: map[string]*openCalls{}, skipped: map[string]int{}}
	var next uint64 // the seq that is due
	for n, rest := 2, l.rows; len(rest) > 0; n++ {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		if rest = after; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if !whole {
			t.Damage = append(t.Damage, fmt.Sprintf("line %d is torn: it has no line end, and was left out", n))
			break
		}
		r, events, err := readRow(line, next)
		if err == nil && next >= l.seed {
			err = t.tell(r)
		}
		if err != nil {
			t.Damage = append(t.Damage, badLine(n, err, rest))
			break
		}
		if next += events; len(t.Steps) > MaxSteps {
			return nil, fault.New(errTooLarge.Code, "the log has more than %d messages and calls", MaxSteps).WithHint("%s", errTooLarge.Hint)
		}
	}
	if l.damage != "" {
		t.Damage = append(t.Damage, l.damage)
	}
	if next < l.seed {
		t.Damage = append(t.Damage, fmt.Sprintf("the log ends after %d of the %d events that it was forked with", next, l.seed))
	} else if l.seed > 0 {
		t.note("its first %d events are a copy of its parent's, and are not counted again", l.seed)
	}
	return t.finish(), nil
}

// readRow also returns how many events the row stands for. A row with no
// sequence number takes the one that is due.
func readRow(line []byte, due uint64) (r row, events uint64, err error) {
	if len(line) > maxLineBytes {
		return r, 0, fmt.Errorf("it is longer than %d MiB", maxLineBytes>>20)
	}
	if err := json.Unmarshal(line, &r); err != nil {
		return r, 0, err
	}
	switch seq := cmp.Or(r.Seq, r.Seq0, &due); {
	case r.Type == "":
		return r, 0, errors.New("it has no type")
	case r.Type == "session":
		return r, 0, errors.New("it is the header of another log")
	case *seq != due:
		return r, 0, fmt.Errorf("it has seq %d where %d is due", *seq, due)
	case !packed(r.Type):
		return r, 1, nil
	}
	var chunks struct{ Texts, Args []ignored }
	err = r.decode(&chunks)
	return r, uint64(len(chunks.Texts) + len(chunks.Args)), err
}

// badLine tells a write that was never finished from damage to finished work.
func badLine(n int, why error, rest []byte) string {
	later, corrupt := 0, false
	for line := range bytes.Lines(rest) {
		var r struct{ Type string }
		later++
		corrupt = corrupt || (bytes.Contains(line, []byte("turn/end")) && json.Unmarshal(line, &r) == nil && r.Type == "turn/end")
	}
	text := fmt.Sprintf("line %d ends the usable log, since %s; later lines left out: %d", n, mismatch(why), later)
	if corrupt {
		return "the log is corrupt: " + text + ", with the end of a turn among them"
	}
	return text
}

// mismatch words a decoder's error without the names of Go types.
func mismatch(err error) string {
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return "it is not JSON"
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("%s is an unexpected %.20s", cmp.Or(wrong.Field, "a value"), wrong.Value)
	}
	return err.Error()
}
