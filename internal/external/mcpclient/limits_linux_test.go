package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/secret"
)

func TestJustPastEachLimit(t *testing.T) {
	doctest.Limits{
		"Tools of an MCP server":                                    {Exact: true, Try: listOf(func(n int) *mcp.Server { return offering(n, 100, 1) })},
		"The schema of such a tool":                                 {Exact: true, Try: listOf(func(n int) *mcp.Server { return offering(1, n, 1) })},
		"Characters of an MCP tool's description":                   {Exact: true, Try: listOf(func(n int) *mcp.Server { return offering(1, 100, n) })},
		"What an MCP server sends for a call":                       {Try: answerOf},
		"An MCP server's time for a call †":                         {Try: doctest.Outwaiting(2*time.Second, unanswered)},
		"An MCP program's memory":                                   {Costly: true, Try: programOf(doctest.Hog)},
		"An MCP program's processes":                                {Costly: true, Try: programOf(doctest.Swarm)},
		"Lines that an MCP program prints before its first message": {Exact: true, Try: bannerOf},
	}.Test(t)
}

func bannerOf(t *testing.T, n int) doctest.Step {
	server := program(t.TempDir())
	server.Command, server.Args = "sh", []string{"-c", fmt.Sprintf(`seq %d; exec "$0"`, n), server.Command}
	return func(ctx context.Context) string {
		_, err := newClient(t, server).Tools(ctx)
		return doctest.Told(err)
	}
}

// offering is a server whose tools never answer.
func offering(tools, schemaBytes, descriptionChars int) *mcp.Server {
	const schema = `{"type":"object","properties":{},"description":"%s"}`
	server := mcp.NewServer(&mcp.Implementation{Name: "many"}, nil)
	for i := range tools {
		server.AddTool(&mcp.Tool{
			Name: fmt.Sprint("tool", i), Description: strings.Repeat("é", descriptionChars),
			InputSchema: json.RawMessage(fmt.Sprintf(schema, strings.Repeat("x", schemaBytes-len(schema)+2))),
		}, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
	}
	return server
}

func clientOf(t *testing.T, handler http.Handler) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c := New(config.Server{Name: "many", URL: server.URL}, secret.Set{})
	t.Cleanup(c.Close)
	return c
}

func handlerOf(server *mcp.Server) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func listOf(server func(n int) *mcp.Server) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		c := clientOf(t, handlerOf(server(n)))
		return func(ctx context.Context) string {
			tools, err := c.Tools(ctx)
			if err != nil {
				return doctest.Told(err)
			}
			return tools[0].Description
		}
	}
}

func callOnce(ctx context.Context, t *testing.T, c *Client) string {
	checked, err := c.Check(ctx, nil)
	require.NoError(t, err)
	_, err = checked.Call(ctx, "mcp__many__tool0", json.RawMessage("{}"))
	return doctest.Told(err)
}

func answerOf(t *testing.T, n int) doctest.Step {
	rest, answer := handlerOf(offering(1, 100, 1)), strings.Repeat(" ", n)
	c := clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); !bytes.Contains(body, []byte(`"tools/call"`)) {
			rest.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer)
	}))
	return func(ctx context.Context) string { return callOnce(ctx, t, c) }
}

// unanswered links the two in memory, which lets the clock skip.
func unanswered(t *testing.T) string {
	near, far := mcp.NewInMemoryTransports()
	session, err := offering(1, 100, 1).Connect(t.Context(), far, nil)
	require.NoError(t, err)
	c := New(config.Server{Name: "many"}, secret.Set{})
	c.link = &link{transport: near, allowance: &allowance{}, cut: func() { _ = session.Close() }}
	return callOnce(t.Context(), t, c)
}

func programOf(script func(n int) string) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		c := New(config.Server{Name: "greedy", Command: "sh", Args: []string{"-c", script(n)}}, secret.Set{})
		t.Cleanup(c.Close)
		return func(ctx context.Context) string {
			_, err := c.Tools(ctx)
			require.ErrorContains(t, err, "killed")
			return doctest.Told(err)
		}
	}
}
