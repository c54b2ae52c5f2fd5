package hosttool

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/base/fault"
)

const maxPaths = 1000

type globArguments struct {
	Pattern        string `json:"pattern"`
	Path           string `json:"path"`
	IncludeIgnored bool   `json:"include_ignored"`
}

func (f files) glob(ctx context.Context, args globArguments) (string, error) {
	if args.Pattern == "" {
		return "", missing("pattern")
	}
	pattern := expand(args.Pattern)
	if err := checkGlob("pattern", pattern); err != nil {
		return "", err
	}
	base, pattern := doublestar.SplitPattern(pattern)
	if !path.IsAbs(base) {
		base = cmp.Or(args.Path, "/workspace") + "/" + base
	}
	starts, err := f.find(base)
	if err != nil {
		return "", err
	}
	defer starts.close()

	s, total := search{page: page{limit: maxPaths}, all: args.IncludeIgnored}, 0
	if !strings.Contains(pattern, "**") {
		s.depth = 1 + strings.Count(pattern, "/")
	}
	s.selects = func(_ place, rel string, _ fs.DirEntry) bool { return doublestar.MatchUnvalidated(pattern, rel) }
	for _, start := range starts {
		if info, err := start.root.Stat(start.name); err != nil {
			return "", start.explain(err)
		} else if !info.IsDir() {
			return "", fault.New("file_not_found", "%s is not a folder", start)
		}
		s.walk(ctx, start, func(p place) {
			total++
			s.add(p.String())
		})
	}
	switch {
	case s.full:
		s.note("cut: there are more matches: these are %d of %s%d; narrow the pattern or the path", len(s.lines), atLeast(ctx), total)
	case total > 0 || ctx.Err() != nil:
	case s.depth > 0:
		s.note("no file in %s matches; put **/ in the pattern to search at every depth", starts)
	default:
		s.note("no file in %s matches", starts)
	}
	return s.finish(ctx, f.timeout), nil
}
