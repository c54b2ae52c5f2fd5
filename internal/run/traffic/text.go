package traffic

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
)

// Whole is an exchange with its texts.
type Whole struct {
	Exchange
	// Sent and Received are as HTTP/1.1 would spell them. A line in brackets stands for what is not kept, or is not text.
	Sent     string `json:"sent"`
	Received string `json:"received"`
	Chain    string `json:"chain,omitempty"` // the target's certificates, in PEM
}

// Read fetches the bodies.
func (x Exchange) Read(fetch event.Fetch) (Whole, error) {
	var failed error
	object := func(digest string) []byte {
		if digest == "" || failed != nil {
			return nil
		}
		var content []byte
		content, failed = fetch(digest)
		return content
	}
	body := func(b event.Body) string { return bodyText(b, object(b.Digest)) }
	q, a := x.Request, x.Response
	w := Whole{Exchange: x, Sent: fmt.Sprintf("%s %s %s\n%s\n%s", q.Method, q.URL, q.Proto, headerLines(q.Headers), body(q.Body))}
	if q.TLS != nil {
		w.Chain = string(object(q.TLS.Chain))
	}
	switch {
	case q.Refused != nil:
		w.Received = fmt.Sprintf("[not sent (%s): %s]", q.Refused.Code, q.Refused.Message)
	case a == nil:
		w.Received = "[no response is recorded: it is under way, or Remit was stopped, and the target may not have got the request]"
	case a.Status != 0:
		w.Received = fmt.Sprintf("%s\n%s\n%s", strings.TrimSpace(fmt.Sprint(a.Proto, " ", a.Status, " ", a.Reason)), headerLines(a.Headers), body(a.Body))
	}
	if a != nil && a.Error != "" {
		w.Received = strings.TrimPrefix(w.Received+"\n[not whole: "+a.Error+"]", "\n")
	}
	var messages strings.Builder
	for _, m := range x.Messages {
		fmt.Fprintf(&messages, "%s %s\n", map[bool]string{false: "[sent]", true: "[received]"}[m.Received], body(m.Body))
	}
	w.Received += messages.String()
	return w, failed
}

func (w Whole) String() string {
	return strings.TrimRight(w.Sent, "\n") + "\n\n" + strings.TrimRight(w.Received, "\n")
}

func headerLines(all []event.Header) string {
	var text strings.Builder
	for _, h := range all {
		text.WriteString(h.Name + ": " + h.Value + "\n")
	}
	return text.String()
}

func bodyText(b event.Body, content []byte) string {
	if bytes.IndexByte(content, 0) >= 0 || b.Packed {
		return fmt.Sprintf("[%s that are not text]", format.Count(int(b.Size), "byte"))
	}
	text := strings.ToValidUTF8(string(content), string(utf8.RuneError))
	if b.Cut {
		text += fmt.Sprintf("\n[cut: %d bytes are kept, and %d travelled]", len(content), b.Size)
	}
	return text
}

// Line sums an exchange up.
func (x Exchange) Line() string {
	line := fmt.Sprintf("%s %s %s %s", x.ID, x.Outcome(), x.Request.Method, format.Shorten(x.Request.URL, 200))
	if x.Request.Refused != nil {
		return line + " (" + x.Request.Refused.Code + ")"
	} else if x.Response != nil {
		return line + " (" + format.Count(int(x.Response.Body.Size), "byte") + ")"
	}
	return line
}
