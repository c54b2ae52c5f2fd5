package hosttool

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decoded reads a file by its byte-order mark. One with no mark is left as it is.
func decoded(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// marked are the encodings that decoded knows, by their marks. Each writes its mark too.
var marked = map[string]encoding.Encoding{
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	"\xef\xbb\xbf": unicode.UTF8BOM,
}

// encodingOf is how to write back a file that begins with start.
func encodingOf(start string) encoding.Encoding {
	for mark, e := range marked {
		if strings.HasPrefix(start, mark) {
			return e
		}
	}
	return encoding.Nop
}

// convertHint names no encoding, since any would be a guess.
func convertHint(p place) string {
	return fmt.Sprintf(`find its encoding, then use exec: iconv -f ENCODING -t UTF-8 "$%s/%s"`, p.mount.Variable, printableName(p.name))
}
