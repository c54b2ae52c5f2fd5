package yamlfile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
)

func isX(item string) bool { return item == "x" }

func TestAppendChangesOnlyTheList(t *testing.T) {
	for before, after := range map[string]string{
		"":                                    "a:\n  b:\n    - x\n",
		"# only this":                         "# only this\na:\n  b:\n    - x\n",
		"z:    1 # one\n\n\ny: '2'":           "z:    1 # one\n\n\ny: '2'\na:\n  b:\n    - x\n",
		"z: |\n  text":                        "z: |\n  text\na:\n  b:\n    - x\n",
		"a: # none\nz: 1\n":                   "a: # none\n  b:\n    - x\nz: 1\n",
		"a:\n    c: [1]\n\nz: 1\n":            "a:\n    c: [1]\n    b:\n      - x\n\nz: 1\n",
		"a:\n  b:\n\nz: 1\n":                  "a:\n  b:\n    - x\n\nz: 1\n",
		"a:\n  b:\n  - w # kept\n\n# z\nz: 1": "a:\n  b:\n  - w # kept\n  - x\n\n# z\nz: 1\n",
		"a:\n  b: []   # [none]\n":            "a:\n  b: [x]   # [none]\n",
		"a: {b: [ é, 'w]' ]}  # c\n":          "a: {b: [ é, 'w]', x ]}  # c\n",
		"\uFEFFa:\r\n  b: [w]\r\n":            "\uFEFFa:\r\n  b: [w, x]\r\n",
		"\xFF\xFEz\x00:\x00\n\x00":            "\xFF\xFEz\x00:\x00\n\x00a\x00:\x00\n\x00 \x00 \x00b\x00:\x00\n\x00 \x00 \x00 \x00 \x00-\x00 \x00x\x00\n\x00",
		// These have no place for a line, so they are written anew.
		"# top\na:   {c: 1} # c\n":           "# top\na: {c: 1, b: [x]} # c\n",
		"z: '1 #'\na: ~ # why\n":             "z: '1 #'\n# why\na:\n  b:\n    - x\n",
		"a:\n  b: [ # why\n    w # w\n  ]\n": "a:\n# why\n  b: [w, # w\n    x]\n",
		"a:\n  b: null\n":                    "a:\n  b:\n    - x\n",
	} {
		got, err := yamlfile.Append("f", []byte(before), "a.b", "x")
		require.NoError(t, err, before)
		assert.Equal(t, after, string(got))
	}
}

func TestRemoveChangesOnlyTheList(t *testing.T) {
	for before, after := range map[string]string{
		"z:   1": "z:   1",
		"a:\n  # why\n  - x\n  - w\n  - 'x'\n\nz:  1\n": "a:\n  # why\n  - w\n\nz:  1\n",
		"a:  [x]  # c\n":                "a:  []  # c\n",
		"a:  [é, x, w, x]\n":            "a:  [é, w]\n",
		"a:  [\n  w, # kept\n  x,\n]\n": "a:  [\n  w, # kept\n]\n",
		"a: [x,\n  # why w\n  w]\n":     "# why w\na: [w]\n",
		"a: [w,\n  x] # c\n":            "a: [w,\n  ] # c\n",
		"a:\n- x # why\n- w # why\n":    "a:\n- w # why\n",
		"a:\n- x\nz:  [x]\n":            "a:\nz:  [x]\n",
	} {
		got, err := yamlfile.Remove("f", []byte(before), "a", isX)
		require.NoError(t, err, before)
		assert.Equal(t, after, string(got))
	}
}

func TestAnEditThatWouldChangeMoreIsRefused(t *testing.T) {
	for _, text := range []string{"a: &shared [w]\nz: *shared\n", "z: &shared [w]\na: *shared\n", "a: text\n", "- a\n", "a: [\n"} {
		_, err := yamlfile.Append("f", []byte(text), "a", "x")
		assert.Equal(t, "yaml_invalid", fault.Code(err), text)
	}
}

func FuzzEdit(f *testing.F) {
	for _, text := range []string{"", "a: [w, x] # c\nz: 1", "a:\n- x\n- {k: v}\nz: |\n  t\n", "{a: &s [x], z: *s}", "<<: {a: [x]}"} {
		f.Add([]byte(text), "/a path, with: #all")
	}
	f.Fuzz(func(t *testing.T, data []byte, item string) {
		list := func(data []byte) []any {
			var file map[string]any
			require.NoError(t, yamlfile.Decode("f", data, &file))
			items, _ := file["a"].([]any)
			return items
		}
		if edited, err := yamlfile.Append("f", data, "a", item); err == nil {
			text, _ := yamlfile.Text(data)
			assert.Equal(t, append(list([]byte(strings.TrimSuffix(text, "\n")+"\n")), item), list(edited))
		}
		if edited, err := yamlfile.Remove("f", data, "a", isX); err == nil {
			assert.False(t, slices.Contains(list(edited), any("x")))
		}
	})
}
