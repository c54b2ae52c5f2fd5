package client

import (
	"context"
	"strconv"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/layout"
)

// Looking at runs and steering them. The actor is always the token.

// Resolve is App.Resolve. A run that is damaged or removed has no view to take
// the id from, so ref stands for it, and the verb's own route says what is wrong.
func (c *Client) Resolve(ctx context.Context, ref string) (string, error) {
	run, err := c.Run(ctx, ref)
	switch code := fault.Code(err); {
	case err == nil:
		return run.ID, nil
	case code == "log_corrupt" || code == "import_incomplete" || (code == "run_removed" && event.IsID(ref)):
		return ref, nil
	}
	return "", err
}

// Run is App.Run.
func (c *Client) Run(ctx context.Context, id string) (*audit.Run, error) {
	return ask[*audit.Run](ctx, c, get(route("/runs/%s", id)))
}

// Runs is App.Runs.
func (c *Client) Runs(ctx context.Context) ([]*audit.Run, error) {
	all := []*audit.Run{}
	for after := ""; ; after = all[len(all)-1].ID {
		runs, more, err := page[[]*audit.Run](ctx, c, get("/runs").with("limit", "500", "after", after))
		if all = append(all, runs...); err != nil || !more || len(runs) == 0 {
			return all, err
		}
	}
}

// Latest returns at most n runs, newest first.
func (c *Client) Latest(ctx context.Context, n int) ([]*audit.Run, error) {
	return ask[[]*audit.Run](ctx, c, get("/runs").with("limit", strconv.Itoa(n)))
}

// Folder is where a run's derived files are, or "" if they are on another machine.
func (c *Client) Folder(run string) string {
	if c.home == "" {
		return ""
	}
	return layout.Home(c.home).Run(run)
}

// Stop is App.Stop.
func (c *Client) Stop(ctx context.Context, run, _ string) (*audit.Run, error) {
	return ask[*audit.Run](ctx, c, post(route("/runs/%s/stop", run), nil))
}

// Cancel is App.Cancel.
func (c *Client) Cancel(ctx context.Context, run, delegation, _ string) (*audit.Run, error) {
	return ask[*audit.Run](ctx, c, post(route("/runs/%s/delegations/%s/cancel", run, delegation), nil))
}

// Narrow is App.Narrow.
func (c *Client) Narrow(ctx context.Context, run string, n app.Narrowing, _ string) error {
	_, err := ask[*audit.Run](ctx, c, post(route("/runs/%s/narrow", run), struct {
		Deny  []string `json:"deny,omitempty"`
		Until string   `json:"until,omitempty"`
		Rate  string   `json:"rate,omitempty"`
	}(n)))
	return err
}

// Decide is App.Decide. It answers the very request that it returns, and no later one.
func (c *Client) Decide(ctx context.Context, id string, d app.Decision) (*audit.Delegation, error) {
	run, err := c.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	asker, err := d.Asker(run)
	if err != nil {
		return nil, err
	}
	verb := map[bool]string{true: "approve", false: "deny"}[d.Approved]
	path := route("/runs/%s/delegations/%s/approvals/%s/%s", id, asker.ID, strconv.FormatUint(asker.PendingApproval().Request, 10), verb)
	_, err = ask[*audit.Run](ctx, c, post(path, map[string]string{"reason": d.Reason}))
	return asker, err
}

// Judge is App.Judge.
func (c *Client) Judge(ctx context.Context, run string, j app.Judgement) error {
	verb := map[bool]string{true: "confirm", false: "dismiss"}[j.Confirmed]
	_, err := ask[*audit.Finding](ctx, c, post(route("/runs/%s/findings/%s/%s", run, j.Finding, verb), map[string]string{"note": j.Note}))
	return err
}

// Drift is App.Drift.
func (c *Client) Drift(ctx context.Context, run, delegation string) (*app.Drift, error) {
	return ask[*app.Drift](ctx, c, get(route("/runs/%s/delegations/%s/diff", run, delegation)))
}

// Remove is App.Remove.
func (c *Client) Remove(ctx context.Context, run, _ string) (*audit.Removal, error) {
	return ask[*audit.Removal](ctx, c, remove(route("/runs/%s", run)))
}

// Look is Run for a follower, which outlasts an outage.
func (c *Client) Look(ctx context.Context, id string) (*audit.Run, error) {
	return patiently[*audit.Run](ctx, c, get(route("/runs/%s", id)))
}
