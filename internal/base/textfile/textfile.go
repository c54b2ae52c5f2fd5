// Package textfile reads and writes text by its byte-order mark: as the UTF-8 or
// UTF-16 that the mark names, and as UTF-8 if there is none. It guesses nothing.
package textfile

import (
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader decodes a file that has a mark, and passes on any other as it is.
func Reader(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// Decode returns a file as UTF-8 with no mark and with "\n" for every line end.
// badLine is the first line with a NUL, or with bytes that had to become U+FFFD, or 0.
func Decode(data []byte) (text string, badLine int) {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot read
	text = strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	for line := range strings.Lines(text) {
		if badLine++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return strings.ToValidUTF8(text, "\uFFFD"), badLine
		}
	}
	return text, 0
}

var marked = map[string]encoding.Encoding{
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	"\xef\xbb\xbf": unicode.UTF8BOM,
}

// Encoding is how to write back, with its mark, a file that begins with start.
func Encoding(start string) encoding.Encoding {
	for mark, e := range marked {
		if strings.HasPrefix(start, mark) {
			return e
		}
	}
	return encoding.Nop
}
