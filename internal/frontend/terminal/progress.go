package terminal

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/service"
)

// progress shows a run as it goes. A terminal gets a live line for each agent
// at work and keeps only what matters afterwards; anything else gets plain lines.
type progress struct {
	p *Printer

	mu     sync.Mutex
	agents map[string]*agent // by session, and by delegation
	order  []*agent
	spent  audit.Usage
}

type agent struct {
	label   string // "D-001 web", or "root"
	doing   string // empty when it is not at work
	since   time.Time
	loaded  map[string]bool
	refused string // the last target that was
	silent  string // the last host that did not answer
	call    string // the last one, in a few words
	held    bool   // its last request for approval is of an HTTP request
	denied  bool   // the next call is
	// asking shows its pending request for approval.
	asking func()
}

// refusal finds the only results that are shown, since the others may be large: of a finding that was refused, and of a call that did not run.
var refusal = regexp.MustCompile(`"code":"(evidence_|approval_denied|skill_withdrawn|tool_not_)`)

// Progress shows the events from the start of the work, until the run stops or ctx ends.
func (c *Screen) Progress(ctx context.Context, at service.Service, w service.Work) error {
	c.announce(w.Run)
	g := &progress{p: c.Err, agents: map[string]*agent{}}
	ctx, stop := context.WithCancel(ctx)
	var drawing sync.WaitGroup
	if g.p.Terminal {
		drawing.Go(func() { g.draw(ctx) })
		drawing.Go(func() { g.count(ctx, at, w.ID) })
	}
	err := at.Follow(ctx, w.ID, func(e event.Event) error {
		news := e.Cursor.Commit >= w.Opened
		hidden := e.Type == (event.ToolResult{}).Type() && !refusal.Match(e.Data)
		if hidden || (!news && e.Session != e.Run && e.Type != (event.SkillLoaded{}).Type() && !strings.HasPrefix(string(e.Type), "approval/")) {
			return nil
		}
		data, err := at.Decode(ctx, e)
		g.take(e, data, news)
		return err
	})
	stop()
	drawing.Wait()
	return err
}

func (g *progress) take(e event.Event, data event.Data, news bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch d := data.(type) {
	case event.RunStarted:
		g.add("root", d.RootSession)
	case event.DelegationReserved:
		g.agents[d.DelegationID] = g.add(d.DelegationID+" "+d.AgentID, d.SessionID)
	case event.SkillLoaded:
		g.agent(e.Session).loaded[d.Name] = true
	case event.ApprovalRequested:
		a := g.agent(e.Session)
		a.held = d.Held != ""
		a.asking = func() {
			delegation, _, _ := strings.Cut(a.label, " ")
			a.doing = "waiting for approval"
			g.p.asking(e.Run, delegation, audit.Asked(e, d))
		}
	case event.ApprovalSettled, event.ToolResult:
		g.agent(e.Session).asking = nil
	}
	if news {
		g.show(e, data)
	}
	if a := g.agent(e.Session); news && a.asking != nil && (e.Type == event.ApprovalRequested{}.Type() || e.Type == event.AgentMounted{}.Type()) {
		a.asking()
	}
}

func (g *progress) add(label, session string) *agent {
	a := &agent{label: Brief(label, 40), loaded: map[string]bool{}}
	g.agents[session], g.order = a, append(g.order, a)
	return a
}

func (g *progress) agent(key string) *agent {
	if a := g.agents[key]; a != nil {
		return a
	}
	return &agent{label: key, loaded: map[string]bool{}}
}

func (g *progress) show(e event.Event, data event.Data) {
	p, a := g.p, g.agent(e.Session)
	keep := func(a *agent, s style, format string, args ...any) {
		p.Line("%s  %s", p.paint(bold, "%s", a.label), p.paint(s, format, args...))
	}
	pass := func(doing string) {
		if a.doing = doing; !p.Terminal {
			keep(a, plain, "%s", doing)
		}
	}
	switch d := data.(type) {
	case event.DelegationReserved:
		keep(g.agent(d.DelegationID), dim, "task: %s", Brief(d.Task, 90))
	case event.DelegationFrozen:
		for _, note := range d.Notes {
			keep(g.agent(d.DelegationID), yellow, "note: %s", note)
		}
	case event.AgentCreated:
		a.doing, a.since = "waiting for a worker", e.Time
	case event.SessionClaimed:
		if a.doing, a.since = "thinking", e.Time; d.Worker != "" {
			pass("on " + Brief(d.Worker, 60))
		}
	case event.SessionReleased:
		keep(a, yellow, "left to another worker: %s (%s)", Brief(d.Message, 160), d.Code)
	case event.DelegationWaiting:
		if d.Reason != "" {
			keep(g.agent(d.DelegationID), yellow, "waiting: %s", d.Reason)
		}
	case event.AssistantMessage:
		a.doing = "thinking"
	case event.ToolCall:
		if a.call = DescribeCall(d.Name, d.Arguments); !a.denied && d.Name != "skill" && d.Name != "report_finding" {
			pass(a.call)
		}
		a.denied = false
	case event.SkillLoaded:
		if how := (audit.SkillCall{Invocation: d.Invocation, Operator: d.Operator, RequiredBy: d.RequiredBy}).How(); how != "" {
			keep(a, cyan, "loaded %s, %s", d.Name, how)
		} else {
			keep(a, cyan, "loaded %s", d.Name)
		}
		for _, warning := range d.Warnings {
			keep(a, yellow, "%s: %s", d.Name, Brief(warning, 200))
		}
	case event.FindingReported:
		keep(a, plain, "finding, %s", p.claim(d.Claim))
	case event.SkillRead:
		pass(Brief("skill "+d.Name+" "+audit.SkillCall{Resource: d.Resource, Query: d.Query, Page: d.Page}.How(), 100))
	case event.ToolsNarrowed:
		keep(a, yellow, "%s", narrowing(d))
	case event.SecretBound:
		for _, b := range d.Bindings {
			if b.Integration == "" { // which would come with each of its calls
				keep(a, bindingStyle(b), "%s", Brief(format.DescribeBinding(b), 200))
			}
		}
	case event.ServerChanged:
		keep(a, yellow, "%s", serverChange(d))
	case event.IntegrationCall:
		if d.Refused != "" {
			keep(a, yellow, "refused %s: %s", Brief(audit.CommandLine(d), 100), Brief(d.Refused, 160))
		}
	case event.SkillWithdrawn:
		keep(a, red, "%s is withdrawn", d.Name)
	case event.SkillReinstated:
		keep(a, dim, "%s is reinstated", d.Name)
	case event.Compacting:
		pass("compacting its context")
	case event.SkillLoadFailed:
		var hint string
		if _, id, _ := strings.Cut(a.label, " "); d.Code == "skill_not_found" {
			hint = "; its skills are in: remit agents show " + id
		}
		a.call = "" // this line says it
		keep(a, yellow, "could not load %s (%s)%s", Brief(d.Name, 60), d.Code, hint)
	case event.ModelRetry:
		a.doing = "waiting to ask the model again"
		keep(a, yellow, "%s (%s); asking again in %s", Brief(d.Message, 160), d.Code, span(time.Duration(d.WaitMS)*time.Millisecond))
	case event.TurnEnded:
		a.doing = ""
		for _, why := range d.Output.Skipped {
			keep(a, yellow, "not stored from /output: %s", Brief(why, 160))
		}
	case event.DelegationCompleted:
		a = g.agent(d.DelegationID)
		keep(a, green, "completed, %s loaded", format.Count(len(a.loaded), "skill"))
	case event.DelegationMessage:
		keep(g.agent(d.DelegationID), dim, "message: %s", Brief(d.Text, 90))
	case event.DelegationSkipped:
		keep(g.agent(d.DelegationID), yellow, "skipped: %s", d.Reason)
	case event.ApprovalSettled:
		if a.denied = !d.Approved && !a.held; d.TimedOut {
			keep(a, yellow, "no answer came in time")
		} else if d.Abandoned {
			keep(a, yellow, "not sent, since its program has gone")
		} else {
			keep(a, plain, "%s", map[bool]string{true: "approved", false: "denied"}[d.Approved])
		}
	case event.Connection:
		if where := fmt.Sprint(d.Host, ":", d.Port); !d.Allowed && a.refused != where {
			a.refused = where
			keep(a, yellow, "refused a connection to %s (%s)", Brief(where, 100), d.Code)
		}
	case event.HTTPRequest:
		if d.Refused != nil && d.Approval == 0 && a.refused != d.Refused.Code { // once in a row, since a scan meets many
			a.refused = d.Refused.Code
			keep(a, yellow, "refused %s (%s)", Brief(d.Method+" "+d.URL, 100), d.Refused.Code)
		}
	case event.ToolResult:
		if strings.HasPrefix(d.Code, "evidence_") {
			keep(a, yellow, "a finding was refused (%s)", d.Code)
		} else if a.call != "" {
			keep(a, yellow, "not run: %s (%s)", a.call, d.Code)
		}
	case event.ConnectionFailed:
		if a.silent != d.Host { // once for a host, since a scan meets many closed ports
			a.silent = d.Host
			keep(a, yellow, "%s did not answer", Brief(fmt.Sprint(d.Host, ":", d.Port), 100))
		}
	case event.DelegationCancelled:
		keep(g.agent(d.DelegationID), yellow, "cancelled")
	case event.DelegationFailed:
		keep(g.agent(d.DelegationID), red, "failed: %s (%s)", Brief(d.Message, 300), d.Code)
	}
}

// DescribeCall is a call in a few words.
func DescribeCall(name, arguments string) string {
	var args struct {
		Command, Pattern, Path, Query, Name, Method, URL string
		Tasks                                            []json.RawMessage
	}
	_, _ = tool.Decode(arguments, &args) // the tool's own result tells of bad arguments
	if len(args.Tasks) > 0 {
		return name + " " + format.Count(len(args.Tasks), "task")
	}
	return Brief(name+" "+args.Command+" "+args.Pattern+" "+args.Path+" "+args.Query+" "+args.Name+" "+args.Method+" "+args.URL, 100)
}

func (g *progress) draw(ctx context.Context) {
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	defer g.p.write("", []styled{})
	for frame := 0; ; frame++ {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			g.p.write("", g.lines(frame))
		}
	}
}

// count keeps what the run has spent up to date.
func (g *progress) count(ctx context.Context, at service.Service, id string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * time.Second):
		}
		if run, err := service.ShowRun.Call(ctx, at, service.RunRef{Run: id}); err == nil { // following the run tells of any trouble
			g.mu.Lock()
			g.spent = run.Usage
			g.mu.Unlock()
		}
	}
}

func (g *progress) lines(frame int) []styled {
	g.mu.Lock()
	defer g.mu.Unlock()
	p, spinner := g.p, []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	working := slices.DeleteFunc(slices.Clone(g.order), func(a *agent) bool { return a.doing == "" })
	lines := []styled{}
	for i, a := range working {
		if i == max(1, p.rows()-4) {
			lines = append(lines, p.paint(dim, "  and %d more", len(working)-i))
			break
		}
		lines = append(lines, p.paint(plain, "%s %s  %s  %s", p.paint(cyan, "%c", spinner[frame%len(spinner)]), p.paint(bold, "%s", a.label),
			p.paint(dim, "%s", time.Since(a.since).Truncate(time.Second)), a.doing))
	}
	if g.spent.Requests > 0 {
		lines = append(lines, p.paint(dim, "  %s", usage(g.spent)))
	}
	return lines
}
