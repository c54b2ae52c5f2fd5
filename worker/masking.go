package worker

import (
	"context"
	"sync"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/secret"
)

// credentials returns those of the run's workspace, which are looked for when a tool first needs them.
func (r *run) credentials(dir string) *secret.Workspace {
	known, _ := r.workspaces.LoadOrStore(dir, sync.OnceValue(func() *secret.Workspace { return secret.InWorkspace(dir) }))
	return known.(func() *secret.Workspace)()
}

// chooseMasks decides what the turn's tools mask. In a run with a scope, a token
// that the workspace does not have is a target's, and the model must test with it.
func (t *turn) chooseMasks(workspace string) (inWorkspace secret.Set) {
	rules, _ := t.shared.inForce()
	if t.masks, t.scoped = t.secrets, rules.Scope != nil; rules.ShowCredentials {
		return t.secrets
	}
	found := t.shared.credentials(workspace)
	t.masks = found.Masking(t.secrets, !t.scoped)
	return found.Masking(t.secrets, true)
}

// conceal keeps apart the private values in what is stored outside an event.
func (t *turn) conceal(text string) string {
	t.keepIssued(text)
	return t.vault.Conceal(text)
}

func (t *turn) keepIssued(text string) {
	if t.scoped {
		for _, value := range secret.Issued(text) {
			t.vault.Keep(event.Credential, value)
		}
	}
}

// store keeps a tool's whole output, which it has masked.
func (t *turn) store(ctx context.Context, content []byte) (string, error) {
	return t.hold.PutObject(ctx, []byte(t.conceal(string(content))))
}

// storeNoticed is store for what keepIssued has seen.
func (t *turn) storeNoticed(ctx context.Context, content []byte) (string, error) {
	return t.hold.PutObject(ctx, []byte(t.vault.Conceal(string(content))))
}

// storeMasked is store for one that no tool has masked yet.
func (t *turn) storeMasked(ctx context.Context, content []byte) (string, error) {
	return t.store(ctx, []byte(t.masks.Mask(string(content))))
}

// keepingIssued finds a target's credentials in each result, before it is stored.
func (t *turn) keepingIssued(tools []tool.Tool) []tool.Tool {
	for i, one := range tools {
		tools[i].Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			result, err := one.Run(ctx, call)
			t.keepIssued(result.Text)
			return result, err
		}
	}
	return tools
}
