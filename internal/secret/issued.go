package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// issued are the places in a response at which a target hands out a credential. The last group that matches is the value.
var issued = []*regexp.Regexp{
	regexp.MustCompile(`(?i)set-cookie["']?: *["']?[^=\s;]+="?([^\s;"',]{8,})`),
	regexp.MustCompile(`(?m)^\S+\t(?:TRUE|FALSE)\t\S+\t(?:TRUE|FALSE)\t\d+\t\S+\t(\S{8,})`), // a cookie jar
	regexp.MustCompile(`(?i)\b(?:bearer|authorization: *(?:basic|token)) +([\w.+/~=-]{12,})`),
	regexp.MustCompile(`(?i)(?:token|session|session_?id|sessid|\bsid|jwt|api[-_]?key|secret|auth)\\?["']? *[:=] *\\?["']?([\w.+/~=%|-]{12,})`),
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
	for _, pattern := range issued {
		for _, m := range pattern.FindAllStringSubmatch(text, -1) {
			// A name in a page's script has no digit.
			if value := m[1]; !Weak(value) && !strings.HasPrefix(value, "standin-") && (strings.ContainsAny(value, "0123456789") || pattern != issued[len(issued)-1]) {
				add(value)
			}
		}
	}
	shaped([]byte(text), func(start, end int, _ string) { add(text[start:end]) })
	return values
}
