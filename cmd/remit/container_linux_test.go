package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

// ownPodman gives the user a Podman with a store of its own, which makes no cgroups. It does not see the
// machine's either, since crun refuses to start beside both versions of them even if it is to use neither.
func (u *user) ownPodman() (podman func(args ...string) string) {
	dir, err := os.MkdirTemp("", "podman") // its sockets need a short path
	require.NoError(u.t, err)
	u.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	engine, settings := filepath.Join(dir, "podman"), filepath.Join(dir, "containers.conf")
	require.NoError(u.t, os.WriteFile(settings, []byte(`[containers]
cgroups = "disabled"
[engine]
events_logger = "none"
`), 0o600))
	script := fmt.Sprintf(`#!/bin/sh
export CONTAINERS_CONF=%s
exec unshare --mount sh -c 'mount -t tmpfs none /sys/fs/cgroup && exec podman --storage-driver vfs --root $0/root --runroot $0/run --tmpdir $0/tmp "$@"' %s "$@"
`, settings, dir)
	syscall.ForkLock.RLock() // or another test's child holds the file open, and it cannot be run
	err = os.WriteFile(engine, []byte(script), 0o700)
	syscall.ForkLock.RUnlock()
	require.NoError(u.t, err)
	if out, err := exec.Command(engine, "version").CombinedOutput(); err != nil {
		require.False(u.t, os.Getenv("CI") != "" && os.Getuid() == 0, "%v: %s", err, out)
		u.t.Skipf("this test needs Podman and root: %v: %s", err, out)
	}
	u.env = append(u.env, "REMIT_CONTAINER_ENGINE="+engine, "http_proxy=http://host.invalid")
	return func(args ...string) string {
		out, err := exec.Command(engine, args...).CombinedOutput()
		require.NoError(u.t, err, "%s", out)
		return strings.TrimSpace(string(out))
	}
}

// imageWith is BusyBox, a file that tells the image, and the libraries that a test's binary needs and a release does not.
func imageWith(t *testing.T, mark string) (archive string) {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	out, err := exec.Command("sh", "-ec", `cd "$0"; mkdir -p image/bin; cp "$(command -v busybox)" image/bin; echo $2 >image/mark
for applet in $(busybox --list | grep -vx busybox); do ln -s busybox image/bin/$applet; done
cp -L --parents $(ldd "$1" image/bin/busybox | grep -o '/[^ :]*lib[^ :]*\.so[^ ]*' | sort -u) image || true
tar -C image -cf image.tar .`, dir, self, mark).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return filepath.Join(dir, "image.tar")
}

func TestCommandsRunInTheEngagementsImage(t *testing.T) {
	t.Parallel()
	inside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "in scope") }))
	defer inside.Close()
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server out of scope was reached") }))
	defer outside.Close()
	call := func(script string) model.Reply { return modeltest.Call(command(script)...) }
	play := modeltest.Play{"/login look": {
		call(`cat /mark /workspace/app.py; ls /skills; pwd; echo "it's $TOKEN, ${#TOKEN} long, key ${OPENAI_API_KEY:-absent}" >&2; echo kept >note; touch /workspace/new /new; exit 127`),
		call(fmt.Sprintf("wget -qO- %s; wget -qO- %s; env -i wget -qO- %[1]s; env -i wget -qO- http://other.example/", inside.URL, outside.URL)),
		modeltest.Call("exec", `{"command":"sleep 601 & sleep 601","timeout_s":3}`),
		call("head -c 1000000000 /dev/zero | { tail -c 900000000; sleep 30; } | sleep 30"),
		call("touch started; setsid sleep 602 & sleep 602"),
		call("cat /mark note"), modeltest.Say("Done."),
	}}
	u := newUser(t, "openai", play.Reply)
	podman := u.ownPodman()
	u.workspace, u.env = filepath.Join(u.workspace, `a "shop", new`), append(u.env, "TOKEN=s3cret'\nvalue")
	for path, content := range map[string]string{
		filepath.Join(u.workspace, "app.py"):                 "print(1)\n",
		filepath.Join(u.home, "skills", "login", "SKILL.md"): "---\nname: login\ndescription: Logs in.\nrequired-secrets: [TOKEN]\n---\nLog in.\n",
		filepath.Join(u.home, "config.yaml"):                 "limits: {command_memory: 400MiB}\n",
		filepath.Join(u.home, "agents", "tester.yaml"):       "description: Tests.\nskills: [login]\n",
		filepath.Join(u.workspace, "..", "engagement.yaml"):  fmt.Sprintf("objective: Look.\nimage: localhost/tools\nscope: {allow: [%q]}\nsteps: [{id: s, agent: tester, task: /login look}]\n", inside.URL),
	} {
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o644)))
	}
	for code, args := range map[string][]string{"image_not_found": {"run", "-f", "../engagement.yaml"}, "image_missing": {"run", "look", "--sandbox", "container"}} {
		p := u.start(args...)
		assert.Equal(t, 1, p.status())
		assert.Contains(t, p.stderr.String(), code)
	}

	podman("import", "-q", imageWith(t, "first"), "localhost/tools")
	digest := "sha256:" + podman("image", "inspect", "--format", "{{.Id}}", "localhost/tools")
	assert.Contains(t, u.succeed("run", "-f", "../engagement.yaml", "--dry-run", "--json"), digest)
	p := u.start("run", "-f", "../engagement.yaml", "--secret", "TOKEN")
	u.awaitFile("D-001/output/started")
	assert.NotContains(t, podman("container", "inspect", podman("ps", "-q")), "s3cret")
	require.NoError(t, p.Process.Kill())
	p.status()
	assert.Eventually(t, func() bool { return podman("ps", "-aq") == "" }, time.Minute, 200*time.Millisecond)
	left, _ := exec.Command("sh", "-c", `grep -las '^sleep.60[12].$' /proc/[0-9]*/cmdline`).Output()
	assert.Empty(t, string(left), "neither a timeout nor Remit's death leaves a process")

	podman("import", "-q", imageWith(t, "second"), "localhost/tools")
	run := parse[audit.Run](t, u.succeed("resume", "last", "--secret", "TOKEN", "--json"))
	assert.Equal(t, []string{"container", digest}, []string{run.Delegations[0].Sandbox, run.Rules.Image.Digest})
	profile, err := os.ReadFile(filepath.Join(u.home, "runs", run.ID, "D-001", "snapshot", "agent-profile.json"))
	require.NoError(t, err)
	assert.Contains(t, string(profile), digest)
	requests := u.server.Requests()
	var results []string
	for _, m := range requests[len(requests)-1].Messages {
		if m.Role == model.RoleTool {
			results = append(results, m.Text)
		}
	}
	for i, want := range []string{
		`(?s)exit status 127.*first\nprint\(1\)\nlogin\n/output\nit's \[secret:TOKEN\], 13 long, key absent\n.*/workspace/new: Read-only.* /new: Read-only`,
		`(?s)in scope.*403.*in scope.*Remit refused a connection to other.example`, "command_timeout", "command_limit_exceeded", "tool_outcome_unknown", `^first\nkept`,
	} {
		assert.Regexp(t, want, results[i])
	}
}
