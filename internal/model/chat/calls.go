package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// fields is a JSON object whose keys are not all known.
type fields map[string]json.RawMessage

// extras is what a server attached to a tool call beyond the standard.
func (f fields) extras() fields {
	extras := fields{}
	maps.Copy(extras, f)
	maps.DeleteFunc(extras, func(key string, value json.RawMessage) bool {
		return key == "index" || key == "id" || key == "type" || key == "function" || !wire.Present(value)
	})
	return extras
}

// fragment is a piece of a tool call. Any of its fields may be empty.
type fragment struct {
	index, id, name, arguments string
	extras                     fields
}

func fragmentOf(call fields) fragment {
	var function struct{ Name, Arguments json.RawMessage }
	_ = json.Unmarshal(call["function"], &function) // a fragment need not have one
	return fragment{
		index:     wire.Text(call["index"]),
		id:        wire.Text(call["id"]),
		name:      wire.Text(function.Name),
		arguments: wire.Text(function.Arguments),
		extras:    call.extras(),
	}
}

func (f fragment) opensObject() bool { return strings.HasPrefix(strings.TrimSpace(f.arguments), "{") }

type call struct {
	index, id, name string
	arguments       []byte
	extras          fields
	// echo marks a call that began by repeating the name of a finished one. It
	// is a call only if arguments follow.
	echo bool
}

func (c *call) complete() bool {
	return bytes.HasSuffix(bytes.TrimSpace(c.arguments), []byte("}")) && json.Valid(c.arguments)
}

// calls joins fragments into calls. No one label says which call a fragment
// belongs to: index may be absent or always 0, and an id may be absent, shared,
// or new in each fragment. So the labels find the likeliest call, and the
// contents decide whether the fragment continues it.
type calls struct {
	list []*call
	size int
}

func (cs *calls) add(f fragment, whole bool) {
	if f.id == "" && f.name == "" && f.arguments == "" && len(f.extras) == 0 {
		return
	}
	cs.size += len(f.id) + len(f.name) + len(f.arguments)
	c := cs.likeliest(f)
	switch {
	case whole, c == nil, f.startsAfter(c):
		c = cs.start(f)
	case c.complete() && f.name != "" && f.name == c.name && f.arguments == "" && len(f.extras) == 0:
		c = cs.start(f)
		c.echo = true
	case c.complete() && f.opensObject() && (f.name == "" && string(c.arguments) == "{}" || f.id != "" && f.id == c.id && f.arguments == string(c.arguments)):
		c.arguments = nil // they were a placeholder, or the call is sent again whole
	case c.complete() && f.opensObject() && f.name != "":
		c = cs.start(f)
	}
	c.id = cmp.Or(c.id, f.id)
	if f.name != c.name {
		c.name += f.name
	}
	c.arguments = append(c.arguments, f.arguments...)
	for key, value := range f.extras {
		cs.size += len(key) + len(value)
		c.extras[key] = value
	}
}

func (cs *calls) start(f fragment) *call {
	c := &call{index: f.index, extras: fields{}}
	cs.list = append(cs.list, c)
	return c
}

// likeliest returns the latest call that f's labels point to, or nil.
func (cs *calls) likeliest(f fragment) *call {
	var atIndex *call
	for _, c := range slices.Backward(cs.list) {
		if f.index != "" && c.index != f.index {
			continue
		}
		if f.id == "" || f.id == c.id {
			return c
		}
		atIndex = cmp.Or(atIndex, c)
	}
	if atIndex != nil || len(cs.list) == 0 || f.name != "" {
		return atIndex
	}
	// A new index with no name: some servers count fragments, not calls.
	if last := cs.list[len(cs.list)-1]; (f.id == "" || f.id == last.id) && !last.complete() {
		return last
	}
	return nil
}

// startsAfter reports whether f's id or name shows it to begin a call other than c.
func (f fragment) startsAfter(c *call) bool {
	newID := f.id != "" && c.id != "" && f.id != c.id
	switch {
	case f.name == "":
		return newID && c.complete() && f.arguments == ""
	case c.name == "":
		return newID
	case f.name != c.name:
		// Before any arguments, and under the same index, it is the rest of the name.
		return newID || len(c.arguments) > 0 || f.index == ""
	default:
		return newID && (len(c.arguments) == 0 || c.complete() || f.arguments == "" || f.opensObject())
	}
}

// cutShort reports whether some call's arguments open an object and never close it.
func (cs *calls) cutShort() bool {
	return slices.ContainsFunc(cs.list, func(c *call) bool {
		return errors.Is(json.NewDecoder(bytes.NewReader(c.arguments)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
	})
}

func (cs *calls) neutral() []model.Call {
	var out []model.Call
	for _, c := range cs.list {
		if len(c.arguments) == 0 && (c.echo || c.name == "") {
			continue
		}
		joined := model.Call{ID: c.id, Name: c.name, Arguments: string(c.arguments)}
		if len(c.extras) > 0 {
			joined.Extra = encode(c.extras)
		}
		out = append(out, joined)
	}
	return out
}

// encode writes values that were themselves read from JSON, so it cannot fail.
func encode[T string | fields | []fields](value T) string {
	var out strings.Builder
	_ = format.WriteJSON(&out, value, "")
	return strings.TrimSuffix(out.String(), "\n")
}
