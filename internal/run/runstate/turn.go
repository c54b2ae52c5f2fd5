package runstate

import (
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// Request asks for a turn.
type Request struct {
	Cause uint64 // seq of the control event that made it
	// Message is empty if the turn only tries again, or reads what was queued.
	Message string `json:",omitempty"`
}

// Outcome is how a turn ended.
type Outcome string

// The outcomes. Skipped is also the code of such a step's failure.
const (
	Completed Outcome = "completed"
	Failed    Outcome = "failed"
	Cancelled Outcome = event.Cancelled
	Skipped   Outcome = "skipped"
)

// Turn is the work of a run or of a delegation from one request to its end.
type Turn struct {
	Request
	// Question is what it works on: its Message, or else that of the turn that it tries again.
	Question string `json:",omitempty"`
	AskedAt  time.Time
	// Active is set once work on it has begun, which was at Since on the run's Clock. Until is its end there.
	Active       bool  `json:",omitempty"`
	Since, Until int64 `json:",omitempty"`

	Outcome Outcome        `json:",omitempty"`
	EndedAt time.Time      `json:",omitzero"`
	Result  string         `json:",omitempty"`
	Failure *event.Failure `json:",omitempty"` // unless it completed
}

// Ended reports whether the turn is over.
func (t Turn) Ended() bool { return t.Outcome != "" }

// WorkedMS is how long processes have worked on the turn.
func (t Turn) WorkedMS(c Clock) int64 {
	switch {
	case !t.Active:
		return 0
	case t.Ended():
		return t.Until - t.Since
	}
	return c.MS - t.Since
}

// History is the present or last turn, and those before it.
type History struct {
	Turn
	Earlier []Turn `json:",omitempty"`
}

// Turns lists them all, oldest first.
func (h History) Turns() []Turn { return append(slices.Clip(h.Earlier), h.Turn) }

// Resumed reports whether there has been more than one turn.
func (h History) Resumed() bool { return len(h.Earlier) > 0 }

// Answer is the result of the last turn that completed. A later turn takes it away only by completing.
func (h History) Answer() (result string, found bool) {
	if h.Outcome == Completed {
		return h.Result, true
	}
	for _, t := range slices.Backward(h.Earlier) {
		if t.Outcome == Completed {
			return t.Result, true
		}
	}
	return "", false
}

func (h *History) begin(r Request, now time.Time) {
	next := Turn{Request: r, Question: r.Message, AskedAt: now}
	if r.Message == "" && h.Outcome != Completed {
		next.Question = h.Question
	}
	if h.Cause > 0 {
		h.Earlier = h.Turns()
	}
	h.Turn = next
}

func (t *Turn) activate(c Clock) {
	if !t.Active {
		t.Active, t.Since = true, c.MS
	}
}

func (t *Turn) end(how Outcome, result string, failure *event.Failure, now time.Time, c Clock) {
	t.Outcome, t.Result, t.Failure, t.EndedAt, t.Until = how, result, failure, now, c.MS
}

// Cancellation is the failure of a turn that was told to end.
func Cancellation() *event.Failure {
	return &event.Failure{Code: event.Cancelled, Message: "it was cancelled"}
}

// Clock counts the time in which a process works on a run. It goes by events, so it stands still after a kill.
type Clock struct {
	MS     int64
	Latest time.Time `json:",omitzero"` // zero while no process is at work
}

// Tick counts the time up to an event. Apply does so for the control session; a reader
// that wants the time worked does so for the others.
func (c *Clock) Tick(now time.Time, data event.Data) {
	switch data.(type) {
	case event.RunStarted, event.RunResumed:
		c.Latest = now
	case event.RunSealed, event.RunInterrupted:
		c.Latest = time.Time{}
	default:
		if !c.Latest.IsZero() && now.After(c.Latest) && (data == nil || !data.Type().Is(event.Outside)) {
			c.MS, c.Latest = c.MS+now.Sub(c.Latest).Milliseconds(), now
		}
	}
}
