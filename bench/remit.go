package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/orchestrator"
	"golang.org/x/sync/errgroup"
)

const (
	remitName = "remit"
	agentName = "bench"
)

// remit is the whole product but for the model, which is in the process. Each
// session is a delegation, which the root asks for.
type remit struct {
	*app.App
	dir     string
	model   asked
	effects bool
	steps   int // in a session
	calls   int // in a reply
	current string
	started atomic.Int64
	// instead may give a step another call, or with an empty one end its session.
	instead func(task string, step int, result model.Message) (*model.Call, error)
}

func homeIn(dir string) string      { return filepath.Join(dir, "home") }
func workspaceIn(dir string) string { return filepath.Join(dir, "workspace") }

func openRemit(t trial, asked asked) (r *remit, err error) {
	r = &remit{dir: t.Dir, model: asked, effects: t.Effects, steps: agentSteps, calls: 1}
	if err := prepare(t.Dir); err != nil {
		return nil, err
	}
	env := map[string]string{"REMIT_HOME": homeIn(t.Dir), "REMIT_MODEL": "openai/in-process", "REMIT_SANDBOX": "none"}
	r.App, err = app.Open(app.Options{
		Getenv: func(name string) string { return env[name] },
		Models: func(model.Settings) (model.Client, error) { return r, nil },
	})
	return r, err
}

func prepare(dir string) error {
	// read_file puts a line's number and a tab before it.
	return errors.Join(writeFile(filepath.Join(workspaceIn(dir), "text"), strings.Repeat("x", resultBytes-2), 0o644), grant(dir, nil))
}

func grant(dir string, skills []string) error {
	return writeFile(filepath.Join(homeIn(dir), "agents", agentName+".yaml"), "description: Takes steps.\nskills: ["+strings.Join(skills, ", ")+"]\n", 0o644)
}

func writeFile(path, content string, perm os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), perm)
}

// Each call differs from the last, or Remit would stop the loop.
func readArguments(step int) string {
	return fmt.Sprintf(`{"path":"/workspace/text","limit":%d}`, step+1)
}

// absent is a path so long that the answer to an edit of it has 500 bytes.
var absent = strings.Repeat(strings.Repeat("x", 49)+"/", 9) + "xxx"

// call is of a tool that does as little as a peer's. The one with effects is
// stored before it starts, as all such are, and then finds nothing to change.
func (r *remit) call(n int) model.Call {
	if r.effects {
		return model.Call{Name: tool.StrReplace, Arguments: fmt.Sprintf(`{"path":"%s","old_str":"x","new_str":"%d"}`, absent, n)}
	}
	return model.Call{Name: tool.ReadFile, Arguments: readArguments(n)}
}

// Complete plays the root, whose objective is a number of delegations, and each of those.
func (r *remit) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	reply := model.Reply{Stop: model.StopDone, Usage: &model.Usage{Input: 1, Output: 1}}
	first := 0 // of the model's own messages
	for first < len(req.Messages) && req.Messages[first].Role == model.RoleUser {
		first++
	}
	task, step := req.Messages[first-1].Text, (len(req.Messages)-first)/(1+r.calls)
	if req.Agent != agentName {
		if reply.Text = lastReply; len(req.Messages) == first {
			reply.Text, reply.Calls = "", []model.Call{delegate(task)}
		}
		return reply, nil
	}
	last := req.Messages[len(req.Messages)-1]
	if r.instead != nil {
		if call, err := r.instead(task, step, last); call != nil && call.Name != "" {
			reply.Calls = []model.Call{*call}
			return reply, nil
		} else if call != nil || err != nil {
			reply.Text = lastReply
			return reply, err
		}
	}
	if step > 0 && (len(last.Text) < resultBytes || last.IsError != r.effects) {
		return reply, fmt.Errorf("the tool answered with %d bytes: %s", len(last.Text), last.Text)
	}
	if step == r.steps {
		reply.Text = lastReply
	} else {
		for n := range r.calls {
			reply.Calls = append(reply.Calls, r.call(step*r.calls+n))
		}
	}
	return reply, r.model(ctx, task, step)
}

func delegate(objective string) model.Call {
	var n, run int
	_, _ = fmt.Sscanf(objective, "%d delegations in run %d", &n, &run) // with none, the run fails its check
	tasks := make([]orchestrator.Task, n)
	for i := range tasks {
		tasks[i] = orchestrator.Task{Agent: agentName, Task: fmt.Sprint("Run ", run, ", Task ", i)}
	}
	arguments, _ := json.Marshal(map[string]any{"tasks": tasks}) // it holds only strings
	return model.Call{Name: tool.Delegate, Arguments: string(arguments)}
}

func (r *remit) start(ctx context.Context, n, together int) (*runner.Job, error) {
	return runner.New(r.App, runner.Settings{Workspace: workspaceIn(r.dir), Workers: together}).Start(ctx, runner.Request{Objective: fmt.Sprint(n, " delegations in run ", r.started.Add(1))})
}

func (r *remit) run(ctx context.Context, n, together int) error {
	job, err := r.start(ctx, n, together)
	if err != nil {
		return err
	}
	r.current = job.ID()
	return r.finish(ctx, job, n)
}

func (r *remit) resume(ctx context.Context, n int) error {
	id, err := r.Resolve(ctx, "last")
	if err != nil {
		return err
	}
	job, _, err := runner.New(r.App, runner.Settings{Workers: n}).Resume(ctx, runner.Resumption{Run: id})
	if job == nil {
		return errors.Join(errors.New("the run was not resumed"), err)
	}
	return r.finish(ctx, job, n)
}

// runs does count runs of n delegations each, so many at a time.
func (r *remit) runs(ctx context.Context, count, n, together int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(together)
	for range count {
		group.Go(func() error {
			job, err := r.start(ctx, n, n)
			if err != nil {
				return err
			}
			return r.finish(ctx, job, n)
		})
	}
	return group.Wait()
}

// finish returns once the run is sealed and its view shows that all the work was done.
func (r *remit) finish(ctx context.Context, job *runner.Job, n int) error {
	if err := job.Do(ctx); err != nil {
		return err
	}
	run, err := r.Look(ctx, job.ID())
	if err != nil {
		return err
	}
	for _, d := range run.Delegations {
		if d.Status != audit.Completed || d.ToolCalls != r.steps*r.calls {
			return fmt.Errorf("%s is %s after %d calls: %v", d.ID, d.Status, d.ToolCalls, d.Error)
		}
	}
	if run.Status != audit.Completed || len(run.Delegations) != n {
		return fmt.Errorf("the run is %s with %d delegations: %v", run.Status, len(run.Delegations), run.Error)
	}
	return nil
}

func (r *remit) settle(ctx context.Context) error { return r.Sync(ctx, r.current) }

func (r *remit) close() error { return r.Close() }

// withRemit opens the trial's home for as long as use takes.
func withRemit(t trial, model asked, use func(*remit) (figures, error)) (figures, error) {
	r, err := openRemit(t, model)
	if err != nil {
		return nil, err
	}
	found, err := use(r)
	return found, errors.Join(err, r.close())
}
