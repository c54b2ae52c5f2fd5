package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/service"
)

const (
	prefix          = "/api/v1"
	codeUnreachable = "server_unreachable"
	// maxAnswer bounds a JSON answer, and one event of a stream.
	maxAnswer = 1 << 30
)

// request is one call of the API.
type request struct {
	method, path string
	query        url.Values
	header       map[string]string
	json         map[string]json.RawMessage
	file         io.Reader
}

// escape makes text one part of a path. "." and ".." would otherwise lead to another route.
func escape(part string) string {
	return cmp.Or(strings.ReplaceAll(url.PathEscape(part), ".", "%2E"), "%20")
}

// send returns an answer that is a success, for the caller to close.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	at, err := c.endpoint()
	if err != nil {
		return nil, err
	}
	body, media := r.file, "application/octet-stream"
	if r.json != nil {
		body, media = bytes.NewReader(event.Marshal(r.json)), "application/json"
	}
	req, err := http.NewRequestWithContext(ctx, r.method, at.url+prefix+r.path, body)
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = r.query.Encode()
	if req.Header.Set("Authorization", "Bearer "+at.token); body != nil {
		req.Header.Set("Content-Type", media)
	}
	if r.file != nil { // a server that refuses hangs up, and a write that then fails would hide why
		req.Header.Set("Expect", "100-continue")
	}
	for name, value := range r.header {
		req.Header.Set(name, value)
	}
	answer, err := at.http.Do(req)
	if err != nil {
		return nil, c.broken(ctx, err)
	}
	if answer.StatusCode/100 == 2 {
		return answer, nil
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(answer.Body, 1<<20)) // what is cut short is no refusal, and is judged by its status
	if refused := refusal(text); refused != nil {
		if refused.Code == "unauthorized" {
			refused = fault.New(refused.Code, "%s does not know the token", at.url).WithHint(`set REMIT_TOKEN to one from "remit tokens new"`)
		}
		return nil, refused
	}
	if answer.StatusCode >= http.StatusBadGateway { // a proxy speaks for a server that is down
		return nil, fault.New(codeUnreachable, "%s answers %s", at.url, answer.Status)
	}
	return nil, c.foreign(errors.New(answer.Status))
}

func refusal(body []byte) *fault.Error {
	var failure struct{ Error *fault.Error }
	if json.Unmarshal(body, &failure) == nil && failure.Error != nil && failure.Error.Code != "" {
		return failure.Error
	}
	return nil
}

func (c *Client) foreign(err error) error {
	return fault.New("server_unexpected", "%s does not answer as a Remit server does: %w", c.URL(), err).WithHint("check the URL, and whether it is http or https")
}

// broken explains a connection that failed.
func (c *Client) broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New("tls_invalid", "%s is not trusted: %w", c.URL(), err).WithHint("name its authority's certificate with --server-ca, or in REMIT_SERVER_CA")
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return c.foreign(err)
	}
	return fault.New(codeUnreachable, "%s does not answer: %w", c.URL(), err).WithHint(`check the URL, and that "remit serve" is running there`)
}

// unsent reports whether err shows that the server never got the request.
func unsent(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// answered reads a body, and tells its failures from those of the file that it goes to.
type answered struct {
	c   *Client
	ctx context.Context
	io.Reader
}

func (a answered) Read(p []byte) (int, error) {
	n, err := a.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = a.c.broken(a.ctx, err)
	}
	return n, err
}

// receive decodes the JSON of an answer into out.
func (c *Client) receive(ctx context.Context, r request, out any) error {
	answer, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answered{c, ctx, answer.Body}, maxAnswer))
	if err != nil {
		return err
	}
	if string(bytes.TrimSpace(body)) == "null" {
		return c.foreign(errors.New("the answer is empty"))
	}
	if err := json.Unmarshal(body, service.Body(out)); err != nil {
		return c.foreign(err)
	}
	if list, is := out.(service.Pager); is {
		link, _, _ := strings.Cut(strings.TrimPrefix(answer.Header.Get("Link"), "<"), ">")
		if next, err := url.Parse(link); err == nil {
			list.Paged().Next = next.Query().Get("after")
		}
	}
	return nil
}

func (c *Client) copy(ctx context.Context, r request, w io.Writer) error {
	answer, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	_, err = io.Copy(w, answered{c, ctx, answer.Body})
	return err
}
