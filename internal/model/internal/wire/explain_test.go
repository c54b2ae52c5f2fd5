package wire

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

func TestRejectionsAreNamedByTheirCause(t *testing.T) {
	s, err := newServer(t, "llm.example", nil)
	require.NoError(t, err)
	for _, c := range []struct {
		status     int // 200 is an error object in a stream
		body, code string
		retried    bool
		says       string
	}{
		{401, `{"error":"who are you"}`, "model_auth_failed", false, "who are you); set KEY"},
		{403, ``, "model_auth_failed", false, "403 Forbidden"},
		{400, `[{"error":{"code":400,"message":"API key not valid."}}]`, "model_auth_failed", false, ": API key not valid.)"},
		{403, `{"error":{"code":"model_not_found","message":"no access"}}`, "model_not_found", false, "--model"},
		{404, `{"error":{"message":"model 'tiny' not found"}}`, "model_not_found", false, "ollama pull tiny"},
		{400, `{"object":"error","message":"Invalid model: tiny"}`, "model_not_found", false, "--model"},
		{404, `404 page not found`, "model_not_found", false, "check URL"},
		{400, `{"error":{"code":"context_length_exceeded","message":"too much"}}`, "model_context_full", false, "too much"},
		{400, `{"type":"error","error":{"message":"prompt is too long: 9 tokens > 8"}}`, "model_context_full", false, "9 tokens"},
		{500, `{"error":{"message":"this exceeds the available context size"}}`, "model_context_full", false, "ollama/tiny"},
		{400, `{"error":{"message":"Invalid request: Your request exceeded model token limit: 9 (requested: 12)"}}`, "model_context_full", false, "requested"},
		{400, `{"error":"the input length exceeds the context length"}`, "model_context_full", false, ""},
		{400, `{"error":"tokens to keep from the initial prompt is greater than the context length"}`, "model_context_full", false, ""},
		{400, `{"error":{"message":"Please reduce the length of the messages or completion"}}`, "model_context_full", false, ""},
		{400, `{"message":"Prompt contains 9 tokens, too large for model with 8 maximum context length"}`, "model_context_full", false, ""},
		{400, `{"error":{"message":"prompt token count of 9 exceeds the limit of 8"}}`, "model_context_full", false, ""},
		{400, `{"error":{"message":"invalid params, context window exceeds limit"}}`, "model_context_full", false, ""},
		{422, "{\"error\":\"`inputs` tokens + `max_new_tokens` must be <= 8\"}", "model_context_full", false, ""},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"Prompt too long"}}}`, "model_context_full", false, "error: Prompt too long"},
		{400, `{"error":{"message":"max_tokens is too large: 9. This model supports at most 8 completion tokens"}}`, "model_request_rejected", false, ""},
		{429, `{"message":"Too many tokens, please wait before trying again."}`, "model_rate_limited", true, ""},
		{400, `{"error":{"message":"Invalid 'tools': array too long. Expected an array with maximum length 128"}}`, "model_too_many_tools", false, "mcp_servers"},
		{400, `{"error":{"code":"invalid_encrypted_content","message":"it could not be verified"}}`, "model_reasoning_rejected", false, ""},
		{400, `{"error":{"message":"Corrupted thought signature."}}`, "model_reasoning_rejected", false, ""},
		{200, `{"type":"error","error":{"code":"cyber_policy","message":"Apply for access."}}`, "model_refused", false, `"cyber_policy": "Apply for access."`},
		{400, `{"error":"tiny does not support tools"}`, "model_request_rejected", false, "a model that can call tools"},
		{413, `<html>nginx</html>`, "model_context_full", false, "(413 Request Entity Too Large)"},
		{429, `{"error":{"type":"insufficient_quota","message":"pay"}}`, "model_request_rejected", false, "quota"},
		{400, `{"error":{"message":"Your credit balance is too low"}}`, "model_request_rejected", false, "credit"},
		{422, `{"detail":[{"msg":"field required"}]}`, "model_request_rejected", false, "field required"},
		{429, `{"error":{"message":"input token count per minute; check your quota and billing"}}`, "model_rate_limited", true, "--workers"},
		{429, `{"error":{"code":"rate_limit_exceeded","message":"Request too large for tiny on tokens per min: Limit 8, Requested 9."}}`, "model_context_full", false, "Limit 8"},
		{408, ``, "model_unavailable", true, "408"},
		{409, ``, "model_unavailable", true, "409"},
		{503, `{"error":"model not found in any healthy replica"}`, "model_unavailable", true, "replica"},
		{529, `{"error":{"type":"overloaded_error","message":"Overloaded"}}`, "model_unavailable", true, "529: Overloaded"},
		{200, `{"type":"error","error":{"type":"overloaded_error","message":"full"}}`, "model_unavailable", true, "full"},
		{200, `{"type":"error","error":{"type":"rate_limit_error"}}`, "model_rate_limited", true, "rate"},
		{200, `{"error":{"code":401,"message":"expired"}}`, "model_auth_failed", false, "expired"},
		{200, `{"error":{"type":"invalid_request_error","message":"bad schema"}}`, "model_request_rejected", false, "bad schema"},
	} {
		var cause error = rejectionOf(&http.Response{StatusCode: c.status}, []byte(c.body))
		if c.status == http.StatusOK {
			cause = Rejected([]byte(c.body))
		}
		err := s.explain(model.Settings{Provider: "ollama", Name: "tiny"}, cause)
		var transient *model.Transient
		assert.Equal(t, c.code, fault.Code(err), c.body)
		assert.Equal(t, c.retried, errors.As(err, &transient), c.body)
		assert.Contains(t, fault.From(err).Text(), c.says)
	}
}

func TestAnUnknownHostIsUnreachable(t *testing.T) {
	s, err := newServer(t, "llm.example/v1?key=hunter2", nil)
	require.NoError(t, err)
	err = s.explain(model.Settings{}, &url.Error{Op: "Post", URL: "https://llm.example/v1?key=hunter2",
		Err: &net.OpError{Op: "dial", Net: "tcp", Err: &net.DNSError{Name: "llm.example", Err: "no such host"}}})
	assert.Equal(t, "model_unreachable", fault.Code(err))
	assert.EqualError(t, err, "cannot reach the model server at https://llm.example/v1: dial tcp: lookup llm.example: no such host")
}

func TestAServerThatHasAnsweredIsTriedAgain(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	s, err := newServer(t, web.URL, nil)
	require.NoError(t, err)
	dropped := &net.OpError{Op: "dial", Net: "tcp", Err: &net.DNSError{Err: "server misbehaving"}}
	var transient *model.Transient
	assert.NotErrorAs(t, s.explain(model.Settings{}, dropped), &transient)

	_, err = s.send(t.Context(), Call{})
	require.Error(t, err)
	require.ErrorAs(t, s.explain(model.Settings{}, dropped), &transient)
	assert.Equal(t, "model_unreachable", transient.Fault.Code)
}

func TestAServerMaySayWhetherToRetry(t *testing.T) {
	s, err := newServer(t, "llm.example", nil)
	require.NoError(t, err)
	for _, c := range []struct {
		status     int
		said, code string
	}{{400, "true", "model_unavailable"}, {429, "false", "model_rate_limited"}, {500, "false", "model_unavailable"}} {
		err := s.explain(model.Settings{}, rejectionOf(&http.Response{StatusCode: c.status, Header: http.Header{"X-Should-Retry": {c.said}}}, nil))
		var transient *model.Transient
		assert.Equal(t, c.code, fault.Code(err))
		assert.Equal(t, c.said == "true", errors.As(err, &transient), c.status)
	}
}

func TestRetryAfter(t *testing.T) {
	s, err := newServer(t, "llm.example", nil)
	require.NoError(t, err)
	for _, c := range []struct {
		header http.Header
		want   time.Duration
	}{
		{http.Header{"Retry-After": {"12"}}, 12 * time.Second},
		{http.Header{"Retry-After": {"0.25"}}, 250 * time.Millisecond},
		{http.Header{"Retry-After": {"2"}, "Retry-After-Ms": {"1300"}}, 1300 * time.Millisecond},
		{http.Header{"Retry-After": {"Sat, 03 Feb 2001 04:06:00 GMT"}, "Date": {"Sat, 03 Feb 2001 04:05:20 GMT"}}, 40 * time.Second},
		{http.Header{"Retry-After": {"Sat, 03 Feb 2001 04:06:00 GMT"}}, 0},
		{http.Header{"Retry-After": {"1e30"}}, 365 * 24 * time.Hour},
		{http.Header{"Retry-After": {"-4"}, "Retry-After-Ms": {"NaN"}}, 0},
	} {
		for _, status := range []int{429, 529} {
			var transient *model.Transient
			require.ErrorAs(t, s.explain(model.Settings{}, rejectionOf(&http.Response{StatusCode: status, Header: c.header}, nil)), &transient)
			assert.Equal(t, c.want, transient.After, c.header)
		}
	}
}

func TestQuoteHidesCredentials(t *testing.T) {
	s, err := newServer(t, "https://ann:pw@llm.example/v1?token=query-secret", map[string]string{"KEY": "sk-a/b+c-0123"})
	require.NoError(t, err)
	for said, want := range map[string]string{
		"Bearer sk-a/b+c-0123, or sk-a%2Fb%2Bc-0123": "Bearer [hidden], or [hidden]",
		`{"key":"sk-a\/b+c-0123"}`:                   `{"key":"[hidden]"}`,
		"cannot let ann in with pw":                  "cannot let [hidden] in with [hidden]",
		"Basic YW5uOnB3 at /v1?token=query-secret":   "Basic [hidden] at /v1?token=[hidden]",
		"two\r\nlines\x1b\xff":                       "two lines \uFFFD",
		strings.Repeat("é", 795) + "sk-a/b+c-0123":   strings.Repeat("é", 795) + "[hidd…",
	} {
		assert.Equal(t, want, s.quote(said))
	}
}
