package runner_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

type collector struct {
	sync.Mutex
	spans []*tracepb.Span
	bytes string
}

func (r *rig) collect() *collector {
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		c.Lock()
		defer c.Unlock()
		body, _ := io.ReadAll(req.Body)
		var traces tracepb.TracesData
		assert.NoError(r.t, proto.Unmarshal(body, &traces))
		assert.Equal(r.t, "/v1/traces application/x-protobuf Basic a=", req.URL.Path+" "+req.Header.Get("Content-Type")+" "+req.Header.Get("Authorization"))
		c.spans, c.bytes = append(c.spans, traces.ResourceSpans[0].ScopeSpans[0].Spans...), c.bytes+string(body)
	}))
	r.t.Cleanup(server.Close)
	r.env["OTEL_EXPORTER_OTLP_ENDPOINT"], r.env["OTEL_EXPORTER_OTLP_HEADERS"] = server.URL+"/", "Authorization=Basic%20a="
	return c
}

// paths names each span by its ancestors, and marks those that failed.
func (c *collector) paths(t *testing.T) (all []string) {
	byID := map[string]*tracepb.Span{}
	for _, span := range c.spans {
		require.Nil(t, byID[string(span.SpanId)], "%s was sent twice", span.Name)
		require.Equal(t, c.spans[0].TraceId, span.TraceId)
		byID[string(span.SpanId)] = span
	}
	for _, span := range c.spans {
		path := span.Name
		if span.Status != nil {
			path += " !"
		}
		for len(span.ParentSpanId) > 0 {
			span = byID[string(span.ParentSpanId)]
			require.NotNil(t, span, "%s has no parent", path)
			path = span.Name[strings.Index(span.Name, " ")+1:] + " > " + path
		}
		all = append(all, path)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestARunIsATraceWithoutItsText(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("reader", "alpha").serve("anthropic", smallPlay.Reply)
	c := r.collect()
	id := r.open().run("review", "").ID
	assert.Equal(t, []string{
		"invoke_workflow remit",
		"remit > invoke_agent root",
		"remit > root > chat test-model",
		"remit > root > delegate > invoke_agent reader",
		"remit > root > delegate > reader > chat test-model",
		"remit > root > delegate > reader > execute_tool skill",
		"remit > root > delegate > reader > execute_tool write_file",
		"remit > root > execute_tool delegate",
	}, c.paths(t))
	for _, text := range []string{"review", "read it", "noted", "Body of", "Done.", r.workspace} {
		assert.NotContains(t, c.bytes, text)
	}
	var tokens int64
	for _, span := range c.spans {
		for _, a := range span.Attributes {
			if a.Key == "gen_ai.usage.input_tokens" || a.Key == "gen_ai.usage.output_tokens" {
				tokens += a.Value.GetIntValue()
			}
		}
	}
	assert.EqualValues(t, r.view(id).Usage.Tokens(), tokens)

	r.env["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
	r.resume(runner.Resumption{Run: id, Message: "One more thing."})
	assert.Len(t, c.paths(t), 8)
	assert.Contains(t, c.bytes, `[{"role":"user","parts":[{"type":"text","content":"One more thing."}]}]`)
	assert.NotContains(t, c.bytes, "noted", "earlier spans are not sent again")
}

func TestAnInterruptedRunEndsItsSpans(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").inProcess(Play{"work": {blocking, Say("Done.")}}.Reply)
	c := r.collect()
	h := r.open().host(0)
	id := r.hosted(h, runner.Request{Objective: "work", Agent: "bare"})
	r.untilBlocked(id, "D-001")
	h.Close()
	assert.Equal(t, []string{"invoke_workflow remit !", "remit > bare > chat script", "remit > bare > execute_tool exec !", "remit > invoke_agent bare !"}, c.paths(t))
	r.resume(runner.Resumption{Run: id})
	assert.Subset(t, c.paths(t), []string{"invoke_workflow remit", "remit > invoke_agent bare"})
}

func TestACollectorsTroubleIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	for endpoint, code := range map[string]string{refusing.URL: "telemetry_failed", "localhost:4317": "telemetry_invalid"} {
		r := smallRig(t)
		r.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = endpoint
		assert.Equal(t, audit.Completed, r.run("review", "").Status)
		require.Len(t, r.warnings, 1)
		assert.Equal(t, code, fault.Code(r.warnings[0]))
	}
}

func TestEachRequestOfACompactionIsASpan(t *testing.T) {
	t.Parallel()
	r := plodder(t, "", 1500).inProcess(func(req model.Request) (model.Reply, error) {
		if !req.ForSummary && sizeOf(req) > 12_000 {
			return model.Reply{}, fault.New(model.CodeContextFull, "too long")
		}
		return plod(req, 14), nil
	})
	c := r.collect()
	run := r.open().run("/alpha work", "reader")
	require.Positive(t, run.Delegations[0].Compactions)
	var story []string
	for _, span := range c.spans {
		if strings.HasPrefix(span.Name, "chat ") {
			var words []string
			for _, a := range span.Attributes {
				switch a.Key {
				case "gen_ai.response.finish_reasons":
					words = append(words, a.Value.GetArrayValue().Values[0].GetStringValue())
				case "error.type":
					words = append(words, a.Value.GetStringValue())
				case "remit.compaction", "gen_ai.conversation.compacted":
					words = append(words, a.Key)
				}
			}
			story = append(story, strings.Join(words, " "))
		}
	}
	assert.Len(t, story, run.Usage.Requests)
	assert.Equal(t, []string{"tool_call", "model_context_full", "stop remit.compaction", "tool_call gen_ai.conversation.compacted"}, slices.Compact(slices.Clone(story))[:4])
	assert.Equal(t, "stop gen_ai.conversation.compacted", story[len(story)-1])
}
