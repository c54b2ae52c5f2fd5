package yamlfile_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
)

type stop struct {
	Town string
	Wait time.Duration
}

type colour string

func (c *colour) UnmarshalText(text []byte) error {
	if string(text) != "red" {
		return fault.New("any", "must be a colour").WithHint("try red")
	}
	*c = colour(text)
	return nil
}

// checked and unchecked decode themselves, through this package and past it.
type checked stop

func (c *checked) UnmarshalYAML(node *yaml.Node) error { return yamlfile.DecodeNode(node, (*stop)(c)) }

type unchecked []int

func (u *unchecked) UnmarshalYAML(node *yaml.Node) error { return node.Decode((*[]int)(u)) }

type route struct {
	Title     string
	SeatCount int `yaml:"seat_count"`
	Night     bool
	Fare      *float64
	Stops     []stop
	Crew      []yamlfile.Located[string]
	Notes     map[string]any
	Colour    colour
	Depot     checked
	Gates     unchecked
}

func decode(text string) (route, error) {
	var r route
	err := yamlfile.Decode("route.yaml", []byte(text), &r)
	return r, err
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestEveryEncodingReadsLikeTheCleanFile(t *testing.T) {
	const clean = "title: |\n  夜行 🚂\n  express\ncrew:\n  - Ada\n"
	want := route{Title: "夜行 🚂\nexpress\n", Crew: []yamlfile.Located[string]{{Value: "Ada", Line: 5}}}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":    clean,
		"mark":     "\uFEFF" + clean,
		"CRLF":     crlf,
		"UTF-16LE": inUTF16("\uFEFF"+crlf, binary.LittleEndian),
		"UTF-16BE": inUTF16("\uFEFF"+clean, binary.BigEndian),
	} {
		got, err := decode(text)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestNothingSetChangesNothing(t *testing.T) {
	for _, text := range []string{"", "\uFEFF", "\n# later\n", "---\n", "title:\nstops:\n---\n"} {
		r := route{Title: "kept"}
		require.NoError(t, yamlfile.Decode("route.yaml", []byte(text), &r), "%q", text)
		assert.Equal(t, route{Title: "kept"}, r)
	}
}

func TestValuesAreReadAsMeant(t *testing.T) {
	got, err := decode(`
title: 1.10
seat_count: "12"
night: yes
fare: 0
colour: red
stops:
  - &first {town: Aird, wait: 1h 30 min}
  -
  - {<<: *first, town: Brae}
notes: {day: 2031-04-05, 7: [1, null, {ok: true}]}
`)
	require.NoError(t, err)
	assert.Equal(t, route{
		Title: "1.10", SeatCount: 12, Night: true, Fare: new(0.0), Colour: "red",
		Stops: []stop{{"Aird", 90 * time.Minute}, {"Brae", 90 * time.Minute}},
		Notes: map[string]any{"day": "2031-04-05", "7": []any{1, nil, map[string]any{"ok": true}}},
	}, got)
}

func TestErrorsNameTheLineTheCauseAndTheWayOut(t *testing.T) {
	for _, c := range []struct{ text, message, hint string }{
		{"title: a\nseatCount: 3", `2: unknown key "seatCount"`, `did you mean "seat_count"?`},
		{"stops:\n  - town: a\n    platform: 2", `3: unknown key "platform"`, "the keys here are town, wait"},
		{"depot:\n  towm: a", `2: unknown key "towm"`, `"town"`},
		{"title: a\nnight: no\ntitle: b", `3: "title" is already set on line 1`, "keep one"},
		{"seat_count: many", `1: "seat_count" must be a whole number, not "many"`, "digits"},
		{"seat_count: 2.5", `1: "seat_count" must be a whole number, not "2.5"`, "digits"},
		{"seat_count: 99999999999999999999", `1: "seat_count" must be a whole number`, "digits"},
		{"night: maybe", `1: "night" must be true or false`, "one of"},
		{"fare: [1]", `1: "fare" must be a number, not a list`, "digits"},
		{"title: [draft]", `1: "title" must be text, not a list`, "quotes"},
		{"crew: Ada", `1: "crew" must be a list, not "Ada"`, "[a, b]"},
		{"crew:\n  - Ada\n  - role: cook", `3: an item of "crew" must be text, not keys and values`, "quotes"},
		{"stops: [{wait: 30}]", `1: "wait" must be a length of time, not "30"`, "90s"},
		{"stops: [{wait: -1s}]", `1: "wait" must be a length of time`, "90s"},
		{"\ncolour: loud", `2: "colour" must be a colour`, "try red"},
		{"gates:\n  - 1\n  - x", `3: "gates" has a value of the wrong kind`, "check"},
		{"title:express", `1: the file must be keys and values`, "space after the colon"},
		{"night: no\ntitle: Note: late", `2: a ": " stands inside a value`, "quotes"},
		{"night: no\nstops:\n\t- town: a", "3: a tab is used to indent", "spaces"},
		{"night: no\ncrew: [a, b\ntitle: c\nfare: 1", "2: a [ is not closed", "]"},
		{"title: \"open\nnight: no\nfare: 1", "1: a quote is never closed", "closing quote"},
		{"title: a\nnight: no\nnotes:\n    a: 1\n  b: 2\nfare: 1", "5: this line does not fit the keys above it", "indentation"},
		{"title: a\nnight: no\nfare\ncrew: []", "3: this line is not a key and a value", "key: value"},
		{"night: no\n\ntitle: *star", "3: a value starts with *", "quotes"},
		{"night: no\ntitle: \"C:\\work\"", `2: a \ in double quotes`, "single quotes"},
		{"night: no\ntitle: a\x07\nfare: 1", "2: this line holds a control character", "remove"},
		{"night: no\ntitle: caf\xe9", "2: this line is not UTF-8", "save"},
		{inUTF16("title: a", binary.LittleEndian), "1: this line is not UTF-8", "save"},
		{inUTF16("title: a", binary.BigEndian), "1: this line is not UTF-8", "save"},
		{"night: no\ntitle:\u00a0a\nfare: 1", "2: this line is not a key and a value", "space after the colon"},
		{"```yaml\ntitle: a\n```", "1: a value starts with a character that YAML reserves", "quotes"},
		{"title: a\n---\ntitle: b", "3: a second document", "---"},
	} {
		_, err := decode(c.text)
		var got *fault.Error
		require.ErrorAs(t, err, &got, c.text)
		assert.Equal(t, "yaml_invalid", got.Code)
		assert.Contains(t, got.Message, "route.yaml:"+c.message)
		assert.Contains(t, got.Hint, c.hint, c.text)
	}
}

func TestLimits(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("notes:\n  a0: &a0 [x, x]\n")
	for i := 1; i < 12; i++ {
		fmt.Fprintf(&bomb, "  a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for text, cause := range map[string]string{
		bomb.String(): "too many values",
		"notes: {a: &a " + strings.Repeat("x", 500_000) + ", b: [" + strings.Repeat("*a,", 100) + "]}": "too many values",
		"notes: &n {self: *n}": "nested more than",
		"notes: " + strings.Repeat("[", 100) + strings.Repeat("]", 100): "nested more than",
		"notes: " + strings.Repeat("[", 50_000):                         "nested more than",
		"title: " + strings.Repeat("x", 1<<20):                          "larger than 1 MiB",
	} {
		_, err := decode(text)
		var problem *yamlfile.Problem
		require.ErrorAs(t, err, &problem, cause)
		assert.Contains(t, problem.Cause, cause)
		assert.True(t, problem.OverLimit, cause)
	}
}

func TestReadFileIsBounded(t *testing.T) {
	pipe, huge := filepath.Join(t.TempDir(), "pipe.yaml"), filepath.Join(t.TempDir(), "huge.yaml")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	_, err := yamlfile.ReadFile(pipe)
	assert.ErrorContains(t, err, "pipe.yaml:1: this is not a regular file")

	require.NoError(t, os.WriteFile(huge, nil, 0o600))
	require.NoError(t, os.Truncate(huge, 1<<30))
	data, err := yamlfile.ReadFile(huge)
	require.NoError(t, err)
	assert.Less(t, len(data), 2<<20)
	assert.ErrorContains(t, yamlfile.Decode(huge, data, new(route)), "larger than 1 MiB")
}

func FuzzDecode(f *testing.F) {
	f.Add("title: a\nstops: [&s {town: b, wait: 1s}, {<<: [*s]}]\nnotes: {a: [1, !!binary aGk=]}\ndepot: {town: c}")
	f.Add("\xff\xfet\x00:\x00")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := decode(text); err != nil {
			assert.Equal(t, "yaml_invalid", fault.Code(err))
			assert.Regexp(t, `^route\.yaml:[1-9]\d*: `, err.Error())
		}
	})
}
