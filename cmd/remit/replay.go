package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/model"
)

func (c *cli) replay() *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use:     "replay RUN|FILE",
		Short:   "Rebuild every model request from the log, and compare digests",
		Long:    "No model is called and no tool runs.",
		Example: "  remit replay last\n  remit replay last --at D-001:2",
		Args:    arguments,
		RunE: c.onRecord(func(ctx context.Context, record record) error {
			if at != "" {
				return c.replayAt(ctx, record, at)
			}
			replayed, err := record.Replay(ctx)
			if err != nil {
				return err
			}
			if c.json {
				c.report(replayed)
			} else {
				c.printReplay(replayed)
			}
			if !replayed.OK {
				return mismatch(count(replayed.Requests-replayed.Matched, "request"))
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&at, "at", "", "print what the model saw at one `STEP`: root:N, D-001:N, or N of the whole run")
	return cmd
}

func mismatch(what string) error {
	return fault.New("replay_mismatch", "%s cannot be rebuilt as it was sent", what).WithHint(`"remit verify" checks the record itself`)
}

func (c *cli) printReplay(r *audit.Replayed) {
	p := c.out
	for _, step := range r.Steps {
		if step.Recorded != step.Rebuilt {
			p.line("%s recorded %s, rebuilt %s", p.paint(red, "%s differs:", step.Step), step.Recorded, step.Rebuilt)
		}
	}
	p.line("run %.8s: %d of %s rebuilt exactly", r.Run, r.Matched, count(r.Requests, "request"))
	if r.Foreign > 0 {
		p.line("  another program made %s, of which there is no digest to compare", count(r.Foreign, "more request"))
	}
	if r.Scripted {
		p.line("  the model's replies were scripted")
	}
}

func (c *cli) replayAt(ctx context.Context, record record, at string) error {
	step, err := record.ReplayAt(ctx, at)
	if err != nil {
		return err
	}
	if c.json {
		c.report(step)
	} else {
		c.printRequest(step)
	}
	if step.Recorded != step.Rebuilt {
		return mismatch("step " + step.Step)
	}
	return nil
}

func (c *cli) printRequest(step *audit.Step) {
	p, req := c.out, step.Request
	heading := func(format string, args ...any) { p.line("\n%s", p.paint(cyan, "── "+format, args...)) }
	p.line("%s to %s, digest %s", p.paint(bold, "step %s", step.Step), req.Settings.String(), step.Rebuilt)
	heading("system")
	p.line("%s", req.System)
	for _, t := range req.Tools {
		heading("tool offered: %s", t.Name)
		p.line("%s\n%s", t.Description, p.paint(dim, "%s", string(t.Parameters)))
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
			p.line("%s", p.paint(dim, "(%s) %s", r.Kind, r.Text))
		}
		if m.Text != "" {
			p.line("%s", strings.TrimSuffix(m.Text, "\n"))
		}
		for _, call := range m.Calls {
			p.line("%s %s", p.paint(bold, "call %s: %s", call.ID, call.Name), call.Arguments)
		}
	}
}
