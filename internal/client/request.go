package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/disk"
	"github.com/remit/remit/internal/fault"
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
	json         any
	file         io.Reader
}

// route escapes each part of a path. "." and ".." would otherwise lead to another route.
func route(format string, parts ...string) string {
	escaped := make([]any, len(parts))
	for i, part := range parts {
		if escaped[i] = strings.ReplaceAll(url.PathEscape(part), ".", "%2E"); part == "" {
			escaped[i] = "%20"
		}
	}
	return fmt.Sprintf(format, escaped...)
}

func get(path string) request    { return request{method: http.MethodGet, path: path} }
func remove(path string) request { return request{method: http.MethodDelete, path: path} }
func post(path string, body any) request {
	return request{method: http.MethodPost, path: path, json: body}
}

// with adds pairs of a name and a value to the query, but for the empty values.
func (r request) with(pairs ...string) request {
	query := url.Values{}
	maps.Copy(query, r.query)
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	r.query = query
	return r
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

// ask returns the JSON of an answer.
func ask[Out any](ctx context.Context, c *Client, r request) (Out, error) {
	out, _, err := page[Out](ctx, c, r)
	return out, err
}

// page is ask that also says whether another page follows.
func page[Out any](ctx context.Context, c *Client, r request) (out Out, more bool, err error) {
	answer, err := c.send(ctx, r)
	if err != nil {
		return out, false, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answered{c, ctx, answer.Body}, maxAnswer))
	if err != nil {
		return out, false, err
	}
	if string(bytes.TrimSpace(body)) == "null" {
		return out, false, c.foreign(errors.New("the answer is empty"))
	}
	if err := json.Unmarshal(body, &out); err != nil {
		return out, false, c.foreign(err)
	}
	return out, strings.Contains(answer.Header.Get("Link"), `rel="next"`), nil
}

// member returns the one member of an answer that holds a list.
func member[Out any](ctx context.Context, c *Client, r request, name string) (out Out, err error) {
	all, err := ask[map[string]json.RawMessage](ctx, c, r)
	if err != nil {
		return out, err
	}
	if err := json.Unmarshal(all[name], &out); err != nil {
		return out, c.foreign(err)
	}
	return out, nil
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

// download writes an answer to path, whole or not at all.
func (c *Client) download(ctx context.Context, r request, path string) error {
	return disk.Write(path, func(w io.Writer) error { return c.copy(ctx, r, w) })
}

// upload sends the file at path as the body.
func upload[Out any](ctx context.Context, c *Client, r request, path string) (out Out, err error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return out, fault.New("file_not_found", "%s does not exist", path)
	} else if err != nil {
		return out, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return out, Unsupported("the folder "+path, "name one file, or "+onTheServer)
	}
	r.file = f
	return ask[Out](ctx, c, r)
}
