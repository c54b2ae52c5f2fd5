package egress

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// requests are those of an entry. What is empty is no limit.
type requests struct {
	method string
	target string // the path and the query, in their one spelling
	path   *regexp.Regexp
	query  url.Values
}

// partial reports whether it names only some of a host's requests.
func (r requests) partial() bool { return r.method != "" || r.target != "" }

// parseRequests reads what follows an entry's host. A fragment never reaches a server, and so is left out.
func (r *requests) parseRequests(text string, denied bool) (err error) {
	text, _, _ = strings.Cut(text, "#")
	text, query, _ := strings.Cut(text, "?")
	if r.query, err = url.ParseQuery(query); err != nil || strings.Contains(query, "*") {
		return unclear("its query cannot be read", `write ?name=value with no "*", or leave the query out`)
	}
	// A "*" that was escaped is no wildcard, and could not be told from one later.
	text, err = url.PathUnescape(strings.NewReplacer("%2a", "%", "%2A", "%").Replace(text))
	if err != nil || strings.ContainsAny(text, `\;?#%{}<>`) || strings.ContainsFunc(text, unicode.IsControl) || slices.Contains(strings.Split(text, "/"), "..") {
		return unclear("its path could be read in more than one way", `write the path plainly, with "*" for any text`)
	}
	text = path.Clean("/" + text)
	for strings.HasSuffix(text, "/*") { // a path covers all below it anyway
		text = strings.TrimSuffix(text, "/*")
	}
	var pattern, spelt strings.Builder
	for _, c := range []byte(strings.TrimSuffix(text, "/")) {
		switch plain, escaped := string(rune(c)), url.PathEscape(string([]byte{c})); {
		case c == '*':
			pattern.WriteString(".*")
			spelt.WriteByte(c)
		case c == '/' || escaped == plain:
			pattern.WriteString(regexp.QuoteMeta(plain))
			spelt.WriteByte(c)
		default:
			pattern.WriteString("(?:" + regexp.QuoteMeta(plain) + "|(?i:" + escaped + "))")
			spelt.WriteString(escaped)
		}
	}
	if r.target = spelt.String(); r.target != "" && denied { // servers also answer to /RESET, /reset.json and /reset::$DATA
		r.path = regexp.MustCompile("(?is)^" + pattern.String() + "($|[/.:])")
	} else if r.target != "" {
		r.path = regexp.MustCompile("(?s)^" + pattern.String() + "($|/)")
	}
	if len(r.query) > 0 {
		r.target = "/" + strings.TrimPrefix(r.target, "/") + "?" + r.query.Encode()
	}
	return nil
}

// hasPath compares bytes, as a server does, so each is given to the pattern as a character.
func (r requests) hasPath(reading string) bool {
	if r.path == nil {
		return true
	}
	var chars strings.Builder
	for _, c := range []byte(reading) {
		chars.WriteRune(rune(c))
	}
	return r.path.MatchString(chars.String())
}

// maxReadings is far above what any honest path has.
const maxReadings = 500

// readings returns all that servers, and chains of them, might take the paths to be, or nil if that is too many.
func readings(paths []string) []string {
	all := slices.Clone(paths)
	for i := 0; i < len(all); i++ {
		for _, read := range habits {
			if reading := "/" + strings.TrimPrefix(read(all[i]), "/"); !slices.Contains(all, reading) {
				all = append(all, reading)
			}
		}
		if len(all) > maxReadings {
			return nil
		}
	}
	return all
}

// habits are the things that some server does to a path.
var habits = []func(string) string{
	Unescape,
	dropDots,
	norm.NFKC.String,
	replacing(`\\`, "/"),
	replacing(`//+`, "/"),
	replacing(`;[^/]*`, ""),
	replacing(`(?s)[\x00?#].*`, ""),
	replacing(`^//+[^/]*`, ""),               // taken for a URL with a host
	replacing(`([^/. ])[. ]+(/|$)`, "$1$2"),  // as on Windows
	replacing(`(?i)/\([a-z]\([^/]*\)\)`, ""), // a session of ASP.NET
	replacing(`[\pC\pZ\x{FFFD}]+`, ""),       // trimmed, or dropped as URL parsers do
	strings.NewReplacer("\xc0\xae", ".", "\xc0\xaf", "/", "\xc1\x9c", `\`, "ı", "i", "İ", "i").Replace, // overlong, or alike in capitals
}

func replacing(pattern, with string) func(string) string {
	compiled := regexp.MustCompile(pattern)
	return func(text string) string { return compiled.ReplaceAllString(text, with) }
}

var escape = regexp.MustCompile(`%(?:[uU][[:xdigit:]]{4}|[[:xdigit:]]{2})`)

// Unescape passes over what is no escape, where url.PathUnescape would give up.
func Unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(one string) string {
		code, _ := strconv.ParseUint(strings.TrimLeft(one, "%uU"), 16, 16)
		if len(one) == 3 {
			return string([]byte{byte(code)})
		}
		return string(rune(code))
	})
}

// dropDots keeps empty segments, as RFC 3986 does and path.Clean does not.
func dropDots(text string) string {
	var kept []string
	for segment := range strings.SplitSeq(strings.TrimPrefix(text, "/"), "/") {
		if segment == ".." {
			kept = kept[:max(len(kept)-1, 0)]
		} else if segment != "." {
			kept = append(kept, segment)
		}
	}
	return "/" + strings.Join(kept, "/")
}
