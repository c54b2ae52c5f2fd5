package runner

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/secret"
)

const maxNote = 2000

// Judgement is an operator's word on a finding.
type Judgement struct {
	Finding     string // as it was typed
	Confirmed   bool   // else it is dismissed
	Note, Actor string
}

// Judge confirms or dismisses a finding of a run, at work or finished. The latest word holds.
func (a *Runner) Judge(ctx context.Context, id string, j Judgement) error {
	run, err := a.Run(ctx, id)
	if err != nil {
		return err
	}
	f, err := run.Finding(j.Finding)
	if err != nil {
		return err
	}
	if n := utf8.RuneCountInString(j.Note); n > maxNote {
		return fault.New("note_too_long", "the note has %d characters", n).WithHint("keep it to %d", maxNote)
	}
	o, err := a.Orchestrator("", secret.Set{})
	if err != nil {
		return err
	}
	judged := event.FindingJudged{FindingID: f.ID, Status: audit.FindingDismissed, Note: strings.TrimSpace(j.Note), Actor: j.Actor, Title: f.Title, Place: f.Place}
	if j.Confirmed {
		judged.Status = audit.FindingConfirmed
	}
	if f.Status == judged.Status && f.Note == judged.Note && f.Actor == judged.Actor { // a repeat adds nothing
		return nil
	}
	return o.Judge(ctx, id, judged)
}
