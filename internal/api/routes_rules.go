package api

import (
	"encoding/json"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
)

type narrowRequest struct {
	Deny  []string `json:"deny,omitempty"`
	Until string   `json:"until,omitempty" jsonschema_description:"now, a length of time, or a date and time."`
	Rate  string   `json:"rate,omitempty" jsonschema_description:"As in 1/s."`
}

type decisionRequest struct {
	Reason string `json:"reason,omitempty"`
}

func (s *server) ruleRoutes() []route {
	deciding := func(verb, summary string, approved bool) route {
		path := "/runs/{id}/delegations/{delegation}/approvals/{request}/" + verb
		return post(access.Operator, path, verb+"Call", summary, func(c *call, in decisionRequest) (*audit.Run, error) {
			return s.changeRun(c, func(run string) error {
				of := c.path("delegation") + ":" // commands print a request with it
				_, err := s.app.Decide(c.ctx, run, app.Decision{Request: of + strings.TrimPrefix(c.path("request"), of), Approved: approved, Reason: in.Reason, Actor: c.caller.Name})
				return err
			})
		})
	}
	return []route{
		get("/schema", "engagementSchema", "The JSON Schema of an engagement", func(*call) (json.RawMessage, error) {
			return json.RawMessage(app.EngagementSchema()), nil
		}),
		post(access.Operator, "/preview", "previewRun", "Check a run as starting it would, and show its agents, grants and rules", func(c *call, in startRequest) (*app.Preview, error) {
			order, err := in.order(c)
			if err != nil {
				return nil, err
			}
			return s.host.Preview(c.ctx, c.caller, order)
		}),
		post(access.Operator, "/runs/{id}/narrow", "narrowScope", "Take away from a run's scope", func(c *call, in narrowRequest) (*audit.Run, error) {
			return onRun(func(c *call, run string) (*audit.Run, error) {
				if err := s.app.Narrow(c.ctx, run, app.Narrowing(in), c.caller.Name); err != nil {
					return nil, err
				}
				return s.app.Listed(c.ctx, run)
			})(c)
		}),
		deciding("approve", "Let a call that waits for approval run", true), deciding("deny", "Refuse a call that waits for approval", false),
	}
}
