package web

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
)

// firefox is one tab, driven by WebDriver BiDi.
type firefox struct {
	t       testing.TB
	conn    *websocket.Conn
	id      int
	context string
}

// offlinePreferences send all that is not for loopback to a port at which nothing listens.
const offlinePreferences = `user_pref("network.proxy.type", 1);
user_pref("network.proxy.socks", "127.0.0.1");
user_pref("network.proxy.socks_port", 1);
user_pref("network.proxy.socks5_remote_dns", true);
user_pref("network.proxy.failover_direct", false);
`

func newFirefox(t testing.TB) *tab {
	path, err := exec.LookPath("firefox-esr")
	if err != nil {
		path, err = exec.LookPath("firefox")
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	require.NoError(t, err)
	profile := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(offlinePreferences), 0o600))
	process := exec.CommandContext(context.Background(), path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "--width", "1366", "--height", "900")
	process.Env, process.SysProcAttr = append(os.Environ(), "HOME="+profile), &syscall.SysProcAttr{Setpgid: true}
	output, err := process.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, process.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-process.Process.Pid, syscall.SIGKILL)
		_ = process.Wait()
	})
	var address string
	for lines := bufio.NewScanner(output); address == "" && lines.Scan(); {
		_, address, _ = strings.Cut(lines.Text(), "BiDi listening on ")
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	f := &firefox{t: t}
	f.conn, _, err = websocket.Dial(t.Context(), address+"/session", nil) //nolint:bodyclose // the connection has it
	require.NoError(t, err)
	f.conn.SetReadLimit(-1)
	var created struct{ Context string }
	require.NoError(t, f.call("session.new", object{"capabilities": object{}}, nil))
	require.NoError(t, f.call("browsingContext.create", object{"type": "tab"}, &created))
	require.NoError(t, f.call("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil))
	f.context = created.Context
	return &tab{t: t, driver: f}
}

type object = map[string]any

// call fails the test for each entry that the console has gained meanwhile.
func (f *firefox) call(method string, params object, result any) error {
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	f.id++
	err := wsjson.Write(ctx, f.conn, object{"id": f.id, "method": method, "params": params})
	for err == nil {
		var message struct {
			ID            int
			Type, Message string
			Result        json.RawMessage
			Params        struct{ Text string }
		}
		switch err = wsjson.Read(ctx, f.conn, &message); {
		case message.Type == "event":
			f.t.Errorf("the console has: %s", message.Params.Text)
		case message.Type == "error":
			return fmt.Errorf("%s: %s", method, message.Message)
		case message.ID == f.id && result == nil:
			return nil
		case message.ID == f.id:
			return json.Unmarshal(message.Result, result)
		}
	}
	return err
}

func (f *firefox) run(expression string) ([]byte, error) {
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	err := f.call("script.evaluate", object{"expression": "Promise.resolve(" + expression + ").then(JSON.stringify)", "target": object{"context": f.context}, "awaitPromise": true}, &answer)
	if answer.ExceptionDetails != nil {
		err = fmt.Errorf("the script threw %s", answer.ExceptionDetails.Text)
	}
	return []byte(answer.Result.Value), err
}

func (f *firefox) navigate(address string) error {
	return f.call("browsingContext.navigate", object{"context": f.context, "url": address, "wait": "interactive"}, nil)
}

func (f *firefox) hold(x, y float64) error {
	return f.call("input.performActions", object{"context": f.context, "actions": []object{{"type": "pointer", "id": "mouse", "actions": []object{
		{"type": "pointerMove", "x": int(x), "y": int(y)}, {"type": "pointerDown", "button": 0}, {"type": "pause", "duration": pressTime.Milliseconds()}, {"type": "pointerUp", "button": 0},
	}}}}, nil)
}

func TestTheMainPagesInFirefox(t *testing.T) {
	p := newFirefox(t)
	r := reviewWithRules(t)
	first := r.hold("Check the login.", 0)
	p.visit(r.url + "/#token=operator")
	p.click("button", "New run")
	p.enter("dialog [aria-label='Start from']", "engagement")
	p.enter("dialog [name=engagement]", "objective: Review the shop.\napprovals: [{tool: write_file}]\n")
	p.click("dialog button", "Start run")
	p.shows(".branch .loads", "Skills 0 loaded")
	id := value[string](p, `location.pathname.split("/")[2]`)
	p.click(".tabs a", "Transcript")
	p.says(".row", "Check the login.")
	first.release()
	p.says(".approval pre", "9007199254740993")
	p.click(".approval button", "Approve")
	p.shows(".meta .status", "Completed")
	r.finish(id)
	r.showsAll(p, id)
	p.click(".seen", "")
	p.says("dialog", "It matches the digest")
	p.click("dialog [aria-label=Close]", "")
	p.click(".tabs a", "Trace")
	p.shows(".outcome .markdown li", "one", "two")
	require.Empty(t, value[[]string](p, overlaps))
	p.click(".delivery.found", "")
	p.click("button", "Confirm")
	p.click("dialog button", "Confirm")
	p.says(".judgement", "confirmed by the-operator")
	p.click(".evidence a", "")
	p.shows(".row.marked mark", "print('hello')")
	p.click(".tabs a", "Rules")
	p.says("[aria-label=Approvals]", "approved by the-operator")
	p.click("nav a", "Library")
	p.click("tbody a", "jwt-review")
	p.click(".files button", "SKILL.md")
	p.says("dialog pre", "Body of jwt-review.")

	file := filepath.Join(t.TempDir(), "trace.html")
	r.write(file, r.page(id, maxSaved))
	p.visit("file://" + file)
	p.click(".tabs a", "Transcript")
	r.showsAll(p, id)
}
