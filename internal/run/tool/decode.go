package tool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/remit/remit/internal/base/fault"
)

// Document is text that may itself be JSON, which models then often send without its quotes.
type Document string

// Unknown is an argument that a tool does not have, and those that it has in its place.
type Unknown struct {
	Name  string
	Known []string
}

// Decode reads a call's arguments into a struct or a map. Whatever runs, judges
// or describes a call reads it here, so that all agree on what it says.
//
// A value of the wrong type is taken where it has one meaning: a number or a flag
// in quotes, a number for text, JSON in a string, one item for a list, or a list
// of one for its item. After an error, the other arguments are still read.
func Decode(arguments string, into any) ([]Unknown, error) {
	if strings.TrimSpace(arguments) == "" {
		return nil, nil
	}
	raw := bytes.Trim([]byte(arguments), " \t\r\n")
	if !json.Valid(raw) {
		decoder := json.NewDecoder(strings.NewReader(arguments))
		switch err := decoder.Decode((*json.RawMessage)(&raw)); {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, Invalid("the arguments are not valid JSON: they were cut short").WithHint("call again, with less text if they were long")
		case err != nil:
			return nil, Invalid("the arguments are not valid JSON: %v", err).WithHint("send one JSON object")
		case strings.TrimSpace(arguments[decoder.InputOffset():]) != "":
			return nil, Invalid("the arguments are not valid JSON: text follows the object").WithHint("send one JSON object")
		}
	}
	var r reading
	err := r.value(raw, reflect.ValueOf(into).Elem(), "")
	return r.unknown, err
}

type reading struct{ unknown []Unknown }

// value reads raw, which is valid JSON with no space around it.
func (r *reading) value(raw json.RawMessage, out reflect.Value, name string) error {
	if target, ok := reflect.TypeAssert[*json.RawMessage](out.Addr()); ok {
		*target = raw
		return nil
	}
	var text string
	quoted := raw[0] == '"'
	if !quoted || fastjson.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	bare, kind := strings.TrimSpace(text), out.Kind()
	switch nested := raw[0] == '{' || raw[0] == '['; {
	case raw[0] == 'n':
	case kind == reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		return r.value(raw, out.Elem(), name)
	case kind == reflect.String && (!nested || out.Type() == reflect.TypeFor[Document]()):
		out.SetString(text)
	case quoted && slices.Contains([]string{"", "null", "None"}, bare): // as if it were left out
	case quoted && (bare[0] == '{' || bare[0] == '['):
		if err := json.Unmarshal([]byte(bare), new(json.RawMessage)); err != nil {
			return mistyped(raw, out, name).WithHint("the string is not valid JSON either: %v", err)
		}
		return r.value(json.RawMessage(bare), out, name)
	case kind == reflect.Slice:
		return r.list(raw, out, name)
	case raw[0] == '{' && (kind == reflect.Struct || kind == reflect.Map):
		return r.object(raw, out, name)
	case raw[0] == '[':
		if all := items(raw); len(all) == 1 && all[0][0] != '[' && name != "" {
			return r.value(all[0], out, name)
		}
		return mistyped(raw, out, name)
	case !setScalar(bare, out):
		return mistyped(raw, out, name)
	}
	return nil
}

var flags = map[string]bool{"true": true, "yes": true, "1": true, "false": false, "no": false, "0": false}

func setScalar(text string, out reflect.Value) bool {
	flag, isFlag := flags[strings.ToLower(text)]
	number, err := strconv.ParseFloat(text, 64)
	switch isNumber := err == nil && json.Valid([]byte(text)); {
	case out.Kind() == reflect.Bool && isFlag:
		out.SetBool(flag)
	case out.CanFloat() && isNumber:
		out.SetFloat(number)
	case out.CanInt() && isNumber && number == math.Trunc(number) && math.Abs(number) < math.MaxInt64:
		out.SetInt(int64(number))
	default:
		return false
	}
	return true
}

// items takes what is not an array for the only item of one.
func items(raw json.RawMessage) (all []json.RawMessage) {
	if json.Unmarshal(raw, &all) != nil {
		return []json.RawMessage{raw}
	}
	return all
}

func (r *reading) list(raw json.RawMessage, out reflect.Value, name string) (err error) {
	all := items(raw)
	out.Set(reflect.MakeSlice(out.Type(), len(all), len(all)))
	for i, item := range all {
		err = cmp.Or(err, r.value(item, out.Index(i), name+"[]"))
	}
	return err
}

// object goes by the order of the text, so that of two values for a name the last holds, as elsewhere.
func (r *reading) object(raw json.RawMessage, out reflect.Value, name string) (err error) {
	var known []string
	if out.Kind() == reflect.Map {
		out.Set(reflect.MakeMap(out.Type()))
	} else {
		for field := range out.Type().Fields() {
			tagged, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			known = append(known, cmp.Or(tagged, field.Name))
		}
	}
	for rest := raw; rest[0] != '}' && bytes.TrimSpace(rest[1:])[0] != '}'; { // raw is valid, so no step fails
		var key string
		var value json.RawMessage
		rest, _ = fastjson.Parse(rest[1:], &key, 0)
		rest, _ = fastjson.Parse(rest[1:], &value, fastjson.DontCopyRawMessage)
		path := strings.TrimPrefix(name+".", ".") + key
		switch i := slices.IndexFunc(known, func(field string) bool { return strings.EqualFold(field, key) }); {
		case out.Kind() == reflect.Map:
			entry := reflect.New(out.Type().Elem()).Elem()
			err = cmp.Or(err, r.value(value, entry, path))
			out.SetMapIndex(reflect.ValueOf(key), entry)
		case i >= 0:
			err = cmp.Or(err, r.value(value, out.Field(i), path))
		case len(r.unknown) < 100 && !slices.ContainsFunc(r.unknown, func(u Unknown) bool { return u.Name == path }):
			r.unknown = append(r.unknown, Unknown{path, known})
		}
	}
	return err
}

func mistyped(raw json.RawMessage, out reflect.Value, name string) *fault.Error {
	got := cmp.Or(map[byte]string{'"': "string", '{': "object", '[': "array", 't': "bool", 'f': "bool"}[raw[0]], "number")
	if name == "" {
		return Invalid("the arguments must be a JSON object, not a JSON %s", got)
	}
	return Invalid("argument %.100q must be %s, not this JSON %s", name, fault.JSONKind(out.Type()), got)
}
