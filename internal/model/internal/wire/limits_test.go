package wire

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/model"
)

func TestJustPastEachLimit(t *testing.T) {
	doctest.Limits{
		"The stream of a reply": {Try: func(t *testing.T, n int) doctest.Step {
			const end = "data: .\n\n"
			comment := []byte(":" + strings.Repeat("x", 1<<15) + "\n")
			return func(context.Context) string {
				return byDefault(t, func(_ context.Context, w io.Writer) {
					for left := n - len(end); left > 0; left -= len(comment) {
						_, _ = w.Write(comment[max(0, len(comment)-left):])
					}
					_, _ = io.WriteString(w, end)
				})
			}
		}},
		"A model's silence †": {Try: doctest.Outwaiting(0, func(t *testing.T) string { return byDefault(t, paced()) })},
		"Keep-alives with no reply †": {Try: doctest.Outwaiting(time.Minute, func(t *testing.T) string {
			return byDefault(t, paced(slices.Repeat([]string{":"}, 100)...))
		})},
	}.Test(t)
}

// byDefault is an exchange with no settings.
func byDefault(t *testing.T, server pipeTransport) string {
	network := pool.Transport
	pool.Transport = server
	defer func() { pool.Transport = network }()
	s, err := newServer(t, "llm.example", nil)
	require.NoError(t, err)
	_, err = s.Exchange(t.Context(), model.Request{}, Call{}, &words{})
	return doctest.Told(err)
}
