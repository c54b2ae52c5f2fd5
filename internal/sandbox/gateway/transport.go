package gateway

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog/event"
)

// Transport takes this program's own requests through the gateway. What is refused is an error.
func (g *Gateway) Transport(via string, c Caller) http.RoundTripper { return transport{g, via, c} }

type transport struct {
	*Gateway
	via    string
	caller Caller
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var body bytes.Buffer
	if req.Body != nil {
		defer req.Body.Close()
		if _, err := io.Copy(&body, req.Body); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancel(req.Context())
	resource := strings.ReplaceAll(req.URL.RequestURI(), " ", "%20")
	r := &request{
		method: req.Method, target: resource, resource: resource, proto: "HTTP/1.1", scheme: req.URL.Scheme, authority: req.URL.Host,
		header: header{{Name: "Host", Value: cmp.Or(req.Header.Get("Host"), req.URL.Host)}}, start: body.Bytes(), gone: ctx.Done(),
	}
	for _, name := range slices.Sorted(maps.Keys(req.Header)) {
		if name != "Host" && name != "Content-Length" && name != "Transfer-Encoding" && name != "Upgrade" {
			r.header = append(r.header, event.Header{Name: name, Value: req.Header.Get(name)})
		}
	}
	if body.Len() > 0 || slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, req.Method) {
		r.header = r.header.with("Content-Length", strconv.Itoa(body.Len()))
	}
	err := r.frame()
	if err != nil {
		err = malformed(err)
	}
	reply := t.originOf(ctx, t.caller, t.via, r).exchange(ctx, r, err)
	if reply.refusal != nil {
		cancel()
		return nil, reply.refusal
	}
	answer := &http.Response{Request: req, Proto: reply.proto, StatusCode: reply.status, Status: fmt.Sprint(reply.status, " ", reply.reason), Header: http.Header{}, ContentLength: unknownLength}
	for _, line := range reply.header {
		answer.Header.Add(line.Name, line.Value)
	}
	answer.Body = readCloser{reply.body, func() error {
		defer cancel()
		return reply.body.Close()
	}}
	return answer, nil
}
