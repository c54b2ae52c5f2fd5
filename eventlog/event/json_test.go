package event

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var scraps = []string{
	`"`, `\`, `{`, `}`, `[`, `]`, `,`, `:`, ` `, "\n", "\x00", "\x7f", "\xff", "é", `\u00e9`, `\ud800`, `\ud83d\ude00`, `\ud800\u0041`, `\x`, `\u12`, `\/`,
	`0`, `-`, `1.5`, `1e3`, `99999999999999999999`, `null`, `true`, `""`, `"text":"again",`, `"TEXT":null,`, `"seq":2,`, `,"prev":"`, `","data":`, `,"objects":["`, `"]`,
	`"usage":null,`, `"calls":null,`, `"calls":[],`, `"other":[{"a":01}],`,
}

// spoiled returns text with a few scraps put in or over it.
func spoiled(t *rapid.T, text string) string {
	for range rapid.IntRange(0, 2).Draw(t, "changes") {
		at := int(rapid.Uint64().Draw(t, "at") * 0x9e3779b97f4a7c15 >> 33 % uint64(len(text)+1))
		text = text[:at] + rapid.SampledFrom(scraps).Draw(t, "scrap") + text[min(len(text), at+rapid.IntRange(0, 2).Draw(t, "over")):]
	}
	return text
}

var usual = []Data{
	AssistantMessage{Text: "a\n\"b\" <é>", Calls: []Call{{ID: "c", Name: "exec", Arguments: `{"command":"ls"}`}}, Usage: &Usage{Input: 1, Output: 20}},
	ToolResult{CallID: "c", Call: 7, IsError: true, Code: "bad", Text: "x\t\"é\\\r\n"},
	ToolResult{CallID: "c", Call: 10, Text: "some text"},
	ToolCall{CallID: "c", Name: "exec", Arguments: `{"command":"ls \"a b\""}`},
	RunSealed{Heads: map[string]Head{"a": {Seq: 1, Hash: "h"}}},
	HTTPResponse{Request: 3, Status: 200, Body: Body{Digest: Digest(nil), Size: 1}},
	DelegationFrozen{DelegationID: "D-001", Snapshot: Snapshot{Manifest: Digest(nil), Profile: Digest([]byte("p"))}},
	DelegationFailed{DelegationID: "D-001", Failure: Failure{Code: "c"}, Ending: Ending{Head: Head{Seq: 3}}},
}

func TestParseAgreesWithEncodingJSON(t *testing.T) {
	const id = "00000000-0000-4000-8000-000000000000"
	rapid.Check(t, func(t *rapid.T) {
		for _, data := range usual {
			made, _ := New(id, id, Head{Seq: 4, Hash: Digest(nil)}, time.Unix(1e9, 1e6), data)
			_, quickly := readUsual(made.line[:len(made.line)-hashTail])
			require.True(t, quickly)

			body := spoiled(t, string(made.line[:len(made.line)-hashTail]))
			line := []byte(body + hashMember + Digest([]byte(body)) + `"}`)
			want := Event{line: line}
			sound := json.Unmarshal(line, &want) == nil && want.Version == Version && IsID(want.Run) && IsID(want.Session)
			got, err := Parse(line)
			require.Equal(t, sound, err == nil, "%s", line)
			if sound {
				require.Equal(t, want, got)
			}
		}
	})
}

func TestUnmarshalAgreesWithEncodingJSON(t *testing.T) {
	agree := func(t require.TestingT, kind Type, text string) {
		zero, _ := decoders[kind]([]byte("{}"))
		want := reflect.New(reflect.TypeOf(zero))
		refused := json.Unmarshal([]byte(text), want.Interface())
		got, err := decoders[kind]([]byte(text))
		require.Equal(t, refused == nil, err == nil, "%s %.300s", kind, text)
		if err == nil {
			require.Equal(t, want.Elem().Interface(), got, "%s", text)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, data := range usual {
			agree(t, data.Type(), spoiled(t, string(Marshal(data))))
		}
	})
	for _, kind := range slices.Sorted(maps.Keys(decoders)) {
		zero, _ := decoders[kind]([]byte("{}"))
		full := reflect.New(reflect.TypeOf(zero))
		fill(full.Elem())
		agree(t, kind, string(Marshal(full.Interface())))
	}
	agree(t, ToolResult{}.Type(), `{"other":`+strings.Repeat("[", 10_001)+strings.Repeat("]", 10_001)+`}`)
}

func TestANewEventDecodesAsItsStoredLineDoes(t *testing.T) {
	const id = "00000000-0000-4000-8000-000000000000"
	rapid.Check(t, func(t *rapid.T) {
		text := spoiled(t, "some text")
		for _, data := range []Data{ToolCall{Arguments: text}, ToolResult{Text: text, Apart: Skills},
			AssistantMessage{Reasoning: []Reasoning{}, Calls: []Call{{Extra: text}}, Usage: &Usage{}}} {
			made, objects := New(id, id, Head{}, time.Unix(1e9, 0), data)
			stored, err := Parse(made.line)
			require.NoError(t, err)
			want, err := stored.Decode(func(digest string) ([]byte, error) { return objects[digest], nil })
			require.NoError(t, err)
			got, err := made.Decode(nil)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

// fill leaves no field of v zero.
func fill(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1e9, 0).UTC()))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(`{"a":1}`))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.Map:
		item := reflect.New(v.Type().Elem()).Elem()
		fill(item)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key").Convert(v.Type().Key()), item)
	case v.Kind() == reflect.String:
		v.SetString("text")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}
