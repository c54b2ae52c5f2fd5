package dsh

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// The shapes in a log. Current and older ones share a version, so each type
// here has the fields of both.

type headerRow struct {
	Type              string
	Version           float64
	ID, ParentSession string
	Origin            string
	Cwd, AgentPreset  string
	CreatedAt         millis
	DelegationDepth   *int
	SeedLength        *uint64
}

type row struct {
	Type      string
	Seq, Seq0 *uint64
	Time      millis
	SurfaceOp json.RawMessage
	Data      json.RawMessage
}

func (r row) decode(into any) error {
	if len(r.Data) == 0 {
		return nil
	}
	return json.Unmarshal(r.Data, into)
}

// replaces reports whether the row stands in for earlier ones, as after a compaction.
func (r row) replaces() bool {
	var surface struct{ Op string }
	if json.Unmarshal(r.SurfaceOp, &surface) != nil {
		_ = json.Unmarshal(r.SurfaceOp, &surface.Op) // absent means append
	}
	return surface.Op == "replace"
}

func packed(rowType string) bool {
	return rowType == "text-chunks" || rowType == "reasoning-chunks" || rowType == "tool-call-chunks"
}

type message struct {
	Content blocks[block]
	Source  struct {
		Kind, Plugin, Name string
		Entries            list[struct{ Name, Description string }]
		CallID             string
		modelName
	}
}

type modelName struct{ Provider, Model string }

func (m modelName) String() string { return strings.Trim(m.Provider+"/"+m.Model, "/") }

type replyData struct {
	Message    message
	Content    blocks[block]
	Provenance modelName
	Usage      *struct{ InputTokens, OutputTokens, CacheReadTokens, CacheWriteTokens uint32 }
}

type callData struct {
	CallID, Name string
	Arguments    arguments
}

type resultData struct {
	Message message
	CallID  string
	Content blocks[part]
	IsError bool
	Error   *failure
}

type dispatchData struct {
	ParentCallID, SubCallID, Name string
	Arguments                     arguments
	Content                       blocks[part]
	IsError                       bool
}

type turnEndData struct {
	Reason struct {
		Kind  string
		Error *failure
	}
	Error *failure
}

// part is a piece of content that holds no others.
type part struct{ Type, Text string }

type block struct {
	part
	ID, Name   string
	Arguments  arguments
	ToolCallID string
	IsError    bool
	Content    blocks[part]
}

// shown is the part's text, or a mark where it was an image or the like.
func (p part) shown() string {
	if p.Type == "text" || p.Text != "" {
		return p.Text
	}
	return fmt.Sprintf("[%.40s content, not imported]", p.Type)
}

func join[T interface{ shown() string }](parts []T) string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = p.shown()
	}
	return strings.Join(texts, "\n")
}

// maxItems bounds a list, whose items take more memory than their JSON does.
const maxItems = 10_000

type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	var count []ignored
	if err := json.Unmarshal(data, &count); err != nil {
		return err
	}
	if len(count) > maxItems {
		return fmt.Errorf("it has a list of more than %d items", maxItems)
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// ignored takes any value, and no memory.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// blocks is content: a list, or a string that stands for one block of text.
type blocks[T any] []T

func (b *blocks[T]) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		data = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, data)
	}
	return (*list[T])(b).UnmarshalJSON(data)
}

// arguments is the text that a model sent, or the JSON that it was parsed into.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(a)) != nil {
		*a = arguments(data)
	}
	return nil
}

// failure is an error's object, or its message alone.
type failure struct{ Code, Message string }

func (f *failure) UnmarshalJSON(data []byte) error {
	type fields failure
	if json.Unmarshal(data, &f.Message) != nil {
		_ = json.Unmarshal(data, (*fields)(f)) // in any other shape it is still a failure
	}
	return nil
}

// millis is a time in Unix milliseconds. A placeholder, or a time that an event
// cannot hold, is the zero time.
type millis time.Time

func (m *millis) UnmarshalJSON(data []byte) error {
	const year9999 = 253_370_764_800_000
	var ms float64
	if json.Unmarshal(data, &ms) == nil && ms >= 1 && ms < year9999 {
		*m = millis(time.UnixMilli(int64(ms)).UTC())
	}
	return nil
}
