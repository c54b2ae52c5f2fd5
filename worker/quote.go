package worker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/run/traffic"
)

// quoted cites the lines of a file that have a quote, if any do.
func (c *citer) quoted(name string, lines []string, near int, text string) bool {
	quote, _ := finding.ReadQuote(text) // one that cannot be used is nowhere
	from, to := quote.Near(lines, near)
	if from > 0 {
		c.lines(name, lines, from, to)
	}
	return from > 0
}

// search looks for a quote in the session's results, the latest first. What came from a file must still be there,
// and what came from a target must be from the host of the place.
func (c *citer) search(text string, inFile bool) error {
	quote, err := finding.ReadQuote(text)
	if err != nil {
		return err
	}
	o, err := c.history()
	if err != nil {
		return err
	}
	var refused error
	for _, r := range slices.Backward(o.results) {
		passage, err := c.passage(quote, r)
		sent := slices.DeleteFunc(slices.Clone(o.requests), func(x traffic.Exchange) bool { return passage == "" || x.Request.Call != r.ToolResult.Call })
		there := slices.DeleteFunc(slices.Clone(sent), func(x traffic.Exchange) bool { return c.at.Host != "" && !c.atPlace(x) })
		switch {
		case err != nil:
			return unreadable{err}
		case passage == "", inFile && r.Earlier, len(sent) > 0 && len(there) == 0:
			continue
		case r.Seen != nil && r.Call.Name == tool.ReadFile:
			if name, lines, err := c.host.Lines(c.ctx, r.Seen.Path); err == nil && c.quoted(name, lines, r.Seen.From, text) {
				return nil
			}
			continue
		}
		e, err := r.Evidence(passage)
		if refused = cmp.Or(refused, err); err != nil {
			continue
		}
		if c.add(e); len(there) == 1 || len(there) > 0 && r.Call.Name == tool.WebFetch {
			c.exchange(there[len(there)-1])
		}
		return nil
	}
	return cmp.Or[error](refused, fault.New("evidence_not_found", "the quote is neither at that place nor in a result of yours from there").
		WithHint(`leave "evidence" out, and point with the place's line or with "cite"`))
}

// passage is the quote as a result spells it, or "".
func (c *citer) passage(quote finding.Quote, r finding.Result) (string, error) {
	text := r.Text
	if r.Call.Name == tool.ReadFile && r.Seen != nil {
		text = finding.WithoutNumbers(text)
	}
	start, end := quote.In(text)
	if start == end && r.Output != "" {
		whole, err := c.pool.Log.Object(c.ctx, r.Output)
		if err != nil {
			return "", err
		}
		text = string(whole)
		start, end = quote.In(text)
	}
	// A quote that begins a line gets that line's indent, like those after it.
	if line := strings.LastIndexByte(text[:start], '\n') + 1; start < end && start-line < 200 && strings.TrimSpace(text[line:start]) == "" {
		start = line
	}
	return text[start:end], nil
}
