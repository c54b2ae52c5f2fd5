package smoke

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

func (j *job) runs(t *testing.T) []audit.Run {
	t.Helper()
	runs := answer[[]audit.Run](t, j.user, "ls")
	require.NotEmpty(t, runs)
	return runs
}

func (j *job) proof(t *testing.T) string {
	requests, events := 0, 0
	for _, run := range j.runs(t) {
		file := filepath.Join(t.TempDir(), "export.zip")
		output(t, j.command(t, "export", run.ID, "-o", file))
		verified := answer[audit.Verification](t, j.user, "verify", file)
		require.True(t, verified.OK && !verified.Open && !verified.Scripted, "%+v", verified)
		replayed := answer[audit.Replayed](t, j.user, "replay", file)
		require.True(t, replayed.OK && replayed.Matched > 0, "%+v", replayed)
		requests, events = requests+replayed.Matched, events+verified.Events
	}
	return fmt.Sprintf("the exports verify, with %d events, and %d requests replay", events, requests)
}

// wholePrompts holds each answered request, as replay rebuilds it, against the server's own log.
func (j *job) wholePrompts(t *testing.T) string {
	log := j.server.log(t)
	require.Empty(t, j.server.cut.FindAllString(log, -1), "the server cut a prompt")
	prompts, found, largest := j.server.prompts(t, log), 0, 0
	for _, run := range j.runs(t) {
		events := j.events(t, run.ID)
		for _, step := range answer[audit.Replayed](t, j.user, "replay", run.ID).Steps {
			e := events[slices.IndexFunc(events, func(e event.Event) bool { return e.Session == step.Session && e.Seq == step.Seq })]
			usage := parse[struct{ Usage *event.Usage }](t, string(e.Data)).Usage
			if usage == nil {
				require.NotEqual(t, event.AssistantMessage{}.Type(), e.Type, "%s has no usage", step.Step)
				continue
			}
			tokens := usage.Input + usage.CacheRead + usage.CacheWrite
			req := answer[audit.Step](t, j.user, "replay", run.ID, "--at", step.Step).Request
			i := slices.IndexFunc(prompts, func(p seen) bool { return p.tokens == tokens && p.holds(req) })
			require.GreaterOrEqual(t, i, 0, "the server logged no prompt of %d tokens with all of %s", tokens, step.Step)
			prompts, found, largest = slices.Delete(prompts, i, i+1), found+1, max(largest, tokens)
		}
	}
	require.Positive(t, found)
	return fmt.Sprintf("its log has all of %d requests, with the same token counts, up to %d", found, largest)
}

// holds reports whether the prompt has the system text, each tool, and each message and call, in order.
func (p seen) holds(req *model.Request) bool {
	parts := []string{req.System}
	for _, tool := range req.Tools {
		parts = append(parts, `"`+tool.Name+`"`)
	}
	for _, m := range req.Messages {
		parts = append(parts, m.Text)
		for _, call := range m.Calls {
			parts = append(parts, call.Name)
		}
	}
	rest, ok := p.text, true
	for _, part := range parts {
		if _, rest, ok = strings.Cut(rest, strings.TrimSpace(part)); !ok {
			break
		}
	}
	return ok
}
