package secret

import (
	"bytes"
	"html"
	"regexp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// view is a text read in a simpler way, with the place that each byte came from.
// Searching two views for a few forms finds far more spellings than a list could.
type view struct {
	text []byte
	from []extent // nil while each byte stands for itself
}

// extent is a range of the original text.
type extent struct{ start, end int32 }

func plain(text []byte) view { return view{text: text} }

func (v view) source(i int) extent {
	if v.from == nil {
		return extent{int32(i), int32(i + 1)}
	}
	return v.from[i]
}

func (v view) empty() view {
	return view{make([]byte, 0, len(v.text)), make([]extent, 0, len(v.text))}
}

// isFiller reports whether programs put c between the characters of a value:
// white space, the colons of hex, the NULs of UTF-16, and a form's + for a space.
func isFiller(c byte) bool { return c <= ' ' || c == '+' || c == ':' }

// squeeze leaves out the fillers.
func (v view) squeeze() view {
	out := v.empty()
	for i, c := range v.text {
		if !isFiller(c) {
			out.text, out.from = append(out.text, c), append(out.from, v.source(i))
		}
	}
	return out
}

func hasEscapes(text []byte) bool {
	return bytes.ContainsAny(text, `\%`) || bytes.IndexByte(text, '&') >= 0 && entity.Match(text)
}

const entityForm = `&(?:#\d{1,7}|#[xX][[:xdigit:]]{1,6}|[a-zA-Z]{2,8});`

var entity, endingEntity = regexp.MustCompile(entityForm), regexp.MustCompile(entityForm + `$`)

// unescape reads URL, JSON, HTML and shell escapes, to any depth: what one escape
// stands for may be part of another. A value's forms go through it too, so it
// does no harm that it also reads what was never meant as an escape.
func (v view) unescape() view {
	out := v.empty()
	for i, c := range v.text {
		out.text, out.from = append(out.text, c), append(out.from, v.source(i))
		for {
			size, meaning := endingEscape(out.text)
			if size == 0 {
				break
			}
			start := len(out.text) - size
			whole := extent{out.from[start].start, out.from[len(out.from)-1].end}
			out.text, out.from = append(out.text[:start], meaning...), out.from[:start]
			for range len(meaning) {
				out.from = append(out.from, whole)
			}
		}
	}
	return out
}

// endingEscape returns the size of the escape that text ends in, or 0, and what it stands for.
func endingEscape(text []byte) (size int, meaning string) {
	n := len(text)
	if n >= 2 && text[n-2] == '\\' {
		switch c := text[n-1]; c {
		case 'u', 'x': // digits follow
		case 'n', 'r', 't', 'b', 'f':
			return 2, " " // all of which a squeeze drops
		default:
			return 2, string([]byte{c})
		}
	}
	if n > 0 && text[n-1] == ';' {
		if written := string(endingEntity.Find(text[max(0, n-10):])); html.UnescapeString(written) != written {
			return len(written), html.UnescapeString(written)
		}
	}
	for _, prefix := range []string{"%", `\x`} {
		if b, ok := endingNumber(text, prefix, 2); ok {
			return len(prefix) + 2, string([]byte{byte(b)})
		}
	}
	r, ok := endingNumber(text, `\u`, 4)
	if !ok {
		return 0, ""
	}
	if !utf16.IsSurrogate(r) {
		return 6, string(r)
	}
	high, _ := endingNumber(text[:n-6], `\u`, 4)
	if r = utf16.DecodeRune(high, r); r != utf8.RuneError {
		return 12, string(r)
	}
	return 0, ""
}

func endingNumber(text []byte, prefix string, digits int) (rune, bool) {
	start := len(text) - digits - len(prefix)
	if start < 0 || text[start] != prefix[0] || string(text[start:start+len(prefix)]) != prefix {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[len(text)-digits:]), 16, 16)
	return rune(n), err == nil
}
