package secret

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// handout is a place in a response at which a target hands out a credential.
type handout struct {
	words   []string       // in lower case, one of which it starts with
	pattern *regexp.Regexp // from the byte before that; its group is the value
	digit   bool           // the value has one, as a name in a page's script does not
}

var handouts = []handout{
	{words: []string{"set-cookie"}, pattern: regexp.MustCompile(`(?is)^.set-cookie["']?: *["']?[^=\s;]+="?([^\s;"',]{8,})`)},
	{words: []string{"\ttrue\t", "\tfalse\t"}, pattern: regexp.MustCompile(`^\S\t(?:TRUE|FALSE)\t\S+\t(?:TRUE|FALSE)\t\d+\t\S+\t(\S{8,})`)}, // a cookie jar
	{words: []string{"bearer", "authorization"}, pattern: regexp.MustCompile(`(?i)^\W(?:bearer|authorization: *(?:basic|token)) +([\w.+/~=-]{12,})`)},
	{
		words: []string{"token", "sess", "sid", "jwt", "api", "secret", "auth"}, digit: true,
		pattern: regexp.MustCompile(`(?is)^.(?:token|session|session_?id|sessid|\bsid|jwt|api[-_]?key|secret|auth)\\?["']? *[:=] *\\?["']?([\w.+/~=%|-]{12,})`),
	},
}

// each tries the pattern only at its words, since one that is tried everywhere takes a quarter of a second for each megabyte.
func (h handout) each(text, lower []byte, take func(value string)) {
	for _, word := range h.words {
		for at := 1; ; at++ {
			next := bytes.Index(lower[at:], []byte(word))
			if at += next; next < 0 {
				break
			}
			if m := h.pattern.FindSubmatchIndex(text[at-1:]); m != nil {
				take(string(text[at-1:][m[2]:m[3]]))
				at += m[1] - 2
			}
		}
	}
}

// Issued returns the cookies and tokens in what a target sent, in the spellings in which a program may send them back.
func Issued(text string) (values []string) {
	add := func(value string) {
		unescaped, _ := url.PathUnescape(value)
		for _, spelling := range []string{value, unescaped, url.QueryEscape(value), strings.ReplaceAll(value, "/", `\/`)} {
			if len(spelling) >= 8 && !slices.Contains(values, spelling) && len(values) < maxFound {
				values = append(values, spelling)
			}
		}
	}
	padded := []byte(" " + text)
	lower := bytes.Clone(padded)
	for i, c := range lower { // ASCII alone, so that each byte keeps its place
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	for _, h := range handouts {
		h.each(padded, lower, func(value string) {
			if !Weak(value) && !strings.HasPrefix(value, "standin-") && (!h.digit || strings.ContainsAny(value, "0123456789")) {
				add(value)
			}
		})
	}
	shaped(padded[1:], func(start, end int, _ string) { add(text[start:end]) })
	return values
}
