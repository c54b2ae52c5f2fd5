// Package telemetry shows runs as OpenTelemetry spans, by the GenAI conventions.
//
// Spans are a projection of the log, with ids taken from its hashes, so a run
// that several processes work on is one trace. Nothing is sent unless an endpoint
// is set, no text of a run unless that is asked for too, and a collector that
// is slow or gone costs a run nothing but a warning.
package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/remit/remit/internal/base/fault"
)

const (
	batchInterval  = time.Second
	batchSpans     = 256
	queuedSpans    = 4096
	requestTimeout = 10 * time.Second
	maxTries       = 3
)

// Exporter sends spans to one collector, as OTLP over HTTP. It uses the protocol's
// own types and not the SDK's exporter, which would link gRPC into every command.
type Exporter struct {
	endpoint string
	header   http.Header
	resource *resourcepb.Resource
	scope    *commonpb.InstrumentationScope
	content  bool
}

// FromEnvironment reads the standard variables. It returns nil if they name no endpoint.
func FromEnvironment(getenv func(string) string, release string) (*Exporter, error) {
	setting := func(name string) string {
		return strings.TrimSpace(cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name)))
	}
	x := &Exporter{endpoint: setting("ENDPOINT"), header: http.Header{}, scope: &commonpb.InstrumentationScope{Name: "remit", Version: release}}
	if x.endpoint == "" || strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") || strings.EqualFold(getenv("OTEL_TRACES_EXPORTER"), "none") {
		return nil, nil
	}
	if getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		x.endpoint = strings.TrimSuffix(x.endpoint, "/") + "/v1/traces"
	}
	if u, err := url.Parse(x.endpoint); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || strings.EqualFold(setting("PROTOCOL"), "grpc") {
		return nil, fault.New("telemetry_invalid", "no spans are sent: Remit speaks OTLP over HTTP only").
			WithHint("set OTEL_EXPORTER_OTLP_ENDPOINT like http://localhost:4318, and the protocol to http/protobuf")
	}
	for _, pair := range pairs(setting("HEADERS")) {
		x.header.Set(pair[0], pair[1])
	}
	x.header.Set("Content-Type", "application/x-protobuf")
	x.content = strings.EqualFold(getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"), "true")

	service := "remit"
	x.resource = &resourcepb.Resource{}
	for _, pair := range pairs(getenv("OTEL_RESOURCE_ATTRIBUTES")) {
		if pair[0] == "service.name" {
			service = pair[1]
		} else {
			x.resource.Attributes = append(x.resource.Attributes, text(pair[0], pair[1]))
		}
	}
	x.resource.Attributes = append(x.resource.Attributes, text("service.name", cmp.Or(getenv("OTEL_SERVICE_NAME"), service)))
	return x, nil
}

// pairs reads "key=value,key=value", whose values are percent-encoded.
func pairs(list string) (all [][2]string) {
	for pair := range strings.SplitSeq(list, ",") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			if decoded, err := url.PathUnescape(value); err == nil {
				value = decoded
			}
			all = append(all, [2]string{strings.TrimSpace(key), strings.TrimSpace(value)})
		}
	}
	return all
}

// send empties the queue in batches until it is closed, and returns the first failure.
func (x *Exporter) send(ctx context.Context, queue <-chan *tracepb.Span) (first error) {
	tick := time.NewTicker(batchInterval)
	defer tick.Stop()
	var batch []*tracepb.Span
	for open := true; open; {
		var span *tracepb.Span
		select {
		case <-tick.C:
		case span, open = <-queue:
			if open {
				if batch = append(batch, span); len(batch) < batchSpans {
					continue
				}
			}
		}
		if len(batch) > 0 {
			first, batch = cmp.Or(first, x.post(ctx, batch)), nil
		}
	}
	return first
}

func (x *Exporter) post(ctx context.Context, spans []*tracepb.Span) error {
	// TracesData has the same encoding as the collector's request.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource: x.resource, ScopeSpans: []*tracepb.ScopeSpans{{Scope: x.scope, Spans: spans}},
	}}})
	for try, again := 1, err == nil; again; try++ {
		if again, err = x.postOnce(ctx, body); try == maxTries || !again {
			break
		}
		select {
		case <-ctx.Done():
			again = false
		case <-time.After(time.Duration(try) * 250 * time.Millisecond):
		}
	}
	return err
}

func (x *Exporter) postOnce(ctx context.Context, body []byte) (again bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, x.endpoint, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	req.Header = x.header.Clone()
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return true, err
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(reply.Body, 64<<10)) // so that the connection is used again
	if reply.StatusCode/100 == 2 {
		return false, nil
	}
	return reply.StatusCode == http.StatusTooManyRequests || reply.StatusCode >= http.StatusBadGateway, fmt.Errorf("the collector answered %s", reply.Status)
}
