package worker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/skill/bundle"
)

const maxMatchChars = 240

type skillArguments struct {
	Name     string `json:"name"`
	Resource string `json:"resource"`
	Query    string `json:"query"`
	Page     int    `json:"page"`
}

// reads reports whether the call asks for more than the instructions.
func (a skillArguments) reads() bool { return a.Resource != "" || a.Query != "" || a.Page > 1 }

func (p *provider) tool() tool.Tool {
	return tool.New(tool.Skill, tool.None, func(ctx context.Context, _ tool.Call, args skillArguments) (tool.Result, error) {
		l := &loading{provider: p}
		result, err := l.answer(ctx, args)
		events := l.failed(args.Name, event.InvokedByModel, err)
		if result, err = told(result, err); events != nil && (!args.reads() || !p.loaded(args.Name)) {
			result.Events = events
		}
		return result, err
	})
}

// answer loads a skill before it shows any of its files, so that reading one gets round neither the audit nor allowed-tools.
func (l *loading) answer(ctx context.Context, args skillArguments) (tool.Result, error) {
	s, err := l.choose(args.Name)
	if err != nil {
		return tool.Result{}, err
	}
	var read string
	if args.reads() {
		if read, err = l.read(s, args); err != nil {
			return tool.Result{}, err
		}
	} else if l.state.Attached(s.Name) {
		return tool.Result{Text: fmt.Sprintf("Skill %q is already loaded: its instructions are earlier in this conversation.", s.Name)}, nil
	}
	if err := l.plan(ctx, s, event.InvokedByModel); err != nil {
		return tool.Result{}, err
	}
	events, err := l.finish()
	if args.reads() {
		if events = append(events, event.SkillRead{Name: s.Name, Revision: s.Revision, Resource: args.Resource, Query: args.Query, Page: args.Page}); l.text.Len() > 0 {
			read = "\n\n" + read
		}
	}
	return tool.Result{Text: l.text.String() + read, Apart: event.Skills, Events: events}, err
}

func (p *provider) read(s frozenSkill, args skillArguments) (string, error) {
	switch {
	case args.Resource != "" && args.Query != "":
		return "", refuse(tool.Invalid(`give "resource" or "query", not both`))
	case args.Query != "":
		return onePage(paginate(p.search(s.files, args.Query), p.pageChars()), args.Page)
	case args.Resource != "":
		text, err := p.resource(s, args.Resource)
		if err != nil {
			return "", refuse(err)
		}
		return onePage(paginate(text, p.pageChars()), args.Page)
	}
	return onePage(p.bodyPages(s), args.Page)
}

// resource looks a path up among the bundle's files, and never on the disk.
func (p *provider) resource(s frozenSkill, name string) (string, error) {
	name = strings.TrimPrefix(name, "/skills/"+s.Name+"/")
	if slices.Contains(strings.Split(name, "/"), "..") || !fs.ValidPath(path.Clean(name)) || strings.ContainsAny(name, "\\\x00") {
		return "", fault.New("skill_resource_invalid", "%.200q is not a path inside the skill", name).WithHint("give one from the skill's folder, such as references/notes.md")
	}
	f, found := s.files.Find(path.Clean(name))
	text, isText := textOf(f.Content)
	switch {
	case !found:
		paths := make([]string, len(s.files))
		for i, f := range s.files {
			paths[i] = f.Path
		}
		return "", fault.New("skill_resource_not_found", "skill %q has no file %.200q", s.Name, name).WithHint("it has %s", shorten(strings.Join(paths, ", "), 1000))
	case len(f.Content) > p.rules.ResourceBytes:
		return "", fault.New("skill_resource_too_large", "%s has %d bytes, and the limit is %d", f.Path, len(f.Content), p.rules.ResourceBytes).
			WithHint("load the skill, and search the file in /skills/%s", s.Name)
	case !isText:
		return "", fault.New("skill_resource_binary", "%s is not UTF-8 text", f.Path).WithHint("load the skill, and use the file in a command, from $SKILLS/%s", s.Name)
	case text == "":
		return "(the file is empty)", nil
	}
	return text, nil
}

// textOf reads a file by its byte-order mark, and as UTF-8 if it has none.
func textOf(content []byte) (text string, ok bool) {
	content, err := io.ReadAll(textfile.Reader(bytes.NewReader(content)))
	return string(content), err == nil && utf8.Valid(content) && bytes.IndexByte(content, 0) < 0
}

// search lists the lines that hold every word of the query, in the order of the paths, and says what it left out.
func (p *provider) search(files bundle.Bundle, query string) string {
	words := strings.Fields(strings.ToLower(query))
	var out strings.Builder
	matches, searched, skipped := 0, 0, 0
	for _, f := range files {
		text, isText := "", false
		if searched < p.rules.SearchFiles && len(f.Content) <= p.rules.SearchFileBytes {
			text, isText = textOf(f.Content)
		}
		if !isText {
			skipped++
			continue
		}
		searched++
		number := 0
		for line := range strings.Lines(text) {
			lower := strings.ToLower(line)
			if number++; slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(lower, word) }) {
				continue
			}
			if matches++; matches <= p.rules.SearchMatches {
				fmt.Fprintf(&out, "%s:%d: %s\n", f.Path, number, shorten(strings.TrimSpace(line), maxMatchChars))
			}
		}
	}
	if matches == 0 {
		out.WriteString("No line has all of those words.\n")
	} else if matches > p.rules.SearchMatches {
		fmt.Fprintf(&out, "(stopped after %d matches of %d; add a word to the query)\n", p.rules.SearchMatches, matches)
	}
	if skipped > 0 {
		fmt.Fprintf(&out, "(files not searched: %d, which are binary, over %d bytes, or after the first %d)", skipped, p.rules.SearchFileBytes, p.rules.SearchFiles)
	}
	return out.String()
}
