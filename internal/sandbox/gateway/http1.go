package gateway

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// maxHead bounds the first line and the headers together.
const maxHead = 256 << 10

// serveOne serves a tunnel's requests in HTTP/1.
func (o *origin) serveOne(client *peer) {
	o.backlog = make(backlog, 1)
	defer o.backlog.close()
	for {
		if r, err := readRequest(o.ctx, client); r == nil || !o.answer(client, r, err) {
			return
		}
	}
}

// answer reports whether the connection can take another request.
func (o *origin) answer(client *peer, r *request, malformed error) bool {
	reply := o.exchange(o.ctx, r, malformed)
	last := malformed != nil || reply.last || r.header.says("Connection", "close") || (r.proto != "HTTP/1.1" && !reply.header.says("Connection", "keep-alive"))
	if r.rest != nil && (reply.refusal != nil || !closed(r.rest.ended)) { // the next request's start is unknown
		last = true
	}
	if last && reply.refusal != nil {
		reply.header = reply.header.with("Connection", "close")
	}
	err := reply.writeTo(client, r)
	if err == nil && reply.relay != nil {
		reply.relay(client)
	}
	return err == nil && !last
}

// readLines returns those up to an empty one.
func readLines(in *bufio.Reader, skipBlank bool) (lines []string, err error) {
	var line []byte
	for size := 0; size <= maxHead; {
		part, err := in.ReadSlice('\n')
		if line, size = append(line, part...), size+len(part); errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		text := strings.TrimSuffix(strings.TrimSuffix(string(line), "\n"), "\r")
		if line = line[:0]; text != "" {
			lines = append(lines, text)
		}
		if err != nil || text == "" && (len(lines) > 0 || !skipBlank) {
			return lines, err
		}
	}
	return append(lines, string(line[:min(len(line), 1000)])), fmt.Errorf("its head has more than %d KiB", maxHead>>10)
}

func parseHeader(lines []string) (h header) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		h = append(h, event.Header{Name: name, Value: strings.Trim(value, " \t")})
	}
	return h
}

var (
	requestLine = regexp.MustCompile(`^([\w!#$%&'*+.^|~-]+) ([^\x00-\x20\x7f]+) (HTTP/1\.[01])$`)
	wholeURL    = regexp.MustCompile(`^(?i)(https?)://([^/?#]*)(.*)$`)
)

// readRequest returns nil at the connection's end, and with an error what it could make out.
func readRequest(ctx context.Context, client *peer) (*request, error) {
	lines, err := readLines(client.Reader, true)
	if len(lines) == 0 {
		return nil, nil
	}
	r := &request{header: parseHeader(lines[1:]), gone: client.feed.ended}
	if m := requestLine.FindStringSubmatch(lines[0]); m != nil {
		r.method, r.target, r.proto = m[1], m[2], m[3]
	} else {
		r.method, r.target, _ = strings.Cut(lines[0], " ")
		err = cmp.Or(err, errors.New("its first line is not METHOD PATH HTTP/1.1"))
	}
	r.resource = r.target
	if m := wholeURL.FindStringSubmatch(r.target); m != nil {
		r.scheme, r.authority, r.resource = strings.ToLower(m[1]), m[2], "/"+strings.TrimPrefix(m[3], "/")
	}
	if err == nil && slices.ContainsFunc(lines[1:], func(line string) bool { return !strings.Contains(line, ":") }) {
		err = errors.New("a header has no colon")
	}
	if err == nil {
		err = r.frame()
	}
	if err != nil {
		return r, malformed(err)
	}
	if r.length != 0 && r.header.says("Expect", "100-continue") {
		client.say("HTTP/1.1 100 Continue\r\n\r\n")
	}
	if r.length != 0 {
		r.rest = newFeed(ctx, bodyOf(client.Reader, r.length, &header{}))
	}
	return r, nil
}

func malformed(cause error) error {
	return fault.New("request_malformed", "servers could read the request in different ways, so it was not sent: %v", cause).WithHint(`only "scope.opaque" lets such a request through`)
}

// frame finds the length of the body, and refuses all that would leave it in doubt.
func (r *request) frame() error {
	for _, line := range r.header {
		framing := is(line, "Content-Length") || is(line, "Transfer-Encoding")
		if !httpguts.ValidHeaderFieldName(line.Name) || strings.ContainsAny(line.Value, "\r\n\x00") || framing && strings.Contains(line.Name, "_") {
			return fmt.Errorf("the header %.100q is irregular", line.Name)
		}
	}
	lengths, codings := r.header.all("Content-Length"), r.header.all("Transfer-Encoding")
	switch {
	case len(lengths)+len(codings) > 1:
		return errors.New("it says more than once where its body ends")
	case len(codings) == 1 && (!strings.EqualFold(codings[0], "chunked") || r.proto != "HTTP/1.1"):
		return errors.New("its Transfer-Encoding is not the chunked of HTTP/1.1")
	case len(codings) == 1:
		r.length = unknownLength
	case len(lengths) == 1:
		length, err := strconv.ParseUint(lengths[0], 10, 63)
		if r.length = int64(length); err != nil {
			return errors.New("its Content-Length is no number")
		}
	}
	return nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// bodyOf reads length bytes, or chunks and their trailer. It fails if the connection ends first.
func bodyOf(in *bufio.Reader, length int64, trailer *header) io.Reader {
	if length == unknownLength {
		return io.MultiReader(httputil.NewChunkedReader(in), readerFunc(func([]byte) (int, error) {
			lines, err := readLines(in, false)
			*trailer = parseHeader(lines)
			return 0, cmp.Or(err, io.EOF)
		}))
	}
	return readerFunc(func(p []byte) (int, error) {
		if length == 0 {
			return 0, io.EOF
		}
		n, err := in.Read(p[:min(int64(len(p)), length)])
		if length -= int64(n); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return n, err
	})
}

// writeMessage makes its own chunks, so that no oddity of the sender's is passed on.
func writeMessage(to io.Writer, first string, h header, body io.Reader, chunked bool, trailer *header) error {
	out := bufio.NewWriter(to)
	_, _ = out.WriteString(first + "\r\n" + h.String() + "\r\n") // Flush reports it
	var framed io.Writer = out
	if chunked {
		framed = httputil.NewChunkedWriter(out)
	}
	for buffer := make([]byte, 16<<10); ; {
		if err := out.Flush(); err != nil {
			return err
		}
		n, err := body.Read(buffer)
		if _, _ = framed.Write(buffer[:n]); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return cmp.Or(out.Flush(), err)
		}
	}
	if chunked {
		_, _ = out.WriteString("0\r\n" + trailer.String() + "\r\n")
	}
	return out.Flush()
}

func (reply *response) writeTo(client *peer, r *request) error {
	defer reply.body.Close()
	body := io.Reader(reply.body)
	if r.method == http.MethodHead {
		body = http.NoBody
	}
	return writeMessage(client.WriteCloser, fmt.Sprintf("%s %03d %s", reply.proto, reply.status, reply.reason), reply.header, body, reply.chunked, reply.trailer)
}

// sendOne reads the answer while the body is still on its way, since a server need not wait for all of it.
func (l *link) sendOne(r *request, body io.Reader) (*response, error) {
	written := make(chan struct{})
	l.writing.Lock()
	go func() {
		defer l.writing.Unlock()
		defer close(written)
		if err := writeMessage(l.WriteCloser, r.method+" "+r.target+" "+r.proto, r.header, body, r.length == unknownLength, &header{}); err != nil {
			_ = l.CloseWrite()
		}
	}()
	reply, err := readResponse(l.Reader)
	for err == nil && reply.status < http.StatusOK && reply.status != http.StatusSwitchingProtocols {
		reply, err = readResponse(l.Reader)
	}
	if err != nil {
		return nil, err
	}
	reply.last = reply.header.says("Connection", "close") || reply.proto != "HTTP/1.1" && !reply.header.says("Connection", "keep-alive") || r.rest != nil && !closed(written)
	first, _, _ := strings.Cut(reply.header.get("Content-Length"), ",")
	length, unsaid := strconv.ParseUint(first, 10, 63)
	var content io.Reader = l.Reader
	switch {
	case r.method == http.MethodHead || slices.Contains([]int{http.StatusSwitchingProtocols, http.StatusNoContent, http.StatusNotModified}, reply.status):
		content, reply.empty = http.NoBody, true
	case reply.header.says("Transfer-Encoding", "chunked"):
		content, reply.chunked = bodyOf(l.Reader, unknownLength, reply.trailer), true
	case unsaid == nil:
		content = bodyOf(l.Reader, int64(length), nil)
	default:
		reply.last = true
	}
	reply.body = io.NopCloser(content)
	return reply, nil
}

var statusLine = regexp.MustCompile(`^(HTTP/\d\.\d) +(\d{3}) ?(.*)$`)

func readResponse(in *bufio.Reader) (*response, error) {
	lines, err := readLines(in, true)
	if len(lines) == 0 {
		return nil, errors.New("the connection ended with no answer")
	}
	m := statusLine.FindStringSubmatch(lines[0])
	if m == nil {
		return nil, errors.New("the answer is not HTTP")
	}
	status, _ := strconv.Atoi(m[2])
	return &response{proto: m[1], status: status, reason: m[3], header: parseHeader(lines[1:]), trailer: &header{}}, err
}
