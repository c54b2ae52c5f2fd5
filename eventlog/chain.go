package eventlog

import (
	"errors"
	"fmt"

	"github.com/remit/remit/eventlog/event"
)

// chain checks one session against itself and against its mark.
type chain struct {
	head, mark event.Head
	commit     uint64 // the last that a runReader has passed on
}

// extend returns the commit's events, as far as they continue the chain.
func (c *chain) extend(commit Commit) ([]event.Event, error) {
	events, unreadable := commit.Events()
	for i, e := range events {
		if err := e.Follows(c.head); err != nil {
			return events[:i], err
		}
		if e.Seq == c.mark.Seq && e.Hash != c.mark.Hash {
			return events[:i], errNotAcknowledged
		}
		c.head = e.Head()
	}
	return events, unreadable
}

func (c *chain) complete() error {
	_, err := Reached(c.head, c.mark)
	return err
}

var errNotAcknowledged = errors.New("it is not the event that was acknowledged")

// Reached checks a session's head against one that was acknowledged. If it
// falls short, it returns the first event that is wrong, and why.
func Reached(head, acknowledged event.Head) (uint64, error) {
	switch {
	case head.Seq < acknowledged.Seq:
		return head.Seq + 1, fmt.Errorf("it is missing; the log acknowledged the session up to event %d", acknowledged.Seq)
	case head.Seq == acknowledged.Seq && head.Hash != acknowledged.Hash:
		return head.Seq, errNotAcknowledged
	}
	return 0, nil
}
