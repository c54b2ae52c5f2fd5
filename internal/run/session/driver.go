package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/tool"
)

// Journal is a session's place in the log.
type Journal interface {
	// Add stages an event.
	Add(event.Data) event.Event
	// Commit returns once all that is staged is on disk.
	Commit(context.Context) error
	// Revealer returns what puts back the values for which the session has markers, or nil if it has none.
	Revealer() func(string) string
}

// Skills is a worker's source of skills. Its errors are the host's trouble.
type Skills interface {
	// Activate returns the events that load what a message asks for, or those of why it is refused.
	Activate(context.Context, Ask) (events []event.Data, refused *event.Failure, err error)
	// Review returns the withdrawals and reinstatements that the session has yet to record.
	Review() ([]event.Data, error)
}

// Driver takes a claimed session to the end of its turn. It commits before
// each request and before each call with effects, and else only past maxStaged, so a
// reply whose tools have no effects is stored with its results in one commit.
type Driver struct {
	State   *State
	Journal Journal
	Models  func(model.Settings) (model.Client, error)
	Tools   []tool.Tool
	// Skills is nil for the root.
	Skills Skills
	// Briefing is admitted before the next request, each message once in the session's life.
	Briefing []event.UserMessage
	// Queue, if set, returns every message that has been queued for the session, oldest first.
	Queue func() []event.UserMessage
	// Budget and Approver are nil where the run has no such rule.
	Budget   Budget
	Approver Approver
	// Output, if set, stores what the turn leaves behind.
	Output func(context.Context) (event.Output, error)

	staged int // bytes
}

// maxStaged leaves a commit room for all that the next step adds.
const maxStaged = 256 << 10

// Record stages events and folds them in. The fold is given what a reader of
// the log will get, not what the caller holds: JSON mends invalid UTF-8, and a
// replay must see the same text.
func (d *Driver) Record(all ...event.Data) (seq uint64) {
	for _, data := range all {
		e := d.Journal.Add(data)
		stored, err := e.Decode(nil)
		if err != nil {
			panic(fmt.Sprintf("session: %s does not survive its own encoding: %v", e.Type, err))
		}
		d.State.Apply(e.Seq, stored)
		seq, d.staged = e.Seq, d.staged+len(e.Line())
	}
	return seq
}

// Commit stores what is staged, even if ctx has ended: it has already happened.
func (d *Driver) Commit(ctx context.Context) error {
	d.staged = 0
	return d.Journal.Commit(context.WithoutCancel(ctx))
}

// Run returns nil once the turn has ended, well or badly. An error means that
// the turn is still open, and can be resumed.
func (d *Driver) Run(ctx context.Context) error {
	d.describe(ctx)
	var err error
	for err == nil && d.State.Ended() == nil {
		if err = context.Cause(ctx); err != nil {
			break
		}
		if err = d.review(); err != nil {
			break
		}
		var queue []event.UserMessage
		if d.Queue != nil {
			queue = d.Queue()
		}
		switch next := d.State.next(d.Briefing, queue).(type) {
		case admit:
			err = d.admit(ctx, next)
		case record:
			d.Record(next.Data)
		case summarize:
			err = d.summarize(ctx)
		case runCall:
			err = d.runCall(ctx, next.OpenCall)
		case callModel:
			err = d.callModel(ctx)
		case endTurn:
			err = d.end(ctx, next.TurnEnded)
		}
		if err == nil && d.staged > maxStaged {
			err = d.Commit(ctx)
		}
	}
	if why, told := errors.AsType[*Ending](context.Cause(ctx)); told && err != nil && d.State.Ended() == nil {
		err = d.end(context.WithoutCancel(ctx), event.TurnEnded{Error: (*event.Failure)(why)})
	}
	if failed := d.Commit(ctx); failed != nil {
		return failed
	}
	return err
}

func (d *Driver) reveal(text string) string {
	if reveal := d.Journal.Revealer(); reveal != nil {
		return reveal(text)
	}
	return text
}

// Failure is err as an event holds it.
func Failure(err error) *event.Failure {
	f := fault.From(err)
	return &event.Failure{Code: f.Code, Message: f.Text()}
}

func (d *Driver) end(ctx context.Context, ended event.TurnEnded) (err error) {
	if d.Output != nil {
		if ended.Output, err = d.Output(ctx); err != nil {
			return err
		}
	}
	ended.Heard, ended.Findings = d.State.heard, d.State.findings
	d.Record(ended)
	return nil
}

func (d *Driver) review() error {
	if d.Skills == nil {
		return nil
	}
	news, err := d.Skills.Review()
	d.Record(news...)
	return err
}

// admit stages a message together with what it activates, so a crash keeps both or neither.
func (d *Driver) admit(ctx context.Context, m admit) error {
	if m.ask == nil || d.Skills == nil {
		// Masking may store other words than these, which the fold would not know again.
		d.Briefing = slices.DeleteFunc(slices.Clone(d.Briefing), func(b event.UserMessage) bool { return b.Text == m.Text })
		d.Record(m.UserMessage)
		return nil
	}
	events, refused, err := d.Skills.Activate(ctx, *m.ask)
	if err != nil {
		return err
	}
	switch d.Record(events...); {
	case refused == nil:
		d.Record(m.UserMessage)
	case m.Source.Cause > 0: // it was queued for work in progress, which goes on
		d.Record(m.UserMessage, say(event.SourceNotice, "No skill was activated for that message: "+refused.Message).UserMessage)
	default:
		return d.end(ctx, event.TurnEnded{Error: refused})
	}
	return nil
}
