package audit

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/manifest"
)

// Replayed is what Replay found.
type Replayed struct {
	Run      string `json:"run"`
	OK       bool   `json:"ok"`
	Scripted bool   `json:"scripted,omitempty"`
	Requests int    `json:"requests"`
	Matched  int    `json:"matched"`
	// Foreign counts replies to another program's requests, of which there is no digest.
	Foreign int `json:"foreign,omitempty"`
	// Withheld counts the requests that cannot be rebuilt without a text that the record lacks.
	Withheld int    `json:"withheld,omitempty"`
	Steps    []Step `json:"steps"`
}

// Step is one request to a model.
type Step struct {
	// Step is "root:N" or "D-001:N", for the session's Nth request.
	Step     string `json:"step"`
	Session  string `json:"session"`
	Seq      uint64 `json:"seq"` // of the event that holds its digest
	Recorded string `json:"recorded"`
	Rebuilt  string `json:"rebuilt"`
	Lacking  bool   `json:"lacksText,omitempty"` // which is withheld
	// Request is set only by ReplayAt.
	Request *model.Request `json:"request,omitempty"`
}

// Replay rebuilds every request of a run from its events and snapshots, and
// compares digests. It calls no model and no tool.
func Replay(ctx context.Context, record Record) (*Replayed, error) {
	return replay(ctx, record, func(Step, event.Event, *session.State) {})
}

// ReplayAt returns exactly what the model saw at one step. at is a Step's
// name, a number that counts the run's requests, or the cursor of a reply.
func ReplayAt(ctx context.Context, record Record, at string) (*Step, error) {
	var found *Step
	n := 0
	all, err := replay(ctx, record, func(step Step, e event.Event, state *session.State) {
		if n++; strings.EqualFold(at, step.Step) || at == strconv.Itoa(n) || at == e.Cursor.String() {
			request := state.Request()
			step.Request, found = &request, &step
		}
	})
	switch {
	case err != nil:
		return nil, err
	case found == nil && len(all.Steps) == 0:
		return nil, fault.New("step_not_found", "run %.8s has no request that can be rebuilt", all.Run)
	case found == nil:
		return nil, fault.New("step_not_found", "run %.8s has no step %q", all.Run, at).
			WithHint("give a number from 1 to %d, or a session's step such as %s", len(all.Steps), all.Steps[len(all.Steps)-1].Step)
	}
	return found, nil
}

type replaying struct {
	name      string
	state     *session.State
	requests  int
	inherited uint64
	// lacking is set once a text is withheld, and blind once a digest depends on what it said.
	lacking, blind bool
}

func (s *replaying) apply(seq uint64, data event.Data) {
	lacks := func(text, apart string) {
		if event.IsReference(text) {
			s.lacking, s.blind = true, s.blind || apart == ""
		}
	}
	switch d := data.(type) {
	case event.UserMessage:
		lacks(d.Text, d.Apart)
	case event.ToolResult:
		lacks(d.Text, d.Apart)
	case event.Compacting, event.SkillWithdrawn:
		s.blind = s.blind || s.lacking
	}
	s.state.Apply(seq, data)
}

func replay(ctx context.Context, record Record, visit func(Step, event.Event, *session.State)) (*Replayed, error) {
	out := &Replayed{Run: record.ID(), Steps: []Step{}}
	fetch, sessions := fetchFrom(ctx, record), map[string]*replaying{}
	p := NewProjection(record.ID())
	err := record.Events(ctx, func(e event.Event) error {
		data, err := p.Apply(e, fetch)
		if err != nil {
			return err
		}
		if created, ok := data.(event.AgentCreated); ok && sessions[e.Session] == nil && created.Profile != "" {
			profile, err := manifest.ReadProfile(created.Profile, fetch)
			if err != nil {
				return &eventlog.Damage{Run: e.Run, Session: e.Session, Seq: e.Seq, Reason: err.Error()}
			}
			sessions[e.Session] = &replaying{name: cmp.Or(created.DelegationID, "root"), state: session.New(profile.Request()), inherited: created.Inherited}
		}
		s := sessions[e.Session]
		if recorded, _, asked := event.Spent(data); asked && recorded == "" {
			out.Foreign++
		} else if asked && s != nil && e.Seq <= s.inherited {
			s.requests++
		} else if asked && s != nil {
			s.requests++
			step := Step{Step: fmt.Sprintf("%s:%d", s.name, s.requests), Session: e.Session, Seq: e.Seq, Recorded: recorded, Rebuilt: s.state.Digest()}
			if step.Recorded == step.Rebuilt {
				out.Matched++
			} else if step.Lacking = s.blind; s.blind {
				out.Withheld++
			}
			out.Steps = append(out.Steps, step)
			visit(step, e, s.state)
		}
		if s != nil {
			s.apply(e.Seq, data)
		}
		return nil
	})
	if err = cmp.Or(err, p.Damage(nil).Err()); err != nil {
		return nil, err
	}
	out.Requests, out.Scripted = len(out.Steps), p.Run().Scripted
	out.OK = out.Matched+out.Withheld == out.Requests
	return out, nil
}
