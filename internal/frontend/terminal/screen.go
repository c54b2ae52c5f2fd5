package terminal

import (
	"io"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

// Screen is a command's output.
type Screen struct {
	Out, Err *Printer
	// JSON is set if a result is printed as that, and Reported once the one document has been.
	JSON, Reported bool
	// Log, if set, takes the warnings.
	Log atomic.Pointer[slog.Logger]
}

// New returns the screen of a command.
func New(stdout, stderr io.Writer) *Screen {
	return &Screen{Out: newPrinter(stdout), Err: newPrinter(stderr)}
}

// Warn tells of what stops nothing.
func (c *Screen) Warn(err error) {
	if log, f := c.Log.Load(), fault.From(err); log != nil {
		log.Warn(f.Text(), "code", f.Code)
	} else {
		c.Err.problem(yellow, "warning", f)
	}
}

// WarnOf tells of each.
func WarnOf[E error](c *Screen, warnings []E) {
	for _, warning := range warnings {
		c.Warn(warning)
	}
}

// Error tells of a failure.
func (c *Screen) Error(err error) { c.Err.problem(red, "error", err) }

// Notice is a line that must not be missed.
func (c *Screen) Notice(format string, args ...any) {
	c.Err.Line("%s", c.Err.paint(yellow, format, args...))
}

// Ask puts a question, and leaves the line open for its answer.
func (c *Screen) Ask(format string, args ...any) {
	c.Err.Write(string(c.Err.paint(bold, format, args...)))
}

// Report prints a verb's one JSON document.
func (c *Screen) Report(v any) {
	var text strings.Builder
	if err := format.WriteJSON(&text, v, "  "); err != nil {
		c.Out.Failed = err
	}
	c.Document(text.String())
}

// Document prints a result that is in its format already.
func (c *Screen) Document(text string) {
	c.Out.Write(text)
	c.Reported = true
}

// Show prints a result as JSON, or else by calling text.
func Show[T any](c *Screen, v T, text func(T)) {
	if c.JSON {
		c.Report(v)
	} else {
		text(v)
	}
}

// Created prints the path of a new file, and what to do next.
func (c *Screen) Created(path, next string) {
	Show(c, service.Created{Path: path}, func(service.Created) {
		c.Out.Line("%s", path)
		c.Err.Line("%s", next)
	})
}

// fact prints a line of a description, unless there is nothing to say.
func (p *Printer) fact(label string, values ...string) {
	if text := strings.Join(values, ", "); text != "" {
		p.Line("  %s %s", p.paint(dim, "%-12s", label), text)
	}
}

func standing(s library.Status) cell {
	switch s {
	case library.Active:
		return cell{green, string(s)}
	case library.Invalid, library.Missing:
		return cell{red, string(s)}
	}
	return cell{yellow, string(s)}
}
