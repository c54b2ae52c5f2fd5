package worker

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/run/coverage"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/run/traffic"
	"github.com/remit/remit/internal/secret"
)

const (
	maxCites      = 10
	maxCitedLines = 60
	maxCitedChars = 500 // of a line
)

// citer fetches what one call points at.
type citer struct {
	findings
	ctx     context.Context
	about   event.Wording
	at      finding.Place
	history func() (own, error)
	found   []event.Evidence
}

// own is what the session has seen and sent. The log has what compaction has dropped.
type own struct {
	results  []finding.Result
	requests []traffic.Exchange
}

func (f findings) citer(ctx context.Context, about event.Wording) *citer {
	c := &citer{findings: f, ctx: ctx, about: about, at: finding.Locate(about.Place)}
	c.history = sync.OnceValues(func() (o own, err error) {
		events, sent, err := c.session(f.work.Session)
		var results finding.Results
		for i := 0; i < len(events) && err == nil; i++ {
			if e := events[i]; strings.HasPrefix(string(e.Type), "tool/") || e.Type == (event.TurnEnded{}).Type() {
				var data event.Data
				data, err = eventlog.Decode(e, f.pool.Log.Fetch(ctx))
				results.Take(e.Seq, data)
			}
		}
		if o.results = results.All; err == nil {
			o.requests, err = sent.Find(traffic.Filter{Status: "sent"}, nil)
		}
		if err != nil {
			return o, unreadable{err}
		}
		return o, nil
	})
	return c
}

func (c *citer) session(id string) ([]event.Event, *traffic.Record, error) {
	events, err := c.pool.Log.Session(c.work.Run, id).Read(c.ctx)
	if err != nil {
		return nil, nil, err
	}
	sent, err := traffic.Of(func(each func(event.Event) error) (err error) {
		for i := 0; i < len(events) && err == nil; i++ {
			err = each(events[i])
		}
		return err
	}, c.pool.Log.Fetch(c.ctx))
	return events, sent, err
}

var (
	requestID = regexp.MustCompile(`(?i)^(?:request )?D-?(\d{1,9}):(\d+)$`)
	command   = regexp.MustCompile(`(?i)^exec(?:-(\d{1,4}))?(?::\d+(?:-\d+)?)?$`)
	morePlace = regexp.MustCompile(`(\d)(?:[,;]| and) +[^\d\s].*$`)
)

// gather returns the lines of the place, what is cited, and where a quote stands.
func (c *citer) gather(cites []string, quote string) (_ []event.Evidence, err error) {
	if len(cites) > maxCites {
		return nil, tool.Invalid(`argument "cite" has %d items`, len(cites)).WithHint("keep it to %d", maxCites)
	}
	for _, cite := range cites {
		switch cite = strings.TrimSpace(cite); {
		case requestID.MatchString(cite):
			err = c.request(cite)
		case command.MatchString(cite):
			err = c.output(cite)
		default:
			err = c.file(finding.Lines(finding.InWorkspace(cite)))
		}
		if err != nil {
			return nil, err
		}
	}
	place := finding.Lines(morePlace.ReplaceAllString(c.about.Place, "$1"))
	name, lines, unread := c.host.Lines(c.ctx, place.Where)
	if unread == nil && strings.TrimSpace(quote) != "" && c.quoted(name, lines, place.Line, quote) {
		quote = ""
	}
	// In a run with a scope, a bare name with a number is a host.
	if isHost := c.at.Host != "" || c.scoped && !strings.ContainsAny(place.Where, "./"); place.Line > 0 && (unread == nil || !isHost) {
		if err := c.file(place); err != nil {
			return nil, err
		}
	}
	if strings.TrimSpace(quote) != "" {
		err = c.search(quote, unread == nil)
	}
	slices.SortStableFunc(c.found, func(a, b event.Evidence) int { // the place first
		return cmp.Compare(map[bool]int{true: 0, false: 1}[a.Path == name], map[bool]int{true: 0, false: 1}[b.Path == name])
	})
	return c.found, err
}

func (c *citer) add(e event.Evidence) {
	if !slices.Contains(c.found, e) {
		c.found = append(c.found, e)
	}
}

func (c *citer) file(at finding.Place) error {
	name, lines, err := c.host.Lines(c.ctx, at.Where)
	switch {
	case fault.Code(err) == "file_not_found":
		return fault.New("place_not_found", "the workspace has no file %.200q", at.Where).WithHint("%s", c.nearest(at.Where))
	case err != nil:
		return err
	case at.Line == 0 && len(lines) > maxCitedLines:
		return tool.Invalid("%s has %d lines", name, len(lines)).WithHint("cite up to %d of them, as %s:10-20", maxCitedLines, name)
	case at.Line == 0:
		at.Line, at.End = 1, len(lines)
	}
	if at.Line > len(lines) {
		return fault.New("place_not_found", "%s has no line %d", name, at.Line).WithHint("it ends at line %d", len(lines))
	}
	c.lines(name, lines, at.Line, min(at.End, len(lines)))
	return nil
}

func (c *citer) lines(name string, all []string, from, to int) {
	to = min(to, from+maxCitedLines-1)
	if slices.ContainsFunc(c.found, func(e event.Evidence) bool {
		return e.Path == name && e.Line <= from && to <= e.Line+strings.Count(e.Quote, "\n")
	}) {
		return
	}
	shown := make([]string, 0, to-from+1)
	for _, line := range all[from-1 : to] {
		if slices.Contains([]string{"CWE-798", "CWE-259", "CWE-321"}, c.about.CWE) { // the flaw is that the line has a credential
			line = secret.WithoutLiterals(line)
		}
		if runes := []rune(c.vault.Conceal(line)); len(runes) > maxCitedChars {
			shown = append(shown, string(runes[:maxCitedChars])+" [cut]")
		} else {
			shown = append(shown, string(runes))
		}
	}
	c.add(event.Evidence{Kind: event.InFile, Path: name, Line: from, Quote: strings.Join(shown, "\n")})
}

func (c *citer) nearest(name string) string {
	listing, _ := coverage.Listing(c.shared.opening().Workspace.Files, c.pool.Log.Fetch(c.ctx)) // without it there is no suggestion
	bases := make([]string, len(listing.Files))
	for i, file := range listing.Files {
		bases[i] = path.Base(file)
	}
	near := fault.Nearest(name, listing.Files)
	if i := slices.Index(bases, fault.Nearest(path.Base(name), bases)); near == "" && i >= 0 {
		near = listing.Files[i]
	}
	if near == "" {
		return "give a path as glob shows it, as src/app.py:42"
	}
	return "the nearest is " + near
}

func (c *citer) request(id string) error {
	m := requestID.FindStringSubmatch(id)
	n, _ := strconv.Atoi(m[1]) // at most nine digits
	if err := c.shared.catchUp(c.ctx); err != nil {
		return unreadable{err}
	}
	session := view(c.shared, func(s *runstate.State) string { return s.Find(event.DelegationID(n)).SessionID })
	_, sent, err := c.session(cmp.Or(session, c.work.Session))
	if err != nil {
		return unreadable{err}
	}
	x, err := sent.One(event.DelegationID(n) + ":" + m[2])
	if err == nil && x.Request.Refused != nil {
		return fault.New("evidence_not_found", "%s was never sent, so it shows nothing of the target", x.ID)
	} else if err == nil {
		c.exchange(x)
	}
	return err
}

func (c *citer) exchange(x traffic.Exchange) {
	c.add(event.Evidence{Kind: event.InRequest, Request: x.ID, Quote: x.Request.Method + " " + x.Request.URL})
}

func (c *citer) output(cite string) error {
	o, err := c.history()
	if err != nil {
		return err
	}
	commands := slices.DeleteFunc(slices.Clone(o.results), func(r finding.Result) bool { return r.Call.Name != tool.Exec })
	back, _ := strconv.Atoi(command.FindStringSubmatch(cite)[1]) // none is the last
	if max(back, 1) > len(commands) {
		return fault.New("evidence_not_found", "%s names no command: you have run %s", cite, format.Count(len(commands), "command"))
	}
	r, at := commands[len(commands)-max(back, 1)], finding.Lines(cite)
	lines := strings.Split(strings.TrimRight(r.Text, "\n"), "\n")
	if at.Line == 0 {
		at.Line, at.End = 1, len(lines)
	}
	passage := strings.Join(lines[min(at.Line-1, len(lines)):min(at.End, len(lines))], "\n")
	if at.Line > len(lines) || at.End-at.Line >= maxCitedLines || len(passage) > finding.MaxSpan {
		return tool.Invalid("that output has %s", format.Count(len(lines), "line")).WithHint("cite up to %d of them, as exec:1-10, and no more than %d bytes", maxCitedLines, finding.MaxSpan)
	}
	e, err := r.Evidence(passage)
	if err == nil {
		c.add(e)
	}
	return err
}

// atPlace reports whether a request went to the host of the place.
func (c *citer) atPlace(x traffic.Exchange) bool {
	plain := strings.NewReplacer(":443/", "/", ":80/", "/")
	host, _, _ := strings.Cut(finding.Locate(x.Request.URL).Host, ":")
	return c.at.Host == host || plain.Replace(c.at.Host+"/") == plain.Replace(finding.Locate(x.Request.URL).Host+"/")
}

func (c *citer) nothingCited() error {
	o, err := c.history()
	if err != nil {
		return err
	}
	var requests []string
	for _, x := range slices.Backward(o.requests) {
		if c.atPlace(x) && finding.Locate(x.Request.URL).Path == c.at.Path && len(requests) < 3 {
			requests = append(requests, x.Line())
		}
	}
	hint := `give the place its line, or point with "cite"`
	if len(requests) > 0 {
		hint = fmt.Sprintf(`put the id of a request in "cite"; your last ones there: %s`, strings.Join(requests, "; "))
	}
	return fault.New("evidence_missing", "the finding has no evidence").WithHint("%s", hint)
}
