package bundle

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A folder that changes is stored as a bundle, and then as one set of changes after another. That
// is the line "remit-changes-v1", a line of JSON with Changes, and a bundle of the files that are new or other.
const changesMagic = "remit-changes-v1\n"

// Changes turn one state of a folder into the next.
type Changes struct {
	Base    string   `json:"base"` // the digest of a bundle, or of earlier changes
	Removed []string `json:"removed,omitempty"`
	Files   Bundle   `json:"-"`
}

// Encode returns their encoding. With no Base it is that of the bundle.
func (c Changes) Encode() []byte {
	if c.Base == "" {
		return c.Files.Encode()
	}
	header, _ := json.Marshal(c) // strings always can be
	return slices.Concat([]byte(changesMagic), header, []byte("\n"), c.Files.Encode())
}

// DecodeChanges reads either encoding.
func DecodeChanges(data []byte) (c Changes, err error) {
	if rest, changes := bytes.CutPrefix(data, []byte(changesMagic)); changes {
		var header []byte
		if header, data, _ = bytes.Cut(rest, []byte("\n")); json.Unmarshal(header, &c) != nil || c.Base == "" {
			return c, invalid("its changes name no base")
		}
	}
	c.Files, err = Decode(data)
	return c, err
}

// Load returns the folder that a bundle or a set of changes stands for. With no digest it is empty.
func Load(digest string, fetch func(digest string) ([]byte, error)) (Bundle, error) {
	files, removed := map[string]File{}, map[string]bool{}
	for digest != "" {
		content, err := fetch(digest)
		if err != nil {
			return nil, err
		}
		c, err := DecodeChanges(content)
		if err != nil {
			return nil, err
		}
		for _, f := range c.Files {
			if _, later := files[f.Path]; !later && !removed[f.Path] {
				files[f.Path] = f
			}
		}
		for _, path := range c.Removed {
			removed[path] = true
		}
		digest = c.Base
	}
	b := Bundle(slices.SortedFunc(maps.Values(files), func(x, y File) int { return strings.Compare(x.Path, y.Path) }))
	return b, b.Check()
}
