package wire

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

// pipeTransport answers in memory, which lets synctest's clock run.
type pipeTransport func(ctx context.Context, w io.Writer)

func (write pipeTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	r, w := io.Pipe()
	context.AfterFunc(req.Context(), func() { w.CloseWithError(req.Context().Err()) })
	go write(req.Context(), w)
	return &http.Response{StatusCode: http.StatusOK, Body: r}, nil
}

// words is an Assembler whose events are words, up to a full stop.
type words struct{ text string }

func (w *words) Event(_ string, data []byte) (Effect, error) {
	if w.text += string(data); w.Finished() {
		return End, nil
	}
	return Progress, nil
}
func (w *words) Document([]byte) error       { return errUnfinished }
func (w *words) Size() (int, int)            { return len(w.text), 1 }
func (w *words) Finished() bool              { return strings.HasSuffix(w.text, ".") }
func (w *words) Reply() (model.Reply, error) { return model.Reply{Text: w.text}, nil }

func exchange(t *testing.T, server pipeTransport) (model.Reply, time.Duration, error) {
	network := pool.Transport
	pool.Transport = server
	defer func() { pool.Transport = network }()
	s, err := newServer(t, "llm.example", map[string]string{idleSetting: "1m"})
	require.NoError(t, err)
	start := time.Now()
	reply, err := s.Exchange(t.Context(), model.Request{}, Call{}, &words{})
	return reply, time.Since(start), err
}

// paced sends a line every 50 s, and then keeps the connection open.
func paced(lines ...string) pipeTransport {
	return func(ctx context.Context, w io.Writer) {
		for _, line := range lines {
			select {
			case <-ctx.Done():
				return
			case <-time.After(50 * time.Second):
				fmt.Fprint(w, line, "\n\n")
			}
		}
	}
}

func TestASlowStreamIsNotAStalledOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reply, took, err := exchange(t, paced(":", ":", ":", "data: a", "data: b", "data: c", "data: d", "data: ."))
		require.NoError(t, err)
		assert.Equal(t, "abcd.", reply.Text)
		assert.Equal(t, 8*50*time.Second+drainTime, took, "a server that stays open after its reply is not waited for")
	})
}

func TestAStallEndsAtTheIdleTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		lines []string
		want  time.Duration
	}{
		"silence":               {nil, 60 * time.Second},
		"silence after a start": {[]string{"data: a"}, 110 * time.Second},
		"keep-alives for ever":  {strings.Split(strings.Repeat(":,event: ping\ndata: {},", 50), ","), 210 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, took, err := exchange(t, paced(c.lines...))
			var transient *model.Transient
			require.ErrorAs(t, err, &transient, name)
			assert.True(t, transient.Costly, name)
			assert.Contains(t, transient.Fault.Hint, "REMIT_MODEL_IDLE_TIMEOUT")
			assert.Equal(t, c.want, took, name)
		})
	}
}

func TestAFloodOfNothingEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		comment := []byte(":" + strings.Repeat("x", 1<<15) + "\n")
		_, _, err := exchange(t, func(ctx context.Context, w io.Writer) {
			for ctx.Err() == nil {
				_, _ = w.Write(comment)
			}
		})
		assert.Equal(t, "model_reply_truncated", fault.Code(err))
	})
}
