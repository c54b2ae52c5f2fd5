package mcpclient

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/secret"
)

const (
	// maxExchangeBytes is the most that a server may send from the start of one exchange to the next.
	maxExchangeBytes = 8 << 20
	// grace is how long a server has to hear that it is no longer needed.
	grace = time.Second
)

// link is one connection to a server.
type link struct {
	transport mcp.Transport
	allowance *allowance
	// cut ends the connection at once, and every read and write that waits on it.
	cut func()
	// explain says why an exchange failed, once the link is closed.
	explain func(error) string
	output  *messages // nil unless the server is a program

	session *mcp.ClientSession // set by the first exchange
	idle    chan struct{}      // closed when the last exchange has returned
}

func (c *Client) newLink() (*link, error) {
	settings, open := c.server.Env, c.startProcess
	if c.server.URL != "" {
		settings, open = c.server.Headers, c.dial
	}
	if c.server.Plugin == "" {
		var err error
		if settings, err = c.secrets.Fill(secret.Templates(settings), `the MCP server "`+c.server.Name+`"`); err != nil {
			return nil, err
		}
	}
	l := &link{allowance: &allowance{}}
	if err := open(l, settings); err != nil {
		return nil, err
	}
	return l, nil
}

// run returns when ctx ends, even if the server has stopped reading.
func (l *link) run(ctx context.Context, do func(context.Context, *mcp.ClientSession) error) error {
	l.allowance.used.Store(0)
	var err error
	idle := make(chan struct{})
	l.idle = idle
	go func() {
		defer close(idle)
		if l.session == nil {
			l.session, err = newSDKClient().Connect(ctx, l.transport, nil)
		}
		if err == nil {
			err = do(ctx, l.session)
		}
	}()
	select {
	case <-idle:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		time.Sleep(grace / 10) // the SDK sends its notice of cancellation in the background
	}
	select {
	case <-idle:
		return err
	default:
		return ctx.Err()
	}
}

func (l *link) close() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		if <-l.idle; l.session != nil {
			_ = l.session.Close() // it is cut in any case
		}
	}()
	select {
	case <-closed:
	case <-time.After(grace):
	}
	l.cut()
	<-closed
}

// newSDKClient offers a server nothing: no roots, no sampling and no questions to a user.
func newSDKClient() *mcp.Client {
	client := mcp.NewClient(&mcp.Implementation{Name: "remit", Version: "1"}, &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}, // it would send a call again
	})
	client.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
				list.TTLMs = 0 // or the SDK would answer the next comparison from its cache
			}
			return result, err
		}
	})
	return client
}

// allowance counts what a server sends, on all its streams together.
type allowance struct{ used atomic.Int64 }

func (a *allowance) spent() bool { return a.used.Load() > maxExchangeBytes }

type metered struct {
	io.ReadCloser
	allowance *allowance
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	if m.allowance.used.Add(int64(n)); m.allowance.spent() {
		return 0, errors.New("the server sends too much")
	}
	return n, err
}
