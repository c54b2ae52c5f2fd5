package audit

import (
	"cmp"

	"github.com/remit/remit/eventlog/event"
)

// Usage counts requests to a model, retries included, and their tokens.
type Usage struct {
	Requests int `json:"requests"`
	// Unmetered is how many of the requests came back with no count of tokens.
	Unmetered int `json:"unmetered,omitempty"`
	// Estimated are the tokens that a budget counted for those.
	Estimated int `json:"estimatedTokens,omitempty"`
	// Cost is that of the Priced requests, which had both a count and a price. With none it is absent, not zero.
	Cost   *float64 `json:"cost,omitempty"`
	Priced int      `json:"priced,omitempty"`
	event.Usage
}

// Tokens is the sum of the counts.
func (u Usage) Tokens() int { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

func (u *Usage) add(other Usage) {
	u.Requests += other.Requests
	u.Unmetered += other.Unmetered
	u.Estimated += other.Estimated
	if u.Priced += other.Priced; other.Cost != nil {
		u.Cost = new(*cmp.Or(u.Cost, new(0.0)) + *other.Cost)
	}
	u.Input += other.Input
	u.Output += other.Output
	u.CacheRead += other.CacheRead
	u.CacheWrite += other.CacheWrite
}

func (u *Usage) request(tokens *event.Usage, price event.Price, priced bool) {
	switch {
	case tokens == nil:
		u.add(Usage{Requests: 1, Unmetered: 1})
	case priced:
		u.add(Usage{Requests: 1, Usage: *tokens, Cost: new(price.Of(*tokens)), Priced: 1})
	default:
		u.add(Usage{Requests: 1, Usage: *tokens})
	}
}

// spend folds in what an event says of the session's requests.
func (s *sessionRow) spend(data event.Data, prices map[string]event.Price) {
	if _, usage, asked := event.Spent(data); asked {
		price, priced := prices[s.Model]
		if listed := s.Settings.Price; !priced && listed != nil && s.Settings.Model == s.Model {
			price, priced = *listed, true
		}
		s.Usage.request(usage, price, priced)
		s.Reserved = nil
	}
	switch d := data.(type) {
	case event.ModelSettings:
		s.Settings, s.Model = d, d.Model
	case event.Estimated:
		s.Usage.Estimated += d.Input + d.Output
	case event.Reserved:
		s.Reserved = &d
	case event.AgentCreated, event.TurnEnded:
		if lost := s.Reserved; lost != nil {
			s.Usage.add(Usage{Requests: 1, Unmetered: 1, Estimated: lost.Input + lost.Output})
			s.Reserved = nil
		}
	}
}
