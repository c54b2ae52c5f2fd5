package hosttool

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/secret"
)

const (
	maxMatches = 500
	maxContext = 50  // lines on each side of a match
	matchChars = 400 // shown of a line that matches
	// A match in a line longer than this may take long enough to need stopping.
	quickLineBytes = 2 << 10
)

type grepArguments struct {
	Pattern        string `json:"pattern"`
	Path           string `json:"path"`
	Glob           string `json:"glob"`
	IgnoreCase     bool   `json:"ignore_case"`
	Context        int    `json:"context"`
	Count          bool   `json:"count"`
	IncludeIgnored bool   `json:"include_ignored"`
}

// query is what is looked for.
type query struct {
	pattern *regexp.Regexp
	needles needles
	mayMiss bool // a match, in a file that is not UTF-8
	secrets func(place) secret.Set
}

// scanner looks for it in one file at a time.
type scanner struct {
	query
	reader *lineReader
	room   []byte
}

func (q query) newScanner() *scanner { return &scanner{query: q, reader: newLineReader()} }

type grepSearch struct {
	search
	query
	args grepArguments

	unread                int // files, apart from what the walk has missed
	matches, shown, files int
	binary, long          int
	garbled               []place // files that are not UTF-8, where that matters
}

func (f files) grep(ctx context.Context, args grepArguments, seen *event.Seen) (string, error) {
	pattern, err := args.compile()
	if err != nil {
		return "", err
	}
	starts, err := f.find(cmp.Or(args.Path, "/workspace"))
	if err != nil {
		return "", err
	}
	defer starts.close()

	s := grepSearch{args: args, query: query{pattern: pattern, needles: needlesOf(pattern), mayMiss: !isASCII(args.Pattern), secrets: f.secrets}}
	s.search = search{page: page{limit: maxMatches}, selects: args.selects, all: args.IncludeIgnored}
	viewer := s.newScanner()
	defer viewer.reader.close()
	show := func(p place) tally { return viewer.scanFile(ctx, p, &fileView{grepSearch: &s, name: p.String()}) }
	for _, start := range starts {
		if info, err := start.root.Stat(start.name); err != nil {
			return "", start.explain(err)
		} else if info.IsDir() {
			s.sift(ctx, start, func(p place, t tally) {
				if t.matches > 0 && !args.Count && !s.full && ctx.Err() == nil {
					t = show(p)
				}
				s.count(p, t)
			})
			continue
		}
		t := show(start)
		if s.count(start, t); t.err != nil {
			return "", t.err
		}
	}
	s.missed += s.unread

	if last := starts[len(starts)-1]; last.mount.Path == "/workspace" && ctx.Err() == nil && s.ignored.total <= maxExcepted {
		*seen = event.Seen{Path: last.name, Glob: args.globFrom(last), Except: s.ignored.paths}
	}
	switch total := fmt.Sprintf("%s%s in %s", atLeast(ctx), count(s.matches, "line"), count(s.files, "file")); {
	case s.full && args.Count:
		s.note("cut: there are more matches: %s in all; narrow the pattern or the path", total)
	case s.full:
		s.note("cut: there are more matches: these are %d of %s; narrow the pattern or the path, or set count", s.shown, total)
	case s.matches == 0 && ctx.Err() == nil:
		s.note("no line in %s matches", starts)
	case args.Count:
		s.note("%s in all", total)
	}
	if s.binary > 0 {
		s.note("%s skipped", count(s.binary, "binary file"))
	}
	if len(s.garbled) > 0 {
		s.note("not UTF-8: %s, such as %s, where only ASCII is matched and shown rightly; %s", count(len(s.garbled), "file"), s.garbled[0], convertHint(s.garbled[0]))
	}
	if s.long > 0 {
		s.note("cut: only the first %d bytes of %s were searched", maxLineBytes, count(s.long, "long line"))
	}
	return s.finish(ctx, f.timeout), nil
}

func (args grepArguments) compile() (*regexp.Regexp, error) {
	switch {
	case args.Pattern == "":
		return nil, missing("pattern")
	case len(args.Pattern) > maxPatternBytes:
		return nil, tool.Invalid(`argument "pattern" has more than %d bytes`, maxPatternBytes)
	case args.Context < 0 || args.Context > maxContext:
		return nil, tool.Invalid(`argument "context" must be from 0 to %d`, maxContext).WithHint("for more, use read_file")
	}
	if err := checkGlob("glob", args.Glob); err != nil {
		return nil, err
	}
	flags := ""
	if args.IgnoreCase {
		flags = "(?i)"
	}
	pattern, err := regexp.Compile(flags + args.Pattern)
	if err != nil {
		return nil, tool.Invalid(`argument "pattern": %v`, err).WithHint(`use RE2 syntax, and escape a literal ( [ { or + with \`)
	}
	return pattern, nil
}

func (args grepArguments) selects(p place, rel string, entry fs.DirEntry) bool {
	switch glob := expand(args.Glob); {
	case !entry.Type().IsRegular():
		return false
	case glob == "":
		return true
	case path.IsAbs(glob):
		return doublestar.MatchUnvalidated(glob, p.String())
	case strings.Contains(glob, "/"):
		return doublestar.MatchUnvalidated(strings.TrimPrefix(glob, "./"), rel)
	default:
		return doublestar.MatchUnvalidated(glob, path.Base(rel))
	}
}

// globFrom is the glob of a search that starts there, for paths in the workspace.
func (args grepArguments) globFrom(start place) string {
	switch glob := expand(args.Glob); {
	case glob == "" || path.IsAbs(glob):
		return strings.TrimPrefix(glob, "/workspace/")
	case strings.Contains(glob, "/"):
		return path.Join(start.name, glob)
	default:
		return "**/" + glob
	}
}

func (s *scanner) scanFile(ctx context.Context, p place, view *fileView) tally {
	file, _, err := p.open()
	if err != nil {
		return tally{err: err}
	}
	defer file.Close()
	return s.scan(ctx, p, textfile.Reader(file), view)
}

// scan also gives the lines to view, if there is one.
func (s *scanner) scan(ctx context.Context, p place, text io.Reader, view *fileView) (t tally) {
	if !s.reader.start(s.secrets(p).Reader(text)) {
		return tally{binary: true}
	}
	err := s.reader.each(ctx, func(l line) bool {
		if l.cut {
			t.long++
		}
		at := s.find(ctx, l.text)
		if at != nil {
			t.matches++
		}
		if view != nil && !view.args.Count && !view.full {
			view.take(l, at)
		}
		t.garbled = t.garbled || (s.mayMiss && !l.cut && !utf8.Valid(l.text))
		return true
	})
	if t.garbled = t.garbled || view != nil && view.garbled; err != nil && ctx.Err() == nil {
		t.err = p.explain(err)
	}
	return t
}

func (s *grepSearch) count(p place, t tally) {
	if s.long += t.long; t.binary {
		s.binary++
	}
	if t.err != nil {
		s.unread++
	}
	if t.garbled {
		s.garbled = append(s.garbled, p)
	}
	if t.matches > 0 {
		s.matches, s.files = s.matches+t.matches, s.files+1
		if s.args.Count {
			s.add(fmt.Sprintf("%s:%d", p, t.matches))
		}
	}
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// fileView shows one file's matches as path:line:text, and the lines around them as path-line-text.
type fileView struct {
	*grepSearch
	name      string
	before    []line // not shown, unless a match comes soon
	lastMatch int
	lastShown int
	garbled   bool
}

func (v *fileView) take(l line, match []int) {
	switch {
	case match != nil:
		for _, earlier := range v.before {
			v.show(earlier, '-', 0)
		}
		if v.before, v.lastMatch = nil, l.number; v.show(l, ':', match[0]) {
			v.shown++
		}
	case v.lastMatch > 0 && l.number-v.lastMatch <= v.args.Context:
		v.show(l, '-', 0)
	case v.args.Context > 0:
		l.text = bytes.Clone(firstChars(l.text, matchChars+1))
		v.before = append(v.before[max(0, len(v.before)+1-v.args.Context):], l)
	}
}

func (v *fileView) show(l line, mark rune, at int) bool {
	if v.args.Context > 0 && len(v.lines) > 0 && (v.lastShown == 0 || l.number > v.lastShown+1) {
		v.add("--")
	}
	v.lastShown, v.garbled = l.number, v.garbled || (!l.cut && !utf8.Valid(l.text))
	return v.add(fmt.Sprintf("%s%c%d%[2]c%[4]s", v.name, mark, l.number, around(l.text, at)))
}

func (s *scanner) find(ctx context.Context, text []byte) []int {
	if !s.needles.in(text, &s.room) {
		return nil
	}
	if _, literal := s.pattern.LiteralPrefix(); literal || len(text) <= quickLineBytes {
		return s.pattern.FindIndex(text)
	}
	if at := s.pattern.FindReaderIndex(stoppable{ctx, bytes.NewReader(text)}); ctx.Err() == nil {
		return at
	}
	return nil
}

// stoppable is a text that ends early when its context does.
type stoppable struct {
	ctx  context.Context
	text *bytes.Reader
}

func (s stoppable) ReadRune() (rune, int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return s.text.ReadRune()
}

// around is a whole line, or the part of a long one where its match begins.
func around(text []byte, at int) string {
	if len(firstChars(text, matchChars)) == len(text) {
		return printable(text)
	}
	from := at - len(lastChars(text[:at], matchChars/4))
	part := firstChars(text[from:], matchChars)
	shown := printable(part)
	if from > 0 {
		shown = "[cut]" + shown
	}
	if from+len(part) < len(text) {
		shown += "[cut]"
	}
	return shown
}
