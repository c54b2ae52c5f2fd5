package api

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/record/index"
)

type document struct {
	Paths map[string]map[string]struct {
		ID        string      `json:"operationId"`
		Role      access.Role `json:"x-role"`
		Responses map[string]struct{ Content map[string]any }
	}
}

func zipped(t *testing.T, pairs ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i := 0; i < len(pairs); i += 2 {
		member, err := archive.Create(pairs[i])
		require.NoError(t, err)
		_, err = io.WriteString(member, pairs[i+1])
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return out.String()
}

// TestEveryRoute calls each operation with no token, with each role that is too
// low, and then with the least that is enough. What comes back must be as described.
func TestEveryRoute(t *testing.T) {
	r := newRig(t)
	const v, o, a = access.Viewer, access.Operator, access.Admin
	secrets := map[access.Role]string{}
	for _, role := range []access.Role{v, o, a} {
		secrets[role] = decoded[access.Issued](r, r.do("POST /tokens", fmt.Sprintf(`{"name":%q,"role":%[1]q,"user":"team"}`, role))).Secret
	}
	r.token("guest", v)
	r.starter = as(secrets[o])
	run := r.reviewed()
	unwanted := r.reviewed()
	waiting, _ := r.waiting()
	plugin := filepath.Join(r.workspace, "plugin")
	r.write(filepath.Join(plugin, "plugin.json"), `{"$schema":"https://agent-plugins.org/schemas/1.0.0/plugin.schema.json","name":"extra"}`)
	r.write(filepath.Join(plugin, "skills", "linked", "SKILL.md"), skillText("linked"))
	r.write(filepath.Join(r.home, "skills", "broken", "SKILL.md"), "No front matter.")
	r.tracker()
	result := 0
	for _, e := range decoded[index.Transcript](r, r.do("GET /runs/"+run.ID+"/transcript?session="+run.Delegations[0].SessionID, "")).Entries {
		if e.Type == "tool/result" && bytes.Contains(e.Data, []byte(`"output"`)) {
			result = e.N
		}
	}
	held := r.begin(`{"engagement":"{objective: wait, approvals: [{tool: exec}], steps: [{id: a, agent: reader, task: wait}, {id: b, agent: reader, task: wait}]}"}`)
	var requests []string
	for len(requests) < 2 {
		requests = nil
		for _, d := range decoded[audit.Run](r, r.do("GET /runs/"+held, "")).Delegations {
			if asked := d.PendingApproval(); asked != nil {
				// One is named by its number, and one as commands print it.
				request := []string{"", d.ID + ":"}[len(requests)] + fmt.Sprint(asked.Request)
				requests = append(requests, fmt.Sprintf("POST /runs/%s/delegations/%s/approvals/%s", held, d.ID, request))
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	scoped := r.begin(`{"engagement":"{objective: wait, scope: {allow: shop.example}}","agent":"reader"}`)
	R, fetched := "/runs/"+run.ID, r.fetched()
	D, E := R+"/delegations/D-001", fmt.Sprintf("%s/sessions/%s/events/%d", R, run.Delegations[0].SessionID, result)
	steps := []struct {
		role       access.Role
		line, body string
	}{
		{v, "GET /openapi.json", ""}, {v, "GET /whoami", ""}, {v, "GET /workers", ""}, {v, "GET /models", ""}, {v, "GET /notices", ""}, {v, "GET /runs", ""}, {v, "GET " + R, ""},
		{v, "GET " + R + "/events", ""}, {v, "GET " + R + "/plan", ""}, {v, "GET " + R + "/transcript", ""}, {v, "GET " + E, ""}, {v, "GET " + E + "/output", ""},
		{v, "GET " + R + "/replay", ""}, {v, "GET " + R + "/replay?at=D-001:2", ""}, {v, "GET " + R + "/verify", ""}, {v, "GET " + R + "/export", ""}, {v, "GET " + R + "/trace", ""},
		{v, "GET " + D, ""}, {v, "GET " + D + "/diff", ""}, {v, "GET " + D + "/skills/alpha", ""}, {v, "GET " + D + "/skills/alpha/SKILL.md", ""}, {v, "GET " + D + "/output/made/SKILL.md", ""},
		{o, "POST /import", string(r.do("GET "+R+"/export", "").body)},
		{v, "GET " + R + "/await", ""}, {v, "GET " + R + "/findings", ""}, {v, "GET " + R + "/findings/1", ""}, {v, "GET /skills/alpha/search?q=alpha", ""},
		{o, "POST " + R + "/findings/F-001/confirm", ""}, {o, "POST " + R + "/findings/1/dismiss", `{"note":"Meant."}`},
		{o, "POST " + R + "/findings", `{"title":"Own","severity":"low","place":"here"}`}, {o, "POST " + R + "/findings/judge", `{"findings":["1"],"status":"open"}`},
		{o, "POST " + R + "/findings/edit", `{"findings":["1"],"title":"Other"}`}, {o, "POST " + R + "/findings/merge", `{"findings":["1","2"]}`}, {v, "GET " + R + "/findings", ""},
		{o, "POST " + R + "/findings/split", `{"findings":["2"]}`}, {o, "POST " + R + "/report", `{"project":"acme"}`}, {v, "GET /report?project=acme&format=csv&baseline=" + run.ID, ""},
		{o, "POST " + R + "/retest", `{"findings":["1"]}`}, {o, "POST " + D + "/fork", `{"at":2}`}, {v, "GET " + R + "/compare?with=" + unwanted.ID, ""}, {v, "GET " + R + "/export/preview?withhold=skills", ""},
		{v, "GET " + R + "/requests", ""}, {v, "GET " + R + "/har", ""}, {v, "GET " + fetched, ""},
		{v, "GET " + R + "/report", ""}, {v, "GET " + R + "/report?format=html", ""}, {v, "GET " + R + "/report?format=sarif", ""}, {v, "GET " + R + "/report?format=json", ""},
		{o, "POST " + R + "/shares", `{"user":"guest","steer":true}`}, {v, "GET " + R + "/shares", ""}, {o, "DELETE " + R + "/shares/guest", ""},
		{o, "POST /skills?from=" + run.ID + "/D-001&path=made", ""},
		{o, "POST /runs/" + waiting + "/delegations/D-001/message", `{"text":"Hurry."}`},
		{o, "POST /runs/" + waiting + "/delegations/D-001/cancel", ""}, {o, "POST /runs/" + waiting + "/stop", ""},
		{o, requests[0] + "/approve", ""}, {o, requests[1] + "/deny", `{"reason":"No."}`}, {o, "POST /runs/" + scoped + "/narrow", `{"until":"now","deny":["a.example"]}`},
		{v, "GET /schema", ""}, {o, "POST /preview", `{"engagement":"{objective: x, budget: {time: 1h}, steps: [{id: a, agent: reader, task: t}]}"}`},
		{a, "DELETE /runs/" + unwanted.ID, ""}, {a, "POST /check", ""}, {a, "GET /backup", ""}, {a, "POST /restore", string(r.do("GET /backup", "").body)},
		{o, "POST " + R + "/resume", `{"message":"More."}`}, {o, "POST /runs", `{"objective":"review","workspace":"part"}`}, {o, "POST /demo", ""},

		{o, "POST /skills", zipped(t, "beta/SKILL.md", skillText("beta"))}, {o, "POST /skills/new", `{"name":"gamma"}`},
		{a, "POST /packs?name=kit.zip", zipped(t, "pack.json", `{"name":"kit","version":"1.0.0"}`, "skills/packed/SKILL.md", skillText("packed"))},
		{a, "POST /plugins", fmt.Sprintf(`{"path":%q}`, plugin)}, {a, "POST /trust", fmt.Sprintf(`{"path":%q}`, r.workspace)},
		{o, "POST /agents", `{"id":"writer","description":"Writes."}`},
		{o, "POST /agents/writer/grant", `{"skills":["beta"],"packs":["kit"]}`}, {o, "POST /agents/writer/revoke", `{"packs":["kit"]}`},
		{v, "GET /skills", ""}, {v, "GET /library/search?q=alpha", ""}, {v, "GET /skills/alpha", ""}, {v, "GET /skills/alpha/review", ""}, {v, "GET /skills/gamma/validate", ""},
		{v, "GET /skills/broken", ""}, {v, "GET /skills/broken/review", ""}, {v, "GET /skills/alpha/usage", ""}, {v, "GET /library/usage", ""}, {v, "GET /agents", ""}, {v, "GET /agents/writer", ""}, {v, "GET /agents/web/suggestions", ""},
		{v, "GET /skills?q=alpha", ""}, {v, "GET /skills/beta/files/SKILL.md", ""}, {o, "POST /skills/create", `{"objective":"read"}`},
		{o, "POST /skills/beta/files", fmt.Sprintf(`{"path":"notes.md","text":"Notes.","revision":%q}`, revisionOf(skillText("beta")))},
		{o, "POST /agents/writer", `{"description":"Writes.","digest":""}`}, {o, "DELETE /agents/writer", ""},
		{o, "POST /integrations/tracker/status", ""}, {o, "POST /integrations/tracker/login", ""}, {v, "GET /integrations", ""},
		{v, "GET /packs", ""}, {v, "GET /plugins", ""}, {v, "GET /trust", ""}, {a, "POST /library/reload", ""},
		{a, "POST /skills/alpha/withdraw", `{"reason":"Unsafe."}`}, {v, "GET /withdrawals", ""}, {a, "POST /skills/alpha/reinstate", ""},
		{o, "POST /skills/beta/disable", ""}, {o, "POST /skills/beta/enable", ""}, {o, "DELETE /skills/beta", ""},
		{a, "POST /packs/kit/disable", ""}, {a, "POST /packs/kit/enable", ""}, {a, "DELETE /packs/kit", ""},
		{a, "POST /plugins/extra/disable", ""}, {a, "POST /plugins/extra/enable", ""}, {a, "DELETE /plugins/extra", ""},
		{a, "POST /tokens", `{"name":"client","role":"viewer"}`}, {a, "GET /tokens", ""}, {a, "DELETE /tokens/client", ""},
	}

	served := r.do("GET /openapi.json", "")
	doc, compiler, mux := decoded[document](r, served), jsonschema.NewCompiler(), http.NewServeMux()
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(served.body))
	require.NoError(t, err)
	require.NoError(t, compiler.AddResource("api.json", closed(parsed)))
	unwalked := map[string]bool{}
	for _, route := range (&server{host: r.host}).routes() {
		mux.Handle(route.Method+" "+route.Path, http.NotFoundHandler())
		require.False(t, unwalked[route.Name], "two operations are called %s", route.Name)
		unwalked[route.Name] = true
	}
	for _, step := range steps {
		method, target, _ := strings.Cut(step.line, " ")
		req, err := http.NewRequestWithContext(t.Context(), method, target, nil)
		require.NoError(t, err)
		_, pattern := mux.Handler(req)
		path := strings.Replace(strings.TrimPrefix(pattern, method+" "), "...", "", 1)
		op := doc.Paths[path][strings.ToLower(method)]
		delete(unwalked, op.ID)
		assert.Equal(t, step.role, op.Role, step.line)
		conforms := func(part string, body []byte) {
			schema, err := compiler.Compile(fmt.Sprintf("api.json#/paths/%s/%s/%s/content/application~1json/schema", strings.ReplaceAll(path, "/", "~1"), strings.ToLower(method), part))
			require.NoError(t, err, step.line)
			value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
			require.NoError(t, err, step.line)
			assert.NoError(t, schema.Validate(value), step.line)
		}
		if strings.HasPrefix(step.body, "{") {
			conforms("requestBody", []byte(step.body))
		}

		refused := r.do(step.line, step.body, "Authorization", "")
		assert.Equal(t, "401 unauthorized", refused.refusal(), step.line)
		conforms("responses/4XX", refused.body)
		for _, role := range []access.Role{v, o, a} {
			if role.Covers(step.role) && role != step.role && method != http.MethodGet {
				continue // the change has been made
			}
			line := step.line
			if role == a && step.role != a && (strings.HasPrefix(target, "/skills/") || strings.HasPrefix(target, "/agents/")) {
				line += map[bool]string{false: "?", true: "&"}[strings.Contains(line, "?")] + "user=team"
			}
			got := r.do(line, step.body, as(secrets[role])...)
			if !role.Covers(step.role) {
				assert.Equal(t, "403 forbidden", got.refusal(), step.line)
				continue
			}
			media, _, _ := strings.Cut(got.header.Get("Content-Type"), ";")
			if assert.Contains(t, op.Responses[fmt.Sprint(got.status)].Content, media, "%s: %d %.300s", step.line, got.status, got.body) && media == "application/json" {
				conforms(fmt.Sprint("responses/", got.status), got.body)
			}
		}
	}
	assert.Equal(t, "403 forbidden", r.do("POST "+R+"/stamp", "", as(secrets[v])...).refusal())
	assert.Contains(t, r.do("POST "+R+"/stamp", "", as(secrets[o])...).refusal(), "stamp_failed", "no authority is set")
	delete(unwalked, "stampRun")
	assert.Empty(t, slices.Sorted(maps.Keys(unwalked)), "operations that the test does not call")
}

// closed makes a member that is not described an error, which it is not for a client.
func closed(node any) any {
	if schema, ok := node.(map[string]any); ok {
		for _, child := range schema {
			closed(child)
		}
		if schema["type"] == "object" && schema["properties"] != nil {
			schema["additionalProperties"] = false
		}
	}
	return node
}
