package gateway

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"html"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/secret"
)

// login is a secret that only its hosts get.
type login struct {
	event.Login
	value func() string // which fmt cannot print
}

func (g *Gateway) admitLogins() {
	values := g.Secrets.Reveal()
	for _, l := range g.Logins {
		if value := values[l.Name]; len(l.Hosts) > 0 && value != "" {
			g.logins, g.hidden = append(g.logins, login{l, func() string { return value }}), g.hidden.Hiding(l.Name, value)
		}
	}
	if mask := g.Mask; len(g.logins) > 0 {
		g.Mask = func(text string) string { return g.hidden.Mask(mask(text)) }
	}
}

// swap puts in the value for each stand-in of a text, and notes which it has met.
func (x *exchange) swap(text string, encode func(string) string, met *[]string) string {
	for _, l := range x.logins {
		if standIn := secret.StandIn(l.Name); strings.Contains(text, standIn) {
			if text = strings.ReplaceAll(text, standIn, encode(l.value())); !slices.Contains(*met, l.Name) {
				*met = append(*met, l.Name)
			}
		}
	}
	return text
}

func verbatim(value string) string { return value }
func inURL(value string) string    { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
func inJSON(value string) string {
	quoted := event.Marshal(value)
	return string(quoted[1 : len(quoted)-1])
}

var likeJSON = regexp.MustCompile(`^\s*\d*[\[{]`) // Socket.IO puts a number first

// encodingIn tells by a body's look too, since curl calls all that it posts a form.
func encodingIn(kind string, body []byte) func(string) string {
	switch kind = strings.ToLower(kind); {
	case strings.HasPrefix(kind, "multipart/"):
		return verbatim
	case strings.Contains(kind, "json") || likeJSON.Match(body):
		return inJSON
	case strings.Contains(kind, "xml"):
		return html.EscapeString
	case strings.Contains(kind, "urlencoded"):
		return inURL
	}
	return verbatim
}

// withSecrets returns the request with the value for each stand-in, or refuses one that must not have it.
func (x *exchange) withSecrets() (*request, error) {
	if len(x.logins) == 0 {
		return x.request, nil
	}
	var met []string
	out := *x.request
	out.target, out.header = strings.TrimSuffix(x.target, x.resource)+x.swap(x.resource, inURL, &met), slices.Clone(x.header)
	for i, line := range out.header {
		scheme, encoded, _ := strings.Cut(line.Value, " ")
		if pair, err := base64.StdEncoding.DecodeString(encoded); err == nil && strings.EqualFold(scheme, "Basic") {
			out.header[i].Value = scheme + " " + base64.StdEncoding.EncodeToString([]byte(x.swap(string(pair), verbatim, &met)))
		} else if !is(line, "Host") && !is(line, "Referer") { // a browser copies a URL there, for any site
			out.header[i].Value = x.swap(line.Value, strings.TrimSpace, &met)
		}
		if strings.ContainsAny(out.header[i].Value, "\r\n") {
			return nil, fault.New("secret_refused", "a secret of several lines cannot go in a header")
		}
	}
	if out.start = []byte(x.swap(string(x.start), encodingIn(x.header.get("Content-Type"), x.start), &met)); x.length > 0 {
		out.length += int64(len(out.start) - len(x.start))
	}
	if out.length != x.length {
		out.header = out.header.with("Content-Length", strconv.FormatInt(out.length, 10))
	}
	x.stored.Secrets = met
	return &out, x.mayHave(met)
}

func (x *exchange) mayHave(names []string) error {
	to, tls := x.link.conn.To, x.link.tls
	for _, l := range x.logins {
		switch {
		case !slices.Contains(names, l.Name):
		case !x.Guard.MayHave(l.Hosts, to, x.asked, true):
			return fault.New("secret_refused", "%s may go only to %s", l.Name, strings.Join(l.Hosts, ", "))
		case tls == nil && !x.Guard.MayHave(l.Hosts, to, x.asked, false):
			return fault.New("secret_refused", "%s does not go to %s in clear", l.Name, to).WithHint(`use https, or have an operator start its host with "http://"`)
		case tls != nil && tls.Problem != "":
			return fault.New("secret_refused", "%s is not sent, since %s", l.Name, unverified(x.link).Message).WithHint("%s", unverified(x.link).Hint)
		}
	}
	return nil
}

// withoutSecrets masks the logins' values in a response, so that no target can hand them to the sandbox.
// A short body that has none is passed on as it came.
func (x *exchange) withoutSecrets(reply *response) *response {
	if len(x.logins) == 0 {
		return reply
	}
	source, trailer := reply.body, reply.trailer
	reply.reason, reply.header = x.hidden.Mask(reply.reason), reply.header.mapped(x.hidden.Mask)
	if reply.empty {
		return reply
	}
	encoding, live := reply.header.get("Content-Encoding"), reply.header.says("Content-Type", "event-stream") || reply.header.says("Content-Type", "ndjson")
	maskTrailer := readerFunc(func([]byte) (int, error) {
		*trailer = trailer.mapped(x.hidden.Mask)
		return 0, io.EOF
	})
	if kind, _, _ := strings.Cut(reply.header.get("Content-Type"), "+"); kind == "application/grpc" && encoding == "" {
		reply.body = readCloser{io.MultiReader(x.harmlessMessages(source, reply.header.get("Grpc-Encoding")), maskTrailer), source.Close}
		return reply
	}
	body := io.Reader(source)
	if !live {
		start, err := io.ReadAll(io.LimitReader(source, keptOfResponse))
		if body = io.MultiReader(bytes.NewReader(start), source); err == nil && len(start) < keptOfResponse && x.harmless(start, encoding) {
			*trailer, reply.body = trailer.mapped(x.hidden.Mask), readCloser{bytes.NewReader(start), source.Close}
			return reply
		}
	}
	plain, err := Decode(body, encoding)
	if err != nil {
		_ = source.Close()
		return explain(fault.New("response_unreadable", "the response cannot be searched for the run's secrets, so it is not passed on: %v", err))
	}
	if reply.header = reply.header.without("Content-Encoding", "Content-Length", "Transfer-Encoding"); x.proto == "HTTP/1.1" && reply.proto == x.proto {
		reply.header, reply.chunked = reply.header.with("Transfer-Encoding", "chunked"), true
	} else {
		reply.header, reply.chunked, reply.last = reply.header.without("Connection"), false, true
	}
	masked := x.hidden.Reader(plain)
	if live {
		masked = maskLines(plain, x.hidden)
	}
	reply.body = readCloser{io.MultiReader(masked, maskTrailer), source.Close}
	return reply
}

func (x *exchange) harmless(body []byte, encoding string) bool {
	if len(body) == 0 {
		return true
	}
	decoded, err := Decode(bytes.NewReader(body), encoding)
	if err != nil {
		return false
	}
	plain, err := io.ReadAll(io.LimitReader(decoded, keptOfRequest))
	return err == nil && len(plain) < keptOfRequest && x.hidden.Mask(string(plain)) == string(plain)
}

// harmlessMessages passes on each of gRPC's once it is whole. One with a secret ends the stream, since a mask would break it.
func (x *exchange) harmlessMessages(in io.Reader, packing string) io.Reader {
	var ready bytes.Buffer
	return readerFunc(func(p []byte) (int, error) {
		if ready.Len() > 0 {
			return ready.Read(p)
		}
		head, encoding := make([]byte, 5), ""
		if _, err := io.ReadFull(in, head); err != nil {
			return 0, err
		} else if head[0] != 0 {
			encoding = packing
		}
		size := int64(binary.BigEndian.Uint32(head[1:]))
		message, _ := io.ReadAll(io.LimitReader(in, min(size, keptOfRequest))) // after an error it is short
		if int64(len(message)) < size {
			return 0, io.ErrUnexpectedEOF
		} else if !x.harmless(message, encoding) {
			x.caller.Note("ended a gRPC stream, since a message may hold a secret of the run")
			return 0, io.ErrUnexpectedEOF
		}
		ready.Write(slices.Concat(head, message))
		return ready.Read(p)
	})
}

// maskLines holds nothing back past a line's end, for a stream of events.
func maskLines(in io.Reader, secrets secret.Set) io.Reader {
	lines, ready := bufio.NewReaderSize(in, keptOfResponse), strings.NewReader("")
	var failed error
	return readerFunc(func(p []byte) (int, error) {
		if ready.Len() == 0 && failed == nil {
			var line []byte
			if line, failed = lines.ReadSlice('\n'); errors.Is(failed, bufio.ErrBufferFull) {
				line = nil // a cut could part a value
			}
			ready.Reset(secrets.Mask(string(line)))
		}
		if ready.Len() == 0 {
			return 0, failed
		}
		return ready.Read(p)
	})
}
