package scan

import (
	"bytes"
	"iter"
	"path"
	"strings"

	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/skill/bundle"
)

// place says how near a piece of text is to being run.
type place int

const (
	inProse   place = iota // sentences and comments
	inExample              // fenced blocks and data files
	inScript
)

// syntax says how a language writes its strings and comments.
type syntax int

const (
	plain syntax = iota
	shell
	python // and the others whose comments start with #
	curly  // JavaScript, and the others whose comments start with //
)

// source is a text file.
type source struct {
	path string
	text string
	// flat is text in lower case and with spaces for line ends, byte for byte.
	flat string
	// The last answer of lineAt, from which the next is counted.
	offset, line int
	region       region
}

// region is a stretch of a source that has one place and one syntax.
type region struct {
	src        *source
	start, end int
	place      place
	syntax     syntax
	lead       int // where the text that introduces it starts
}

// readings returns the texts that f may be taken for. A shell knows nothing of
// UTF-16, so a script that starts with its mark is also read byte by byte.
func readings(f bundle.File) []*source {
	text, _ := textfile.Decode(f.Content)
	sources := []*source{newSource(f, text)}
	if bare := bytes.TrimLeft(f.Content, "\xfe\xff"); IsScript(f) && len(bare) < len(f.Content) {
		text, _ = textfile.Decode(bytes.ReplaceAll(bare, []byte{0}, nil))
		sources = append(sources, newSource(f, text))
	}
	return sources
}

func newSource(f bundle.File, text string) *source {
	// A shell skips NUL, so one within a word must not hide the word.
	text = strings.ReplaceAll(text, "\x00", "")
	src := &source{path: f.Path, text: text, flat: flatten(text), line: 1}
	src.region = region{src: src, end: len(text)}
	src.region.place, src.region.syntax = classify(f)
	return src
}

func flatten(text string) string {
	flat := []byte(text)
	for i, c := range flat {
		switch {
		case 'A' <= c && c <= 'Z':
			flat[i] += 'a' - 'A'
		case c == '\n', c == '\t', c == '\\' && i+1 < len(flat) && flat[i+1] == '\n':
			flat[i] = ' '
		}
	}
	return string(flat)
}

func (src *source) lineAt(offset int) int {
	if offset < src.offset {
		src.line -= strings.Count(src.text[offset:src.offset], "\n")
	} else {
		src.line += strings.Count(src.text[src.offset:offset], "\n")
	}
	src.offset = offset
	return src.line
}

// IsScript reports whether f is code: by its first line, its name or its run bit.
func IsScript(f bundle.File) bool {
	place, _ := classify(f)
	return place == inScript
}

func classify(f bundle.File) (place, syntax) {
	name := strings.ToLower(path.Base(f.Path))
	ext := strings.TrimPrefix(path.Ext(name), ".")
	if first, _, _ := strings.Cut(string(f.Content[:min(len(f.Content), 128)]), "\n"); strings.HasPrefix(first, "#!") {
		for _, word := range strings.FieldsFunc(first, func(r rune) bool { return r < 'a' || r > 'z' }) {
			if s := syntaxOf(word); s != plain {
				return inScript, s
			}
		}
		return inScript, shell
	}
	if s := syntaxOf(ext); s != plain {
		return inScript, s
	}
	switch ext {
	case "md", "markdown", "mdx", "mdc", "rst", "adoc", "txt":
		return inProse, plain
	case "":
		if f.Executable || syntaxOf(name) != plain {
			return inScript, shell
		}
		return inProse, plain
	}
	return inExample, shell
}

// syntaxOf knows languages by their extensions, interpreters and names on fences.
func syntaxOf(language string) syntax {
	switch language {
	case "sh", "bash", "zsh", "ksh", "dash", "fish", "command", "envrc", "ps1", "psm1", "pwsh", "bat", "cmd", "mk", "makefile", "dockerfile", "justfile":
		return shell
	case "py", "pyw", "pth", "python", "uv", "rb", "ruby", "pl", "perl", "r", "lua":
		return python
	case "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "javascript", "typescript", "node", "deno", "bun",
		"go", "rs", "rust", "java", "kt", "kotlin", "cs", "csharp", "c", "cpp", "swift", "php":
		return curly
	}
	return plain
}

// regions yields a script or a data file whole, and a document as prose and fenced blocks.
func (src *source) regions() iter.Seq[region] {
	return func(yield func(region) bool) {
		current := src.region
		if current.place != inProse {
			yield(current)
			return
		}
		opening, end := "", 0
		for line := range strings.Lines(src.text) {
			start := end
			end += len(line)
			fence, info := cutFence(line)
			next := region{src: src, start: end, end: len(src.text)}
			switch {
			case fence == "":
				continue
			case opening == "":
				opening = fence
				next.place, next.syntax, next.lead = inExample, shell, max(current.start, start-leadBytes)
				if s := syntaxOf(strings.TrimRight(strings.ToLower(info), "23")); s != plain {
					next.syntax = s
				}
			case info == "" && strings.HasPrefix(fence, opening):
				opening = ""
			default:
				continue
			}
			// The fence's own line is prose, so that nothing on it goes unread.
			current.end = start
			if !yield(current) || info != "" && !yield(region{src: src, start: start, end: end}) {
				return
			}
			current = next
		}
		yield(current)
	}
}

// cutFence returns the marks of a line that opens or closes a block, and what follows them.
func cutFence(line string) (fence, info string) {
	line = strings.TrimLeft(line, " \t>")
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(line, line[:1])
	if strings.Contains(info, "`") {
		return "", ""
	}
	return line[:len(line)-len(info)], strings.TrimSpace(info)
}
