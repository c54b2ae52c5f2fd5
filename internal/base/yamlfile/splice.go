package yamlfile

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The parser tells where a node starts but not where it ends, so these functions
// guess. Each guess is parsed again before it is taken.

// maxBrackets bounds the guesses at which "]" closes a list.
const maxBrackets = 8

// withItem returns texts that may be the file with one more item in its list.
func (d *draft) withItem(item string) (tries []string) {
	list := d.list()
	switch {
	case list == nil:
		return []string{d.withNewList(item)}
	case list.Style&yaml.FlowStyle == 0:
		at := d.offset(lastLine(list)+1, 1)
		return []string{d.splice(at, at, strings.Repeat(" ", list.Column-1)+"- "+item+"\n")}
	}
	if len(list.Content) > 0 {
		item = ", " + item
	}
	for _, bracket := range d.brackets(list) {
		at := len(strings.TrimRight(d.text[:bracket], " \n,"))
		tries = append(tries, d.splice(at, at, item))
	}
	return tries
}

// withNewList writes the keys that are missing below the last that is there.
func (d *draft) withNewList(item string) string {
	at, indent := len(d.text), 0
	if n := len(d.found); n > 0 {
		last := d.found[n-1]
		at, indent = d.offset(max(last.key.Line, lastLine(last.value))+1, 1), last.key.Column+1
		if len(last.value.Content) > 0 {
			indent = last.value.Content[0].Column - 1
		}
	} else if d.root != nil {
		indent = d.root.Column - 1
	}
	var lines strings.Builder
	for _, key := range d.path[len(d.found):] {
		lines.WriteString(strings.Repeat(" ", indent) + key + ":\n")
		indent += 2
	}
	return d.splice(at, at, lines.String()+strings.Repeat(" ", indent)+"- "+item+"\n")
}

// withoutItem returns texts that may be the file without item i of its list.
func (d *draft) withoutItem(i int) (tries []string) {
	list := d.list()
	item := list.Content[i]
	lines := d.splice(d.offset(item.Line, 1), d.offset(lastLine(item)+1, 1), "")
	if list.Style&yaml.FlowStyle == 0 {
		return []string{lines}
	}
	if item.Line > list.Line {
		tries = append(tries, lines)
	}
	from := d.offset(item.Line, item.Column)
	if i+1 < len(list.Content) {
		next := list.Content[i+1]
		return append(tries, d.splice(from, d.offset(next.Line, next.Column), ""))
	}
	if before := strings.TrimRight(d.text[:from], " ,"); !strings.HasSuffix(before, "\n") {
		from = len(before) // else the "]" needs the item's indent
	}
	for _, bracket := range d.brackets(list) {
		tries = append(tries, d.splice(from, bracket, ""))
	}
	return tries
}

// brackets returns where the first few "]" are, from the start of the list's last item.
func (d *draft) brackets(list *yaml.Node) (offsets []int) {
	if n := len(list.Content); n > 0 {
		list = list.Content[n-1]
	}
	for at := d.offset(list.Line, list.Column); at < len(d.text) && len(offsets) < maxBrackets; at++ {
		if d.text[at] == ']' {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

func (d *draft) splice(from, to int, text string) string {
	return d.text[:from] + text + d.text[max(from, to):]
}

// offset finds a line and a column, both counted in characters from 1.
func (d *draft) offset(line, column int) (at int) {
	for text := range strings.Lines(d.text) {
		if line--; line < 1 {
			break
		}
		at += len(text)
	}
	for range column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[at:])
		at += size
	}
	return at
}

func lastLine(node *yaml.Node) int {
	if len(node.Content) == 0 {
		return node.Line
	}
	return lastLine(node.Content[len(node.Content)-1])
}
