package yamlfile

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns a text file as UTF-8 with no byte-order mark and with "\n" for
// every line end. Bytes that are not text become U+FFFD; badLine is the line of
// the first, or 0.
func Text(data []byte) (text string, badLine int) {
	if order := utf16Order(data); order != nil {
		data = fromUTF16(data, order)
	}
	text = string(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if strings.Contains(text, "\r") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	if utf8.ValidString(text) {
		return text, 0
	}
	for line := range strings.Lines(text) {
		if badLine++; !utf8.ValidString(line) {
			break
		}
	}
	return strings.ToValidUTF8(text, "\uFFFD"), badLine
}

// utf16Order knows UTF-16 by its mark, or by a first character that is ASCII.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xFF && data[1] == 0xFE, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	out := []byte(string(utf16.Decode(units)))
	// Some tools append a one-byte line end; any other odd byte is half a character.
	if len(data)%2 == 1 && data[len(data)-1] != '\n' {
		out = append(out, 0xFF)
	}
	return out
}

// encodeLike undoes Text: it gives text the mark, the line ends and the encoding of original.
func encodeLike(original []byte, text string) []byte {
	order := utf16Order(original)
	if order != nil {
		original = fromUTF16(original, order)
	}
	if bytes.Contains(original, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if bytes.HasPrefix(original, []byte("\uFEFF")) {
		text = "\uFEFF" + text
	}
	if order == nil {
		return []byte(text)
	}
	units := utf16.Encode([]rune(text))
	out := make([]byte, 2*len(units))
	for i, unit := range units {
		order.PutUint16(out[2*i:], unit)
	}
	return out
}
