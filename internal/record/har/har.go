// Package har writes a run's requests as an HTTP Archive, version 1.2.
package har

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/traffic"
)

type object = map[string]any

// Write fetches one exchange's bodies at a time. A request that was not sent has the status 0, and says why.
func Write(w io.Writer, release string, all []traffic.Exchange, fetch event.Fetch) error {
	_, err := fmt.Fprintf(w, `{"log":{"version":"1.2","creator":%s,"entries":[`, event.Marshal(object{"name": "Remit", "version": release}))
	for i, x := range all {
		var e object
		if err == nil {
			e, err = entry(x, fetch)
		}
		if err == nil {
			_, err = fmt.Fprintf(w, "%s\n%s", map[bool]string{true: ","}[i > 0], event.Marshal(e))
		}
	}
	if err == nil {
		_, err = io.WriteString(w, "\n]}}\n")
	}
	return err
}

func entry(x traffic.Exchange, fetch event.Fetch) (_ object, failed error) {
	// content has no encoding for a request in HAR 1.2, so one that is not text says so in a member of our own.
	content := func(b event.Body, headers http.Header, encoding string) object {
		var body []byte
		if b.Digest != "" && failed == nil {
			body, failed = fetch(b.Digest)
		}
		c := object{"mimeType": headers.Get("Content-Type"), "text": string(body), "size": len(body)}
		if !utf8.Valid(body) {
			c["text"], c[encoding] = base64.StdEncoding.EncodeToString(body), "base64"
		}
		if b.Cut {
			c["comment"] = "Only its start was kept."
		}
		return c
	}
	q, a := x.Request, cmp.Or(x.Response, &event.HTTPResponse{})
	asked, answered := byName(q.Headers), byName(a.Headers)
	request := object{
		"method": q.Method, "url": q.URL, "httpVersion": version(q.Proto), "headers": pairs(q.Headers), "queryString": pairs(query(q.URL)),
		"cookies": cookies((&http.Request{Header: asked}).Cookies()), "headersSize": -1, "bodySize": max(q.Body.Size, a.Sent),
	}
	if q.Body.Size > 0 {
		posted := content(q.Body, asked, "_encoding")
		delete(posted, "size")
		request["postData"] = posted
	}
	response := object{
		"status": a.Status, "statusText": a.Reason, "httpVersion": version(cmp.Or(a.Proto, q.Proto)), "headers": pairs(a.Headers), "redirectURL": answered.Get("Location"),
		"cookies": cookies((&http.Response{Header: answered}).Cookies()), "content": content(a.Body, answered, "encoding"), "headersSize": -1, "bodySize": a.Body.Size,
	}
	e := object{
		"startedDateTime": x.Time.Format("2006-01-02T15:04:05.000Z07:00"), "time": a.TotalMS, "request": request, "response": response, "cache": object{},
		"timings": object{"send": 0, "wait": a.WaitMS, "receive": a.TotalMS - a.WaitMS}, "_id": x.ID,
	}
	switch {
	case q.Refused != nil:
		e["comment"], response["_error"] = "Not sent: "+q.Refused.Message, q.Refused.Code
	case x.Response == nil:
		e["comment"] = "No response is recorded."
	case a.Error != "":
		e["comment"] = "The response is not whole: " + a.Error
	}
	if q.Address != "" && q.Refused == nil {
		e["serverIPAddress"] = q.Address
	}
	var messages []object // as Chromium writes them
	for _, m := range x.Messages {
		data := content(m.Body, nil, "encoding")["text"].(string)
		if m.Binary && m.Body.Digest != "" && failed == nil {
			raw, _ := fetch(m.Body.Digest) // it has just been
			data = base64.StdEncoding.EncodeToString(raw)
		}
		messages = append(messages, object{
			"type": map[bool]string{false: "send", true: "receive"}[m.Received], "time": float64(m.Time.UnixMilli()) / 1000, "opcode": map[bool]int{false: 1, true: 2}[m.Binary], "data": data,
		})
		e["_resourceType"], e["_webSocketMessages"] = "websocket", messages
	}
	return e, failed
}

func version(proto string) string { return strings.Replace(proto, "HTTP/2", "HTTP/2.0", 1) }

func pairs(all []event.Header) []event.Header { return append([]event.Header{}, all...) }

func byName(all []event.Header) http.Header {
	h := http.Header{}
	for _, line := range all {
		h.Add(line.Name, line.Value)
	}
	return h
}

func query(address string) (all []event.Header) {
	_, text, _ := strings.Cut(address, "?")
	for pair := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		plainName, _ := url.QueryUnescape(name) // what cannot be read stays as it was sent
		plainValue, _ := url.QueryUnescape(value)
		all = append(all, event.Header{Name: cmp.Or(plainName, name), Value: cmp.Or(plainValue, value)})
	}
	return all
}

func cookies(all []*http.Cookie) []event.Header {
	listed := []event.Header{}
	for _, c := range all {
		listed = append(listed, event.Header{Name: c.Name, Value: c.Value})
	}
	return listed
}
