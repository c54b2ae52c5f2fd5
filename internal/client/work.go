package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/secret"
)

// Job is a run that the server has taken on. It goes on whatever becomes of the client.
type Job struct {
	run      *audit.Run
	position uint64
}

// ID is the run's id.
func (j *Job) ID() string { return j.run.ID }

// Position is a commit after all that came before the job.
func (j *Job) Position() uint64 { return j.position }

// Sandbox is the kind that the run's commands run in.
func (j *Job) Sandbox() string { return j.run.Sandbox }

// choices are what a caller may choose for a new run and for a resumed one.
type choices struct {
	Model     string            `json:"model,omitempty"`
	Effort    string            `json:"effort,omitempty"`
	Workspace string            `json:"workspace,omitempty"`
	Budget    []string          `json:"budget,omitempty"`
	Secrets   map[string]string `json:"secrets,omitempty"`
}

type order struct {
	Objective  string   `json:"objective,omitempty"`
	Engagement string   `json:"engagement,omitempty"`
	Agent      string   `json:"agent,omitempty"`
	Skills     []string `json:"skills,omitempty"`
	choices
}

func valuesOf(secrets secret.Set) map[string]string {
	values := map[string]string{}
	for _, pair := range secrets.Environ(secrets.Names()) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

// choose makes paths absolute for a server that shares the caller's files, but not its current folder.
func (c *Client) choose(s app.Settings) (out choices, err error) {
	const hint = `leave it out: "remit serve" and "remit worker" take their own`
	switch {
	case s.Sandbox != "":
		return out, Unsupported("--sandbox", hint)
	case s.Workers != 0:
		return out, Unsupported("--workers", hint)
	}
	out = choices{Model: s.Model, Effort: s.Effort, Workspace: s.Workspace, Budget: s.Budget, Secrets: valuesOf(s.Secrets)}
	if c.home == "" {
		return out, nil
	}
	if script, ok := strings.CutPrefix(s.Model, "script/"); ok && script != "" {
		if script, err = filepath.Abs(script); err != nil {
			return out, err
		}
		out.Model = "script/" + script
	}
	if s.Workspace != "" {
		out.Workspace, err = filepath.Abs(s.Workspace)
	}
	return out, err
}

func (c *Client) order(objective, agent string, s app.Settings) (o order, err error) {
	o = order{Objective: objective, Agent: agent, Skills: s.Skills}
	e := cmp.Or(s.Engagement, &app.Engagement{})
	if s.Engagement != nil {
		if info, err := os.Stat(e.File); err == nil && !info.Mode().IsRegular() {
			return o, Unsupported("an engagement from a pipe", "save it to a file")
		}
		text, err := os.ReadFile(e.File)
		if err != nil {
			return o, err
		}
		o.Engagement = string(text)
	}
	if c.home != "" { // the server would take the file's relative paths from its own workspace
		s.Workspace, s.Model = cmp.Or(s.Workspace, e.Workspace, "."), cmp.Or(s.Model, e.Model)
	}
	if e.Model == "" {
		s.Model = cmp.Or(s.Model, c.opts.Model)
	}
	o.choices, err = c.choose(s)
	return o, err
}

// Preview is App.Preview.
func (c *Client) Preview(ctx context.Context, objective, agent string, s app.Settings) (*app.Preview, error) {
	o, err := c.order(objective, agent, s)
	if err != nil {
		return nil, err
	}
	return ask[*app.Preview](ctx, c, post("/preview", o))
}

// Start is App.Start. If the answer is lost it asks again under the same key, which starts nothing twice.
func (c *Client) Start(ctx context.Context, objective, agent string, s app.Settings) (*Job, error) {
	o, err := c.order(objective, agent, s)
	if err != nil {
		return nil, err
	}
	r, job := post("/runs", o), &Job{}
	r.header = map[string]string{"Idempotency-Key": rand.Text()}
	if job.run, err = ask[*audit.Run](ctx, c, r); passing(err) && !unsent(err) {
		err = c.outlast(ctx, min(c.outage, time.Minute), func(func()) (err error) {
			job.run, err = ask[*audit.Run](ctx, c, r)
			return err
		})
		if passing(err) {
			err = fault.From(err).WithHint("the run may have started; see: remit ls")
		}
	}
	if err != nil {
		return nil, err
	}
	return job, nil
}

// Demo is App.Demo.
func (c *Client) Demo(ctx context.Context, s app.Settings) (*Job, error) {
	if _, err := c.choose(s); err != nil {
		return nil, err
	}
	run, err := ask[*audit.Run](ctx, c, post("/demo", nil))
	if err != nil {
		return nil, err
	}
	return &Job{run: run}, nil
}

// Plan is App.Plan.
func (c *Client) Plan(ctx context.Context, r app.Resumption) (*app.Plan, error) {
	if _, err := c.choose(r.Settings); err != nil {
		return nil, err
	}
	if r.Model+r.Workspace != "" || len(r.Budget) > 0 {
		return nil, Unsupported("a dry run with --model, --workspace or --budget", "leave those out of the dry run")
	}
	return ask[*app.Plan](ctx, c, get(route("/runs/%s/plan", r.Run)).with("delegation", r.Delegation, "message", r.Message))
}

// Resume is App.Resume. The plan is nil if the server could make none without the caller's choices.
func (c *Client) Resume(ctx context.Context, r app.Resumption) (*Job, *app.Plan, error) {
	chosen, err := c.choose(r.Settings)
	if err != nil {
		return nil, nil, err
	}
	// Whatever is wrong with the request, the resume itself says.
	plan, _ := c.Plan(ctx, app.Resumption{Run: r.Run, Delegation: r.Delegation, Message: r.Message[:min(len(r.Message), 1<<10)]})
	job, err := c.reopen(ctx, r.Run, post(route("/runs/%s/resume", r.Run), struct {
		Delegation string `json:"delegation,omitempty"`
		Message    string `json:"message,omitempty"`
		choices
	}{r.Delegation, r.Message, chosen}))
	if err != nil || (plan != nil && len(plan.Steps) == 0 && !job.run.Status.Live()) {
		return nil, plan, err
	}
	return job, plan, nil
}

// Send is App.Send: there is a Job only if no server was working on the run.
func (c *Client) Send(ctx context.Context, r app.Resumption) (*Job, []string, error) {
	chosen, err := c.choose(r.Settings)
	if err != nil {
		return nil, nil, err
	}
	before, err := c.Run(ctx, r.Run)
	if err != nil {
		return nil, nil, err
	}
	job, err := c.reopen(ctx, r.Run, post(route("/runs/%s/delegations/%s/message", r.Run, r.Delegation), struct {
		Text string `json:"text"`
		choices
	}{r.Message, choices{Secrets: chosen.Secrets}}))
	if err != nil {
		return nil, nil, err
	}
	d, err := job.run.Delegation(r.Delegation)
	if err != nil {
		return nil, nil, err
	}
	if before.Status.Live() && before.Stranded == nil {
		job = nil
	}
	return job, []string{d.ID}, nil
}

func (c *Client) reopen(ctx context.Context, run string, r request) (*Job, error) {
	last, err := c.last(ctx, run)
	if err != nil {
		return nil, err
	}
	job := &Job{position: last.Commit + 1}
	job.run, err = ask[*audit.Run](ctx, c, r)
	return job, err
}
