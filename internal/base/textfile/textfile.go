// Package textfile reads and writes text by its byte-order mark: as the UTF-8 or
// UTF-16 that the mark names, and as UTF-8 if there is none. It guesses nothing.
package textfile

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrIrregular is the error for a folder, a FIFO or a device.
var ErrIrregular = errors.New("it is not a regular file")

// Load reads a regular file by way of open, which is os.OpenFile or that of an os.Root. It does
// not wait on a FIFO. Of a larger file it reads limit+1 bytes, for the caller to refuse.
func Load(open func(string, int, fs.FileMode) (*os.File, error), name string, limit int64) ([]byte, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, ErrIrregular)
	}
	return io.ReadAll(io.LimitReader(file, limit+1))
}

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
