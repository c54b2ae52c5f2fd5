package runner_test

import (
	"compress/gzip"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/internal/run/traffic"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/service"
)

// target is an HTTPS server of the test's own, with a log.
type target struct {
	*httptest.Server
	certificate, port string
	connections       atomic.Int64

	mu    sync.Mutex
	log   []string
	times []time.Time
}

func newTarget(t testing.TB, handle http.HandlerFunc) *target {
	s := &target{certificate: filepath.Join(t.TempDir(), "target.pem")}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.log, s.times = append(s.log, r.Method+" https://"+r.Host+r.RequestURI), append(s.times, time.Now())
		s.mu.Unlock()
		if handle != nil {
			handle(w, r)
		}
	}))
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.TLS, s.EnableHTTP2 = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}, true
	s.StartTLS()
	t.Cleanup(s.Close)
	_, s.port, _ = net.SplitHostPort(s.Listener.Addr().String())
	require.NoError(t, os.WriteFile(s.certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))
	return s
}

func (s *target) scope(more string) string {
	return fmt.Sprintf("scope: {allow: [%q, 'shop.example:%s'], trust: %q%s}\n", s.URL, s.port, s.certificate, more)
}

func (s *target) seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

func (r *rig) requests(run, status string) (lines []string) {
	all, err := service.ReadTraffic(r.t.Context(), r.Record(run), false)
	require.NoError(r.t, err)
	found, err := all.Find(traffic.Filter{Status: status}, nil)
	require.NoError(r.t, err)
	for _, x := range found {
		lines = append(lines, x.Request.Method+" "+x.Request.URL)
	}
	return lines
}

// Each is given triples of a method, a URL and a Host, and prints each status.
var clients = map[string]string{
	"curl":   `while [ $# -gt 0 ]; do curl -so /dev/null --path-as-is -w '%{http_code}\n' -X $1 -H "Host: $3" $2; shift 3; done`,
	"go":     `asker "$@"`,
	"python": `python3 -c 'import sys, http.client as c` + "\n" + `a = sys.argv[1:]` + "\n" + `while a: _, _, at, path = a[1].split("/", 3); h = c.HTTPSConnection(at); h.request(a[0], "/" + path, headers={"Host": a[2]}); print(h.getresponse().status); a = a[3:]' "$@"`,
	"node":   `node -e '(async (a) => { for (; a.length; a = a.slice(3)) console.log(a[1].includes(a[2]) ? (await fetch(a[1], {method: a[0]})).status : await new Promise((r) => https.get(a[1], {servername: "shop.example", headers: {host: a[2]}}, (x) => r(x.resume().statusCode)))) })(process.argv.slice(1))' "$@"`,
}

func TestRealToolsAreHeldToTheRulesAndAllTheirRequestsRecorded(t *testing.T) {
	t.Parallel()
	tools := t.TempDir()
	build := exec.Command("go", "build", "-o", filepath.Join(tools, "bin", "asker"), "./testdata/asker")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	s := newTarget(t, func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "text/html"); r.URL.Path == "/page" {
			fmt.Fprint(w, `<link rel=icon href="data:,"><script>for (const [method, path] of [["GET", "/chromium"], ["GET", "/a/..%2fRESET"], ["DELETE", "/chromium"]]) {
				const x = new XMLHttpRequest(); x.open(method, path, false); x.send(); document.write("status=" + x.status + ";") }</script>`)
		}
	})
	named, local := "shop.example:"+s.port, s.Listener.Addr().String()
	play, want := Play{}, map[string]string{}
	for name, script := range clients {
		asked := fmt.Sprintf("GET https://%[1]s/%[3]s %[1]s GET https://%[2]s/%[3]s %[2]s GET https://%[1]s/a/..%%2fRESET %[1]s GET https://%[1]s/ other.example DELETE https://%[2]s/%[3]s %[2]s", named, local, name)
		play[name], want[name] = []model.Reply{Call("exec", shell("set -- "+asked+"\n"+script)), Say("Done.")}, `^200\n200\n403\n403\n403\n.*approval_denied`
	}
	play["chromium"] = []model.Reply{Call("exec", shell(fmt.Sprintf("for at in %s %s; do chromium --headless --dump-dom https://$at/page 2>/dev/null; done", named, local))), Say("Done.")}
	want["chromium"] = `status=200;status=403;status=403;.*status=200;status=403;status=403;`
	steps := "steps:\n"
	for name := range play {
		steps += fmt.Sprintf("- {id: %s, agent: bare, task: %[1]s}\n", name)
	}
	r := scopedRig(t, play)
	run := r.engaged(s.scope(", deny: 'https://shop.example/reset'") + fmt.Sprintf("tools: %q\napprovals: {timeout: 1ms, require: [http: write]}\n", tools) + steps)
	for name, pattern := range want {
		assert.Regexp(t, "(?s)"+pattern, toolResults(r.lastRequest(play, name))[0], name)
	}
	assert.Len(t, s.seen(), 12)
	assert.ElementsMatch(t, s.seen(), r.requests(run.ID, "sent"))
	assert.Equal(t, 16, strings.Count(strings.Join(r.requests(run.ID, "refused"), " "), ":"+s.port+"/"))
	r.sound(run.ID)
}

func TestAHeldRequestStopsItsCommandsClock(t *testing.T) {
	t.Parallel()
	s := newTarget(t, nil)
	play := Play{
		"work": {
			Call("exec", fmt.Sprintf(`{"timeout_s":5,"command":"for n in 1 2 3; do curl -sd n=$n %s/orders?$n; done; curl -sX PUT %[1]s/orders; echo ended"}`, s.URL)),
			curl("-X DELETE " + s.URL + "/late & until [ -e go ]; do sleep 0.05; done; kill $!; until [ -e on ]; do sleep 0.05; done"), Say("Done."),
		},
	}
	r := scopedRig(t, play)
	id, _ := r.underWay(s.scope("") + "approvals: [http: write]\n" + sideBySide(1))
	first := r.asked(id, 1)
	assert.Equal(t, "POST "+s.URL+"/orders", first.Held)
	assert.Regexp(t, `(?s)^POST https://.*/orders\?1 HTTP/2\n.*\n\nn=1$`, first.Arguments)
	time.Sleep(5 * time.Second)
	require.Empty(t, s.seen())
	require.NoError(t, failure(r.Decide(t.Context(), id, runner.Decision{Approved: true, Always: true})))
	assert.Equal(t, "PUT "+s.URL+"/orders", r.asked(id, 2).Held)
	require.NoError(t, failure(r.Decide(t.Context(), id, runner.Decision{Reason: "not that"})))
	r.asked(id, 3)
	r.write(r.outputFile(id, "D-001", "go"), "")
	r.until(id, func(run *audit.Run) bool { return run.Delegations[0].Approvals[2].Verdict == audit.Abandoned })
	assert.Error(t, failure(r.Decide(t.Context(), id, runner.Decision{Approved: true})))
	r.write(r.outputFile(id, "D-001", "on"), "")
	assert.True(t, r.awaited(id).Delegations[0].Approvals[0].Always)
	assert.Regexp(t, `(?s)not that.*ended`, toolResults(r.lastRequest(play, "work"))[0])
	assert.Equal(t, []string{"POST " + s.URL + "/orders?1", "POST " + s.URL + "/orders?2", "POST " + s.URL + "/orders?3"}, s.seen())
	r.sound(id)
}

func TestALoginNeedsNoSkillAndItsValueIsFoundNowhereElse(t *testing.T) {
	t.Parallel()
	const password, session = "Vb7&the real/one", "k9Lm2xQ47ZpW81rTy"
	s := newTarget(t, func(w http.ResponseWriter, r *http.Request) {
		cookie, _ := r.Cookie("sid")
		switch {
		case r.FormValue("password") == password:
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: session})
			http.Redirect(w, r, "/account", http.StatusFound)
		case cookie != nil && cookie.Value == session:
			w.Header()["Content-Type"], w.Header()["Content-Encoding"] = []string{"text/html; charset=iso-8859-1"}, []string{"gzip"}
			packer := gzip.NewWriter(w)
			fmt.Fprint(packer, "Gr\xfc\xdfe, your password is ", password)
			_ = packer.Close()
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	shop := "https://shop.example:" + s.port
	play := Play{"work": {
		Call("web_fetch", fmt.Sprintf(`{"url":"%s/login","method":"POST","body":"password=${PASSWORD}"}`, shop)),
		fetch(shop + "/account"),
		Call("web_fetch", fmt.Sprintf(`{"url":"%s/account","session":"stranger"}`, shop)),
		Call("exec", shell(fmt.Sprintf(`curl -sL --compressed -c jar --data-urlencode "password=$PASSWORD" %s/login | rev; cat /proc/*/environ 2>&1 | tr '\0' '\n' | grep -a PASSW | rev`, shop))),
		curl(`-d "password=$PASSWORD" ` + s.URL),
		Call("requests", `{"method":"post","status":302}`),
		Call("requests", `{"text":"your password"}`),
		Say("Done."),
	}}
	r := scopedRig(t, play)
	file := filepath.Join(t.TempDir(), "e.yaml")
	r.write(file, fmt.Sprintf("objective: review\nworkspace: %q\nsecrets: {PASSWORD: {hosts: [shop.example]}}\n", r.workspace)+s.scope("")+sideBySide(1))
	e, err := engagement.Load(file)
	require.NoError(t, err)
	_, err = r.Start(t.Context(), runner.Request{File: e})
	assert.ErrorContains(t, err, "the engagement needs the secret PASSWORD")
	secrets, err := secret.New(map[string]string{"PASSWORD": password, "SPARE": "nobody-asks"})
	require.NoError(t, err)
	request := runner.Request{File: e, Choices: runner.Choices{Secrets: secrets}}
	preview, err := r.Preview(t.Context(), request)
	require.NoError(t, err)
	assert.Regexp(t, `PASSWORD \[only requests to shop.example\].*nobody would get the secret SPARE`, fmt.Sprint(preview.Secrets, preview.Warnings))
	job, err := r.Start(t.Context(), request)
	require.NoError(t, err)
	run := r.finish(job)

	last := r.lastRequest(play, "work")
	assert.Contains(t, last.System, "The secret PASSWORD is for shop.example")
	results := toolResults(last)
	for i, want := range []string{
		`302 Found.*Set-Cookie: sid=` + session + `.*200 OK.*Grüße, your password is \[secret:PASSWORD\]`, "200 OK", "401", "timer-DROWSSAP-nidnats", "secret_refused", `^Found 2 requests.\nD-001:\d+ 302 POST`, "^Found 3",
	} {
		assert.Regexp(t, "(?s)"+want, results[i])
	}
	assert.NotContains(t, results[3], "laer eht", "reversed, as masking would not know it")
	r.sound(run.ID)

	all, err := service.ReadTraffic(t.Context(), r.Record(run.ID), false)
	require.NoError(t, err)
	har, err := service.HAROf(all, service.RequestsQuery{})
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, har.Write(&text))
	stored, err := history(t, audit.Public(r.Record(run.ID), false))
	require.NoError(t, err)
	for _, sent := range []string{text.String(), stored} {
		assert.Contains(t, sent, "sid=[credential:")
		assert.NotContains(t, sent, session)
	}
	r.close()
	assert.Empty(t, holding("the real", r.dir))
}

func TestAnMCPServerIsUnderTheScopeUnlessItsSettingsSayOtherwise(t *testing.T) {
	t.Parallel()
	s, outside := newTarget(t, nil), newSite(t, http.NotFound)
	visit := func(server, url string) model.Reply {
		return Call("mcp__"+server+"__visit", fmt.Sprintf(`{"url":%q}`, url))
	}
	play := Play{"work": {visit("inner", s.URL+"/a"), visit("inner", s.URL+"/reset"), visit("inner", outside.URL), visit("outer", outside.URL), Say("Done.")}}
	r := scopedRig(t, play)
	self, err := os.Executable()
	require.NoError(t, err)
	r.write(r.dir+"/config.yaml", fmt.Sprintf("mcp_servers:\n  inner: {command: %q, args: [serve-mcp, %q]}\n  outer: {command: %[1]q, args: [serve-mcp, %[2]q], sandbox: false}\n", self, r.workspace))
	r.write(r.dir+"/agents/user.yaml", "description: Uses.\nmcp_servers: [inner, outer]\n")
	run := r.open().engaged(s.scope(", deny: /reset") + "steps: [{id: s, agent: user, task: work}]")
	for i, want := range []string{`print.*read-only.* 200 OK`, "403.*scope_denied", "connection refused", "<nil> 404"} {
		assert.Regexp(t, "(?s)"+want, toolResults(r.lastRequest(play, "work"))[i])
	}
	assert.Equal(t, []string{"GET " + s.URL + "/a"}, r.requests(run.ID, "sent"))
	assert.Equal(t, []string{"the MCP server outer"}, r.reportOf(run.ID).Outside)
}

// visit is a tool of the tests' MCP server. It reads and writes in a folder, and fetches a URL.
func visit(dir, url string) string {
	text, _ := os.ReadFile(filepath.Join(dir, "app.py"))
	did := fmt.Sprint(string(text), os.WriteFile(filepath.Join(dir, "new"), nil, 0o600))
	reply, err := http.Get(url)
	if err != nil {
		return did + " " + err.Error()
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body)
	return did + " " + reply.Status
}

func TestACommandWithAScopeReachesNoSocketOfTheHostAndKeepsItsOwnLoopback(t *testing.T) {
	t.Parallel()
	s := newTarget(t, nil)
	play := Play{"work": {Call("exec", shell(`python3 - <<END
import socket, ctypes
def tried(do):
    try: do(); return "worked"
    except OSError as e: return e.strerror
own = socket.create_server(("127.0.0.1", 0))
print(tried(lambda: socket.create_connection(own.getsockname())))
print(tried(lambda: socket.socket(socket.AF_UNIX).connect("/workspace/s")))
print(tried(lambda: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)))
print(tried(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("192.0.2.1", 53))))
print(tried(lambda: socket.create_connection(("other.example", 443))))
print(tried(lambda: open("/proc/1/mem", "rb")), ctypes.CDLL(None).ptrace(16, 1, 0, 0))
END`)), Say("Done.")}}
	r := scopedRig(t, play)
	dir, err := os.MkdirTemp("", "w") //nolint:usetesting // a socket needs a short path
	require.NoError(t, err)
	defer func() { _ = os.RemoveAll(dir) }()
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	require.NoError(t, err)
	defer listener.Close()
	require.NoError(t, os.RemoveAll(r.workspace))
	require.NoError(t, os.Symlink(dir, r.workspace))
	r.engaged(s.scope("") + sideBySide(1))
	assert.Regexp(t, `^worked\nPermission denied\nPermission denied\nNetwork is unreachable\nConnection refused\nPermission denied -1\n\n?\[Remit refused a connection to other.example:443`, toolResults(r.lastRequest(play, "work"))[0])
}
