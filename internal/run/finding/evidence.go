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

// Bounds on a quote, in characters. The least does not count white space.
const (
	minQuote = 12
	maxQuote = 2000
	// maxSpan bounds, in bytes, the text that a quote stands for, which may have more white space.
	maxSpan = 16 << 10
)

// Search looks for a quote among the results of one session.
type Search struct {
	report  event.FindingReported
	fetch   event.Fetch
	calls   map[uint64]event.ToolCall
	written []string // the words of what the model has put into files so far
	echoed  bool
}

// NewSearch begins the search for a report's evidence.
func NewSearch(report event.FindingReported, fetch event.Fetch) *Search {
	return &Search{report: report, fetch: fetch, calls: map[uint64]event.ToolCall{}}
}

// Take is given the session's events in order, until Found has an answer.
func (s *Search) Take(seq uint64, data event.Data) error {
	switch d := data.(type) {
	case event.ToolCall:
		s.calls[seq] = d
		if args := fileArguments(d); d.Name == tool.WriteFile || d.Name == tool.StrReplace {
			s.written = append(s.written, words(string(args.Content)+args.New))
		}
	case event.ToolResult:
		call := s.calls[d.Call]
		delete(s.calls, d.Call)
		text, observed := Observation(call, d)
		if !observed || s.report.Result != 0 || s.match(seq, call, text) || d.Output == "" {
			return nil
		}
		whole, err := s.fetch(d.Output)
		s.match(seq, call, string(whole))
		return err
	}
	return nil
}

// Found returns the report with the first result that has its quote, and with the
// quote as that result spells it. Its error is for the model to act on.
func (s *Search) Found() (event.FindingReported, error) {
	switch {
	case s.report.Result != 0:
		return s.report, nil
	case utf8.RuneCountInString(squeeze(blank(typedNumbers, s.report.Quote))) < minQuote:
		return s.report, fault.New("evidence_too_short", "the quote is too short to prove anything").
			WithHint("quote at least %d characters besides white space, such as the whole line and the next", minQuote)
	case s.echoed:
		return s.report, fault.New("evidence_echoed", "the quote only repeats what you yourself put into a call").
			WithHint("quote what the tool added, such as a match with its file and line")
	}
	return s.report, fault.New("evidence_not_found", "no result of your commands, reads, searches or requests has that quote").
		WithHint("copy one unbroken passage exactly, with nothing left out or added; if you have not seen it, get it with a tool first")
}

func (s *Search) match(seq uint64, call event.ToolCall, text string) bool {
	quote := s.report.Quote
	start, end := span(text, quote)
	bare := text
	if call.Name == tool.ReadFile {
		bare = blank(shownNumbers, text)
		if start == end {
			start, end = span(bare, quote)
		}
		if start == end {
			start, end = span(bare, blank(typedNumbers, quote))
		}
	}
	if end-start > maxSpan || !utf8.ValidString(text[start:end]) || utf8.RuneCountInString(squeeze(bare[start:end])) < minQuote {
		return false
	}
	if s.repeats(call, bare[start:end]) {
		s.echoed = true
		return false
	}
	// A quote that begins a line gets that line's number and indent, like those after it.
	if line := strings.LastIndexByte(text[:start], '\n') + 1; start-line < 200 && strings.TrimSpace(bare[line:start]) == "" {
		start = line
	}
	s.report.Quote, s.report.Result, s.report.Tool, s.report.Arguments = text[start:end], seq, call.Name, call.Arguments
	return true
}

// repeats reports whether too little is left of a passage without the lines that the model wrote itself.
func (s *Search) repeats(call event.ToolCall, passage string) bool {
	var given strings.Builder
	decoder := json.NewDecoder(strings.NewReader(call.Arguments))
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
	_, _ = tool.Decode(call.Arguments, &request)
	own, left := append(slices.Clip(s.written), given.String(), words(call.Arguments), words(fmt.Sprint(request))), 0
	for line := range strings.Lines(passage) {
		if !slices.ContainsFunc(own, func(text string) bool { return strings.Contains(text, words(line)) }) {
			left += utf8.RuneCountInString(squeeze(line))
		}
	}
	return left < minQuote
}

// Observation is the part of a result that came from outside the conversation, if any did.
func Observation(call event.ToolCall, result event.ToolResult) (string, bool) {
	switch call.Name {
	case "", tool.Skill, tool.DescribeSkill, tool.ReportFinding, tool.WriteFile, tool.StrReplace:
		return "", false
	case tool.ReadFile, tool.Grep, tool.Glob:
		if strings.HasPrefix(path.Clean(fileArguments(call).Path)+"/", "/skills/") {
			return "", false
		}
	}
	text := tool.WithoutNote(result.Text)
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

// Line numbers, as read_file shows them and as a model may copy them.
var (
	shownNumbers = regexp.MustCompile(`(?m)^\d+\t`)
	typedNumbers = regexp.MustCompile(`(?m)^ *\d+[\t:| ]`)
)

// blank puts spaces over each match, so that offsets still hold.
func blank(pattern *regexp.Regexp, text string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string { return strings.Repeat(" ", len(match)) })
}

// squeeze drops white space, and keeps every other byte as it is.
func squeeze(text string) string {
	var out strings.Builder
	for field := range strings.FieldsSeq(text) {
		out.WriteString(field)
	}
	return out.String()
}

// span is where text has quote, white space aside. It is empty if text does not.
func span(text, quote string) (start, end int) {
	quote = squeeze(quote)
	at := strings.Index(squeeze(text), quote)
	for kept := 0; at >= 0 && kept < at+len(quote); {
		r, size := utf8.DecodeRuneInString(text[end:])
		if !unicode.IsSpace(r) {
			if kept <= at {
				start = end
			}
			kept += size
		}
		end += size
	}
	return start, end
}
