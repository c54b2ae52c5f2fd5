package runstate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// stage plays a driver and its operators against the state alone. Each line takes a second.
type stage struct {
	State
	now time.Time
}

func newStage() *stage {
	return &stage{State: State{ID: "11111111-1111-4111-8111-111111111111"}, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
}

// events are those that a line asks for. Its first word is a verb, and the second mostly a delegation.
func (s *stage) events(line string) ([]event.Data, error) {
	words := append(strings.Fields(line), "", "")
	id, text := words[1], strings.TrimSpace(strings.Join(words[2:], " "))
	one := func(all ...event.Data) ([]event.Data, error) { return all, nil }
	switch d := s.Find(id); words[0] {
	case "start":
		started := map[string]event.RunStarted{"agent": {Agent: "web"}, "root": {RootProfile: "p"}, "steps": {Steps: 1}, "client": {Client: "editor"}}[id]
		started.Objective = text
		return one(started)
	case "reserve":
		reserved := event.DelegationReserved{DelegationID: id, SessionID: uuid.NewString(), Task: text}
		if s.Started.Steps > 0 {
			reserved.Step = &event.Step{ID: id, Needs: strings.Fields(text)}
		}
		return one(reserved)
	case "freeze":
		return one(event.DelegationFrozen{DelegationID: id})
	case "activate":
		return one(event.DelegationActive{DelegationID: id})
	case "complete":
		return s.EndTurn(id, event.TurnEnded{Result: text, Heard: d.LastQueued()}, event.Head{}), nil
	case "complete-unheard":
		return s.EndTurn(id, event.TurnEnded{Result: text}, event.Head{}), nil
	case "fail":
		return s.EndTurn(id, event.TurnEnded{Error: &event.Failure{Code: text}}, event.Head{}), nil
	case "skip":
		return one(event.DelegationSkipped{DelegationID: id, Reason: s.SkipReason(*d)})
	case "send":
		return s.Send(d, text, event.Author{})
	case "cancel":
		return d.Cancel(event.Author{}), nil
	case "approve":
		return s.Decide(event.ApprovalDecided{DelegationID: id, Request: 1, Approved: true})
	case "retry":
		return s.RetrySteps("", event.Author{}), nil
	case "stop":
		return s.Stop(event.Author{}), nil
	case "interrupt":
		return one(event.RunInterrupted{})
	case "resume":
		return one(event.RunResumed{For: id})
	case "finish":
		return one(s.Finish(nil), event.RunSealed{})
	case "finish-unsealed":
		return one(s.Finish(nil))
	}
	panic("no verb: " + line)
}

func (s *stage) do(line string) error {
	s.now = s.now.Add(time.Second)
	all, err := s.events(line)
	if err != nil {
		return fmt.Errorf("%s", fault.Code(err))
	} else if err := s.Check(all...); err != nil {
		return err
	}
	for _, data := range all {
		if _, err := s.Apply(s.now, data); err != nil {
			panic(err) // it has been checked
		}
	}
	return nil
}

// show is the run's or a delegation's turns, its answer, or the actions that are possible.
func (s *stage) show(what, id string) string {
	history := s.History
	if id != "run" {
		history = s.Find(id).History
	}
	var parts []string
	switch what {
	case "answer":
		answer, _ := history.Answer()
		return answer
	case "actions":
		for action, refusal := range s.Actions() {
			if refusal == nil {
				parts = append(parts, string(action))
			}
		}
		slices.Sort(parts)
	case "turns":
		for _, t := range history.Turns() {
			if t.Failure != nil {
				t.Result = t.Failure.Code
			}
			parts = append(parts, fmt.Sprintf("%s > %s %ds", t.Question, t.Result, t.WorkedMS(s.Clock)/1000))
		}
	}
	return strings.Join(parts, ", ")
}

// In a script, "LINE ! TEXT" must be refused with that text, and "WHAT ID = TEXT" must show it.
func TestScripts(t *testing.T) {
	scripts, err := txtar.ParseFile("testdata/interleavings.txtar")
	require.NoError(t, err)
	for _, script := range scripts.Files {
		t.Run(script.Name, func(t *testing.T) {
			s := newStage()
			for line := range strings.Lines(strings.TrimSpace(string(script.Data))) {
				line = strings.TrimSpace(line)
				if asked, want, ok := strings.Cut(line, " = "); ok {
					what, id, _ := strings.Cut(asked, " ")
					assert.Equal(t, want, s.show(what, id), line)
				} else if refused, why, ok := strings.Cut(line, " ! "); ok {
					assert.ErrorContains(t, s.do(refused), why, line)
				} else if line == "sleep" {
					s.now = s.now.Add(time.Hour)
				} else {
					require.NoError(t, s.do(line), line)
				}
			}
		})
	}
}

func TestALongChainOfStepsIsStarvedByItsFirst(t *testing.T) {
	s := newStage()
	require.NoError(t, s.do("start steps"))
	var before []string
	for i := range 200 { // each needs all before it, which no search of their paths would finish
		require.NoError(t, s.do("reserve "+event.DelegationID(i+1)+" "+strings.Join(before, " ")))
		before = append(before, event.DelegationID(i+1))
	}
	require.NoError(t, s.do("fail D-001 budget_exhausted"))
	for _, id := range before[1:] {
		require.NoError(t, s.do("skip "+id))
	}
	assert.True(t, s.Find("D-200").Starved)
}
