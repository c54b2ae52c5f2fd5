package dsh

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// Session is what a log says that its agent did.
type Session struct {
	// Steps are in the log's order. A ToolResult's Call counts them from 1, and
	// is 0 for a result with no call. A call that had no result is given none.
	Steps []Step
	Task  string // the first prompt, else the session's title
	Model string
	// Ending is that of the last turn.
	Ending event.TurnEnded
	// Damage says what could not be read, and Notes what was left out on purpose.
	Damage, Notes []string
}

// Step is one event of a Session.
type Step struct {
	Time time.Time // the last that the log gave, or zero
	Data event.Data
}

// teller folds rows into a Session.
type teller struct {
	Session
	now      time.Time
	title    string
	prompted bool
	inTurn   bool
	lastText string // of the turn's last reply

	round    int                   // changes with each request to the model
	open     map[string]*openCalls // by call id
	replaced int
	skipped  map[string]int // by type of row
}

// openCalls are the unanswered calls of one round that share an id.
type openCalls struct {
	round int
	steps []uint64
}

func (t *teller) add(data event.Data) { t.Steps = append(t.Steps, Step{t.now, data}) }

func (t *teller) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

func (t *teller) tell(r row) error {
	if at := time.Time(r.Time); !at.IsZero() {
		t.now = at
	}
	if r.replaces() {
		t.replaced++
		return nil
	}
	switch r.Type {
	case "turn/start":
		if t.inTurn {
			t.end(interrupted())
		}
		t.inTurn = true
		t.round++
	case "step/start":
		t.round++
	case "turn/end":
		return with(r, t.turnEnd)
	case "user/message":
		return with(r, t.userMessage)
	case "assistant/message":
		return with(r, t.reply)
	case "tool/call":
		return with(r, t.call)
	case "tool/result":
		return with(r, t.result)
	case "tool/code-dispatch-start":
		return with(r, t.dispatchStarted)
	case "tool/code-dispatch":
		return with(r, t.dispatched)
	case "session/title", "subagent/descriptor":
		return with(r, func(d struct{ Title, Label string }) { t.title = cmp.Or(d.Label, t.title, d.Title) })
	case "assistant/chunk", "step/end", "session/end-seed", "agent/inbox/spliced", "request/header", "request/context":
		// The harness's bookkeeping, and pieces that a whole message repeats.
	default:
		t.skip(r.Type)
	}
	return nil
}

func with[D any](r row, use func(D)) error {
	var data D
	err := r.decode(&data)
	if err == nil {
		use(data)
	}
	return err
}

func (t *teller) skip(rowType string) {
	const maxTypes = 20
	if packed(rowType) {
		return
	}
	if rowType = fmt.Sprintf("%.60s", rowType); t.skipped[rowType] == 0 && len(t.skipped) >= maxTypes {
		rowType = "others"
	}
	t.skipped[rowType]++
}

func (t *teller) userMessage(m message) {
	out := event.UserMessage{Source: event.Source{Kind: m.Source.Kind}, Text: join(m.Content)}
	switch kind := cmp.Or(m.Source.Kind, "user"); {
	case kind == "user" && !t.prompted:
		out.Source.Kind, t.Task, t.prompted = event.SourceTask, out.Text, true
	case kind == "user":
		out.Source.Kind = event.SourceUser
	case kind == "skill-catalog" || (kind == "plugin" && strings.HasSuffix(m.Source.Plugin, "dsh-tool-skill")):
		out.Source = catalog(m, out.Text)
	case kind == "skill-invocation" && m.Source.Name != "":
		t.add(event.SkillLoaded{Name: m.Source.Name, Invocation: invokedByUser})
	}
	t.add(out)
}

func (t *teller) reply(d replyData) {
	out := event.AssistantMessage{Model: cmp.Or(d.Message.Source.String(), d.Provenance.String())}
	var said []block
	for _, b := range slices.Concat(d.Message.Content, d.Content) {
		switch b.Type {
		case "tool-call":
			out.Calls = append(out.Calls, event.Call{ID: b.ID, Name: b.Name, Arguments: string(b.Arguments)})
		case "reasoning": // of a kind that no provider is sent
			out.Reasoning = append(out.Reasoning, event.Reasoning{Kind: "imported", Text: b.Text})
		default:
			said = append(said, b)
		}
	}
	if u := d.Usage; u != nil {
		out.Usage = &event.Usage{Input: int(u.InputTokens), Output: int(u.OutputTokens), CacheRead: int(u.CacheReadTokens), CacheWrite: int(u.CacheWriteTokens)}
	}
	out.Text = join(said)
	t.Model, t.lastText, t.inTurn = cmp.Or(out.Model, t.Model), out.Text, true
	t.round++
	t.add(out)
}

func (t *teller) turnEnd(d turnEndData) {
	cause, kind := cmp.Or(d.Reason.Error, d.Error), d.Reason.Kind
	if cause == nil && (kind == "completed" || kind == "") {
		t.end(event.TurnEnded{Result: t.lastText})
		return
	}
	kind = cmp.Or(code(kind), "error")
	why := event.Failure{Code: "turn_" + kind, Message: fmt.Sprintf("the harness ended the turn as %q", kind)}
	if cause != nil && cause.Message+cause.Code != "" {
		why.Message += ": " + cmp.Or(cause.Message, cause.Code)
	}
	t.end(event.TurnEnded{Error: &why})
}

func interrupted() event.TurnEnded {
	return event.TurnEnded{Error: &event.Failure{Code: "turn_interrupted", Message: "the log stops in the middle of a turn"}}
}

func (t *teller) end(ended event.TurnEnded) {
	t.Ending, t.inTurn, t.lastText = ended, false, ""
	t.add(ended)
}

func (t *teller) finish() *Session {
	if t.inTurn {
		t.end(interrupted())
	}
	t.Task = cmp.Or(t.Task, t.title)
	if len(t.Steps) == 0 {
		t.note("no message, call or turn was read")
	}
	if t.replaced > 0 {
		t.note("rows that stand in for earlier ones, and are not counted again: %d", t.replaced)
	}
	var skipped []string
	for _, rowType := range slices.Sorted(maps.Keys(t.skipped)) {
		skipped = append(skipped, fmt.Sprintf("%s (%d)", rowType, t.skipped[rowType]))
	}
	if len(skipped) > 0 {
		t.note("rows that Remit has no event for: %s", strings.Join(skipped, ", "))
	}
	return &t.Session
}

// code spells one of the harness's codes as Remit's are spelt.
func code(text string) string {
	words := strings.FieldsFunc(strings.ToLower(fmt.Sprintf("%.64s", text)), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	return strings.Join(words, "_")
}
