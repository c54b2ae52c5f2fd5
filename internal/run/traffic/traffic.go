// Package traffic pairs a run's HTTP requests with their responses, and finds some among them. It does no I/O.
package traffic

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// Exchange is a request, and what came of it.
type Exchange struct {
	ID         string              `json:"id"` // such as D-001:17
	Delegation string              `json:"delegation"`
	Session    string              `json:"sessionId"`
	Seq        uint64              `json:"seq"`
	Time       time.Time           `json:"time"`
	Request    event.HTTPRequest   `json:"request"`
	Response   *event.HTTPResponse `json:"response,omitempty"` // absent if it was refused, is under way, or was cut off by a crash
	Messages   []Message           `json:"messages,omitempty"`
}

// Message is one of a WebSocket.
type Message struct {
	Time time.Time `json:"time"`
	event.SocketMessage
}

// Outcome is the status, or else a word for why there is none.
func (x Exchange) Outcome() string {
	switch {
	case x.Request.Refused != nil:
		return "refused"
	case x.Response == nil:
		return "unknown"
	case x.Response.Status == 0:
		return "failed"
	}
	return strconv.Itoa(x.Response.Status)
}

// Record is the fold of a run's events.
type Record struct {
	all         []*Exchange
	open        map[place]*Exchange
	delegations map[string]string // by session
	inherited   map[string]uint64 // likewise; a fork's parent sent those
}

type place struct {
	session string
	seq     uint64
}

// New returns the fold of no events.
func New() *Record {
	return &Record{open: map[place]*Exchange{}, delegations: map[string]string{}, inherited: map[string]uint64{}}
}

// Of folds the events that a function passes on.
func Of(events func(each func(event.Event) error) error, fetch event.Fetch) (*Record, error) {
	r := New()
	return r, events(func(e event.Event) error {
		if !strings.HasPrefix(string(e.Type), "http/") && e.Type != (event.AgentCreated{}).Type() {
			return nil
		}
		data, err := e.Decode(fetch)
		r.Take(e, data)
		return err
	})
}

// Take folds in the next event.
func (r *Record) Take(e event.Event, data event.Data) {
	switch d := data.(type) {
	case event.AgentCreated:
		r.delegations[e.Session], r.inherited[e.Session] = d.DelegationID, max(r.inherited[e.Session], d.Inherited)
	case event.HTTPRequest:
		delegation := r.delegations[e.Session]
		x := &Exchange{ID: fmt.Sprint(delegation, ":", e.Seq), Delegation: delegation, Session: e.Session, Seq: e.Seq, Time: e.Time, Request: d}
		r.all, r.open[place{e.Session, e.Seq}] = append(r.all, x), x
	case event.HTTPResponse:
		if x := r.open[place{e.Session, d.Request}]; x != nil {
			x.Response = &d
		}
	case event.SocketMessage:
		if x := r.open[place{e.Session, d.Request}]; x != nil {
			x.Messages = append(x.Messages, Message{e.Time, d})
		}
	}
}

// One returns the exchange with that id.
func (r *Record) One(id string) (Exchange, error) {
	delegation, seq, _ := strings.Cut(strings.ToUpper(strings.TrimSpace(id)), ":")
	for _, x := range r.all {
		if sameDelegation(x.Delegation, delegation) && strconv.FormatUint(x.Seq, 10) == seq {
			return *x, nil
		}
	}
	return Exchange{}, fault.New("request_not_found", "the run has no request %.40q", id).WithHint("write its id as the list has it, such as D-001:17")
}

func sameDelegation(a, b string) bool {
	return strings.TrimLeft(strings.ToUpper(a), "D-0") == strings.TrimLeft(strings.ToUpper(b), "D-0")
}

// Filter chooses exchanges. What is empty chooses all, and capitals do not matter.
type Filter struct {
	URL        string `json:"-" query:"url" doc:"Text in the URL."`
	Method     string `json:"-" query:"method" doc:"Only this method."`
	Status     string `json:"-" query:"status" doc:"Such as 403 or 5xx, or one of sent, refused, failed and unknown."`
	Delegation string `json:"-" query:"delegation" doc:"Only this delegation's."`
	Text       string `json:"-" query:"text" doc:"Text in a header or a body."`
}

var statusForm = regexp.MustCompile(`^(|\d[\dx]{2}|sent|refused|failed|unknown)$`)

// Find returns those that fit, in the order in which they were stored. fetch is used only for Text.
func (r *Record) Find(f Filter, fetch event.Fetch) ([]Exchange, error) {
	status := strings.ToLower(strings.TrimSpace(f.Status))
	if !statusForm.MatchString(status) {
		return nil, fault.New("usage", "%.40q is no status", f.Status).WithHint("write it like 403 or 5xx, or one of sent, refused, failed and unknown")
	}
	found, texts := []Exchange{}, map[string]bool{}
	for _, x := range r.all {
		outcome := x.Outcome()
		fits := (status == "sent" && outcome != "refused" || strings.HasPrefix(outcome, strings.TrimRight(status, "x"))) && has(x.Request.URL, f.URL) &&
			(f.Method == "" || strings.EqualFold(f.Method, x.Request.Method)) && (f.Delegation == "" || sameDelegation(x.Delegation, f.Delegation))
		if fits = fits && x.Seq > r.inherited[x.Session]; fits && f.Text != "" {
			var err error
			if fits, err = x.mentions(f.Text, fetch, texts); err != nil {
				return nil, err
			}
		}
		if fits {
			found = append(found, *x)
		}
	}
	slices.SortStableFunc(found, func(a, b Exchange) int { return a.Time.Compare(b.Time) })
	return found, nil
}

func has(text, part string) bool {
	return part == "" || strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

func (x Exchange) mentions(part string, fetch event.Fetch, known map[string]bool) (bool, error) {
	response := cmp.Or(x.Response, &event.HTTPResponse{})
	if has(headerLines(x.Request.Headers)+headerLines(response.Headers), part) {
		return true, nil
	}
	digests := []string{x.Request.Body.Digest, response.Body.Digest}
	for _, m := range x.Messages {
		digests = append(digests, m.Body.Digest)
	}
	for _, digest := range digests {
		if _, read := known[digest]; !read && digest != "" {
			body, err := fetch(digest)
			if err != nil {
				return false, err
			}
			known[digest] = has(string(body), part)
		}
		if known[digest] {
			return true, nil
		}
	}
	return false, nil
}
