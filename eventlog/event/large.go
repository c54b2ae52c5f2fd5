package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// A message of the log holds 1 MiB, so what is large moves into objects. A
// string becomes {"$text":"DIGEST"}, naming its UTF-8 bytes. Data that is still
// too large becomes {"$data":"DIGEST"}, naming its JSON.
const (
	maxInlineText = 64 << 10
	maxInlineData = 256 << 10
	// minMovedData is the room that naming an object takes.
	minMovedData = 160
)

// objectNamer is data that has digests of objects among its own fields.
type objectNamer interface{ objects() []string }

// Named returns the digests of objects that stand among data's own fields.
func Named(data Data) []string {
	if d, ok := data.(objectNamer); ok {
		return slices.DeleteFunc(d.objects(), func(digest string) bool { return digest == "" })
	}
	return nil
}

// referrer is data with a text that stays out of the event whatever its size.
type referrer interface{ byReference() string }

// detach returns the stored form of data, every digest that it names, and the
// objects that were made for it.
func detach(data Data, encoded []byte, maxData int) (stored []byte, named []string, made map[string][]byte) {
	named = Named(data)
	var forced []byte
	if d, ok := data.(referrer); ok && d.byReference() != "" {
		forced = Marshal(d.byReference())
	}
	move := func(kind string, content []byte) []byte {
		digest := Digest(content)
		if made == nil {
			made = map[string][]byte{}
		}
		made[digest], named = content, append(named, digest)
		return reference(kind, digest)
	}

	stored = encoded
	if forced != nil || len(encoded) > maxInlineText {
		stored = MapStrings(encoded, func(token []byte) []byte {
			var text string
			if (len(token) <= maxInlineText && !bytes.Equal(token, forced)) || json.Unmarshal(token, &text) != nil {
				return token
			}
			return move("text", []byte(text))
		})
	}
	if len(stored) > maxData {
		stored = move("data", stored)
	}
	slices.Sort(named)
	return stored, slices.Compact(named), made
}

// MapStrings maps each string token of the valid JSON in src.
func MapStrings(src []byte, replace func(token []byte) []byte) []byte {
	var out []byte
	for {
		start := bytes.IndexByte(src, '"')
		if start < 0 {
			return append(out, src...)
		}
		end := start + 1
		for ; src[end] != '"'; end++ {
			if src[end] == '\\' {
				end++
			}
		}
		out = append(append(out, src[:start]...), replace(src[start:end+1])...)
		src = src[end+1:]
	}
}

// reference cannot occur inside a JSON string, where its quotes would be escaped.
func reference(kind, digest string) []byte {
	return fmt.Appendf(nil, `{"$%s":"%s"}`, kind, digest)
}

// Fetch returns the content of an object.
type Fetch func(digest string) ([]byte, error)

// Whole returns the event's data as JSON, with the fields that were moved into objects.
func (e Event) Whole(fetch Fetch) ([]byte, error) {
	if e.whole != nil {
		return e.whole, nil
	}
	if fetch == nil {
		fetch = func(digest string) ([]byte, error) {
			return nil, fmt.Errorf("a field of %s is in object %s, and nothing was given to fetch it", e.Type, digest)
		}
	}
	data := []byte(e.Data)
	for _, digest := range e.Objects {
		if bytes.Equal(e.Data, reference("data", digest)) {
			var err error
			if data, err = fetch(digest); err != nil {
				return nil, err
			}
		}
	}
	for _, digest := range e.Objects {
		ref := reference("text", digest)
		if !bytes.Contains(data, ref) {
			continue
		}
		text, err := OrReference(fetch)(digest)
		if err != nil {
			return nil, err
		}
		token := Marshal(string(text))
		if len(data)+bytes.Count(data, ref)*len(token) > maxWholeData {
			return nil, fmt.Errorf("%w: it expands to more than %d MiB", ErrMalformed, maxWholeData>>20)
		}
		data = bytes.ReplaceAll(data, ref, token)
	}
	return data, nil
}

// maxWholeData bounds what an imported event that names one object many times can cost.
const maxWholeData = 256 << 20
