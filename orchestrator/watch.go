package orchestrator

import (
	"sync"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
)

// watch hands each child its milestones, from one follower for the whole run.
type watch struct {
	mu       sync.Mutex
	expected map[string]chan *event.Event
}

// expect has room for the milestones of several openings, since it begins before the session is read.
func (w *watch) expect(session string) <-chan *event.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.expected == nil {
		w.expected = map[string]chan *event.Event{}
	}
	w.expected[session] = make(chan *event.Event, 3*len(event.Milestone.Types()))
	return w.expected[session]
}

func (w *watch) forget(session string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.expected, session)
}

func (w *watch) take(commit eventlog.Commit) error {
	w.mu.Lock()
	news := w.expected[commit.Session]
	w.mu.Unlock()
	if news == nil {
		return nil
	}
	events, err := commit.Events()
	if err != nil {
		return &eventlog.Damage{Run: commit.Run, Session: commit.Session, Reason: err.Error()}
	}
	for _, e := range events {
		if !e.Type.Is(event.Milestone) {
			continue
		}
		select {
		case news <- &e:
		default:
			return eventlog.ErrConflict // someone else is driving this run
		}
	}
	return nil
}
