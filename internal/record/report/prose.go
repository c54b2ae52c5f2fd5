package report

import (
	"regexp"
	"strconv"
	"strings"
)

// block is a piece of running text. Of what a model or an operator wrote, only paragraphs, lists and code keep a meaning.
type block struct {
	Kind  string // "heading", "p", "lead", "caption", "pre", "ol" or "ul"
	Text  string
	Items []string
	Start int // of an "ol"
}

var (
	listItem = regexp.MustCompile(`^\s*(?:(\d{1,4})[.)]|[-*•])\s+(.*)`)
	heading  = regexp.MustCompile(`^#{1,6} +`)
	emphasis = regexp.MustCompile(`(^|[\s(])\*\*(\pL[^*\n]*)\*\*`)
	codeSpan = regexp.MustCompile("`[^`\n]+`")
)

func prose(text string) (all []block) {
	var open *block
	begin := func(b block) { all = append(all, b); open = &all[len(all)-1] }
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \r\n")
		fence, item := strings.HasPrefix(strings.TrimSpace(line), "```"), listItem.FindStringSubmatch(line)
		inCode, inList := open != nil && open.Kind == "pre", open != nil && open.Items != nil
		switch {
		case fence && inCode, line == "" && !inCode:
			open = nil
		case fence:
			begin(block{Kind: "pre"})
		case inCode:
			open.Text += line + "\n"
		case item != nil:
			kind := map[bool]string{true: "ul", false: "ol"}[item[1] == ""]
			if start, _ := strconv.Atoi(item[1]); !inList || open.Kind != kind {
				begin(block{Kind: kind, Start: start})
			}
			open.Items = append(open.Items, item[2])
		case inList && line[0] <= ' ':
			open.Items[len(open.Items)-1] += line
		case open != nil && !inList:
			open.Text += "\n" + line
		default:
			begin(block{Kind: "p", Text: heading.ReplaceAllString(line, "")})
		}
	}
	return all
}

// spans cuts a line into words and code.
func spans(text string) (all []cell) {
	done := 0
	words := func(s string) cell { return plain(emphasis.ReplaceAllString(s, "$1$2")) }
	for _, at := range codeSpan.FindAllStringIndex(text, -1) {
		all, done = append(all, words(text[done:at[0]]), code(text[at[0]+1:at[1]-1])), at[1]
	}
	return append(all, words(text[done:]))
}
