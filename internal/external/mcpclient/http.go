package mcpclient

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/base/fault"
)

func (c *Client) dial(l *link, headers map[string]string) error {
	life, end := context.WithCancel(context.Background())
	t := &carrier{life: life, base: &http.Transport{Proxy: http.ProxyFromEnvironment}, headers: http.Header{}, allowance: l.allowance}
	for name, value := range headers {
		if value = strings.TrimSpace(value); strings.ContainsFunc(value, unicode.IsControl) {
			end()
			return fault.New("secret_invalid", "the header %s of the MCP server %q would hold a line break", name, c.server.Name).
				WithHint("supply a value of one line")
		}
		t.headers.Set(name, value)
	}
	l.transport = &mcp.StreamableClientTransport{
		Endpoint: c.server.URL, DisableStandaloneSSE: true,
		HTTPClient: &http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error {
			return errors.New(`it redirects, and its headers go to no other address; put the new one in "url"`)
		}},
	}
	l.cut = func() {
		end()
		t.base.CloseIdleConnections()
	}
	l.explain = func(err error) string {
		if cause, ok := errors.AsType[*url.Error](err); ok {
			return cause.Err.Error() // without the address, whose query may hold a key
		}
		return err.Error()
	}
	return nil
}

// carrier adds a server's headers to each request, and ends them all with life.
type carrier struct {
	life      context.Context
	base      *http.Transport
	headers   http.Header
	allowance *allowance
}

func (t *carrier) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	release := context.AfterFunc(t.life, cancel)
	context.AfterFunc(ctx, func() { release() })
	req = req.Clone(ctx)
	for name, values := range t.headers {
		if req.Header.Get(name) == "" { // those of the protocol come first
			req.Header[name] = values
		}
	}
	resp, err := t.base.RoundTrip(req)
	if err != nil {
		cancel()
		return nil, err
	}
	resp.Body = metered{resp.Body, t.allowance}
	return resp, nil
}
