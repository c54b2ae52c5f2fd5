package runner_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

const benchSteps = 50

// BenchmarkStep times whole runs of one worker, from Start to a view of the
// sealed run, and divides by their steps. A step is a reply and one tool call
// with 500 bytes of text, through the real log, chain and index. The model
// answers at once, from this process or over HTTP. In a shared home, a keeper has the log.
func BenchmarkStep(b *testing.B) {
	for _, tool := range []struct{ label, name, arguments string }{
		{"no-effect", "read_file", `{"path":"/workspace/text","step":%d}`},
		// Stored first, as any call with effects is, but then it finds nothing to write.
		{"effect", "str_replace", `{"path":"absent","old_str":"x","new_str":"%500d"}`},
		// The file is written, synced and stored too.
		{"write", "write_file", `{"path":"note","content":"%500d"}`},
	} {
		for _, via := range []string{"in-process", "shared", "openai", "anthropic"} {
			b.Run(tool.label+"/"+via, func(b *testing.B) {
				var replies []model.Reply
				for n := range benchSteps {
					replies = append(replies, modeltest.Call(tool.name, fmt.Sprintf(tool.arguments, n)))
				}
				replies = append(replies, modeltest.Say("Done."))
				var asked [benchSteps + 1]time.Time
				answer := func(req model.Request) (model.Reply, error) {
					asked[len(req.Messages)/2] = time.Now()
					return replies[len(req.Messages)/2], nil
				}
				r := newRig(b).agent("bare")
				r.write(filepath.Join(r.workspace, "text"), fmt.Sprintf("%500d", 0))
				if r.env["REMIT_SANDBOX"] = "none"; via == "in-process" || via == "shared" {
					r.inProcess(answer)
				} else {
					r.serve(via, answer).playBack(strings.ToUpper(via) + "_BASE_URL")
				}
				r.options.Detached = true
				if r.open(); via == "shared" {
					other := newRig(b)
					other.env["REMIT_HOME"], other.options.Detached = r.dir, true
					other.open()
				}
				r.run("work", "bare")
				var stepping time.Duration
				for b.Loop() {
					run := r.run("work", "bare")
					require.Equal(b, benchSteps, run.Delegations[0].ToolCalls)
					require.Equal(b, "Done.", run.Result)
					stepping += asked[benchSteps].Sub(asked[0])
				}
				b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*benchSteps), "ms/step")
				if via == "in-process" || via == "shared" { // a server's answers are played back
					b.ReportMetric(stepping.Seconds()*1000/float64(b.N*benchSteps), "ms/step-alone")
				}
			})
		}
	}
}

// playBack records the strict server's answers to the first run and repeats
// them to the others, so that its own parsing is not counted as Remit's.
func (r *rig) playBack(setting string) {
	strict, err := url.Parse(r.env[setting])
	require.NoError(r.t, err)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strict.Host})
	var mu sync.Mutex
	var recorded [benchSteps + 1][]byte
	n := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodPost { // a question about the model
			proxy.ServeHTTP(w, req)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if recorded[n] == nil {
			answer := httptest.NewRecorder()
			proxy.ServeHTTP(answer, req)
			recorded[n] = answer.Body.Bytes()
		}
		_, _ = io.Copy(io.Discard, req.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(recorded[n])
		n = (n + 1) % len(recorded)
	}))
	r.t.Cleanup(server.Close)
	r.env[setting] = server.URL + strict.Path
}
