package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
)

// minLineBytes is the least that a line of a longer value must hold to be
// masked on its own, as when a program numbers the lines of a key.
const minLineBytes = 20

// form is one spelling of a value, as a squeezed view shows it.
type form struct {
	label string
	text  []byte
	// before and after are set when the neighbouring character is base64 that
	// mixes bits of the value with bits of what stood beside it.
	before, after bool
}

func formsOf(label, value string) (forms []form) {
	// add takes over the text of f, and squeezes it where it lies.
	add := func(f form) {
		f.label, f.text = label, slices.DeleteFunc(f.text, isFiller)
		same := func(g form) bool { return g.before == f.before && g.after == f.after && bytes.Equal(g.text, f.text) }
		if len(f.text) >= minBytes && !slices.ContainsFunc(forms, same) {
			forms = append(forms, f)
		}
	}
	raw := bytes.TrimSpace([]byte(value)) // a program may drop the newline of a pasted value
	add(form{text: bytes.Clone(raw)})
	if hasEscapes(raw) {
		// A last character that begins an escape is read together with what follows.
		add(form{text: bytes.TrimRight(plain(raw).unescape().text, `\%`)})
	}
	digits := hex.AppendEncode(nil, raw)
	add(form{text: digits})
	add(form{text: bytes.ToUpper(digits)})
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			text := encoding.AppendEncode(nil, append(make([]byte, shift), raw...))
			bits := 8 * (shift + len(raw))
			add(form{text: text[(8*shift+5)/6 : bits/6], before: shift > 0, after: bits%6 > 0})
		}
	}
	for line := range bytes.Lines(raw) {
		if substance(string(line)) >= minLineBytes && !bytes.HasPrefix(line, []byte("-----")) {
			add(form{text: bytes.Clone(line)})
		}
	}
	return forms
}

// substance counts the bytes of text that a squeeze keeps.
func substance(text string) (n int) {
	for i := range len(text) {
		if !isFiller(text[i]) {
			n++
		}
	}
	return n
}

func isBase64(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '+' || c == '/' || c == '-' || c == '_'
}
