package yamlfile_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
)

func isX(item string) bool { return item == "x" }

func TestAppendKeepsTheOtherKeysTheCommentsAndTheEncoding(t *testing.T) {
	const list = "a:\n  b:\n    - x\n"
	for before, after := range map[string]string{
		"":                                    list,
		"# only this":                         "# only this\n" + list,
		"---\n# top\n":                        "# top\n" + list,
		"z:    1 # one\n\n\ny: '2'":           "z: 1 # one\ny: '2'\n" + list,
		"# top \n\n# z\nz: 1\n\n# end\n":      "# top \n\n# z\nz: 1\n" + list + "\n# end\n",
		"z: |\n  text":                        "z: |-\n  text\n" + list,
		"z: >\n  one\n  two\n":                "z: >\n  one two\n\n" + list,
		"z: >\n  one\n\n    # deep\n  end\n":  "z: |\n  one\n\n    # deep\n  end\n" + list,
		"z: # why\n  [1]\n":                   "z: [1]\n# why\n" + list,
		"a: # none\nz: 1\n":                   "a: # none\n  b:\n    - x\nz: 1\n",
		"a:\n    c: [1]\n\nz: 1\n":            "a:\n  c: [1]\n  b:\n    - x\nz: 1\n",
		"a:\n  b:\n\nz: 1\n":                  list + "z: 1\n",
		"a:\n  b: null\n":                     list,
		"a:\n  b:\n  - w # kept\n\n# z\nz: 1": "a:\n  b:\n    - w # kept\n    - x\n# z\nz: 1\n",
		"a:\n  b: []   # [none]\n":            "a:\n  b: [x] # [none]\n",
		"a: {b: [ é, 'w]' ]}  # c\n":          "a: {b: [é, 'w]', x]} # c\n",
		"\uFEFFa:\r\n  b: [w]\r\n":            "\uFEFFa:\r\n  b: [w, x]\r\n",
		"\xFF\xFEz\x00:\x00\n\x00":            inUTF16("\uFEFFz:\n"+list, binary.LittleEndian),
		"# top\na:   {c: 1} # c\n":            "# top\na: {c: 1, b: [x]} # c\n",
		"z: '1 #'\na: ~ # why\n":              "z: '1 #'\n# why\n" + list,
		"a:\n  b: [ # why\n    w # w\n  ]\n":  "# why\na:\n  b: [w, # w\n    x]\n",
	} {
		got, err := yamlfile.Append("f", []byte(before), "a.b", "x")
		require.NoError(t, err, before)
		assert.Equal(t, after, string(got))
	}
}

func TestRemoveKeepsTheOtherKeysAndTheComments(t *testing.T) {
	for before, after := range map[string]string{
		"z:   1": "z:   1",
		"a:\n  # why\n  - x\n  - w\n  - 'x'\n\nz:  1\n": "# why\na:\n  - w\nz: 1\n",
		"a:\n  - w\n  # - v\n  - x\n  # - u\nz: 1\n":    "# - v\n# - u\na:\n  - w\nz: 1\n",
		"a: # why\n  - x\nz: 1\n":                       "# why\na: []\nz: 1\n",
		"a:  [x]  # c\n":                                "a: [] # c\n",
		"a:  [é, x, w, x]\n":                            "a: [é, w]\n",
		"a:  [\n  w, # kept\n  x,\n]\n":                 "a: [w, # kept\n]\n",
		"a: [x,\n  # why w\n  w]\n":                     "a: [\n  # why w\n  w]\n",
		"a: [w,\n  x] # c\n":                            "a: [w] # c\n",
		"a:\n- x # why\n- w # why\n":                    "a:\n  - w # why\n",
		"a:\n- x\nz:  [x]\n":                            "a: []\nz: [x]\n",
		"<<: {a: [x]}\n":                                "<<: {a: []}\n",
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
			assert.Equal(t, append(list(data), item), list(edited))
		}
		if edited, err := yamlfile.Remove("f", data, "a", isX); err == nil {
			assert.False(t, slices.Contains(list(edited), any("x")))
		}
	})
}
