package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
)

// Brief is a run as one line of a list. The index keeps that of each run that has ended soundly, so that a list need not load it.
type Brief struct {
	ID          string       `json:"id"`
	Status      audit.Status `json:"status,omitempty"`
	Started     time.Time    `json:"started,omitzero"`
	Delegations int          `json:"delegations,omitempty"`
	Objective   string       `json:"objective,omitempty"` // its start
	Project     string       `json:"project,omitempty"`
	ForkOf      string       `json:"forkOf,omitempty"`
	Scripted    bool         `json:"scripted,omitempty"`
	Imported    bool         `json:"imported,omitempty"`
	Partial     bool         `json:"partial,omitempty"`
	Code        string       `json:"code,omitempty"` // of its error
}

const briefBytes = 1000 // of an objective

// BriefOf shortens a run.
func BriefOf(r *audit.Run) Brief {
	b := Brief{
		ID: r.ID, Status: r.Status, Started: r.Started, Delegations: len(r.Delegations), Objective: r.Objective[:min(len(r.Objective), briefBytes)],
		Project: r.Heading.Project, Scripted: r.Scripted, Imported: r.Imported != nil, Partial: r.Imported != nil && r.Imported.Partial,
	}
	if r.Fork != nil {
		b.ForkOf = r.Fork.Run
	}
	if r.Error != nil {
		b.Code = r.Error.Code
	}
	return b
}

// listed is a run's row in the list: its first commit, and then its brief if it has one.
func (x *index) listed(run string, p *entry) []byte {
	row := binary.BigEndian.AppendUint64(nil, p.First)
	if !p.Ended() {
		return row
	}
	if acknowledged, err := x.log.Acknowledged(run); err != nil || p.Damage(acknowledged).Err() != nil {
		return row
	}
	return append(row, event.Marshal(BriefOf(new(p.Run())))...)
}

// briefs has one for each run, newest first. That of a run which has to be looked at has only its id.
func (x *index) briefs(ctx context.Context) (all []Brief, err error) {
	var ids []string
	var rows map[string][]byte
	if err := x.use(ctx, func() (err error) {
		if ids, rows, err = x.list(); err == nil {
			for run := range x.stale {
				delete(rows, run)
			}
		}
		return err
	}); err != nil {
		return nil, err
	}
	suspects, err := x.log.Suspects()
	for _, run := range suspects {
		delete(rows, run)
	}
	all = make([]Brief, len(ids))
	var group errgroup.Group
	for from := 0; from < len(ids); from += 1000 {
		group.Go(func() error {
			for i := from; i < min(from+1000, len(ids)); i++ {
				if row := rows[ids[i]]; len(row) <= 8 || !x.hasFiles(ids[i]) || event.Unmarshal(row[8:], &all[i]) != nil {
					all[i] = Brief{ID: ids[i]}
				}
			}
			return nil
		})
	}
	return all, cmp.Or(group.Wait(), err)
}

func (x *index) hasFiles(run string) bool {
	_, behind := x.folders.failed.Load(run)
	info, err := os.Stat(x.home.Run(run) + "/run.json")
	return !behind && err == nil && info.Size() > 0
}

// Briefs is Find for a caller that needs no more of each run. It does not take Words.
func (v Views) Briefs(ctx context.Context, f Filter) ([]Brief, error) {
	out, err := v.ask(ctx, opBriefs, "")
	for i := 0; i < len(out.Briefs) && err == nil; i++ {
		if b := &out.Briefs[i]; b.Status == "" {
			var r *audit.Run
			if r, err = v.Listed(ctx, b.ID); err == nil {
				*b = BriefOf(r)
			} else if errors.Is(err, eventlog.ErrRemoved) {
				err = nil
			}
		}
	}
	return slices.DeleteFunc(out.Briefs, func(b Brief) bool { return b.Status == "" || !f.admits(b) }), err
}
