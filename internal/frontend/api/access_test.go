package api

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/runner"
)

func TestOtherSitesAreKeptOut(t *testing.T) {
	r := newRig(t, func(o *Options) { o.Names = []string{"remit.example"} })
	for _, c := range [][3]string{
		{"Host", "rebound.example:7420", "403 host_refused"}, {"Host", "localhost.rebound.example", "403 host_refused"},
		{"Host", "LOCALHOST:7420", "200 "}, {"Host", "[::1]:7420", "200 "}, {"Host", "Remit.Example.", "200 "},
		{"Origin", "https://other.example", "403 origin_refused"}, {"Origin", "null", "403 origin_refused"},
		{"Origin", "http://127.0.0.1:1", "403 origin_refused"}, {"Origin", r.url, "200 "}, {"Origin", "https://remit.example", "200 "},
	} {
		for _, line := range []string{"GET /runs", "GET //healthz", "GET //metrics"} {
			got := r.do(line, "", c[0], c[1])
			assert.Equal(t, c[2], got.refusal(), "%s with %v", line, c)
			assert.Empty(t, got.header.Get("Access-Control-Allow-Origin"))
		}
	}
}

func TestATokenIsKeptHashedAndEndsWhenRevoked(t *testing.T) {
	r := newRig(t)
	secret := decoded[access.Issued](r, r.do("POST /tokens", `{"name":"ci","role":"operator"}`)).Secret
	run := r.atRest(r.begin(`{"objective":"review"}`, as(secret)...))
	assert.Equal(t, "ci", run.Actor)
	next, _ := r.frames("/runs/last/events", as(secret)...)
	assert.Contains(t, next().data, `"actor":"ci"`)

	r.do("DELETE /tokens/ci", "")
	assert.Equal(t, "401 unauthorized", r.do("GET /runs", "", as(secret)...).refusal())
	f := next()
	for f.id != "" {
		f = next()
	}
	assert.Equal(t, "error", f.event, "an open stream ends too")
	assert.Contains(t, f.data, "unauthorized")
	assert.Equal(t, "409 token_exists", r.do("POST /tokens", `{"name":"ci","role":"admin"}`).refusal())
	assert.Equal(t, "400 usage", r.do("POST /tokens", `{"name":"@env","role":"admin"}`).refusal())
	assert.Equal(t, "400 usage", r.do("POST /tokens", `{"name":"other","role":"root"}`).refusal())

	r.stop()
	file := filepath.Join(r.home, "keys", "tokens.json")
	stored, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.NotContains(t, string(stored)+r.logs.text.String(), secret[6:])
	assert.Contains(t, r.logs.text.String(), `"path":"/api/v1/runs","status":201`)
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestAnOperatorStaysInTheWorkspace(t *testing.T) {
	r := newRig(t)
	operator, outside := as(r.token("o", access.Operator)), t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(r.workspace, "link")))
	id := r.atRest(r.begin(`{"objective":"review"}`, operator...)).ID
	for _, field := range []string{`"workspace":".."`, `"workspace":"link"`, fmt.Sprintf(`"workspace":%q`, outside), `"model":"script/other.yaml"`} {
		assert.Equal(t, "403 forbidden", r.do("POST /runs", fmt.Sprintf(`{"engagement":%q}`, `{"objective":"review",`+field+`}`), operator...).refusal(), field)
		assert.Equal(t, "403 forbidden", r.do("POST /runs", `{"objective":"review",`+field+`}`, operator...).refusal(), field)
		assert.Equal(t, "403 forbidden", r.do("POST /runs/"+id+"/resume", `{"message":"More.",`+field+`}`, operator...).refusal(), field)
	}
	run := decoded[audit.Run](r, r.do("POST /runs", `{"objective":"review","workspace":"link"}`))
	assert.Equal(t, outside, run.Workspace.Path, "an admin may leave it")
}

func TestRatesAreLimitedForEachTokenAndForGuesses(t *testing.T) {
	r := newRig(t, func(o *Options) { o.Rate = 1 })
	untilLimited := func(headers ...string) (got answer) {
		for deadline := time.Now().Add(time.Minute); got.status != http.StatusTooManyRequests && time.Now().Before(deadline); {
			got = r.do("GET /whoami", "", headers...)
		}
		return got
	}
	got := untilLimited()
	assert.Equal(t, "429 rate_limited", got.refusal())
	assert.Equal(t, "1", got.header.Get("Retry-After"))
	assert.Equal(t, http.StatusOK, r.do("GET /whoami", "", as(r.token("v", access.Viewer))...).status)
	assert.Contains(t, string(untilLimited(as("wrong")...).body), "wrong tokens")
}

func TestBadRequestsGetTheirCodes(t *testing.T) {
	r := newRig(t)
	run := r.reviewed()
	R, session := "/runs/"+run.ID, run.Root.SessionID
	for _, c := range [][3]string{
		{"GET /nothing", "", "404 route_not_found"}, {"PUT /runs", "", "405 method_not_allowed"},
		{"POST /runs", "", "400 objective_missing"}, {"POST /runs", "{", "400 request_invalid"}, {"POST /runs", "[]", "400 request_invalid"},
		{"POST /runs", `{"objective":1}`, "400 request_invalid"}, {"POST /runs", `{"objectiv":"x"}`, "400 request_invalid"},
		{"POST /runs", `{"objective":"x"} {}`, "400 request_invalid"}, {"POST /runs", `{"objective":"x","sandbox":"none"}`, "400 request_invalid"},
		{"POST /runs", strings.Repeat(" ", maxJSON+1), "413 body_too_large"},
		{"POST /runs", `{"objective":"x","agent":"nobody"}`, "404 agent_not_found"}, {"POST /runs", `{"objective":"x","model":"x"}`, "400 model_invalid"},
		{"POST /runs", `{"objective":"x","workspace":"absent"}`, "404 workspace_not_found"},
		{"GET /runs?limit=0", "", "400 request_invalid"}, {"GET /runs?limit=x", "", "400 request_invalid"}, {"GET /runs?status=x", "", "400 request_invalid"},
		{"GET /runs?after=x", "", "400 cursor_invalid"}, {"GET /runs/zz", "", "404 run_not_found"}, {"GET /runs/zz/events", "", "404 run_not_found"},
		{"GET " + R + "/transcript?from=-1", "", "400 request_invalid"}, {"GET " + R + "/transcript?session=..", "", "404 session_not_found"},
		{"GET " + R + "/sessions/" + session + "/events/999", "", "404 event_not_found"}, {"GET " + R + "/sessions/" + session + "/events/1/output", "", "404 output_not_found"},
		{"GET " + R + "/replay?at=99", "", "404 step_not_found"}, {"GET " + R + "/delegations/D-009", "", "404 delegation_not_found"},
		{"GET " + R + "/delegations/1/skills/beta", "", "404 skill_not_found"}, {"GET " + R + "/delegations/1/output/..%2F..%2Frun.json", "", "404 file_not_found"},
		{"POST " + R + "/delegations/1/message", `{"text":" "}`, "400 message_missing"}, {"POST " + R + "/delegations/1/message", "", "400 message_missing"},
		{"POST " + R + "/delegations/9/cancel", "", "404 delegation_not_found"},
		{"GET /skills?status=x", "", "400 request_invalid"}, {"GET /skills?after=x", "", "400 cursor_invalid"}, {"GET /library/search", "", "400 request_invalid"},
		{"GET /skills/absent", "", "404 skill_not_found"}, {"POST /skills?name=../x", "x", "400 request_invalid"}, {"POST /skills?force=perhaps", "x", "400 request_invalid"},
		{"POST /skills", "not an archive", "400 archive_invalid"}, {"POST /skills", zipped(t, "alpha/SKILL.md", skillText("alpha")), "409 skill_exists"},
		{"POST /agents/reader/grant", "", "400 request_invalid"}, {"POST /plugins", "", "400 request_invalid"}, {"POST /restore", "x", "400 backup_invalid"},
	} {
		got := r.do(c[0], c[1])
		assert.Equal(t, c[2], got.refusal(), "%s %.40s: %s", c[0], c[1], got.body)
		assert.NotContains(t, string(got.body), filepath.Join(os.TempDir(), "remit-"))
	}
	assert.Equal(t, http.StatusBadRequest, r.do("POST /import", "not a log").status)
	assert.Len(t, decoded[[]audit.Run](r, r.do("GET /runs", "")), 1)
}

func TestFilesAreNeverServedAsPages(t *testing.T) {
	r := newRig(t)
	got := r.do("GET /runs/"+r.reviewed().ID+"/delegations/1/output/made/SKILL.md", "")
	assert.Contains(t, string(got.body), "name: made")
	assert.Equal(t, "application/octet-stream", got.header.Get("Content-Type"))
	assert.Equal(t, "attachment; filename=SKILL.md", got.header.Get("Content-Disposition"))
	assert.Equal(t, "nosniff", got.header.Get("X-Content-Type-Options"))
	assert.Contains(t, got.header.Get("Content-Security-Policy"), "sandbox")
}

func TestAnOperatorCannotGoOnWithARunThatItCouldNotHaveStarted(t *testing.T) {
	r := newRig(t)
	operator := as(r.token("o", access.Operator))
	for _, s := range []runner.Settings{{Workspace: t.TempDir()}, {Workspace: r.workspace, Sandbox: "none"}} {
		job, err := runner.New(r.app, s).Start(t.Context(), runner.Request{Objective: "review"})
		require.NoError(t, err)
		require.NoError(t, job.Do(t.Context()))
		r.must("POST /runs/last/shares", `{"user":"o","steer":true}`)
		assert.Equal(t, "403 forbidden", r.do("POST /runs/last/resume", `{"message":"More."}`, operator...).refusal())
		assert.Equal(t, "403 forbidden", r.do("POST /runs/last/delegations/1/message", `{"text":"More."}`, operator...).refusal())
	}
}

func TestAWrongMethodIsToldEveryRightOne(t *testing.T) {
	assert.Contains(t, string(newRig(t).do("PUT /runs", "").body), "use GET or POST")
}
