package hosttool

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxChars is about how much text one result holds.
const maxChars = 30_000

// printable turns each NUL, and each byte that is not UTF-8, into U+FFFD.
func printable(raw []byte) string {
	return strings.Map(func(r rune) rune {
		if r == 0 {
			return utf8.RuneError
		}
		return r
	}, string(raw))
}

// printableName keeps a file's name to one line, so that it cannot pose as a
// second result.
func printableName(name string) string { return oneLine.Replace(printable([]byte(name))) }

var oneLine = strings.NewReplacer("\n", `\n`, "\r", `\r`)

func firstChars(raw []byte, n int) []byte {
	end := 0
	for ; n > 0 && end < len(raw); n-- {
		_, size := utf8.DecodeRune(raw[end:])
		end += size
	}
	return raw[:end]
}

func lastChars(raw []byte, n int) []byte {
	start := len(raw)
	for ; n > 0 && start > 0; n-- {
		_, size := utf8.DecodeLastRune(raw[:start])
		start -= size
	}
	return raw[start:]
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// page collects a result's lines until it has limit of them, or maxChars.
type page struct {
	limit int
	lines []string
	chars int
	full  bool // a line was turned away
}

func (p *page) add(line string) bool {
	chars := p.chars + utf8.RuneCountInString(line) + 1
	if p.full = p.full || len(p.lines) >= p.limit || chars > maxChars; !p.full {
		p.lines, p.chars = append(p.lines, line), chars
	}
	return !p.full
}

// note adds a remark of the tool's own, which the limits do not count.
func (p *page) note(format string, args ...any) {
	p.lines = append(p.lines, "["+fmt.Sprintf(format, args...)+"]")
}

func (p *page) String() string { return strings.Join(p.lines, "\n") }
