package audit

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
)

// spot names an event.
type spot struct {
	session string
	seq     uint64
}

// citation is a piece of evidence that has yet to be checked.
type citation struct {
	at spot
	event.Evidence
	fault string // what is wrong with it, until the record bears it out
}

// cite notes where the record must have each piece: an output in the result that it names, a request
// in the session that made it, and a file's lines in the answer that the agent got, if it got one.
func (v *verifier) cite(e event.Event, call uint64, all []event.Evidence) {
	for _, one := range all {
		c, where := &citation{at: spot{e.Session, e.Seq}, Evidence: one, fault: "its evidence is not in the tool result that it names"}, spot{e.Session, one.Result}
		switch one.Kind {
		case event.InFile:
			where.seq, c.fault = call, ""
		case event.InRequest:
			var n int
			_, _ = fmt.Sscanf(one.Request, "D-%d:%d", &n, &where.seq) // what cannot be read is nowhere
			where.session, c.fault = v.projection.run.State.Find(event.DelegationID(n)).SessionID, "its evidence is no request that was sent"
		}
		v.citations, v.citing[where] = append(v.citations, c), append(v.citing[where], c)
	}
}

// checkEvidence reads the record once more, so that the first reading need not hold every result.
func (v *verifier) checkEvidence(ctx context.Context, record Record) error {
	if len(v.citations) == 0 {
		return nil
	}
	calls := map[string]map[uint64]event.Event{}
	err := record.Events(ctx, func(e event.Event) (err error) {
		switch e.Type {
		case event.AssistantMessage{}.Type(): // every call before it has its result
			calls[e.Session] = map[uint64]event.Event{}
		case event.ToolCall{}.Type():
			if calls[e.Session] != nil {
				calls[e.Session][e.Seq] = e
			}
		case event.ToolResult{}.Type(), event.HTTPRequest{}.Type():
			if err = v.bearOut(e, calls[e.Session]); eventlog.DamageIn(err) != nil {
				err = nil
			}
		}
		return err
	})
	if err != nil && eventlog.DamageIn(err) == nil { // damage is known from the first reading
		return err
	}
	for _, c := range v.citations {
		if c.fault != "" {
			v.Damage = append(v.Damage, &eventlog.Damage{Run: v.Run, Session: c.at.session, Seq: c.at.seq, Reason: c.fault})
		}
	}
	return nil
}

func (v *verifier) bearOut(e event.Event, calls map[uint64]event.Event) error {
	data, err := eventlog.Decode(e, v.fetch)
	result, answers := data.(event.ToolResult)
	for _, c := range v.citing[spot{e.Session, result.Call}] {
		if answers && c.Kind == event.InFile && v.lacks(result.Text) {
			v.Unchecked++
		} else if answers && c.Kind == event.InFile && !result.IsError && !strings.Contains(result.Text, c.Quote) {
			c.fault = "its evidence is not what Remit read"
		}
	}
	for _, c := range v.citing[spot{e.Session, e.Seq}] {
		if request, is := data.(event.HTTPRequest); is && c.Kind == event.InRequest && request.Refused == nil && c.Quote == request.Method+" "+request.URL {
			c.fault = ""
		} else if answers && c.Kind == event.InOutput && e.Seq < c.at.seq && c.Quote != "" {
			if err = v.bearOutOutput(c, calls[result.Call], result); err != nil {
				return err
			}
		}
	}
	return err
}

func (v *verifier) bearOutOutput(c *citation, asked event.Event, result event.ToolResult) error {
	data, err := eventlog.Decode(asked, v.fetch)
	if call, isCall := data.(event.ToolCall); !isCall || call.Name != c.Tool || call.Arguments != c.Arguments {
		return err
	}
	whole := []byte(result.Text)
	if !strings.Contains(result.Text, c.Quote) && result.Output != "" {
		whole, err = v.fetch(result.Output)
	}
	if bytes.Contains(whole, []byte(c.Quote)) {
		c.fault = ""
	} else if v.lacks(result.Text) || v.withheld[result.Output] != "" {
		c.fault, err = "", nil
		v.Unchecked++
	}
	return err
}

// lacks reports whether a text stands for one that is withheld.
func (v *verifier) lacks(text string) bool {
	return event.IsReference(text) && v.withheld[strings.TrimSuffix(text[strings.IndexByte(text, ':')+1:], "]")] != ""
}
