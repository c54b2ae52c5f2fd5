package wire

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/tmaxmax/go-sse"

	"github.com/remit/remit/internal/model"
)

const (
	maxReplyBytes = 8 << 20
	// maxParts bounds the calls and blocks of one reply.
	maxParts = 1024
)

var (
	errUnfinished = errors.New("it ended with no finish marker")
	errWebPage    = errors.New("web page")
)

// Assembler puts one API's reply together from what a server sends.
type Assembler interface {
	// Event takes the data of one server-sent event.
	Event(name string, data []byte) (Effect, error)
	// Document takes the body of a server that did not stream.
	Document(data []byte) error
	// Size is how many bytes and parts it holds.
	Size() (bytes, parts int)
	// Finished reports whether the server has said that the reply is whole.
	Finished() bool
	// Reply returns what it holds. An error means that this is no answer.
	Reply() (model.Reply, error)
}

// Effect is what an event meant for its stream.
type Effect int

// The effects.
const (
	Progress Effect = iota
	KeepAlive
	End
)

// LineAssembler is the Assembler of an API whose events are lines of JSON.
type LineAssembler interface{ Lines() }

// GoodEnd reports whether a finish reason, in any server's words, says that the model ended its reply itself.
func GoodEnd(reason string) bool {
	switch reason {
	case "", "stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed", "tool_calls", "tool_call", "tool_use", "function_call":
		return true
	}
	return false
}

// EndedWith is an Assembler's verdict on a reply whose end is not known to be a good one.
func EndedWith(reason string) error { return fmt.Errorf("the server ended it with %q", reason) }

// receive tells a stream from a document by its first byte, since Content-Type
// is often wrong.
func receive(body *watchedBody, into Assembler) error {
	_, inLines := into.(LineAssembler)
	reader := bufio.NewReader(body)
	first, err := skipSpace(reader)
	switch {
	case errors.Is(err, io.EOF):
		return errUnfinished
	case err != nil:
		return err
	case first == '<':
		return errWebPage
	case inLines:
		return receiveEvents(lines(reader), body, into)
	case first == '{', first == '[':
		body.progress()
		return receiveDocument(reader, into)
	default:
		// A last event that no blank line follows would be dropped.
		return receiveEvents(sse.Read(io.MultiReader(reader, strings.NewReader("\n\n")), &sse.ReadConfig{MaxEventSize: 2 * maxReplyBytes}), body, into)
	}
}

func skipSpace(reader *bufio.Reader) (next rune, err error) {
	for {
		if next, _, err = reader.ReadRune(); err != nil {
			return 0, err
		}
		if !strings.ContainsRune(" \t\r\n\uFEFF", next) {
			return next, reader.UnreadRune()
		}
	}
}

func receiveDocument(reader io.Reader, into Assembler) error {
	data, err := io.ReadAll(io.LimitReader(reader, maxReplyBytes+1))
	switch {
	case err != nil:
		return err
	case len(data) > maxReplyBytes:
		return errTooLarge
	}
	if err := into.Document(data); err != nil {
		return err
	}
	if !into.Finished() {
		return errUnfinished
	}
	return checkSize(into)
}

func lines(reader io.Reader) iter.Seq2[sse.Event, error] {
	return func(yield func(sse.Event, error) bool) {
		scanner := bufio.NewScanner(reader)
		scanner.Buffer(nil, 2*maxReplyBytes)
		for scanner.Scan() {
			if !yield(sse.Event{Data: scanner.Text()}, nil) {
				return
			}
		}
		yield(sse.Event{}, scanner.Err())
	}
}

func receiveEvents(events iter.Seq2[sse.Event, error], body *watchedBody, into Assembler) (broke error) {
	for event, err := range events {
		if broke = err; err != nil {
			break
		}
		data := []byte(strings.TrimSpace(event.Data))
		if len(data) == 0 || event.Type == "ping" {
			continue
		}
		if event.Type == "error" {
			return Rejected(data)
		}
		effect, err := into.Event(event.Type, data)
		if err == nil {
			err = checkSize(into)
		}
		if err != nil {
			return err
		}
		if effect == End {
			body.drain()
			return nil
		}
		if effect == Progress {
			body.progress()
		}
	}
	switch {
	case errors.Is(broke, bufio.ErrTooLong):
		return errTooLarge
	case into.Finished():
		return nil // all that a break can have cost now is the usage
	case broke != nil:
		return broke
	default:
		return errUnfinished
	}
}

func checkSize(of Assembler) error {
	if size, parts := of.Size(); size > maxReplyBytes || parts > maxParts {
		return errTooLarge
	}
	return nil
}

// Present reports whether a JSON field came with something in it.
func Present(field json.RawMessage) bool {
	switch string(field) {
	case "", "null", `""`, "{}", "[]", "false":
		return false
	default:
		return true
	}
}

// Text is a JSON string's value, or any other JSON value as it was written.
// Null is "".
func Text(field json.RawMessage) string {
	var text string
	if json.Unmarshal(field, &text) != nil {
		return string(field)
	}
	return text
}
