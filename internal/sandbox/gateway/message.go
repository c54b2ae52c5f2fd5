package gateway

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// header keeps its lines' order and spelling.
type header []event.Header

// is takes "_" for "-", as servers do that pass headers on as variables.
func is(h event.Header, name string) bool {
	return len(h.Name) == len(name) && strings.EqualFold(strings.ReplaceAll(h.Name, "_", "-"), name)
}

func (h header) all(names ...string) (values []string) {
	for _, line := range h {
		if slices.ContainsFunc(names, func(name string) bool { return is(line, name) }) {
			values = append(values, line.Value)
		}
	}
	return values
}

func (h header) get(name string) string { return strings.Join(h.all(name), ", ") }

func (h header) says(name, word string) bool {
	return strings.Contains(strings.ToLower(h.get(name)), word)
}

func (h header) without(names ...string) header {
	return slices.DeleteFunc(slices.Clone(h), func(line event.Header) bool {
		return slices.ContainsFunc(names, func(name string) bool { return is(line, strings.ReplaceAll(name, "_", "-")) })
	})
}

// with sets a header where it stands, or else at the end.
func (h header) with(name, value string) header {
	at := slices.IndexFunc(h, func(line event.Header) bool { return strings.EqualFold(line.Name, name) })
	if h = h.without(name); at < 0 || at > len(h) {
		at = len(h)
	}
	return slices.Insert(h, at, event.Header{Name: name, Value: value})
}

func (h header) mapped(change func(string) string) header {
	changed := slices.Clone(h)
	for i, line := range changed {
		changed[i] = event.Header{Name: change(line.Name), Value: change(line.Value)}
	}
	return changed
}

func (h header) String() string {
	var text strings.Builder
	for _, line := range h {
		text.WriteString(line.Name + ": " + line.Value + "\r\n")
	}
	return text.String()
}

// printable escapes the bytes that JSON could not keep.
func printable(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, n := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && n == 1 {
			fmt.Fprintf(&out, `\x%02x`, text[0])
		} else {
			out.WriteString(text[:n])
		}
		text = text[n:]
	}
	return out.String()
}

// unknownLength is that of a body whose end is not announced.
const unknownLength = -1

type request struct {
	method, target, proto string
	// scheme and authority are set if the target is a whole URL. resource is the rest, or else all of it.
	scheme, authority, resource string
	header                      header
	length                      int64
	start                       []byte // of the body
	rest                        *feed  // nil once start is all of it
	gone                        <-chan struct{}
}

func (r *request) body() io.Reader {
	if r.rest == nil {
		return bytes.NewReader(r.start)
	}
	return io.MultiReader(bytes.NewReader(r.start), r.rest)
}

func (r *request) isSocket() bool { return r.header.says("Upgrade", "websocket") }

type response struct {
	proto, reason  string
	status         int
	header         header
	body           io.ReadCloser
	empty, chunked bool
	last           bool // on its connection
	trailer        *header
	// refusal is set if this is the gateway's own answer.
	refusal error
	// relay is set if the connection has become a WebSocket.
	relay func(client *peer)
}

// explain is the answer to a request that has none from its target.
func explain(err error) *response {
	f, status := fault.From(err), http.StatusForbidden
	switch f.Code {
	case "proxy_request_invalid", "request_malformed":
		status = http.StatusBadRequest
	case "connection_failed", "host_not_found", "certificate_untrusted", "proxy_failed", "response_unreadable":
		status = http.StatusBadGateway
	}
	body := fmt.Sprintf("remit: error (%s): %s\n", f.Code, f.Text())
	return &response{
		proto: "HTTP/1.1", status: status, reason: http.StatusText(status), body: io.NopCloser(strings.NewReader(body)), refusal: err, trailer: &header{},
		header: header{{Name: "Remit-Error", Value: f.Code}, {Name: "Content-Type", Value: "text/plain; charset=utf-8"}, {Name: "Content-Length", Value: strconv.Itoa(len(body))}},
	}
}
