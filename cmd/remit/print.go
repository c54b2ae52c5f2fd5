package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/phrase"
)

// style is an SGR parameter.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// styled is text that is ready for the terminal. A printer neutralises any other string.
type styled string

// printer writes lines, above a block of live ones if it has a terminal.
type printer struct {
	w        io.Writer
	terminal bool
	colour   bool

	mu     sync.Mutex
	live   []styled
	failed error
}

func newPrinter(w io.Writer) *printer {
	f, isFile := w.(*os.File)
	terminal := isFile && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
	return &printer{w: w, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// paint formats text, much of which a model or a file wrote, so that it cannot drive the terminal.
func (p *printer) paint(s style, format string, args ...any) styled {
	for i, arg := range args {
		switch arg.(type) {
		case string, error, audit.Status, audit.Outcome:
			args[i] = phrase.Neutral(fmt.Sprint(arg))
		}
	}
	text := fmt.Sprintf(format, args...)
	if s != plain && p.colour {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	return styled(text)
}

func (p *printer) line(format string, args ...any) {
	p.write(string(p.paint(plain, format, args...))+"\n", nil)
}

// write prints text, and then the live lines: the given ones or, with nil, the same again.
func (p *printer) write(text string, live []styled) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.live) > 0 {
		text = fmt.Sprintf("\x1b[%dF\x1b[J", len(p.live)) + text
	}
	if live != nil {
		p.live = live
	}
	for _, line := range p.live {
		text += "\x1b[?7l" + string(line) + "\x1b[?7h\n" // unwrapped, so that each takes one row
	}
	if _, err := io.WriteString(p.w, text); err != nil {
		p.failed = err
	}
}

func (p *printer) rows() int {
	if f, ok := p.w.(*os.File); ok {
		if _, rows, err := term.GetSize(int(f.Fd())); err == nil && rows > 0 {
			return rows
		}
	}
	return 24
}

func (p *printer) problem(s style, label string, err error) {
	f := fault.From(err)
	p.line("%s %s (%s)", p.paint(s, "%s:", label), f.Message, f.Code)
	if f.Hint != "" {
		p.line("  %s", f.Hint)
	}
}

func (p *printer) status(s audit.Status) styled {
	return p.paint(statusStyle(s), "%s", s)
}

func statusStyle(s audit.Status) style {
	switch s {
	case audit.Completed:
		return green
	case audit.Failed:
		return red
	case audit.Interrupted, audit.Cancelled, audit.Waiting, audit.Skipped:
		return yellow
	default:
		return cyan
	}
}

// report prints a verb's one JSON document.
func (c *cli) report(v any) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		c.out.failed = err
	}
	c.out.write(text.String(), nil)
	c.reported = true
}

// brief is text on one line, of at most n characters.
func brief(text string, n int) string {
	runes := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*n)]), " "))
	if len(runes) <= n {
		return string(runes)
	}
	return string(runes[:n-1]) + "…"
}

func count(n int, noun string) string { return phrase.Count(n, noun) }

func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func usage(u audit.Usage) string {
	text := count(u.Requests, "request")
	switch {
	case u.Requests == 0:
		return text
	case u.Unmetered == u.Requests:
		return text + ", tokens unknown"
	case u.Unmetered > 0:
		text = fmt.Sprintf("%s, at least %d tokens", text, u.Tokens())
	default:
		text = fmt.Sprintf("%s, %d tokens", text, u.Tokens())
	}
	switch {
	case u.Cost == nil:
		return text + ", cost unknown"
	case u.Priced < u.Requests:
		return fmt.Sprintf("%s, cost at least %.4f", text, *u.Cost)
	}
	return fmt.Sprintf("%s, cost %.4f", text, *u.Cost)
}

// table aligns rows. The last column is not padded.
func (p *printer) table(header []string, rows [][]cell) {
	head := make([]cell, len(header))
	for i, title := range header {
		head[i] = cell{dim, title}
	}
	rows = append([][]cell{head}, rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, c := range row[:len(row)-1] {
			widths[i] = max(widths[i], len([]rune(c.text)))
		}
	}
	for _, row := range rows {
		parts := make([]string, len(row))
		for i, c := range row {
			parts[i] = string(p.paint(c.style, "%-*s", widths[i], c.text))
		}
		p.line("%s", styled(strings.TrimRight(strings.Join(parts, "  "), " ")))
	}
}

type cell struct {
	style style
	text  string
}
