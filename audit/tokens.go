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
