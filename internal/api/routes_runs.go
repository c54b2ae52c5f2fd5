package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/secret"
)

type startRequest struct {
	Objective  string   `json:"objective,omitempty"`
	Engagement string   `json:"engagement,omitempty" jsonschema_description:"The text of an engagement file, in place of the objective."`
	Budget     []string `json:"budget,omitempty" jsonschema_description:"Limits such as tokens=4M."`
	Skills     []string `json:"skills,omitempty" jsonschema_description:"Granted skills to activate for the agent."`
	Agent      string   `json:"agent,omitempty" jsonschema_description:"Gets the objective as its task, with no root."`
	Model      string   `json:"model,omitempty" jsonschema_description:"PROVIDER/NAME. The default is the server's."`
	Effort     string   `json:"effort,omitempty" jsonschema_description:"How much the models reason: none, minimal, low, medium, high, xhigh or max."`
	Workspace  string   `json:"workspace,omitempty" jsonschema_description:"A folder on the server. A relative path is within the server's workspace."`
	withSecrets
}

// withSecrets is the part of a request that goes no further than a secret.Set.
type withSecrets struct {
	Secrets map[string]string `json:"secrets,omitempty" jsonschema_description:"Values by name. They are kept in memory until the run is at rest, and are never returned."`
}

func (in startRequest) order(c *call) (app.Order, error) {
	secrets, err := secret.New(in.Secrets)
	return app.Order{
		Objective: in.Objective, Engagement: in.Engagement, Budget: in.Budget, Agent: in.Agent, Skills: in.Skills,
		Model: in.Model, Effort: in.Effort, Workspace: in.Workspace, Key: c.r.Header.Get("Idempotency-Key"), Secrets: secrets,
	}, err
}

type resumeRequest struct {
	Delegation string   `json:"delegation,omitempty"`
	Message    string   `json:"message,omitempty"`
	Model      string   `json:"model,omitempty"`
	Effort     string   `json:"effort,omitempty"`
	Workspace  string   `json:"workspace,omitempty"`
	Budget     []string `json:"budget,omitempty" jsonschema_description:"New limits, such as tokens=4M."`
	withSecrets
}

type messageRequest struct {
	Text string `json:"text"`
	withSecrets
}

func (s *server) runRoutes() []route {
	const delegation = "/runs/{id}/delegations/{delegation}"
	return []route{
		get("/runs", "listRuns", "List the caller's runs and those shared with it, newest first", s.listRuns).with(paging...).
			with(text("q", "Words that are each part of the id, the objective, or the name of an agent or of a loaded skill."), text("status", "Only runs with this status.")),
		post(access.Operator, "/runs", "startRun", "Start a run", s.startRun).answering(http.StatusCreated, http.StatusOK).
			with(header("Idempotency-Key", "A repeat with the same key and token starts nothing, and answers 200 with the first run.")),
		act(access.Operator, http.MethodPost, "/demo", "startDemo", "Start the demo, whose model is scripted", func(c *call) (*audit.Run, error) {
			id, err := s.host.Demo(c.ctx, c.caller)
			return s.started(c, id, true, err)
		}).answering(http.StatusCreated),
		get("/runs/{id}", "showRun", "Show a run", s.run),
		act(access.Admin, http.MethodDelete, "/runs/{id}", "removeRun", "Erase a run for good, and leave a tombstone", onRun(func(c *call, run string) (*audit.Removal, error) {
			was, _ := c.home.Access(c.ctx, run) // only for the notice
			defer s.notices.publish(runChanged(run, was.Users()...))
			return c.home.Remove(context.WithoutCancel(c.ctx), run) // a caller that goes must not leave it half erased
		})),
		stream(access.Viewer, eventStream, "/runs/{id}/events", "followRun", "Follow a run's events. Each frame's id is a cursor, and its data the stored event.", s.events).
			with(header("Last-Event-ID", "The cursor of the last event that was received.")),
		get("/runs/{id}/await", "awaitRun", "Wait until a run or a delegation has ended, or nobody works on it, and show the run", s.await).
			with(text("delegation", "The default is the whole run."), number("timeout_s", "Answer after this many seconds with the run as it stands. From 1 to 600; the default is 30.")),
		get("/runs/{id}/plan", "planResume", "Say what a resume would do", onRun(func(c *call, run string) (*app.Plan, error) {
			return s.app.Plan(c.ctx, app.Resumption{Run: run, Delegation: c.query("delegation"), Message: c.query("message")})
		})).with(text("delegation", "As for a resume."), text("message", "As for a resume.")),
		post(access.Operator, "/runs/{id}/resume", "resumeRun", "Go on with a run, or give a new turn", func(c *call, in resumeRequest) (*audit.Run, error) {
			return s.changeRun(c, func(run string) error {
				secrets, err := secret.New(in.Secrets)
				if err != nil {
					return err
				}
				return s.host.Resume(c.ctx, c.caller, app.Resumption{
					Run: run, Delegation: in.Delegation, Message: in.Message, Settings: app.Settings{Model: in.Model, Effort: in.Effort, Workspace: in.Workspace, Budget: in.Budget, Secrets: secrets},
				})
			})
		}),
		act(access.Operator, http.MethodPost, "/runs/{id}/stop", "stopRun", "Stop a run, and return it at rest", onRun(func(c *call, run string) (*audit.Run, error) {
			return s.app.Stop(c.ctx, run, c.caller.Name)
		})),
		post(access.Operator, delegation+"/message", "messageDelegation", "Queue a message for a delegation, or give one that has ended a new turn", func(c *call, in messageRequest) (*audit.Run, error) {
			return s.changeRun(c, func(run string) error {
				secrets, err := secret.New(in.Secrets)
				if err == nil {
					_, err = s.host.Send(c.ctx, c.caller, app.Resumption{Run: run, Delegation: c.path("delegation"), Message: in.Text, Settings: app.Settings{Secrets: secrets}})
				}
				return err
			})
		}),
		act(access.Operator, http.MethodPost, delegation+"/cancel", "cancelDelegation", "End a delegation's turn", onRun(func(c *call, run string) (*audit.Run, error) {
			return s.app.Cancel(c.ctx, run, c.path("delegation"), c.caller.Name)
		})),
	}
}

// onRun resolves the run that the path names, among the caller's.
func onRun[Out any](work func(c *call, run string) (Out, error)) func(*call) (Out, error) {
	return func(c *call) (out Out, err error) {
		run, err := c.home.Resolve(c.ctx, c.path("id"), c.needs)
		if err != nil {
			return out, err
		}
		return work(c, run)
	}
}

func (s *server) run(c *call) (*audit.Run, error) {
	return s.changeRun(c, func(string) error { return nil })
}

func (s *server) changeRun(c *call, change func(run string) error) (*audit.Run, error) {
	return onRun(func(c *call, run string) (*audit.Run, error) {
		if err := change(run); err != nil {
			return nil, err
		}
		return s.app.Look(c.ctx, run)
	})(c)
}

func (s *server) await(c *call) (*audit.Run, error) {
	timeout := time.Duration(c.number("timeout_s", 30, 1, 600)) * time.Second
	if c.bad != nil {
		return nil, c.bad
	}
	return s.changeRun(c, func(run string) error {
		leave, err := s.enterStream(c)
		if err != nil {
			return err
		}
		defer leave()
		waiting, cancel := context.WithTimeout(c.ctx, timeout)
		defer cancel()
		defer context.AfterFunc(s.stopping, cancel)()
		if _, err := s.app.Await(waiting, run, strings.Fields(c.query("delegation")), nil); err != nil && waiting.Err() == nil {
			return err
		}
		_, err = s.gate.identify(c.r) // a token or a share can end during a wait
		return cmp.Or(err, c.home.Require(run, app.MayRead))
	})
}

func (s *server) listRuns(c *call) ([]*audit.Run, error) {
	filter := audit.Filter{Words: c.query("q"), Status: audit.Status(c.query("status")), After: c.query("after"), Limit: c.number("limit", 50, 1, 500)}
	if known := audit.RunStatuses(); filter.Status != "" && !slices.Contains(known, filter.Status) {
		c.bad = invalid("no run has the status %q", filter.Status).WithHint("give one of %v", known)
	}
	if c.bad != nil {
		return nil, c.bad
	}
	runs, more, err := c.home.Find(c.ctx, filter)
	if more {
		c.next(runs[len(runs)-1].ID)
	}
	return runs, err
}

func (s *server) startRun(c *call, in startRequest) (*audit.Run, error) {
	order, err := in.order(c)
	if err != nil {
		return nil, err
	}
	id, started, err := s.host.Start(c.ctx, c.caller, order)
	return s.started(c, id, started, err)
}

func (s *server) started(c *call, id string, fresh bool, err error) (*audit.Run, error) {
	if err != nil {
		return nil, err
	}
	if c.w.Header().Set("Location", prefix+"/runs/"+id); fresh {
		c.status = http.StatusCreated
	}
	return s.app.Run(c.ctx, id)
}
