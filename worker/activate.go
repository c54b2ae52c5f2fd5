package worker

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/skill"
)

var (
	slash = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/([\w-]+)(?:\s|$)`) })
	// A mention stands apart from other words, and is not the start of a path.
	mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^\w$\\])\$([\w-]*\w)(/?)`) })
)

type invoked struct{ name, invocation string }

// invocations lists what a message activates, in its order and each once. In a
// text only the names of granted skills count, so variables and paths stay text.
func (p *provider) invocations(ask session.Ask) (all []invoked) {
	add := func(name, invocation string) {
		name, _ = skill.Canonical(name)
		_, granted := p.byName[name]
		inText := granted && strings.Trim(name, "0123456789-") != ""
		if (inText || invocation == event.InvokedBySelection) && !slices.ContainsFunc(all, func(i invoked) bool { return i.name == name }) {
			all = append(all, invoked{name, invocation})
		}
	}
	for _, name := range ask.Skills {
		add(name, event.InvokedBySelection)
	}
	if found := slash().FindStringSubmatch(ask.Text); found != nil {
		add(found[1], event.InvokedBySlash)
	}
	for _, found := range mention().FindAllStringSubmatch(ask.Text, -1) {
		if found[2] == "" {
			add(found[1], event.InvokedByMention)
		}
	}
	return all
}

// Activate implements session.Skills. A message activates all that it names, or nothing.
func (p *provider) Activate(ctx context.Context, ask session.Ask) ([]event.Data, *event.Failure, error) {
	if !*p.rules.Activation {
		return nil, nil, nil
	}
	l := &loading{provider: p, activation: ask.Activation}
	fail := func(name, invocation string, err error) ([]event.Data, *event.Failure, error) {
		if events := l.failed(name, invocation, err); events != nil {
			return events, session.Failure(err), nil
		}
		return nil, nil, err
	}
	for _, i := range p.invocations(ask) {
		s, err := p.open(i.name)
		if err == nil {
			err = l.add(ctx, s, i.invocation)
		}
		if err != nil {
			return fail(i.name, i.invocation, err)
		}
	}
	if name, err := l.checkPolicy(); err != nil {
		return fail(name, l.loads[slices.IndexFunc(l.loads, func(d event.SkillLoaded) bool { return d.Name == name })].Invocation, err)
	}
	events, err := l.finish()
	if l.text.Len() > 0 {
		events = append(events, event.UserMessage{Source: event.Source{Kind: event.SourceSkill}, Text: l.text.String(), Apart: event.Skills})
	}
	if name := p.misspelt(ask.Text); name != "" {
		events = append(events, l.failed(name, event.InvokedBySlash, refuse(p.notFound(name)))...)
	}
	return events, nil, err
}

// misspelt returns a leading "/name" that is nearly a granted skill's. It may
// be a path all the same, so it is recorded and stops nothing.
func (p *provider) misspelt(text string) string {
	found := slash().FindStringSubmatch(text)
	if found == nil {
		return ""
	}
	name, _ := skill.Canonical(found[1])
	if near := fault.Nearest(name, p.names()); near == "" || near == name {
		return ""
	}
	return name
}
