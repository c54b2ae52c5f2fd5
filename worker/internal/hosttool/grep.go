package hosttool

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/tool"
)

const (
	maxMatches = 500
	matchChars = 400 // shown of a line that matches
	// A match in a line longer than this may take long enough to need stopping.
	quickLineBytes = 2 << 10
)

type grepArguments struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	IgnoreCase bool   `json:"ignore_case"`
}

type grepSearch struct {
	search
	pattern *regexp.Regexp
	reader  *lineReader
	secrets secret.Set
	binary  int
	long    int
}

func (f files) grep(ctx context.Context, args grepArguments) (string, error) {
	pattern, err := args.compile()
	if err != nil {
		return "", err
	}
	start, err := f.locate(cmp.Or(args.Path, "/workspace"))
	if err != nil {
		return "", err
	}
	defer start.Close()
	info, err := start.root.Stat(start.name)
	if err != nil {
		return "", start.explain(err)
	}

	s := grepSearch{search: search{page: page{limit: maxMatches}}, pattern: pattern, reader: newLineReader(), secrets: f.secrets}
	defer s.reader.close()
	if info.IsDir() {
		s.walk(ctx, start, func(p place, rel string, entry fs.DirEntry) {
			if entry.Type().IsRegular() && args.selects(p, rel) && s.searchFile(ctx, p) != nil {
				s.missed++
			}
		})
	} else if err := s.searchFile(ctx, start); err != nil {
		return "", err
	}

	if len(s.lines) == 0 && ctx.Err() == nil {
		s.note("no line in %s matches", start)
	}
	if s.binary > 0 {
		s.note("%s skipped", count(s.binary, "binary file"))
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

func (args grepArguments) selects(p place, rel string) bool {
	switch glob := expand(args.Glob); {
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

func (s *grepSearch) searchFile(ctx context.Context, p place) error {
	file, _, err := p.open()
	if err != nil {
		return err
	}
	defer file.Close()
	if !s.reader.start(s.secrets.Reader(file)) {
		s.binary++
		return nil
	}
	err = s.reader.each(ctx, func(l line) bool {
		if l.cut {
			s.long++
		}
		at := s.find(ctx, l.text)
		return at == nil || s.add(fmt.Sprintf("%s:%d:%s", p, l.number, around(l.text, at[0])))
	})
	if err != nil && ctx.Err() == nil {
		return p.explain(err)
	}
	return nil
}

func (s *grepSearch) find(ctx context.Context, text []byte) []int {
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
