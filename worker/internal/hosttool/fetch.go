package hosttool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/net/publicsuffix"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/pace"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/gateway"
)

const maxRedirects = 5

type fetchArguments struct {
	URL     string            `json:"url"`
	Method  string            `json:"method"`
	Headers map[string]string `json:"headers"`
	Body    tool.Document     `json:"body"`
	Session string            `json:"session"`
}

// Fetch returns web_fetch. A request may change what it is sent to, so it is never sent twice. logins gives what fills those in.
func (h Host) Fetch(through http.RoundTripper, clock *pace.Clock, logins func(tool.Call) (*strings.Replacer, error)) tool.Tool {
	jars := map[string]http.CookieJar{}
	return tool.New(tool.WebFetch, tool.Irreversible, func(ctx context.Context, call tool.Call, args fetchArguments) (tool.Result, error) {
		fill, err := logins(call)
		if err != nil {
			return tool.Failure(err), nil
		}
		timed, cancel := clock.WithTimeout(ctx, h.Sandbox.Limits().Timeout)
		defer cancel()
		body := fill.Replace(string(args.Body))
		req, err := http.NewRequestWithContext(timed, strings.ToUpper(cmp.Or(args.Method, http.MethodGet)), fill.Replace(strings.TrimSpace(args.URL)), strings.NewReader(body))
		if err != nil || (req.URL.Scheme != "http" && req.URL.Scheme != "https") || req.URL.Host == "" {
			return tool.Failure(tool.Invalid(`"url" must start with http:// or https://, and "method" must be one word`).WithHint("send an irregular request with a command")), nil
		}
		req.Header = http.Header{"User-Agent": {"remit"}, "Accept": {"*/*"}}
		if strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") {
			req.Header.Set("Content-Type", "application/json")
		} else if body != "" {
			req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
		for name, value := range args.Headers {
			req.Header.Set(name, fill.Replace(value))
		}
		if jars[args.Session] == nil {
			jars[args.Session], _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it does not fail
		}
		var page bytes.Buffer
		client := http.Client{Transport: through, Jar: jars[args.Session], CheckRedirect: func(next *http.Request, before []*http.Request) error {
			if len(before) > maxRedirects {
				return http.ErrUseLastResponse
			}
			writeHead(&page, next.Response)
			fmt.Fprintf(&page, "[redirected to %s]\n", next.URL.Redacted())
			return nil
		}}
		if _, own := req.Header["Cookie"]; own { // the jar's would stand beside it, and the target choose
			client.Jar = nil
		}
		failed := h.fetchInto(&page, &client, req)
		if failed != nil && timed.Err() != nil {
			failed = fault.New("fetch_failed", "the response was not whole after %gs", h.Sandbox.Limits().Timeout.Seconds())
		}
		return h.fetched(ctx, &page, failed)
	})
}

func writeHead(page *bytes.Buffer, reply *http.Response) {
	var headers strings.Builder
	_ = reply.Header.Write(&headers) // a builder does not fail
	fmt.Fprintf(page, "%s %s\n%s\n", reply.Proto, reply.Status, strings.ReplaceAll(headers.String(), "\r\n", "\n"))
}

func (h Host) fetchInto(page *bytes.Buffer, client *http.Client, req *http.Request) error {
	reply, err := client.Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	defer reply.Body.Close()
	writeHead(page, reply)
	body, err := gateway.Decode(reply.Body, reply.Header.Get("Content-Encoding"))
	if err == nil {
		body = asText(body, reply.Header.Get("Content-Type"))
	}
	if errors.Is(err, io.EOF) { // it has no body
		return nil
	} else if err != nil {
		return err
	}
	limit := h.Sandbox.Limits().OutputBytes
	n, err := io.Copy(page, io.LimitReader(h.Secrets.Reader(body), limit)) // masked first, or the cut could leave a part of a value
	if n == limit {
		fmt.Fprintf(page, "\n[no more than %d bytes of the body were read]", limit)
	}
	return err
}

// asText decodes a body that declares its charset, in its type or in its HTML. The library's guess for any other is not taken.
func asText(body io.Reader, contentType string) io.Reader {
	in := bufio.NewReader(body)
	start, _ := in.Peek(1024) // an error comes again
	if encoding, _, certain := charset.DetermineEncoding(start, contentType); certain || metaCharset.Match(start) {
		return encoding.NewDecoder().Reader(in)
	}
	return in
}

var metaCharset = regexp.MustCompile(`(?i)<meta[^>]+charset`)

func (h Host) fetched(ctx context.Context, page *bytes.Buffer, failed error) (result tool.Result, err error) {
	switch code := fault.Code(failed); {
	case failed == nil:
	case ctx.Err() != nil:
		result = tool.Failure(fault.New("tool_outcome_unknown", "the request was stopped before its answer had come, and may have had its effect"))
	case code == "internal_error" || code == "interrupted":
		result = tool.Failure(fault.New("fetch_failed", "%s", h.Secrets.Mask(failed.Error())))
	default:
		result = tool.Failure(failed)
	}
	if page.Len() == 0 {
		return result, nil
	}
	content := []byte(h.Secrets.Mask(page.String()))
	text, whole := excerpt(sandbox.Output{Head: content, Tail: content, Total: int64(len(content))})
	if result.Text = strings.TrimPrefix(result.Text+"\n"+text, "\n"); !whole {
		result.Output, err = h.Store(context.WithoutCancel(ctx), content)
	}
	return result, err
}
