package runner_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/orchestrator"
)

// What holds for one way of giving a run work must hold for the others.

var ann = access.Identity{Name: "ann-ci", Role: access.Operator, User: "ann"}

func TestOnlyAFlagTakesARunOutOfItsSandbox(t *testing.T) {
	t.Parallel()
	if anySandbox() == "none" {
		t.Skip("no sandbox works here")
	}
	r := newRig(t).agent("bare").inProcess(func(model.Request) (model.Reply, error) { return Say("Done."), nil }).open()
	id := r.run("work", "bare").ID
	again := func(setting, flag string) string {
		r.env["REMIT_SANDBOX"], r.Sandbox = setting, flag
		return r.resume(runner.Resumption{Run: id, Message: "More."}).Sandbox
	}
	assert.Equal(t, anySandbox(), again("none", ""))
	assert.Equal(t, "none", again("", "none"))
	assert.Equal(t, anySandbox(), again(anySandbox(), ""), "a setting does give a sandbox to a run that had none")
}

func TestAnImportGivesAnOperatorNothingThatTheirOwnAgentsLack(t *testing.T) {
	t.Parallel()
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	done := func(model.Request) (model.Reply, error) { return Say("Done."), nil }
	ours, theirs := newRig(t).inProcess(done), newRig(t).inProcess(done)
	for _, r := range []*rig{ours, theirs} {
		r.env["REMIT_MODEL"] = "openai/any"
		r.write(r.dir+"/config.yaml", fmt.Sprintf("integrations: {vcs: {command: %q}}\nmcp_servers: {local: {command: %q, args: [serve-mcp, x]}}\n", git, self))
		r.open()
	}
	h := ours.host(1)
	for _, c := range []struct{ key, refused string }{
		{"integrations: [vcs]", `the integration "vcs"`}, {"mcp_servers: [local]", `the MCP server "local"`}, {"model: script//elsewhere.yaml", "the script"},
	} {
		agent := "description: Reaches out.\n" + c.key + "\n"
		theirs.write(theirs.dir+"/agents/far.yaml", agent)
		id, file := theirs.runUnder("work", "far", runner.Choices{Workspace: ours.workspace}).ID, filepath.Join(t.TempDir(), "run.zip")
		_, err = theirs.Export(t.Context(), id, file)
		require.NoError(t, err)
		_, err = service.ImportRun.Call(t.Context(), (&service.Home{Host: h, Served: true}).As(ann), service.Upload{Path: file})
		require.NoError(t, err)

		more := runner.Resumption{Run: id, Delegation: "D-001", Message: "More.", Choices: runner.Choices{Workspace: ours.workspace}}
		_, err = h.Resume(t.Context(), asked(ann, more))
		assert.Equal(t, "forbidden", fault.Code(err), c.key)
		assert.ErrorContains(t, err, c.refused)

		// The snapshot is still the other home's when this one has worked on the run.
		if strings.Contains(c.refused, "vcs") || strings.Contains(c.refused, "MCP") {
			_, _, err = ours.Resume(t.Context(), more)
			require.Equal(t, "run_foreign", fault.Code(err), "not even its own operator's, unless that names it")
			more.Allow = fault.From(err).Option.Values
		}
		ours.resume(more)
		_, err = h.Send(t.Context(), asked(ann, more))
		assert.ErrorContains(t, err, c.refused)

		ours.write(ours.dir+"/agents/shared.yaml", agent)
		require.NoError(t, failure(h.Resume(t.Context(), asked(ann, more))))
		assert.Equal(t, audit.Completed, ours.awaited(id).Status)
	}
}

func TestAClientsBatchIsRefusedWholeLikeARoots(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").inProcess(Play{"work": {Say("Done.")}}.Reply)
	r.write(r.dir+"/config.yaml", `mcp_servers:
  gone: {command: no-such-program}
  locked: {command: no-such-program, env: {KEY: "${KEY}"}}
`)
	h := r.open().host(1)
	id := r.awaited(r.hosted(h, runner.Request{Objective: "outside", Client: "test", Tasks: []orchestrator.Task{{Agent: "bare", Task: "work"}}})).ID
	for server, code := range map[string]string{"gone": "mcp_unavailable", "locked": "secret_required"} {
		r.write(r.dir+"/agents/user.yaml", "description: Uses.\nmcp_servers: ["+server+"]\n")
		tasks := []orchestrator.Task{{Agent: "bare", Task: "work"}, {Agent: "user", Task: "work"}}
		_, err := h.Start(t.Context(), by(access.Local, runner.Request{Objective: "outside", Client: "test", Tasks: tasks}))
		assert.Equal(t, code, fault.Code(err))
		_, err = h.Send(t.Context(), asked(access.Local, runner.Resumption{Run: id, Tasks: tasks}))
		assert.Equal(t, code, fault.Code(err))
	}
	assert.Len(t, r.awaited(id).Delegations, 1)
}

func TestADryRunRefusesWhatAStartWould(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("reader", "alpha").inProcess(Play{}.Reply)
	r.tracker()
	r.open()
	file := filepath.Join(t.TempDir(), "e.yaml")
	r.write(file, "objective: x\napprovals: [{command: value-of-KEY}]\n")
	for code, req := range map[string]runner.Request{
		"skill_not_found":   {Objective: "x", Agent: "reader", Skills: []string{"beta"}},
		"usage":             {Objective: "x", Skills: []string{"alpha"}},
		"objective_missing": {Objective: " "},
		"secret_required":   {Objective: "x", Agent: "triage"},
		"secret_invalid":    {File: must(engagement.Load(file)), Choices: r.supplying("KEY")},
	} {
		req.Workspace = r.workspace
		_, err := r.Start(t.Context(), req)
		require.Equal(t, code, fault.Code(err))
		_, err = r.Preview(t.Context(), req)
		assert.Equal(t, code, fault.Code(err))
	}
}

func TestAMessageThatMendsAStepReopensThoseAfterItInARunAtWork(t *testing.T) {
	t.Parallel()
	play := Play{"stay": {blocking, Say("Stayed.")}, "write": {Say("Nothing."), Say("A flaw.")}, "next": {Say("Next.")}}
	r := newRig(t).agent("bare").inProcess(func(req model.Request) (model.Reply, error) {
		if first := req.Messages[0].Text; first != "work" {
			return play.Reply(req)
		} else if len(req.Messages) == 1 {
			return model.Reply{}, fault.New(model.CodeRequestRejected, "no")
		}
		return Say("Found one."), nil
	}).open()
	id, _ := r.underWay(`steps:
- {id: a, agent: bare, task: work}
- {id: r, agent: bare, task: write, after: a}
- {id: n, agent: bare, task: next, needs: a}
- {id: s, agent: bare, task: stay}`)
	require.Equal(t, []audit.Status{audit.Running, audit.Failed, audit.Completed, audit.Skipped}, statuses(r.awaited(id, "D-002", "D-003"))[:4])
	job, _, err := r.Send(t.Context(), runner.Resumption{Run: id, Delegation: "a", Message: "Try again."})
	require.NoError(t, err)
	require.Nil(t, job)
	r.untilBlocked(id, "D-004")
	r.write(r.outputFile(id, "D-004", "go"), "")
	assert.Equal(t, "r: A flaw.\n\nn: Next.\n\ns: Stayed.", r.awaited(id).Result)
	r.sound(id)
}

func TestAServersModelAndItsCallerCountForEveryRun(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").inProcess(func(req model.Request) (model.Reply, error) {
		if req.Settings.Name != "known" {
			return model.Reply{}, fault.New("model_not_found", "no such model")
		}
		return Say("Done."), nil
	}).open()
	h, err := host.ForServer(r.App, runner.Settings{Workspace: r.workspace, Model: "openai/known"})
	require.NoError(t, err)
	defer h.Close()
	taken, err := h.Start(t.Context(), by(ann, asking("work", "bare", runner.Choices{Model: "openai/unknown"})))
	require.NoError(t, err)
	id := taken.Run
	require.Equal(t, audit.Failed, r.awaited(id).Status)
	assert.Equal(t, ann.Name, dataOf[event.DelegationReserved](r, id, id)[0].Actor)

	require.NoError(t, failure(h.Resume(t.Context(), asked(ann, runner.Resumption{Run: id}))))
	assert.Equal(t, "Done.", r.awaited(id).Result)
}

func TestClusterOffersAPluginsServerByItsBareName(t *testing.T) {
	t.Parallel()
	f := newFleet(t, Play{"use": {Call("mcp__local__where", "{}"), Say("Used.")}})
	self, err := os.Executable()
	require.NoError(t, err)
	s, w, dir := f.member("s"), f.member("w"), filepath.Join(t.TempDir(), "kit")
	const schemas = `"$schema":"https://agent-plugins.org/schemas/1.0.0/`
	s.write(dir+"/plugin.json", `{`+schemas+`plugin.schema.json","name":"kit"}`)
	s.write(dir+"/mcp.json", fmt.Sprintf(`{%smcp.schema.json","mcpServers":{"local":{"type":"stdio","command":"sh","args":["${PLUGIN_ROOT}/start",%q]}}}`, schemas, self))
	s.write(dir+"/start", `exec "$1" serve-mcp x`)
	for _, m := range []*member{s, w} {
		_, err = must(app.OpenLibrary(m.options, m.workspace)).LinkPlugin(t.Context(), dir, nil)
		require.NoError(t, err)
	}
	s.write(s.dir+"/agents/user.yaml", "description: Uses.\nmcp_servers: [local]\n")
	s.serving()
	w.working(host.Duty{})
	run := s.until(s.hosted(s.host, runner.Request{Objective: "use", Agent: "user"}), func(run *audit.Run) bool {
		return run.Status.Ended() || run.Reason == "no worker has the MCP server local"
	})
	require.Equal(t, "Used.", run.Result, run.Reason)
	assert.Zero(t, run.Delegations[0].FailedCalls)
}

func TestLabelsHoldForAClustersRunThatIsRestoredElsewhere(t *testing.T) {
	t.Parallel()
	if anySandbox() != "bubblewrap" {
		t.Skip("a scope needs bubblewrap")
	}
	play := Play{"work": {Say("Done."), Say("Again.")}, "stay": {Say("Done."), blocking, Say("Again.")}}
	f := newFleet(t, play)
	s := f.server("s")
	f.worker("w", "dmz")
	id := s.atRest(s.engage("scope: {allow: ['127.0.0.1:9']}\nsteps: [{id: a, agent: bare, task: work, labels: dmz}, {id: b, agent: bare, task: stay}]")).ID
	file := filepath.Join(t.TempDir(), "backup.zip")
	must(s.Backup(t.Context(), file))

	r := newRig(t).serve("openai", play.Reply).open()
	must(r.Restore(t.Context(), file))
	more := runner.Resumption{Run: id, Delegation: "a", Message: "More.", Choices: runner.Choices{Workspace: r.workspace}}
	_, _, err := r.Resume(t.Context(), more)
	require.Equal(t, "labels_unmet", fault.Code(err))

	job, _, err := r.Resume(t.Context(), runner.Resumption{Run: id, Delegation: "b", Message: "More.", Choices: more.Choices})
	require.NoError(t, err)
	r.beside(job)
	r.untilBlocked(id, "D-002")
	_, _, err = r.Send(t.Context(), more)
	require.NoError(t, err)
	failed := r.awaited(id, "D-001").Delegations[0].Error
	require.NotNil(t, failed)
	assert.Equal(t, "labels_unmet", failed.Code)
	r.write(r.outputFile(id, "D-002", "go"), "")
	r.sound(r.awaited(id).ID)
}

func TestANewTurnNeedsAllTheSecretsOfItsRun(t *testing.T) {
	t.Parallel()
	play := Play{
		"work": {Call("skill", named("open")), Call("exec", shell("true")), Say("Done."), Say("Again.")},
		"stay": {Say("Done."), blocking, Say("Again.")},
	}
	r := newRig(t).agent("vault", "open").inProcess(play.Reply)
	r.declaring("open", "required-secrets: [OPEN]")
	h := r.open().host(2)
	id := r.hosted(h, runner.Request{Engagement: "objective: x\nsteps: [{id: a, agent: vault, task: work}, {id: b, agent: vault, task: stay}]", Choices: runner.Choices{Secrets: r.supplying("OPEN").Secrets}})
	r.awaited(id)
	send := func(step string, secrets ...string) error {
		_, err := h.Send(t.Context(), asked(access.Local, runner.Resumption{Run: id, Delegation: step, Message: "More.", Choices: runner.Choices{Secrets: r.supplying(secrets...).Secrets}}))
		return err
	}
	require.Equal(t, "secret_required", fault.Code(send("a")))
	require.Equal(t, "secret_required", fault.Code(send("b")), "it could read a file that holds the value")
	require.NoError(t, send("b", "OPEN"))
	r.untilBlocked(id, "D-002")
	assert.Equal(t, "secret_too_late", fault.Code(send("a", "SPARE")))
	assert.NoError(t, send("a"))
}
