// Package terminal shows results to a person. No text of a model or a file can drive the terminal through it.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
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

// Printer writes lines, above a block of live ones if it has a terminal.
type Printer struct {
	W        io.Writer
	Terminal bool
	colour   bool

	mu   sync.Mutex
	live []styled
	// Failed is why a write failed, if one has.
	Failed error
}

func newPrinter(w io.Writer) *Printer {
	f, isFile := w.(*os.File)
	terminal := isFile && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
	return &Printer{W: w, Terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// paint formats text, much of which a model or a file wrote, so that it cannot drive the terminal.
func (p *Printer) paint(s style, pattern string, args ...any) styled {
	for i, arg := range args {
		switch arg.(type) {
		case string, error, audit.Status, audit.Outcome:
			args[i] = format.Neutral(fmt.Sprint(arg))
		}
	}
	text := fmt.Sprintf(pattern, args...)
	if s != plain && p.colour {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	return styled(text)
}

// Write prints text as it is.
func (p *Printer) Write(text string) { p.write(text, nil) }

// Line prints a line, whose arguments are made harmless.
func (p *Printer) Line(format string, args ...any) {
	p.write(string(p.paint(plain, format, args...))+"\n", nil)
}

// write prints text, and then the live lines: the given ones or, with nil, the same again.
func (p *Printer) write(text string, live []styled) {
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
	if _, err := io.WriteString(p.W, text); err != nil {
		p.Failed = err
	}
}

func (p *Printer) rows() int {
	if f, ok := p.W.(*os.File); ok {
		if _, rows, err := term.GetSize(int(f.Fd())); err == nil && rows > 0 {
			return rows
		}
	}
	return 24
}

func (p *Printer) problem(s style, label string, err error) {
	f := fault.From(err)
	p.Line("%s %s (%s)", p.paint(s, "%s:", label), f.Message, f.Code)
	if f.Hint != "" {
		p.Line("  %s", f.Hint)
	}
}

func (p *Printer) status(s audit.Status) styled {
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

// Brief is text on one line, of at most n characters.
func Brief(text string, n int) string {
	runes := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*n)]), " "))
	if len(runes) <= n {
		return string(runes)
	}
	return string(runes[:n-1]) + "…"
}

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
	text := format.Count(u.Requests, "request")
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
func (p *Printer) table(header []string, rows [][]cell) {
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
	var lines strings.Builder
	for _, row := range rows {
		parts := make([]string, len(row))
		for i, c := range row {
			parts[i] = string(p.paint(c.style, "%-*s", widths[i], c.text))
		}
		lines.WriteString(strings.TrimRight(strings.Join(parts, "  "), " ") + "\n")
	}
	p.write(lines.String(), nil)
}

type cell struct {
	style style
	text  string
}
