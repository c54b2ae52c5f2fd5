package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/model"
)

// queryTimeout is short, since Remit can do without the answer.
const queryTimeout = 15 * time.Second

// Call is one HTTP request: a POST if it has a Body, which is sent as JSON, and a GET if not.
type Call struct {
	Route  string // below the server's address
	Header http.Header
	Body   any
}

// Exchange makes one attempt at req, and into assembles the answer. Beside an
// error, the Reply holds only the usage that the server had reported.
func (s *Server) Exchange(ctx context.Context, req model.Request, call Call, into Assembler) (model.Reply, error) {
	body, err := s.send(ctx, call)
	if err == nil {
		defer body.Close()
		err = receive(body, into)
	}
	reply, verdict := into.Reply()
	switch {
	case err != nil && ctx.Err() != nil:
		return model.Reply{Usage: reply.Usage}, ctx.Err()
	case err != nil || verdict != nil:
		if err == nil {
			err = verdict
		}
		err = s.explain(req.Settings, err)
		if transient, ok := errors.AsType[*model.Transient](err); ok {
			size, _ := into.Size()
			transient.Begun = size > 0
		}
		return model.Reply{Usage: reply.Usage}, err
	case reply.Stop == model.StopRefusal:
		reply.Text, reply.Category = s.quote(reply.Text), s.quote(reply.Category) // they become part of an error
		return reply, nil
	}
	names := NewNames(req.Tools)
	reply = unwrap(reply, names)
	names.Restore(reply.Calls)
	return reply, nil
}

// Query decodes the answer to a question about a model, as far as it fits into.
// It reports whether the server gave an answer that asking again would not change.
func (s *Server) Query(ctx context.Context, call Call, into any) (settled bool) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	body, err := s.send(ctx, call)
	if err != nil {
		rejected, ok := errors.AsType[*rejection](err)
		return ok && rejected.status != http.StatusServiceUnavailable // which a server says while it loads
	}
	defer body.Close()
	_ = json.NewDecoder(body).Decode(into) // what does not fit stays unknown
	return ctx.Err() == nil
}

// send sends a key in one header, since some servers refuse two. A gateway may know only the bearer token.
func (s *Server) send(ctx context.Context, call Call) (*watchedBody, error) {
	bearer := s.config.KeyHeader == "" || s.bearer.Load()
	body, err := s.sendAs(ctx, call, bearer)
	if rejected, ok := errors.AsType[*rejection](err); ok && rejected.status == http.StatusUnauthorized && !bearer && s.config.Key != "" {
		if body, again := s.sendAs(ctx, call, true); again == nil {
			s.bearer.Store(true)
			return body, nil
		} else if other, ok := errors.AsType[*rejection](again); ok && other.status != rejected.status {
			err = again
		}
	}
	return body, err
}

func (s *Server) sendAs(ctx context.Context, call Call, bearer bool) (*watchedBody, error) {
	method, content := http.MethodGet, new(bytes.Buffer)
	if call.Body != nil {
		if err := format.WriteJSON(content, call.Body, ""); err != nil {
			return nil, err
		}
		method = http.MethodPost
	}
	address := *s.config.Address
	address.Path = path.Join("/", address.Path, call.Route)
	req, err := http.NewRequestWithContext(ctx, method, address.String(), content)
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"remit"}}
	maps.Copy(req.Header, call.Header)
	switch key := s.config.Key; {
	case s.config.Sign != nil:
		if err := s.config.Sign(req, content.Bytes()); err != nil {
			return nil, err
		}
		s.signed.Store(&[]string{strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "), req.Header.Get("X-Amz-Security-Token")})
	case key != "" && bearer:
		req.Header.Set("Authorization", "Bearer "+key)
	case key != "":
		req.Header.Set(s.config.KeyHeader, key)
	}
	return s.do(req)
}

// do turns a status that is not a success into an error.
func (s *Server) do(req *http.Request) (*watchedBody, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, idle: s.idle, progressed: time.Now()}
	body.timer = time.AfterFunc(s.idle, func() { cancel(errStalled) })
	res, err := pool.Do(req.WithContext(ctx)) //nolint:bodyclose // watchedBody closes it
	if err != nil {
		defer body.release()
		return nil, body.explain(err)
	}
	s.answered.Store(true)
	if body.source = res.Body; res.StatusCode < http.StatusMultipleChoices {
		return body, nil
	}
	defer body.Close()
	text, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes)) // if this fails, the status still says enough
	return nil, rejectionOf(res, text)
}
