package tool

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Whether a call says that it sends more than a read over HTTP. Where that is in doubt, it does.

// A script is read inside this many others, as in sh -c "…", and up to this length. The parser recurses.
const (
	maxNesting = 3
	maxScript  = 32 << 10
)

// computed stands for a part of a word that only the shell knows.
const computed = "$_"

func reads(method string) bool {
	return slices.Contains([]string{"GET", "HEAD", "OPTIONS"}, strings.ToUpper(method))
}

func fetchWrites(method, body string) bool { return body != "" || (method != "" && !reads(method)) }

// scriptWrites looks at each use of curl and wget, also behind another program and in quoted scripts.
func scriptWrites(script string, nesting int) bool {
	if plain := unquote.Replace(script); !strings.Contains(plain, "curl") && !strings.Contains(plain, "wget") {
		return false
	} else if nesting > maxNesting || len(script) > maxScript {
		return true
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		// A shell runs the lines before the one that it cannot read. Quoted text may be no script at all.
		return nesting == 0 || commandWrites(strings.Fields(unquote.Replace(script)))
	}
	for node := range syntax.Preorder(file) {
		switch n := node.(type) {
		case *syntax.CallExpr:
			words := make([]string, len(n.Args))
			for i, word := range n.Args {
				words[i] = spelling(word.Parts)
			}
			if commandWrites(words) {
				return true
			}
		case *syntax.Word:
			if text := spelling(n.Parts); strings.ContainsAny(text, " \t\n") && scriptWrites(text, nesting+1) {
				return true
			}
		}
	}
	return false
}

var unescape = strings.NewReplacer("\\\n", "", `\`, "")

func spelling(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape.Replace(p.Value))
		case *syntax.SglQuoted:
			text.WriteString(p.Value)
		case *syntax.DblQuoted:
			text.WriteString(spelling(p.Parts))
		default:
			text.WriteString(computed)
		}
	}
	return text.String()
}

func commandWrites(words []string) bool {
	after := func(program string) []string {
		if i := slices.IndexFunc(words, func(word string) bool { return path.Base(word) == program }); i >= 0 {
			return words[i+1:]
		}
		return nil
	}
	return curlWrites(after("curl")) || wgetWrites(after("wget"))
}

// curlValued are curl's short options that take a value.
const curlValued = "AbcCdDeEFHKmoPQrtTuUwxXyYz"

func curlWrites(args []string) bool {
	var data, query, several bool
	for _, o := range options(args, curlValued) {
		o.name = strings.TrimPrefix(o.name, "expand-")
		switch {
		case o.is("F", "form", "form-string", "T", "upload-file", "json", "Q", "quote", "K", "config"), o.is("X", "request") && !reads(o.value):
			return true
		case o.is("d", "data-ascii", "data-binary", "data-raw", "data-urlencode"):
			data = true
		case o.is("G", "get"):
			query = true
		case o.is(":", "next", "no-get"):
			several = true
		}
	}
	return data && (!query || several)
}

// wgetValued are wget's short options that take a value.
const wgetValued = "aABDeiIlnoOPQRtTUwX"

func wgetWrites(args []string) bool {
	return slices.ContainsFunc(options(args, wgetValued), func(o option) bool {
		return o.is("post-data", "post-file", "body-data", "body-file", "config") || (o.is("method") && !reads(o.value)) ||
			(o.is("e", "execute") && !strings.HasPrefix(o.value, "robots"))
	})
}

// option is one of a command line. A long one has the next word as its value, whether or not it takes one.
type option struct {
	name, value string
	long        bool
}

// is accepts a long name that is cut short, as both programs do.
func (o option) is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return o.long == (len(name) > 1) && o.name != "" && strings.HasPrefix(name, o.name)
	})
}

func options(args []string, valued string) (all []option) {
	args = append(slices.Clip(args), "")
	for i := 0; i < len(args)-1; i++ {
		if long, ok := strings.CutPrefix(args[i], "--"); ok {
			name, value, joined := strings.Cut(long, "=")
			if !joined {
				value = args[i+1]
			}
			all = append(all, option{name, value, true})
			continue
		}
		letters, short := strings.CutPrefix(args[i], "-")
		for ; short && letters != ""; letters = letters[1:] {
			o := option{name: letters[:1]}
			if strings.Contains(valued, o.name) {
				if o.value, short = letters[1:], false; o.value == "" {
					i++
					o.value = args[i]
				}
			}
			all = append(all, o)
		}
	}
	return all
}
