package worker

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/internal/run/tool"
)

// pageChars leaves a paged skill's first page room for others beside it.
func (p *provider) pageChars() int { return max(1, p.rules.InstructionChars/2) }

// paginate cuts text into pages of at most chars characters, at the end of a line where one is near.
func paginate(text string, chars int) (pages []string) {
	for {
		end := 0
		for n := 0; n < chars && end < len(text); n++ {
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
		}
		if end == len(text) {
			return append(pages, text)
		}
		if line := strings.LastIndexByte(text[:end], '\n'); line > end/2 {
			end = line + 1
		}
		pages, text = append(pages, text[:end]), text[end:]
	}
}

func onePage(pages []string, number int) (string, error) {
	switch number = max(number, 1); {
	case number > len(pages):
		return "", refuse(tool.Invalid("there is no page %d: the last is %d", number, len(pages)))
	case len(pages) == 1:
		return pages[0], nil
	case number == len(pages):
		return fmt.Sprintf("%s\n(page %d of %[2]d)", pages[number-1], number), nil
	}
	return fmt.Sprintf("%s\n(page %d of %d; for more, call again with \"page\": %d)", pages[number-1], number, len(pages), number+1), nil
}

// bodyPages has one page unless the body is over the whole budget.
func (p *provider) bodyPages(s frozenSkill) []string {
	if utf8.RuneCountInString(s.doc.Body) <= p.rules.InstructionChars {
		return []string{s.doc.Body}
	}
	return paginate(s.doc.Body, p.pageChars())
}
