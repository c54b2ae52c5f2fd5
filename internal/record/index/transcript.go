package index

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// clipAt is the most of one string, in bytes, that a page of a transcript holds.
const clipAt = 16 << 10

// Page asks for part of a transcript.
type Page struct {
	Session string `json:"session,omitempty"` // if empty, the whole run in log order
	From    int    `json:"from,omitempty"`    // the first event, counted from 1; 0 takes the last page
	Limit   int    `json:"limit,omitempty"`
}

// Transcript is a page of events, made to be read. It costs the same wherever it lies in the run.
type Transcript struct {
	Total int `json:"total"`
	// Cursor is that of the run's last event, from which to follow it.
	Cursor  string  `json:"cursor"`
	Entries []Entry `json:"entries"`
}

// Entry is an event with its large fields put back.
type Entry struct {
	N       int             `json:"n"`
	Session string          `json:"session"`
	Seq     uint64          `json:"seq"`
	Time    time.Time       `json:"time"`
	Type    event.Type      `json:"type"`
	Cursor  string          `json:"cursor"`
	Data    json.RawMessage `json:"data"`
	Clipped bool            `json:"clipped,omitempty"` // a string in Data is cut short
}

// located is the index's part of a Transcript.
type located struct {
	Total, From, End int
	Last             event.Cursor
	Starts           []start
}

func (x *index) locate(ctx context.Context, run string, page Page) (l located, err error) {
	acknowledged, err := x.log.Acknowledged(run)
	if err = cmp.Or(err, x.log.Partial(run)); err == nil {
		err = x.use(ctx, func() (err error) { l, err = x.bounds(run, page, acknowledged); return err })
	}
	return l, err
}

func (x *index) bounds(run string, page Page, acknowledged map[string]event.Head) (located, error) {
	p, err := x.entry(run)
	if err != nil {
		return located{}, err
	}
	if err := x.damage(run, p, acknowledged); err != nil {
		return located{}, err
	}
	l := located{Total: p.Events, Last: p.Last}
	if page.Session != "" {
		l.Total = int(p.Head(page.Session).Seq)
	}
	l.From = min(cmp.Or(page.From, max(1, l.Total-page.Limit+1)), l.Total+1)
	if l.End = min(l.From+page.Limit, l.Total+1); l.From < l.End {
		l.Starts, err = x.store.starts(run+page.Session, l.From, l.End)
	}
	return l, err
}

// Transcript returns a page of a run, or of one of its sessions. A session that has not begun is empty.
func (v Views) Transcript(ctx context.Context, run string, page Page) (*Transcript, error) {
	t, err := v.transcript(ctx, run, page)
	if err != nil {
		return nil, err
	}
	for i := range t.Entries {
		t.Entries[i].clip()
	}
	return t, nil
}

// Entry returns one event of a session, whole.
func (v Views) Entry(ctx context.Context, run, session string, seq int) (*Entry, error) {
	t, err := v.transcript(ctx, run, Page{Session: session, From: seq, Limit: 1})
	if err != nil {
		return nil, err
	}
	if seq < 1 || len(t.Entries) == 0 {
		return nil, fault.New("event_not_found", "that session of run %.8s has no event %d", run, seq)
	}
	return &t.Entries[0], nil
}

// CommandOutput returns all that was stored of the output behind a tool/result.
func (v Views) CommandOutput(ctx context.Context, run, session string, seq int) ([]byte, error) {
	e, err := v.Entry(ctx, run, session, seq)
	if err != nil {
		return nil, err
	}
	var result event.ToolResult
	if e.Type != result.Type() || json.Unmarshal(e.Data, &result) != nil {
		return nil, fault.New("output_not_found", "event %d is not the result of a tool", seq)
	}
	if result.Output == "" {
		return []byte(result.Text), nil
	}
	return v.log.Object(ctx, result.Output)
}

func (v Views) transcript(ctx context.Context, run string, page Page) (t *Transcript, err error) {
	err = v.log.Mending(ctx, run, func() (err error) { t, err = v.readPage(ctx, run, page); return err })
	return t, err
}

func (v Views) readPage(ctx context.Context, run string, page Page) (*Transcript, error) {
	if page.Session != "" && !event.IsID(page.Session) {
		return nil, fault.New("session_not_found", "%q is not a session's id", page.Session)
	}
	out, err := v.put(ctx, question{Op: opLocate, Run: run, Page: page})
	if err != nil {
		return nil, err
	}
	l := out.Located
	t := &Transcript{Total: l.Total, Cursor: l.Last.String(), Entries: []Entry{}}
	for _, at := range l.Starts {
		commit, found, err := v.log.CommitAt(ctx, at.Commit)
		if err != nil {
			return nil, err
		}
		events, unreadable := commit.Events()
		if !found || unreadable != nil || commit.Run != run {
			return nil, fault.New(fault.Code(eventlog.ErrCorrupt), "commit %d of run %.8s is lost or damaged", at.Commit, run).WithHint(`"remit check" names the event`)
		}
		for i, e := range events {
			if n := at.N + i; n >= l.From && n < l.End {
				data, err := e.Whole(v.log.Fetch(ctx))
				if err != nil {
					return nil, err
				}
				t.Entries = append(t.Entries, Entry{N: n, Session: e.Session, Seq: e.Seq, Time: e.Time, Type: e.Type, Cursor: e.Cursor.String(), Data: data})
			}
		}
	}
	return t, nil
}

func (e *Entry) clip() {
	if len(e.Data) <= clipAt {
		return
	}
	e.Data = event.MapStrings(e.Data, func(token []byte) []byte {
		var text string
		if len(token) <= clipAt || json.Unmarshal(token, &text) != nil || len(text) <= clipAt {
			return token
		}
		e.Clipped = true
		return event.Marshal(strings.ToValidUTF8(text[:clipAt], ""))
	})
}
