package terminal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/record/index"
)

// Replay prints how many requests were rebuilt.
func (c *Screen) Replay(r *audit.Replayed) {
	p := c.Out
	for _, step := range r.Steps {
		if step.Recorded != step.Rebuilt && !step.Lacking {
			p.Line("%s recorded %s, rebuilt %s", p.paint(red, "%s differs:", step.Step), step.Recorded, step.Rebuilt)
		}
	}
	p.Line("run %.8s: %d of %s rebuilt exactly", r.Run, r.Matched, format.Count(r.Requests, "request"))
	if r.Withheld > 0 {
		p.Line("  %s cannot be rebuilt without a text that is withheld", format.Count(r.Withheld, "request"))
	}
	if r.Foreign > 0 {
		p.Line("  another program made %s, of which there is no digest to compare", format.Count(r.Foreign, "more request"))
	}
	if r.Scripted {
		p.Line("  the model's replies were scripted")
	}
}

// Request prints what the model saw at one step.
func (c *Screen) Request(step *audit.Step) {
	p, req := c.Out, step.Request
	heading := func(format string, args ...any) { p.Line("\n%s", p.paint(cyan, "── "+format, args...)) }
	p.Line("%s to %s, digest %s", p.paint(bold, "step %s", step.Step), req.Settings.String(), step.Rebuilt)
	heading("system")
	p.Line("%s", req.System)
	for _, t := range req.Tools {
		heading("tool offered: %s", t.Name)
		p.Line("%s\n%s", t.Description, p.paint(dim, "%s", string(t.Parameters)))
	}
	for _, m := range req.Messages {
		switch {
		case m.Role != model.RoleTool:
			heading("%s", string(m.Role))
		case m.IsError:
			heading("error result of %s", m.CallID)
		default:
			heading("result of %s", m.CallID)
		}
		for _, r := range m.Reasoning {
			p.Line("%s", p.paint(dim, "(%s) %s", r.Kind, r.Text))
		}
		if m.Text != "" {
			p.Line("%s", strings.TrimSuffix(m.Text, "\n"))
		}
		for _, call := range m.Calls {
			p.Line("%s %s", p.paint(bold, "call %s: %s", call.ID, call.Name), call.Arguments)
		}
	}
}

// Damaged reports a check that ran and failed. Its document has an error too,
// so that a script can treat every failure alike.
func (c *Screen) Damaged(report any, damage error, hint string) error {
	f := fault.From(damage).WithHint("%s", hint)
	if c.JSON {
		fields := slices.Clip(event.Marshal(report))
		failure := event.Marshal(event.Failure{Code: f.Code, Message: f.Text()})
		c.Report(json.RawMessage(slices.Concat(fields[:len(fields)-1], []byte(`,"error":`), failure, []byte("}"))))
	} else if all, ok := errors.AsType[eventlog.Damages](damage); ok {
		for _, one := range all {
			c.Out.Line("%s", c.Out.paint(red, "%s", one))
		}
	}
	return f
}

// Verification prints a record that holds. whose says what is known of its key.
func (c *Screen) Verification(v *audit.Verification, whose string) {
	if c.JSON {
		c.Report(v)
		return
	}
	p := c.Out
	state := p.paint(green, "verified and sealed")
	if v.Open {
		state = p.paint(yellow, "verified so far, but still open: more may follow")
	}
	p.Line("run %s: %s", v.Run, state)
	p.Line("  %s in %s, %s, %s", format.Count(v.Events, "event"), format.Count(v.Sessions, "session"), format.Count(v.Snapshots, "snapshot"), format.Count(v.Objects, "object"))
	if v.Signer != "" {
		p.Line("  signed by %s (%s)", v.Signer, whose)
	}
	for _, sealer := range v.Sealers {
		if sealer != v.Signer {
			p.Line("  sealed by another key, %s", sealer)
		}
	}
	for _, s := range v.Stamps {
		p.Line("  the first %s of its control session existed by %s, says %s (certificate %s, %s)", format.Count(int(s.Seal), "event"), s.Time.UTC().Format(time.RFC3339), s.Authority, s.Certificate,
			map[bool]string{true: "trusted", false: "not pinned"}[s.Trusted])
	}
	if v.Unstamped {
		p.Line("  what came after that has no stamp")
	}
	if f := v.Fork; f != nil {
		p.Line("  forked from %s of run %s, whose head was %s", f.Delegation, f.Run, f.Head.Hash)
	}
	if len(v.Withheld) > 0 {
		p.Line("  withheld: %s", kinds(v.Withheld))
	}
	if v.Unchecked > 0 {
		p.Line("  %s of evidence cannot be checked without what is withheld", format.Count(v.Unchecked, "piece"))
	}
	if v.Shown > 0 {
		p.Line("  %s that the export lacks were shown beside it, and are the very ones", format.Count(v.Shown, "part"))
	}
	if v.Scripted {
		p.Line("  the model's replies were scripted")
	}
	if v.Imported {
		p.Line("  imported: the signature covers Remit's reading of another program's record")
	}
}

func kinds(counts map[string]int) string {
	names := map[string]string{event.LocalPath: "local path", event.Credential: "credential", event.Skills: "part of a skill", event.Bodies: "HTTP body", event.Outputs: "output"}
	plurals := map[string]string{event.Skills: "parts of skills", event.Bodies: "HTTP bodies"}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		if n := counts[kind]; n != 1 && plurals[kind] != "" {
			parts = append(parts, fmt.Sprint(n, " ", plurals[kind]))
		} else {
			parts = append(parts, format.Count(n, cmp.Or(names[kind], "other part")))
		}
	}
	return strings.Join(parts, ", ")
}

// Holds says what an export gives away.
func (c *Screen) Holds(v *audit.Verification) {
	c.Err.Line("It holds every task, prompt, reply and call, the names of the skills and files, and what the agents read and what their commands printed.")
	if len(v.Held) > 0 {
		c.Err.Line("It also holds: %s.", kinds(v.Held))
	}
	if len(v.Quotes) > 0 {
		c.Notice("%s still quote what is withheld. An event cannot be left out, so read these before you send it:", format.Count(len(v.Quotes), "event"))
	}
	const shown = 20
	for _, q := range v.Quotes[:min(len(v.Quotes), shown)] {
		c.Err.Line("  %s, event %d (%s) quotes %s", q.Session, q.Seq, string(q.Type), q.Kind)
	}
	if len(v.Quotes) > shown {
		c.Err.Line("  --json lists them all.")
	}
}

// Sound prints a check that found no damage.
func (c *Screen) Sound(checked *index.Checked) {
	c.Out.Line("%s: %s (%d open), %s", c.Out.paint(green, "no damage"), format.Count(checked.Runs, "run"), checked.Open, format.Count(checked.Events, "event"))
}
