package finding

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/tool"
)

const (
	minQuote = 12 // characters, besides white space
	// MaxQuote bounds the characters of a quote.
	MaxQuote = 2000
	// MaxSpan bounds the bytes of the text that a quote stands for.
	MaxSpan = 16 << 10
)

// Quote is a passage as a model copied it: the pieces that it kept, in order.
type Quote [][]string // each reading of it

var (
	fence      = regexp.MustCompile("(?m)^\\s*```\\w*\\s*$")
	omission   = regexp.MustCompile(`(?i)\[?(?:\.\.\.|…)\]?|[\[<](?:redacted|masked|hidden|a literal)[\]>]|\*{3,}`)
	linePrefix = regexp.MustCompile(`(?m)^(?:[^\s:]+[:-]\d+[:-]| *\d+[\t:| ])`)
)

// ReadQuote fails for a text that is too short to prove anything.
func ReadQuote(text string) (Quote, error) {
	bare := linePrefix.ReplaceAllString(fence.ReplaceAllString(text, ""), "")
	if err := Bounded("evidence", strings.TrimSpace(text), MaxQuote); err != nil {
		return nil, err
	} else if length(text) < minQuote {
		return nil, fault.New("evidence_too_short", "the quote is too short to prove anything").WithHint(`leave it out, and point with "cite"`)
	}
	q := Quote{{text}}
	if length(bare) >= minQuote {
		q = append(q, []string{bare})
	}
	if pieces := omission.Split(bare, -1); len(pieces) > 1 && length(strings.Join(pieces, "")) >= minQuote {
		q = append(q, pieces)
	}
	return q, nil
}

// WithoutNumbers is a text without the numbers that tools put before its lines.
func WithoutNumbers(text string) string { return linePrefix.ReplaceAllString(text, "") }

func length(text string) int { return utf8.RuneCountInString(squeeze(text)) }

// In returns where a text has the quote, white space aside, or an empty span.
func (q Quote) In(text string) (start, end int) {
	squeezed := squeeze(text)
	for _, pieces := range q {
		first, last := -1, 0
		for _, piece := range pieces {
			at := strings.Index(squeezed[last:], squeeze(piece))
			if at < 0 {
				first = -1
				break
			} else if first < 0 && squeeze(piece) != "" {
				first = last + at
			}
			last += at + len(squeeze(piece))
		}
		if first >= 0 {
			if start, end = unsqueezed(text, first, last); end-start <= MaxSpan && utf8.ValidString(text[start:end]) {
				return start, end
			}
		}
	}
	return 0, 0
}

// Near returns the lines of a file that have the quote, the nearest to a line of them, or 0.
func (q Quote) Near(lines []string, line int) (from, to int) {
	text, passed := strings.Join(lines, "\n"), 0
	for {
		start, end := q.In(text)
		if start == end {
			return from, to
		}
		first, last := passed+strings.Count(text[:start], "\n")+1, passed+strings.Count(text[:end], "\n")+1
		if from > 0 && first-line >= line-to {
			return from, to
		}
		from, to, text, passed = first, last, text[end:], last-1
	}
}

// squeeze drops white space, and keeps every other byte as it is.
func squeeze(text string) string {
	var out strings.Builder
	for field := range strings.FieldsSeq(text) {
		out.WriteString(field)
	}
	return out.String()
}

// unsqueezed turns a span of squeeze(text) into one of text.
func unsqueezed(text string, first, last int) (start, end int) {
	for kept := 0; kept < last; {
		r, size := utf8.DecodeRuneInString(text[end:])
		if !unicode.IsSpace(r) {
			if kept <= first {
				start = end
			}
			kept += size
		}
		end += size
	}
	return start, end
}

// Result is what a call showed an agent.
type Result struct {
	Seq  uint64
	Call event.ToolCall
	event.ToolResult
	// Earlier is set for one of an earlier turn.
	Earlier bool
	written []string // the words of what the model had put into files by then
}

// Results folds a session's events into those that came from outside the conversation.
type Results struct {
	All     []Result
	calls   map[uint64]event.ToolCall
	written []string
}

// Take is given the session's events in order.
func (r *Results) Take(seq uint64, data event.Data) {
	switch d := data.(type) {
	case event.TurnEnded:
		for i := range r.All {
			r.All[i].Earlier = true
		}
	case event.ToolCall:
		if r.calls == nil {
			r.calls = map[uint64]event.ToolCall{}
		}
		if r.calls[seq] = d; d.Name == tool.WriteFile || d.Name == tool.StrReplace {
			args := fileArguments(d)
			r.written = append(r.written, words(string(args.Content)+args.New))
		}
	case event.ToolResult:
		call, observed := r.calls[d.Call], false
		if d.Text, observed = Observation(call, d); observed {
			r.All = append(r.All, Result{Seq: seq, Call: call, ToolResult: d, written: r.written})
		}
		delete(r.calls, d.Call)
	}
}

// Evidence returns a passage of the result as such, unless too little is left of it without the lines that the model wrote itself.
func (r Result) Evidence(passage string) (event.Evidence, error) {
	var given strings.Builder
	decoder := json.NewDecoder(strings.NewReader(r.Call.Arguments))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if text, ok := token.(string); ok {
			given.WriteString(words(text))
		}
	}
	// The tokens leave out numbers, and JSON that stands in a string still has its escapes there.
	var request struct {
		Command, Pattern, URL string
		Body                  tool.Document
	}
	_, _ = tool.Decode(r.Call.Arguments, &request)
	own, left := append(slices.Clip(r.written), given.String(), words(r.Call.Arguments), words(fmt.Sprint(request))), 0
	for line := range strings.Lines(passage) {
		if r.Call.Name == tool.ReadFile || r.Call.Name == tool.Grep {
			line = linePrefix.ReplaceAllString(line, "")
		}
		if !slices.ContainsFunc(own, func(text string) bool { return strings.Contains(text, words(line)) }) {
			left += length(line)
		}
	}
	if left < min(minQuote, max(1, length(passage))) {
		return event.Evidence{}, fault.New("evidence_echoed", "that only repeats what you yourself put into a call").WithHint("point at a file's lines, at a request, or at what a command added")
	}
	return event.Evidence{Kind: event.InOutput, Quote: passage, Result: r.Seq, Tool: r.Call.Name, Arguments: r.Call.Arguments}, nil
}

var remarks = regexp.MustCompile(`(?:\n\[Remit [^\n]*\])+$`)

// Observation is the part of a result that came from outside the conversation, if any did.
func Observation(call event.ToolCall, result event.ToolResult) (string, bool) {
	switch call.Name {
	case "", tool.Skill, tool.DescribeSkill, tool.WriteFile, tool.StrReplace, tool.ReportFinding, tool.NoteCoverage, tool.Findings, tool.AssessFinding, tool.WriteSummary:
		return "", false
	case tool.ReadFile, tool.Grep, tool.Glob:
		if strings.HasPrefix(path.Clean(fileArguments(call).Path)+"/", "/skills/") {
			return "", false
		}
	}
	text := result.Text
	if strings.HasSuffix(text, "]") {
		text = tool.WithoutNote(remarks.ReplaceAllString(text, ""))
	}
	if !result.IsError {
		return text, true
	}
	// A command that failed has still printed something. The first line is Remit's.
	_, printed, _ := strings.Cut(text, "\n")
	return printed, strings.HasPrefix(result.Code, "command_")
}

func fileArguments(call event.ToolCall) (args struct {
	Path    string
	Content tool.Document
	New     string `json:"new_str"`
}) {
	_, _ = tool.Decode(call.Arguments, &args) // the tool has refused what cannot be read
	return args
}
