package orchestrator

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/session"
)

// Resumption says how a run should go on.
type Resumption struct {
	Run string
	// Delegation, if set, is given Message as a new turn, or has its failed turn tried again.
	// Otherwise Message goes to the root, or to the one delegation of a run that has no root.
	Delegation string
	Message    string
	// Model replaces the model of the Delegation or, with none, of the run.
	Model string
	// Effort replaces that of the run.
	Effort string
	// DefaultModel is used only where there is no model, or its server does not know it.
	DefaultModel string
	// Tasks are further ones, for a run whose root is another program.
	Tasks []Task
	Actor string
	// Key, if set, stands for the request, which is obeyed only once.
	Key string
	// Via names the MCP client that sends the Message, which then counts as a model's.
	Via string
	// Budget are changes to the run's budget, such as "tokens=4M".
	Budget []string
	// TakeOver goes on with what another server of the cluster was doing, and with nothing that had finished.
	TakeOver bool
}

func (r Resumption) author() event.Author {
	return event.Author{Actor: r.Actor, Via: r.Via, Key: r.Key}
}

// Plan is what resuming a run would do.
type Plan struct {
	Run string `json:"run"`
	// Delegation is the one that is being given a turn of its own, if any.
	Delegation string `json:"delegation,omitempty"`
	// Added are the delegations of the Tasks.
	Added []string `json:"added,omitempty"`
	// Steps is empty if the run has nothing left to do.
	Steps []Step `json:"steps"`
	// Workspace and Sandbox are those that the run last had.
	Workspace event.Workspace `json:"workspace,omitzero"`
	Sandbox   string          `json:"sandbox,omitempty"`
	// Foreign is set for an imported run: another home signed it last, whose choice
	// of a folder or of a sandbox must not be taken on trust.
	Foreign bool `json:"foreign,omitempty"`
	// Copied is set for a run that came here unfinished, by an import or a restore. Its original may have gone further.
	Copied bool `json:"copied,omitempty"`
	// Rules are those that it would go on under.
	Rules event.Rules `json:"rules,omitzero"`
	// Secrets must be supplied again.
	Secrets []string `json:"secrets,omitempty"`

	resumed event.RunResumed
	asked   []event.Data // of its delegations
	labels  []string     // of those that would work
	futile  error        // why Resume refuses it; it is still shown, to those who choose a new budget
}

// Step is what would happen to one session.
type Step struct {
	Delegation string `json:"delegation,omitempty"` // empty for the root
	Agent      string `json:"agentId"`
	Action     Action `json:"action"`
	Model      string `json:"model,omitempty"`
	// Unknown are calls that started and did not finish. They will not run again.
	Unknown []event.Call `json:"unknownOutcome,omitempty"`
	// NotStarted are calls that were asked for. Only those free of effects will run.
	NotStarted []event.Call `json:"notStarted,omitempty"`
	// Held are calls that wait for approval, and go on doing so.
	Held []event.Call `json:"held,omitempty"`
}

// Action is the kind of a Step.
type Action string

// What can happen to a session.
const (
	Start    Action = "start"    // it has no session yet
	Continue Action = "continue" // its turn was interrupted
	Record   Action = "record"   // its turn ended, and only that is left to record
	Retry    Action = "retry"    // its turn failed
	NewTurn  Action = "new-turn"
)

// maxTakeOvers keeps a run that fails its server, or kills it, from going round the cluster for ever.
const maxTakeOvers = 20

// Plan says what Resume would do, and writes nothing.
func (o *Orchestrator) Plan(ctx context.Context, ask Resumption) (*Plan, error) {
	if err := o.opts.Log.Leases.Free(ctx, ask.Run); err != nil {
		return nil, err
	}
	return o.plan(ctx, newControl(o.opts.Log, ask.Run), ask)
}

func (o *Orchestrator) plan(ctx context.Context, c *control, ask Resumption) (*Plan, error) {
	if err := cmp.Or(o.opts.Log.Partial(ask.Run), c.read(ctx)); err != nil {
		return nil, err
	}
	// The state is this call's alone, so it is changed as Resume would change it.
	s := c.state.Clone()
	p := &Plan{Run: ask.Run, Steps: []Step{}, Workspace: s.Opening.Workspace, Sandbox: s.Opening.Sandbox, Foreign: !o.owns(s.Signer)}

	if p.Copied = o.opts.Log.Copied(ask.Run, c.session.Head()); o.opts.Log.Withheld(ask.Run) {
		return nil, incomplete(ask.Run)
	}
	if s.Opened == 0 && !ask.TakeOver {
		return nil, noRun(ask.Run)
	}
	if s.Took(ask.Key) {
		return p, nil
	}
	if ask.TakeOver {
		if p.resumed.For, p.resumed.TakeOver = s.Opening.For, true; s.Opened == 0 || s.Ended() {
			return p, nil
		} else if s.TakeOvers >= maxTakeOvers {
			return nil, fault.New("run_keeps_failing", "servers have taken run %.8s over %d times, and no delegation has ended meanwhile", ask.Run, s.TakeOvers).
				WithHint(`mend what their logs name, and then: remit resume %.8s`, ask.Run)
		}
	}
	var root *session.State
	err := s.MayResume()
	if s.Started.RootProfile != "" {
		_, root, err = o.readRoot(ctx, ask.Run, s.Started)
	}
	if err == nil {
		err = p.decide(s, root, ask)
	}
	if err == nil && len(ask.Tasks) > 0 {
		if p.asked, p.Added, err = o.furtherTasks(s, ask); err == nil {
			_, err = o.grantsFor(ctx, o.opts.Library(s.Opening.Workspace.Path), siteOf(s), ask.Tasks, p.resumed.Model)
		}
	}
	if err != nil {
		return nil, err
	}
	if s.Outcome == runstate.Completed && p.resumed.Message == "" && len(p.asked) == 0 {
		return p, nil
	}
	changed, err := o.rebudget(ctx, p, s, ask)
	if err != nil {
		return nil, err
	}
	if p.asked = slices.Concat(o.prices(), changed, p.asked); p.Foreign {
		p.asked = append(s.Distrust(), p.asked...)
	}
	for _, data := range append([]event.Data{p.resumed}, p.asked...) {
		if _, err := s.Apply(time.Time{}, data); err != nil {
			return nil, err
		}
	}
	p.Rules = s.Rules
	return p, o.listSteps(ctx, p, s, root, c.state.AllSecrets)
}

func (o *Orchestrator) listSteps(ctx context.Context, p *Plan, s *runstate.State, root *session.State, secrets []string) error {
	add := func(step Step, state *session.State, turn runstate.Request, profile, chosen string) error {
		step.Model = s.Opening.Model
		if profile != "" {
			frozen, err := o.frozenModel(ctx, profile)
			if err != nil {
				return err
			}
			step.Model = cmp.Or(s.StandIn(frozen, chosen), frozen)
		}
		step = step.of(state, turn)
		p.Steps = append(p.Steps, step)
		p.need(step, state.Given(), secrets)
		return nil
	}
	for batch := range slices.Chunk(s.Where(func(d runstate.Delegation) bool { return !d.Ended() }), maxTogether) {
		states := make([]*session.State, len(batch))
		if err := cmp.Or(each(batch, func(i int, d runstate.Delegation) error {
			states[i] = session.New(model.Request{})
			return o.fold(ctx, o.opts.Log.Session(p.Run, d.SessionID), states[i].Apply)
		})...); err != nil {
			return err
		}
		for i, d := range batch {
			p.labels = append(p.labels, s.LabelsInForce(d)...)
			if err := add(Step{Delegation: d.DelegationID, Agent: d.AgentID}, states[i], d.Request, d.Frozen.Profile, d.Model); err != nil {
				return err
			}
		}
	}
	switch {
	case root != nil && rootTurn(s, root).Cause > 0:
		return add(Step{Agent: rootAgent}, root, rootTurn(s, root), s.Started.RootProfile, "")
	case root == nil && len(s.Delegations) == 0:
		p.Steps = append(p.Steps, Step{Delegation: event.DelegationID(1), Agent: s.Started.Agent, Action: Start, Model: s.Opening.Model})
		p.Secrets = secrets
	case len(p.Steps) == 0:
		p.Steps = append(p.Steps, Step{Agent: cmp.Or(s.Started.Agent, rootAgent), Action: Record})
	}
	return nil
}

func (s Step) of(state *session.State, turn runstate.Request) Step {
	switch asked := state.Created().Cause; {
	case asked == 0:
		s.Action = Start
	case asked < turn.Cause && turn.Message != "":
		s.Action = NewTurn
	case asked < turn.Cause:
		s.Action = Retry
	case state.Ended() != nil:
		s.Action, s.Model = Record, ""
	default:
		s.Action = Continue
	}
	for _, c := range state.Stopped() {
		s.Unknown = append(s.Unknown, event.Call(c))
	}
	for _, c := range state.Open() {
		switch {
		case s.Delegation == "": // the root's tools pick up their work where it is
		case c.Held():
			s.Held = append(s.Held, event.Call(c.Call))
		case c.Seq != 0:
			s.Unknown = append(s.Unknown, event.Call(c.Call))
		default:
			s.NotStarted = append(s.NotStarted, event.Call(c.Call))
		}
	}
	return s
}

func incomplete(run string) error {
	return fault.New(eventlog.ErrWithheld.Code, "run %.8s was exported without credentials or other parts that its agents worked with, so it cannot go on", run).
		WithHint(`ask for an export that was made with "remit export --with-credentials" and no --withhold, and import that`)
}
