// Package modeltest runs strict model servers on loopback, for tests. A server
// rejects the conversations that a real one rejects, and any field that Remit has
// no use for. It streams its replies in small fragments, and shares no code with
// the providers, so it does not share their mistakes.
package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/model"
)

// Key is the only key that a Server accepts.
const Key = "sk-modeltest-5f1c9a7e42d08b36"

// Missing is the name of a model, or of a deployment, that no Server has. Other
// names that it does not know get the rules of the API, and none of a model.
const Missing = "no-such-model"

// api is one wire format.
type api interface {
	// parse fills in x from its body, and holds it to the rules.
	parse(x *exchange) error
	// carried is reply with its thoughts in this API's form, and without what the
	// API has no field for.
	carried(x *exchange, reply model.Reply) model.Reply
	stream(x *exchange, out *stream, reply model.Reply)
}

// exchange is one request, and what it settles about the reply.
type exchange struct {
	provider
	name   string // the provider's
	api    api
	http   *http.Request
	body   []byte
	req    model.Request
	traits traits

	thinks, hidesThinking bool
	withUsage             bool
	lastThought           string // the signature of the last thinking block that counts
	refusal               *Refusal
	late                  *problem // a failure that comes inside the stream
}

// generic says that the server stands for any that speaks the API.
func (x *exchange) generic() bool { return x.compatible && x.traits.family == "" }

// Server is a model server that asks a function for its replies.
type Server struct {
	name     string
	provider provider
	reply    func(model.Request) (model.Reply, error)
	server   *httptest.Server
	account  string // the file of Google's service account

	mu         sync.Mutex
	requests   []model.Request
	bodies     []string
	rejections []string
	issued     issued
}

// Start serves as the provider of that name: "openai" (any server of Chat
// Completions), "openai-responses" (OpenAI itself), "anthropic", "azure",
// "bedrock", "vertex", "gemini", "openrouter", "deepseek" or "ollama". It calls
// reply for each valid request, from many goroutines at once.
//
// The request has one user Message for each block of text, and no Agent, which
// is not on the wire. An error that is not of this package gives a 400 with the
// error's text.
func Start(name string, reply func(model.Request) (model.Reply, error)) *Server {
	p, ok := providers[name]
	if !ok {
		panic(fmt.Sprintf("modeltest: no provider is named %q", name))
	}
	s := &Server{name: name, provider: p, reply: reply, issued: issued{replies: map[string][]string{}, signed: map[model.Reasoning]bool{}}}
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	if name == "vertex" {
		s.account = writeAccount(s.server.URL)
	}
	return s
}

// Env is the KEY=VALUE pairs that point a client at s: the base URL, then the
// credential, then the rest.
func (s *Server) Env() []string {
	fill := strings.NewReplacer("{url}", s.server.URL, "{host}", s.server.Listener.Addr().String(), "{key}", Key, "{account}", s.account)
	var pairs []string
	for _, pair := range s.provider.env {
		pairs = append(pairs, fill.Replace(pair))
	}
	return pairs
}

// Requests is the valid requests so far, in the order they came.
func (s *Server) Requests() []model.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Bodies is the JSON of each of the Requests, as it was sent.
func (s *Server) Bodies() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

// Rejections says why each invalid request was rejected. Not among them are what
// the reply function refused, and a question about a model.
func (s *Server) Rejections() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejections)
}

// Close drops every connection. It does not wait for a reply function that blocks.
func (s *Server) Close() {
	_ = s.server.Config.Close()
	if s.account != "" {
		_ = os.Remove(s.account)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client died as it wrote, which is no fault of its request
	}
	x := &exchange{provider: s.provider, name: s.name, http: r, body: body, api: route(s.provider.routes, r)}
	if x.api == nil {
		s.lookUp(w, x)
		return
	}
	var reply model.Reply
	if err = s.admit(x); err == nil {
		reply, err = s.reply(x.req)
	}
	var needs Needs
	var refusal Refusal
	switch {
	case err == nil, errors.Is(err, ErrCut):
	case errors.As(err, &needs):
		reply = needs.spend(reply, x)
	case errors.As(err, &refusal) && !x.blocks:
		x.refusal, reply.Stop = &refusal, model.StopRefusal
	case x.api == responsesAPI{} && errors.As(err, &refusal) && reply.Text != "":
		x.late = x.problem(err)
	default:
		x.fail(w, err)
		return
	}
	reply = x.api.carried(x, reply)
	if x.generic() {
		s.mu.Lock()
		s.issued.add(x.req.Settings.Name, reply)
		s.mu.Unlock()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	x.api.stream(x, &stream{w: w, cut: errors.Is(err, ErrCut)}, reply)
}

// route finds the entry for r among keys such as "POST /models/*".
func route[T any](routes map[string]T, r *http.Request) (found T) {
	for pattern, entry := range routes {
		if ok, _ := path.Match(pattern, r.Method+" "+r.URL.Path); ok {
			return entry
		}
	}
	return found
}

// lookUp answers what is not a request to a model.
func (s *Server) lookUp(w http.ResponseWriter, x *exchange) {
	var answer any
	err := failed(http.StatusNotFound, "", "no route for %s %s", x.http.Method, x.http.URL.Path)
	s.mu.Lock()
	if find := route(x.lookups, x.http); find != nil {
		answer, err = find(x)
	} else if x.http.Method != http.MethodGet {
		s.rejections = append(s.rejections, err.Error())
	}
	s.mu.Unlock()
	if err != nil {
		x.fail(w, err)
		return
	}
	writeJSON(w, http.StatusOK, answer)
}

// admit checks a request and records it, or why it is rejected.
func (s *Server) admit(x *exchange) error {
	err := x.admits(x)
	if err == nil && !utf8.Valid(x.body) {
		err = errors.New("the body is not UTF-8")
	}
	if err == nil {
		err = x.api.parse(x)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && x.generic() {
		err = s.issued.check(x.req.Settings.Name, x.req.Messages)
	}
	if err == nil {
		s.requests, s.bodies = append(s.requests, x.req), append(s.bodies, string(x.body))
	} else {
		s.rejections = append(s.rejections, err.Error())
	}
	return err
}

// problem is an error as a provider words it.
type problem struct {
	status               int
	code, param, message string
}

func (p *problem) Error() string { return p.message }

func failed(status int, code, format string, args ...any) error {
	return &problem{status: status, code: code, message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return failed(http.StatusBadRequest, "", format, args...)
}

func invalidParam(param, code, format string, args ...any) error {
	return &problem{http.StatusBadRequest, code, param, fmt.Sprintf(format, args...)}
}

func (x *exchange) problem(err error) *problem {
	asked := Status(http.StatusBadRequest)
	var refusal Refusal
	switch errors.As(err, &asked); {
	case asked == http.StatusNotFound && x.generic():
		err = errors.New("the model does not exist")
	case errors.As(err, &refusal):
		err = failed(http.StatusBadRequest, refusal.Category+"_policy", "%s", cmp.Or(refusal.Explanation, "This request has been flagged."))
	}
	p := &problem{status: int(asked), message: err.Error()}
	errors.As(err, &p)
	return p
}

func (x *exchange) fail(w http.ResponseWriter, err error) {
	p := x.problem(err)
	w.Header().Set("Retry-After-Ms", "10")
	writeJSON(w, p.status, x.failure(x, p))
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = format.WriteJSON(w, value, "") // the client may be gone
}
