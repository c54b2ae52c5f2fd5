package hosttool

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// needles are texts of which every match of a pattern has one. They are far
// quicker to look for than the pattern is. With none, anything may match.
type needles struct {
	texts [][]byte
	fold  bool // they are in lower case, and stand for any
}

func needlesOf(pattern *regexp.Regexp) (n needles) {
	parsed, _ := syntax.Parse(pattern.String(), syntax.Perl) // it has compiled
	for _, literal := range required(parsed) {
		text := string(literal.Rune)
		if !isASCII(text) {
			return needles{}
		}
		n.texts, n.fold = append(n.texts, []byte(text)), n.fold || literal.Flags&syntax.FoldCase != 0
	}
	for i := 0; n.fold && i < len(n.texts); i++ {
		n.texts[i] = bytes.ToLower(n.texts[i])
	}
	return n
}

// required returns literals of which every match has one.
func required(re *syntax.Regexp) (literals []*syntax.Regexp) {
	switch {
	case re.Op == syntax.OpLiteral:
		return []*syntax.Regexp{re}
	case re.Op == syntax.OpCapture, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Min > 0:
		return required(re.Sub[0])
	case re.Op == syntax.OpConcat:
		for _, sub := range re.Sub {
			if some := required(sub); shortest(some) > shortest(literals) {
				literals = some
			}
		}
	case re.Op == syntax.OpAlternate:
		for _, sub := range re.Sub {
			some := required(sub)
			if literals = append(literals, some...); some == nil {
				return nil
			}
		}
	}
	return literals
}

func shortest(literals []*syntax.Regexp) int {
	if literals == nil {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b *syntax.Regexp) int { return len(a.Rune) - len(b.Rune) }).Rune)
}

// in reports whether text may have a match. room is to work in.
func (n needles) in(text []byte, room *[]byte) bool {
	if n.fold {
		if bytes.ContainsRune(text, 'ſ') || bytes.ContainsRune(text, '\u212a') { // which match s and k
			return true
		}
		lower := slices.Grow((*room)[:0], len(text))[:len(text)]
		for i, c := range text {
			lower[i] = lowerCase[c]
		}
		text, *room = lower, lower
	}
	return n.texts == nil || slices.ContainsFunc(n.texts, func(needle []byte) bool { return bytes.Contains(text, needle) })
}

var lowerCase = func() (table [256]byte) {
	for c := range table {
		if table[c] = byte(c); 'A' <= c && c <= 'Z' {
			table[c] += 'a' - 'A'
		}
	}
	return table
}()

// touch reports whether a needle could lie in or across a marker such as [secret:github-pat:40] with one of these labels.
func (n needles) touch(labels []string) bool {
	markers := strings.ToLower("secret:" + strings.Join(labels, ": secret:") + ":")
	return slices.ContainsFunc(n.texts, func(needle []byte) bool {
		return bytes.ContainsAny(needle, "[]") || strings.Contains(markers, strings.TrimRight(strings.ToLower(string(needle)), "0123456789"))
	})
}
