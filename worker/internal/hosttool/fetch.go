package hosttool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
)

const maxRedirects = 5

// Dialer connects a call to "host:port", or refuses.
type Dialer func(ctx context.Context, call tool.Call, hostport string) (net.Conn, error)

// Fetch returns web_fetch. A request may change what it is sent to, so it is never sent twice.
func (h Host) Fetch(dial Dialer) tool.Tool {
	return tool.New(tool.WebFetch, tool.Irreversible, func(ctx context.Context, call tool.Call, args tool.FetchArguments) (tool.Result, error) {
		timed, cancel := context.WithTimeout(ctx, h.Sandbox.Limits().Timeout)
		defer cancel()
		req, err := http.NewRequestWithContext(timed, strings.ToUpper(cmp.Or(args.Method, http.MethodGet)), strings.TrimSpace(args.URL), strings.NewReader(string(args.Body)))
		if err != nil || (req.URL.Scheme != "http" && req.URL.Scheme != "https") || req.URL.Host == "" {
			return tool.Failure(tool.Invalid(`"url" must start with http:// or https://, and "method" must be one word`)), nil
		}
		req.Header.Set("User-Agent", "remit")
		for name, value := range args.Headers {
			req.Header.Set(name, value)
		}
		var page bytes.Buffer
		client := http.Client{
			// A connection for each request, so that each is checked, counted and recorded.
			Transport: &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 256 << 10, DialContext: func(_ context.Context, _, hostport string) (net.Conn, error) {
				return dial(timed, call, hostport)
			}},
			CheckRedirect: func(next *http.Request, before []*http.Request) error {
				if len(before) > maxRedirects {
					return http.ErrUseLastResponse
				}
				fmt.Fprintf(&page, "[%s, to %s]\n", next.Response.Status, next.URL.Redacted())
				return nil
			},
		}
		return h.fetched(ctx, &page, h.fetchInto(&page, &client, req))
	})
}

func (h Host) fetchInto(page *bytes.Buffer, client *http.Client, req *http.Request) error {
	reply, err := client.Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	defer reply.Body.Close()
	fmt.Fprintf(page, "%s %s\n", reply.Proto, reply.Status)
	var headers strings.Builder
	_ = reply.Header.Write(&headers) // a builder does not fail
	page.WriteString(strings.ReplaceAll(headers.String(), "\r\n", "\n") + "\n")
	limit := h.Sandbox.Limits().OutputBytes
	n, err := io.Copy(page, io.LimitReader(h.Secrets.Reader(reply.Body), limit)) // masked first, or the cut could leave a part of a value
	if n == limit {
		fmt.Fprintf(page, "\n[no more than %d bytes of the body were read]", limit)
	}
	return err
}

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
