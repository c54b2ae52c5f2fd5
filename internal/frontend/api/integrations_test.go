package api

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/external/broker"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/service"
)

// trackerTool has a device flow, whose answer it looks for in a folder.
const trackerTool = `#!/bin/sh
case $1 in
whoami) cat "$HOME/account" "$HOME/token" 2>/dev/null || { echo "not logged in" >&2; exit 1; } ;;
login)
	echo "Open https://tracker.example/device and enter WXYZ-1234"
	until [ -s "$2/answer" ]; do sleep 0.02; done
	[ "$(cat "$2/answer")" = no ] && exit 3
	cp "$2/answer" "$HOME/account"
	echo tok4f9a8b7c6d5e4f3a2b1c | tee "$HOME/token" ;;
esac
`

// tracker declares that tool for the agent "filer", and returns the file that answers its login.
func (r *rig) tracker() (answer string) {
	dir := r.t.TempDir()
	require.NoError(r.t, os.WriteFile(filepath.Join(dir, "tracker"), []byte(trackerTool), 0o755))
	r.write(filepath.Join(r.home, "agents", "filer.yaml"), "description: Files.\nintegrations: [tracker]\n")
	r.write(filepath.Join(r.home, "config.yaml"), "integrations:\n  absent: {command: /no/such/tool}\n"+
		"  tracker: {command: "+dir+"/tracker, read: ["+dir+"], mask: [token], status: [whoami], login: [login, "+dir+"]}\n")
	return filepath.Join(dir, "answer")
}

func TestALoginShowsItsCodeAndKeepsToItsOwnHome(t *testing.T) {
	r := newRig(t)
	answer, ann := r.tracker(), r.user("ann")
	list := func(who ...string) []service.Integration {
		return decoded[service.IntegrationList](r, r.do("GET /integrations", "", who...)).Integrations
	}
	tracker := func(who ...string) service.Integration { all := list(who...); return all[len(all)-1] }
	status := func(who ...string) broker.Status {
		return decoded[broker.Status](r, r.do("POST /integrations/tracker/status", "", who...))
	}
	begin := func(who ...string) {
		require.NoError(t, os.RemoveAll(answer))
		assert.True(t, decoded[broker.LoginState](r, r.do("POST /integrations/tracker/login", "", who...)).Running)
		require.Eventually(t, func() bool { return tracker(who...).Login.Output != "" }, time.Minute, 20*time.Millisecond)
		again := decoded[broker.LoginState](r, r.do("POST /integrations/tracker/login", "", who...))
		assert.Equal(t, broker.LoginState{Running: true, Output: "Open https://tracker.example/device and enter WXYZ-1234\n"}, again)
	}
	end := func(with string, who ...string) *broker.LoginState {
		r.write(answer, with)
		require.Eventually(t, func() bool { return !tracker(who...).Login.Running }, time.Minute, 20*time.Millisecond)
		return tracker(who...).Login
	}

	assert.False(t, list()[0].Available)
	assert.Contains(t, list()[0].Problem, "cannot be run")
	assert.Equal(t, "400 integration_unmanaged", r.do("POST /integrations/absent/login", "").refusal())
	assert.Equal(t, []service.Integration{{Name: "tracker", Agents: []string{"filer"}, Available: true, CanCheck: true, CanLogIn: true}}, list(ann...))
	assert.Equal(t, "404 integration_not_found", r.do("POST /integrations/absent/status", "", ann...).refusal(), "none of her agents has it")
	assert.Equal(t, broker.Status{Output: "not logged in\n"}, status())

	begin()
	assert.Nil(t, tracker(ann...).Login, "the code is the admin's")
	assert.False(t, tracker(as(r.token("guest", access.Viewer))...).CanLogIn)
	done := end("team ")
	assert.Equal(t, 0, *done.Exit)
	assert.NotContains(t, done.Output, "tok4f9a")
	shared := status()
	assert.True(t, shared.OK)
	assert.Contains(t, shared.Output, "team [secret:tracker]")

	begin(ann...)
	assert.Equal(t, shared, status(ann...), "until she has logged in")
	assert.Equal(t, 3, *end("no", ann...).Exit)
	assert.Equal(t, shared, status(ann...), "after she has failed to")
	begin(ann...)
	assert.Equal(t, 0, *end("ann ", ann...).Exit)
	assert.Contains(t, status(ann...).Output, "ann [secret:tracker]")
	assert.Equal(t, shared, status())
}
