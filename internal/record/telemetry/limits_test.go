package telemetry

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/doctest"
)

func TestJustPastEachLimit(t *testing.T) {
	doctest.Limits{
		"A text in a span": {Try: func(t *testing.T, n int) doctest.Step {
			return func(context.Context) string {
				long := strings.Repeat("x", n)
				for _, kept := range []string{
					text("key", long).GetValue().GetStringValue(), userMessage(event.UserMessage{Text: long}).Parts[0].Content,
					toolMessage(event.ToolResult{Text: long}).Parts[0].Response, reply(event.AssistantMessage{Text: long}).Parts[0].Content,
				} {
					require.Equal(t, long[1:]+"…", kept)
				}
				return clip(long, maxText)
			}
		}},
		"A command's wait to send its last spans": {Try: doctest.Outwaiting(0, func(t *testing.T) string {
			finish := (&Exporter{}).Watch(t.Context(), Source{Follow: func(ctx context.Context, _ func(event.Event) error) error {
				<-ctx.Done()
				return ctx.Err()
			}})
			return doctest.Told(finish())
		})},
	}.Test(t)
}
