package service

import (
	"context"
	"io"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/record/har"
	"github.com/remit/remit/internal/run/traffic"
)

// The verbs of the HTTP requests that a run made.
var (
	ListRequests = verb("listRequests", "GET /runs/{id}/requests", viewer, "List a run's HTTP requests, sent or refused, in order", onRecord(RequestsOf))
	ShowRequest  = verb("showRequest", "GET /runs/{id}/requests/{request}", viewer, "Show one with its response", onRecord(RequestOf))
	RequestsHAR  = verb("requestsHAR", "GET /runs/{id}/har", viewer, "Download them as HAR 1.2", onRecord(HAROf), gives("application/json"))
)

// TrafficRef names a run's requests.
type TrafficRef struct {
	RunRef
	WithCredentials bool `json:"-" query:"withCredentials" doc:"Show the cookies and tokens that targets sent."`
}

func (r TrafficRef) ref() TrafficRef { return r }

// Traffic is what was sent in a run, wherever its record is.
type Traffic struct {
	*traffic.Record
	run    string
	fetch  event.Fetch
	reveal func(string) string
}

// ReadTraffic reads a record.
func ReadTraffic(ctx context.Context, record audit.Record, withCredentials bool) (t Traffic, err error) {
	if t.run, t.reveal = record.ID(), func(text string) string { return text }; withCredentials {
		t.reveal = audit.Credentials(ctx, record)
	}
	object := func(digest string) ([]byte, error) { return record.Object(ctx, digest) }
	t.fetch = func(digest string) ([]byte, error) {
		content, err := event.OrReference(object)(digest)
		return []byte(t.reveal(string(content))), err
	}
	t.Record, err = traffic.Of(func(each func(event.Event) error) error { return record.Events(ctx, each) }, object)
	return t, err
}

func onRecord[In interface{ ref() TrafficRef }, Out any](do func(Traffic, In) (Out, error)) func(*Local, context.Context, In) (Out, error) {
	return func(l *Local, ctx context.Context, in In) (out Out, err error) {
		t, err := ReadTraffic(ctx, l.Record(in.ref().Run), in.ref().WithCredentials)
		if err != nil {
			return out, err
		}
		return do(t, in)
	}
}

func (t Traffic) revealed(all []traffic.Exchange) []traffic.Exchange {
	return event.Masked(all, func(text string, _ event.Text) string { return t.reveal(text) })
}

// RequestsQuery chooses some of a run's requests.
type RequestsQuery struct {
	TrafficRef
	traffic.Filter
	Skip  int `json:"-" query:"skip" doc:"How many of those that fit to pass over."`
	Limit int `json:"-" query:"limit" doc:"The most to give. The default is all."`
}

// Requests are a page of those that fit.
type Requests struct {
	Total    int                `json:"total"`
	Requests []traffic.Exchange `json:"requests"`
}

// RequestsOf lists them.
func RequestsOf(t Traffic, in RequestsQuery) (Requests, error) {
	found, err := t.Find(in.Filter, t.fetch)
	page := found[min(max(in.Skip, 0), len(found)):]
	if in.Limit > 0 {
		page = page[:min(in.Limit, len(page))]
	}
	return Requests{len(found), t.revealed(page)}, err
}

// RequestRef names one request.
type RequestRef struct {
	TrafficRef
	Request string `json:"-" path:"request"`
}

// RequestOf reads it.
func RequestOf(t Traffic, in RequestRef) (traffic.Whole, error) {
	x, err := t.One(in.Request)
	if err != nil {
		return traffic.Whole{}, err
	}
	return t.revealed([]traffic.Exchange{x})[0].Read(t.fetch)
}

// HAROf is RequestsOf as a file.
func HAROf(t Traffic, in RequestsQuery) (File, error) {
	found, err := RequestsOf(t, in)
	return File{"remit-" + t.run[:8] + ".har", "application/json", func(w io.Writer) error { return har.Write(w, app.Release(), found.Requests, t.fetch) }}, err
}
