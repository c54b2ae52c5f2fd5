package audit

import (
	"encoding/json"

	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/runstate"
)

// A Projection is stored in rows: one for the run, under "", and one under the id of each delegation, finding and session.

// Changes returns the rows that have changed since it was last called. They are to be encoded before the next Apply.
func (p *Projection) Changes() map[string]any {
	rows := map[string]any{"": &p.run}
	for id := range p.changed {
		if event.DelegationNumber(id) > 0 {
			rows[id] = p.run.State.Find(id)
		} else if entry := p.run.Book.Entry(id); entry != nil {
			rows[id] = entry
		} else {
			rows[id] = p.sessions[id]
		}
	}
	clear(p.changed)
	return rows
}

// Load takes back a row, in JSON. That of the run must come first.
func (p *Projection) Load(id string, row []byte) error {
	state := &p.run.State
	switch n := event.DelegationNumber(id); {
	case id == "":
		return json.Unmarshal(row, &p.run)
	case strings.HasPrefix(id, "F-"):
		var entry finding.Entry
		defer p.run.Book.Put(&entry)
		return json.Unmarshal(row, &entry)
	case n > 0:
		state.Delegations = append(state.Delegations, make([]runstate.Delegation, max(0, n-len(state.Delegations)))...)
		return json.Unmarshal(row, state.Find(id))
	}
	return json.Unmarshal(row, p.session(id))
}

// Head is how far a session has been folded.
func (p *Projection) Head(session string) event.Head {
	if s := p.sessions[session]; s != nil {
		return s.Head
	}
	return event.Head{}
}
