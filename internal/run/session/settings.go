package session

import (
	"cmp"
	"context"
	"reflect"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

// unknownOutputLimit is how far the limit on a reply is raised for a model that nothing is known of.
const unknownOutputLimit = 4 * model.DefaultOutputLimit

// describe records the settings of the turn's requests, if they are not those of the last.
func (d *Driver) describe(ctx context.Context) {
	client, err := d.Models(d.State.request.Settings)
	if err != nil {
		return // the first request says why
	}
	if now := d.State.choose(model.Describe(ctx, client)); ctx.Err() == nil && !reflect.DeepEqual(now, d.State.settings) {
		d.Record(now)
	}
}

// choose trusts the snapshot, then the operator's options, then what is known of the model.
func (s *State) choose(info model.Info) event.ModelSettings {
	frozen, options := s.frozen.Settings, s.created.Options
	if s.created.Model != "" { // the frozen window is that of another model
		frozen.ContextWindow = 0
	}
	c := event.ModelSettings{Model: s.request.Settings.String(), OutputLimit: info.OutputLimit.Value}
	c.Sources = event.Sources{OutputLimit: string(info.OutputLimit.Source), Price: string(info.Price.Source)}
	c.ReasoningEffort = info.Effort(cmp.Or(frozen.ReasoningEffort, options.ReasoningEffort))
	if c.ContextWindow = cmp.Or(frozen.ContextWindow, options.ContextWindow); c.ContextWindow == 0 {
		c.ContextWindow, c.Sources.ContextWindow = info.ContextWindow.Value, string(info.ContextWindow.Source)
	}
	if c.MaxOutputTokens = cmp.Or(frozen.MaxOutputTokens, options.MaxOutputTokens); c.OutputLimit > 0 {
		c.MaxOutputTokens = min(c.MaxOutputTokens, c.OutputLimit)
	}
	if info.Price.Known() {
		c.Price = new(event.Price(info.Price.Value))
	}
	return c
}

// settingsOf are those of a session that has recorded none for its model.
func settingsOf(s model.Settings) event.ModelSettings {
	return event.ModelSettings{Model: s.String(), ModelOptions: event.ModelOptions{
		ContextWindow: s.ContextWindow, MaxOutputTokens: s.MaxOutputTokens, ReasoningEffort: s.ReasoningEffort,
	}}
}

func (s *State) configure(c event.ModelSettings) {
	settings := &s.request.Settings
	settings.ContextWindow, settings.MaxOutputTokens, settings.ReasoningEffort = c.ContextWindow, c.MaxOutputTokens, c.ReasoningEffort
	s.settings = c
	s.rewrite(s.entries)
}

// firstLimit is the output limit of a request's first attempt, or 0 to leave it to the server.
func (s *State) firstLimit() int {
	c := s.settings
	if c.MaxOutputTokens > 0 {
		return c.MaxOutputTokens
	}
	return min(model.DefaultOutputLimit, c.OutputLimit, cmp.Or(c.ContextWindow/4, c.OutputLimit))
}

// replyRoom is the part of the window that is kept free. Some APIs keep the
// model's whole output limit free, whatever a request asks for.
func (s *State) replyRoom() int {
	if limit := s.settings.OutputLimit; limit <= s.settings.ContextWindow/3 {
		return max(limit, s.firstLimit())
	}
	return s.firstLimit()
}

// limited gives a request its output limit. A limit that a user set is never raised.
func (s *State) limited(req model.Request) model.Request {
	c := s.settings
	most := cmp.Or(c.MaxOutputTokens, c.OutputLimit, unknownOutputLimit)
	if c.ContextWindow > 0 {
		most = min(most, max(c.ContextWindow-s.inputTokens(denseBytesPerToken), c.ContextWindow/8))
	}
	req.Settings.MaxOutputTokens, req.RaiseTo = min(s.firstLimit(), most), most
	return req
}
