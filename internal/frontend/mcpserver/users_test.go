package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/home/sharing"
)

func TestEveryToolKeepsUsersApart(t *testing.T) {
	a, ctx := newHome(t), t.Context()
	user := func(name string) *peer {
		issued, err := a.Tokens().Issue(ctx, access.Identity{Name: name, Role: access.Operator}, time.Now())
		require.NoError(t, err)
		return connect(t, a, "http", issued.Identity)
	}
	ann, bob, cat := user("ann"), user("bob"), user("cat")
	runs, err := host.ForServer(a, runner.Settings{Workspace: t.TempDir()})
	require.NoError(t, err)
	_, err = runs.LibraryOf("ann").NewAgent(ctx, "hers", "", "reader")
	require.NoError(t, err)
	id := call[report](ann, "delegate", `{"tasks":[{"agent":"hers","task":"read"}]}`).Run
	_, err = sharing.As(a, access.Local).Share(ctx, id, sharing.Share{User: "cat"})
	require.NoError(t, err)

	const none = "0badc0de-0000-4000-8000-000000000000"
	walked := []string{"list_agents"}
	assert.Contains(t, call[agentList](ann, "list_agents", `{}`).Agents, agent{"hers", "Reads."})
	assert.NotContains(t, call[agentList](bob, "list_agents", `{}`).Agents, agent{"hers", "Reads."})
	assert.Contains(t, bob.refusal("delegate", `{"tasks":[{"agent":"hers","task":"read"}]}`), "agent_not_found")
	for _, step := range []struct {
		tool, rest string
		steers     bool
	}{
		{"await", "", false}, {"read_audit", "", false}, {"read_output", `,"delegation":"D-001","path":"long.txt"`, false},
		{"delegate", `,"background":true,"tasks":[{"agent":"hers","task":"wait"}]`, true},
		{"message", `,"delegation":"D-001","text":"Again."`, true}, {"cancel", `,"delegation":"D-002"`, true},
	} {
		on := func(run string) string { return fmt.Sprintf(`{"run":%q%s}`, run, step.rest) }
		assert.Equal(t, strings.ReplaceAll(bob.refusal(step.tool, on(none)), none, id), bob.refusal(step.tool, on(id)))
		for _, ref := range []string{id, id[:4], "last"} {
			assert.Contains(t, bob.refusal(step.tool, on(ref)), "run_not_found", step.tool)
		}
		text, failed := cat.try(step.tool, on(id))
		assert.Equal(t, step.steers, failed && strings.Contains(text, "forbidden"), "%s: %s", step.tool, text)
		call[any](ann, step.tool, on(id))
		walked = append(walked, step.tool)
	}
	listed, err := bob.ListTools(ctx, nil)
	require.NoError(t, err)
	for _, tool := range listed.Tools {
		assert.Contains(t, walked, tool.Name, "the tool is not tried as another user")
	}

	call[report](ann, "delegate", `{"run":"last","background":true,"tasks":[{"agent":"hers","task":"wait"}]}`)
	go func() {
		for note := range cat.progress {
			if note.ProgressToken == "the wait" {
				_, err := sharing.As(a, access.Local).Unshare(context.WithoutCancel(ctx), id, "cat")
				assert.NoError(t, err)
				return
			}
		}
	}()
	params := &mcp.CallToolParams{Name: "await", Arguments: map[string]string{"run": id}}
	params.SetProgressToken("the wait")
	result, err := cat.CallTool(ctx, params)
	require.NoError(t, err)
	assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, "run_not_found", "a wait ends with its share")
}
