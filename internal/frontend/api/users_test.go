package api

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/internal/skill/bundle"
)

const noSuchRun = "0badc0de-0000-4000-8000-000000000000"

func (r *rig) user(name string) []string { return as(r.token(name, access.Operator)) }

func (r *rig) must(line, body string, headers ...string) answer {
	r.t.Helper()
	got := r.do(line, body, headers...)
	require.Less(r.t, got.status, 300, "%s: %s", line, got.body)
	return got
}

// equip gives a user the skill "hidden-craft", and the agent "hidden-hand" that has it.
func (r *rig) equip(user []string) {
	r.must("POST /skills", zipped(r.t, "x/SKILL.md", skillText("hidden-craft")), user...)
	r.must("POST /agents", `{"id":"hidden-hand","extends":"reader"}`, user...)
	r.must("POST /agents/hidden-hand/grant", `{"skills":["hidden-craft"]}`, user...)
}

// libraryBut sums up every file that is not the given user's own.
func (r *rig) libraryBut(user string) string {
	files, err := bundle.ReadDir(r.home, bundle.Options{MaxBytes: 1 << 30, MaxFiles: 1000, Ignore: func(path string, _ os.DirEntry) bool {
		top, _, _ := strings.Cut(path, "/")
		return path == "users/"+user || !slices.Contains([]string{"users", "skills", "agents", "packs", "plugins", "config.yaml"}, top)
	}})
	require.NoError(r.t, err)
	return files.Revision()
}

// How a route keeps one user's things from another.
const (
	hides   = "answers as if the thing did not exist"
	omits   = "answers without the thing"
	refuses = "is for admins"
	neutral = "has nothing of anyone's"
)

// TestEveryRouteKeepsUsersApart calls each route as bob, against what is ann's, and then as ann.
func TestEveryRouteKeepsUsersApart(t *testing.T) {
	r := newRig(t)
	ann, bob, cat := r.user("ann"), r.user("bob"), r.user("cat")
	r.skill("spare")
	r.tracker()
	r.equip(ann)
	r.must("POST /agents", `{"id":"hidden-heir","extends":"filer"}`, ann...)
	run := r.atRest(r.begin(`{"objective":"read","agent":"hidden-hand"}`, append(ann, "Idempotency-Key", "k")...))
	result := 0
	for _, e := range decoded[index.Transcript](r, r.do("GET /runs/"+run.ID+"/transcript?session="+run.Delegations[0].SessionID, "")).Entries {
		if e.Type == "tool/result" && bytes.Contains(e.Data, []byte(`"output"`)) {
			result = e.N
		}
	}
	held := r.begin(`{"engagement":"{objective: wait, scope: {allow: shop.example}, approvals: [{tool: exec}], steps: [{id: a, agent: hidden-hand, task: wait}, {id: b, agent: reader, task: wait}]}"}`, ann...)
	var requests []string
	for len(requests) < 2 {
		requests = nil
		for _, d := range decoded[audit.Run](r, r.do("GET /runs/"+held, "")).Delegations {
			if asked := d.PendingApproval(); asked != nil {
				requests = append(requests, fmt.Sprintf("POST /runs/%s/delegations/%s/approvals/%d", held, d.ID, asked.Request))
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	r.must("POST /skills", zipped(t, "x/SKILL.md", skillText("hidden-flaw")), ann...)
	flaw := decoded[library.Skill](r, r.do("GET /skills/hidden-flaw?user=ann", ""))
	r.must("POST /skills/hidden-flaw/withdraw", fmt.Sprintf(`{"revision":%q}`, flaw.Revision))
	fetched := r.fetched(ann...)
	for _, id := range []string{run.ID, held, fetched[6:42]} {
		r.must("POST /runs/"+id+"/shares", `{"user":"cat"}`, ann...)
	}
	craft := decoded[library.Skill](r, r.do("GET /skills/hidden-craft", "", ann...))
	export := string(r.must("GET /runs/"+run.ID+"/export", "", ann...).body)

	R, H := "/runs/"+run.ID, "/runs/"+held
	D, E := R+"/delegations/D-001", fmt.Sprintf("%s/sessions/%s/events/%d", R, run.Delegations[0].SessionID, result)
	steps := []struct{ how, line, body string }{
		{neutral, "GET /openapi.json", ""}, {neutral, "GET /whoami", ""}, {neutral, "GET /workers", ""}, {neutral, "GET /models", ""}, {neutral, "GET /schema", ""}, {neutral, "GET /packs", ""}, {neutral, "GET /plugins", ""}, {neutral, "GET /trust", ""},
		{neutral, "GET /notices", ""}, // whose frames have a test of their own
		{omits, "GET /runs", ""}, {omits, "GET /runs?q=hidden", ""}, {hides, "GET /runs?after=" + held, ""}, {hides, "GET /runs/last", ""}, {hides, "GET " + R[:14], ""},
		{hides, "GET " + R, ""}, {hides, "GET " + R + "/events", ""}, {hides, "GET " + R + "/plan", ""}, {hides, "GET " + R + "/transcript", ""}, {hides, "GET " + E, ""}, {hides, "GET " + E + "/output", ""},
		{hides, "GET " + R + "/replay", ""}, {hides, "GET " + R + "/verify", ""}, {hides, "GET " + R + "/export", ""}, {hides, "GET " + R + "/trace", ""}, {hides, "GET " + R + "/report", ""},
		{hides, "GET " + D, ""}, {hides, "GET " + D + "/diff", ""}, {hides, "GET " + D + "/skills/alpha", ""}, {hides, "GET " + D + "/skills/alpha/SKILL.md", ""}, {hides, "GET " + D + "/output/made/SKILL.md", ""},
		{hides, "GET " + R + "/await", ""}, {hides, "GET " + R + "/findings", ""}, {hides, "GET " + R + "/findings/1", ""},
		{hides, "POST " + R + "/findings/F-001/confirm", ""}, {hides, "POST " + R + "/findings/1/dismiss", ""},
		{hides, "POST " + R + "/findings", `{"title":"Own","severity":"low","place":"here"}`}, {hides, "POST " + R + "/findings/judge", `{"findings":["1"],"status":"open"}`},
		{hides, "POST " + R + "/findings/edit", `{"findings":["1"],"title":"Other"}`}, {hides, "POST " + R + "/findings/merge", `{"findings":["1","2"]}`},
		{hides, "POST " + R + "/findings/split", `{"findings":["2"]}`}, {hides, "POST " + R + "/report", `{"project":"hidden-project"}`}, {hides, "GET /report?project=hidden-project", ""},
		{hides, "POST " + R + "/retest", `{"findings":["1"]}`}, {hides, "POST " + D + "/fork", ""}, {hides, "GET " + R + "/compare?with=" + held, ""}, {hides, "GET " + R + "/export/preview", ""}, {hides, "POST " + R + "/stamp", ""},
		{hides, "GET " + R + "/requests", ""}, {hides, "GET " + R + "/har", ""}, {hides, "GET " + fetched, ""},
		{hides, "GET " + R + "/shares", ""}, {hides, "POST " + R + "/shares", `{"user":"bob"}`}, {neutral, "GET " + R, ""}, {"ann alone", "DELETE " + R + "/shares/bob", ""}, {hides, "DELETE " + R + "/shares/bob", ""},
		{hides, "POST /skills?from=" + run.ID + "/D-001&path=made", ""}, {"409 import_conflict", "POST /import", export},
		{hides, requests[0] + "/approve", ""}, {hides, requests[1] + "/deny", ""}, {hides, "POST " + H + "/narrow", `{"deny":["a.example"]}`},
		{hides, "POST " + H + "/delegations/D-001/message", `{"text":"Hurry."}`}, {hides, "POST " + H + "/delegations/D-001/cancel", ""}, {hides, "POST " + H + "/stop", ""},
		{hides, "POST " + R + "/resume", `{"delegation":"D-001","message":"More."}`},

		{omits, "GET /skills", ""}, {omits, "GET /library/search?q=craft", ""}, {omits, "GET /library/usage", ""}, {omits, "GET /skills/alpha/usage", ""}, {omits, "GET /skills/alpha", ""},
		{omits, "GET /agents", ""}, {omits, "GET /withdrawals", ""}, {hides, "GET /skills?after=" + craft.ID, ""}, {hides, "GET /skills/" + craft.ID, ""},
		{hides, "GET /skills/hidden-craft", ""}, {hides, "GET /skills/hidden-craft/review", ""}, {hides, "GET /skills/hidden-craft/validate", ""}, {hides, "GET /skills/hidden-craft/usage", ""},
		{hides, "GET /skills/hidden-craft/search?q=craft", ""}, {hides, "GET /agents/hidden-hand", ""}, {hides, "GET /agents/hidden-hand/suggestions", ""},
		{hides, "POST /preview", `{"objective":"read","agent":"hidden-hand"}`}, {hides, "POST /runs", `{"objective":"review","agent":"hidden-hand"}`},
		{hides, "POST /agents/reader/grant", `{"skills":["hidden-craft"]}`}, {hides, "POST /agents/hidden-hand/revoke", `{"skills":["alpha"]}`}, {hides, "POST /agents", `{"id":"heir","extends":"hidden-hand"}`},
		{hides, "POST /skills/hidden-flaw/disable", ""}, {hides, "POST /skills/hidden-flaw/enable", ""}, {hides, "DELETE /skills/hidden-flaw", ""},
		{omits, "GET /skills?q=craft", ""}, {hides, "GET /skills/hidden-craft/files/SKILL.md", ""},
		{hides, "POST /skills/hidden-craft/files", fmt.Sprintf(`{"path":"notes.md","text":"Notes.","revision":%q}`, craft.Revision)},
		{omits, "GET /integrations", ""}, {neutral, "POST /integrations/tracker/status", ""}, {neutral, "POST /integrations/tracker/login", ""},
		{hides, "POST /agents/hidden-heir", `{"model":"","digest":""}`}, {hides, "DELETE /agents/hidden-heir", ""}, {neutral, "POST /skills/create", `{"objective":"read"}`},
		{neutral, "POST /skills/new", `{"name":"gamma"}`}, {neutral, "POST /skills/spare/disable", ""}, {neutral, "POST /agents/web/grant", `{"skills":["gamma"]}`}, {neutral, "POST /demo", ""},

		{refuses, "DELETE " + R, ""}, {refuses, "POST /skills/hidden-craft/withdraw", ""}, {refuses, "POST /skills/hidden-flaw/reinstate", ""}, {refuses, "POST /library/reload", ""},
		{refuses, "POST /packs", ""}, {refuses, "POST /packs/p/enable", ""}, {refuses, "POST /packs/p/disable", ""}, {refuses, "DELETE /packs/p", ""}, {refuses, "POST /trust", ""},
		{refuses, "POST /plugins", ""}, {refuses, "POST /plugins/p/enable", ""}, {refuses, "POST /plugins/p/disable", ""}, {refuses, "DELETE /plugins/p", ""},
		{refuses, "POST /check", ""}, {refuses, "GET /backup", ""}, {refuses, "POST /restore", ""},
		{refuses, "GET /tokens", ""}, {refuses, "POST /tokens", `{"name":"x","user":"ann","role":"viewer"}`}, {refuses, "DELETE /tokens/ann", ""},
	}

	mux, unwalked := http.NewServeMux(), map[string]route{}
	for _, route := range (&server{host: r.host}).routes() {
		mux.Handle(route.Method+" "+route.Path, http.NotFoundHandler())
		unwalked[route.Method+" "+route.Path] = route
	}
	routes := maps.Clone(unwalked)
	pairs := []string{fetched[6:42], noSuchRun, run.ID, noSuchRun, held, noSuchRun, run.ID[:8], noSuchRun[:8], craft.ID, "sk_0", "hidden-", "hiddem-"}
	absent := strings.NewReplacer(pairs...).Replace
	telling := func(body []byte) bool {
		return bytes.Contains(body, []byte("hidden-")) || bytes.Contains(body, []byte(run.ID[:8])) || bytes.Contains(body, []byte(held[:8]))
	}
	for _, step := range steps {
		method, target, _ := strings.Cut(step.line, " ")
		req, err := http.NewRequestWithContext(t.Context(), method, target, nil)
		require.NoError(t, err)
		_, pattern := mux.Handler(req)
		delete(unwalked, pattern)
		if step.how == "ann alone" {
			r.must(step.line, step.body, ann...)
			continue
		}
		before := r.libraryBut("bob")
		got := r.do(step.line, step.body, bob...)
		if routes[pattern].Personal {
			assert.Equal(t, "403 forbidden", r.do(method+" "+req.URL.Path+"?user=ann", step.body, bob...).refusal(), step.line)
		}
		assert.Equal(t, before, r.libraryBut("bob"), "%s changed files that are not bob's", step.line)
		if strings.HasPrefix(pattern, method+" /runs/{id}") { // cat may read ann's runs
			want := "403 forbidden"
			if method == http.MethodGet && !strings.HasSuffix(pattern, "/diff") {
				want = "200 "
			}
			assert.Equal(t, want, r.do(step.line, step.body, cat...).refusal(), "cat: %s", step.line)
		}
		switch step.how {
		case refuses:
			assert.Equal(t, "403 forbidden", got.refusal(), step.line)
			assert.Equal(t, access.Admin, routes[pattern].Role, step.line)
			continue
		case hides:
			control := r.do(absent(step.line), absent(step.body), bob...)
			assert.Equal(t, fmt.Sprint(control.status, string(control.body)), fmt.Sprint(got.status, absent(string(got.body))), step.line)
			assert.True(t, got.status >= 400 || strings.HasSuffix(target, "/usage"), "%s: %s", step.line, got.body)
			assert.True(t, target != "/runs/last" || !telling(got.body))
		case omits:
			assert.Equal(t, http.StatusOK, got.status, step.line)
			assert.False(t, telling(got.body), "%s: %s", step.line, got.body)
		case neutral:
			assert.Less(t, got.status, 300, "%s: %s", step.line, got.body)
			assert.Equal(t, target == R, telling(got.body), "%s: %s", step.line, got.body) // she has just shared it
		default:
			assert.Equal(t, step.how, got.refusal(), step.line)
			assert.False(t, telling(got.body), "%s: %s", step.line, got.body)
		}
		if strings.HasSuffix(target, "/stamp") {
			assert.Equal(t, "400 stamp_failed", r.do(step.line, "", ann...).refusal(), "ann gets as far as the missing authority")
		} else if own := r.must(step.line, step.body, ann...); step.how == omits {
			assert.True(t, telling(own.body), "ann has her own from %s: %s", step.line, own.body)
		}
	}
	assert.Empty(t, slices.Sorted(maps.Keys(unwalked)), "routes that are not tried as another user")
	assert.Len(t, decoded[[]audit.Run](r, r.do("GET /runs", "", bob...)), 2, "bob has his demo, and the run that writes his skill")
	assert.NotEqual(t, run.ID, r.begin(`{"objective":"review"}`, append(bob, "Idempotency-Key", "k")...))
}

func TestAShareEndsAtOnceAndNoticesKeepToTheirUsers(t *testing.T) {
	r := newRig(t)
	ann, bob := r.user("ann"), r.user("bob")
	laptop := as(decoded[access.Issued](r, r.do("POST /tokens", `{"name":"laptop","user":"ann","role":"viewer"}`)).Secret)
	bobHears, _ := r.frames("/notices", bob...)
	annHears, _ := r.frames("/notices", laptop...)
	r.equip(ann)
	id := r.atRest(r.begin(`{"objective":"review"}`, ann...)).ID
	for skills, runs := false, false; !skills || !runs; {
		data := annHears().data
		skills, runs = skills || strings.Contains(data, "skills.changed"), runs || strings.Contains(data, id)
	}
	own := r.begin(`{"objective":"review"}`, bob...)
	assert.Contains(t, bobHears().data, own, "nothing of ann's came first")

	R := "/runs/" + id
	assert.Equal(t, "404 user_not_found", r.do("POST "+R+"/shares", `{"user":"bbo"}`, ann...).refusal())
	assert.Equal(t, "400 share_invalid", r.do("POST "+R+"/shares", `{"user":"ann"}`, ann...).refusal())
	r.must("POST "+R+"/shares", `{"user":"bob","steer":true}`, ann...)
	assert.Equal(t, "403 forbidden", r.do("DELETE "+R+"/shares/bob", "", bob...).refusal())
	r.must("POST "+R+"/resume", `{"message":"More."}`, bob...)
	r.atRest(id)
	next, _ := r.frames(R+"/events", bob...)
	f := next()
	for !strings.Contains(f.data, `"type":"run/resumed"`) {
		f = next()
	}
	assert.Contains(t, f.data, `"user":"ann"`, "it goes on with its owner's library")

	r.must("DELETE "+R+"/shares/bob", "", ann...)
	r.must("POST "+R+"/delegations/1/message", `{"text":"Unheard."}`, ann...)
	for ; f.id != ""; f = next() {
		assert.NotContains(t, f.data, "Unheard.")
	}
	assert.Contains(t, f.data, "run_not_found")

	r.atRest(id)
	r.must("DELETE "+R, "")
	assert.NoFileExists(t, filepath.Join(r.home, "log", "owners", id))
	assert.Equal(t, "404 run_not_found", r.do("GET "+R, "", bob...).refusal())
}

func TestAUsersFilesGiveThemNothingMore(t *testing.T) {
	r := newRig(t)
	ann, folder := r.user("ann"), filepath.Join(r.home, "users", "ann")
	r.skill("spare")
	r.write(filepath.Join(r.home, "config.yaml"), "integrations: {git: {}}\nskills: {disabled: [spare]}\n")
	r.write(filepath.Join(r.home, "users", "bob", "skills", "his", "SKILL.md"), skillText("his"))
	r.write(filepath.Join(r.home, "users", "bob", "agents", "his.yaml"), "description: His.\n")
	for id, line := range map[string]string{"a": "integrations: [git]", "b": "mcp_servers: [files]", "c": "model: script/other.yaml"} {
		r.write(filepath.Join(folder, "agents", id+".yaml"), "description: Mine.\n"+line)
		assert.Equal(t, "400 agent_invalid", r.do("POST /runs", fmt.Sprintf(`{"objective":"read","agent":%q}`, id), ann...).refusal(), line)
	}
	require.NoError(t, os.Symlink("../../bob/agents/his.yaml", filepath.Join(folder, "agents", "d.yaml")))
	assert.Equal(t, "400 user_file_invalid", r.do("POST /runs", `{"objective":"read","agent":"d"}`, ann...).refusal())
	require.NoError(t, os.Symlink("../bob/skills", filepath.Join(folder, "skills")))
	assert.Equal(t, "404 skill_not_found", r.do("GET /skills/his", "", ann...).refusal())
	require.NoError(t, os.Remove(filepath.Join(folder, "skills")))

	assert.Equal(t, "403 forbidden", r.do("DELETE /skills/alpha", "", ann...).refusal())
	assert.Equal(t, "400 skill_disabled", r.do("POST /skills/spare/enable", "", ann...).refusal())
	assert.Equal(t, "403 forbidden", r.do("POST /skills?waive="+strings.Repeat("a", 64), zipped(t, "x/SKILL.md", skillText("x")), ann...).refusal())
	assert.Equal(t, "404 user_not_found", r.do("GET /skills?user=..", "").refusal())
	assert.Equal(t, "409 user_exists", r.do("POST /tokens", `{"name":"Ann","role":"viewer"}`).refusal())

	mine := decoded[library.Installed](r, r.do("POST /skills?force=true", zipped(t, "x/SKILL.md", skillText("alpha")+"Mine."), ann...))
	revision := func(headers ...string) string {
		return r.atRest(r.begin(`{"objective":"read","agent":"reader"}`, headers...)).Delegations[0].SkillCalls[0].Revision
	}
	assert.Equal(t, mine.Revision, revision(ann...), "her own skill shadows the shared one")
	assert.NotEqual(t, mine.Revision, revision())

	r.write(filepath.Join(folder, "config.yaml"), "integrations: {sh: {}}\n")
	assert.Equal(t, "400 yaml_invalid", r.do("POST /runs", `{"objective":"review"}`, ann...).refusal())
}

func TestOwnersComeFromBackupsAndNeverFromExports(t *testing.T) {
	t.Parallel()
	from, restored, other := startRig(t), startRig(t), startRig(t)
	ann := from.user("ann")
	from.user("bob")
	from.equip(ann)
	from.write(filepath.Join(from.home, "users", "ann", "integrations", "git.home", "token"), "credential")
	id := from.atRest(from.begin(`{"objective":"review"}`, ann...)).ID
	R := "/runs/" + id
	from.must("POST "+R+"/shares", `{"user":"bob"}`, ann...)
	saved, export := string(from.must("GET /backup", "").body), string(from.must("GET "+R+"/export", "", ann...).body)

	restored.must("POST /restore", saved)
	ann, bob := restored.user("ann"), restored.user("bob")
	assert.JSONEq(t, fmt.Sprintf(`{"run":%q,"owner":"ann","shares":[{"user":"bob"}],"right":"read"}`, id), string(restored.must("GET "+R+"/shares", "", bob...).body))
	restored.must("GET /agents/hidden-hand", "", ann...)
	restored.must("GET /skills/hidden-craft", "", ann...)
	assert.NoDirExists(t, filepath.Join(restored.home, "users", "ann", "integrations"))
	restored.must("DELETE "+R+"/shares/bob", "", ann...)
	restored.must("POST /restore", saved)
	assert.Equal(t, "404 run_not_found", restored.do("GET "+R, "", bob...).refusal(), "a share that has ended stays so")

	ann, bob = other.user("ann"), other.user("bob")
	other.must("POST /import", export, bob...)
	other.must("GET "+R, "", bob...)
	assert.Equal(t, "404 run_not_found", other.do("GET "+R, "", ann...).refusal(), "the export names ann as its user")
	foreign, err := os.ReadFile("../../../fixtures/legacy/D-003/session.jsonl")
	require.NoError(t, err)
	for range 2 {
		other.must("GET /runs/"+decoded[service.Imported](other, other.do("POST /import", string(foreign), bob...)).Runs[0].ID, "", bob...)
		assert.Equal(t, "409 import_conflict", other.do("POST /import", string(foreign), ann...).refusal())
	}
	assert.Empty(t, decoded[[]audit.Run](other, other.do("GET /runs", "", ann...)))
	other.must("DELETE "+R, "")
	assert.Equal(t, "409 import_conflict", other.do("POST /import", export, ann...).refusal(), "nor is a removal told of")
}
