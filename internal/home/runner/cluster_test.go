package runner_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/library/withdrawal"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/orchestrator"
)

const oneStep = "steps: [{id: s, agent: bare, task: work}]\n"

func TestClusterWorkersNeedOnlyTheLog(t *testing.T) {
	t.Parallel()
	play := Play{
		"first":  {Call("skill", named("notes"), "exec", shell("cat /workspace/link; /workspace/bin/tool; ls -A /workspace; echo left > note")), Say("One.")},
		"second": {Call("exec", shell("cat /delegations/D-001/note")), Say("Two.")},
	}
	f := newFleet(t, play)
	s := f.member("s")
	s.agent("inside", "notes").write(filepath.Join(s.dir, "agents", "outside.yaml"), "description: Outside.\nlabels: [dmz]\n")
	s.write(filepath.Join(s.workspace, ".git", "config"), "private")
	s.write(filepath.Join(s.workspace, "bin", "tool"), "#!/bin/sh\necho tool ran\n")
	require.NoError(t, os.Chmod(filepath.Join(s.workspace, "bin", "tool"), 0o755))
	require.NoError(t, os.Symlink("app.py", filepath.Join(s.workspace, "link")))
	delete(s.env, "OPENAI_BASE_URL")
	delete(s.env, "OPENAI_API_KEY")
	s.serving()

	_, err := s.host.Start(t.Context(), by(access.Local, runner.Request{Engagement: "objective: Test.\nworkspace: {path: ., writable: true}\n" + oneStep}))
	assert.ErrorContains(t, err, "cannot be writable on a cluster")
	id := s.engage("steps:\n- {id: a, agent: inside, task: first, labels: lan}\n- {id: b, agent: outside, task: second, needs: a}\n")
	require.NoError(t, os.RemoveAll(s.workspace))
	waits := func(n int, reason string) {
		run := s.until(id, func(run *audit.Run) bool { return run.Delegations[n].Reason == reason })
		assert.Equal(t, []any{audit.Waiting, audit.Waiting, reason}, []any{run.Delegations[n].Status, run.Status, run.Reason})
	}
	waits(0, "no worker is running")
	keyless := f.member("keyless", "lan")
	delete(keyless.env, "OPENAI_BASE_URL")
	delete(keyless.env, "OPENAI_API_KEY")
	keyless.working(host.Duty{})
	waits(0, "no worker has a key for openai")
	keyless.stop()
	f.worker("a", "lan")
	waits(1, "no worker has the label dmz")
	b := f.member("b", "dmz").working(host.Duty{CacheBytes: 1})

	run := s.atRest(id)
	assert.Equal(t, "Two.", run.Result)
	assert.Equal(t, []string{"a", "b", ""}, []string{run.Delegations[0].Worker, run.Delegations[1].Worker, run.Delegations[1].Reason})
	first := strings.Join(toolResults(s.lastRequest(play, "first")), "")
	assert.Regexp(t, `(?s)Body of notes.*hello.*tool ran\napp.py\nbin\nlink\n`, first)
	assert.Contains(t, toolResults(s.lastRequest(play, "second"))[0], "left")
	assert.FileExists(t, filepath.Join(s.view(id).Workspace.Path, "..", "home", "runs", id, "D-001", "output", "note"))
	b.stop()
	assert.Empty(t, holding("hello", b.dir), "the cache keeps to its limit")
	assert.NoDirExists(t, filepath.Join(b.dir, "log"))
}

func TestLabelsAreRefusedWithoutACluster(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").serve("openai", Play{}.Reply).open()
	_, err := r.host(0).Start(t.Context(), by(access.Local, runner.Request{Engagement: "objective: Test.\nsteps: [{id: s, agent: bare, task: work, labels: dmz}]"}))
	assert.Equal(t, "labels_unmet", fault.Code(err))
}

func TestClusterWorkerThatLosesItsLeaseKillsItsCommands(t *testing.T) {
	t.Parallel()
	play := Play{"work": {
		Call("exec", shell("echo kept > early")),
		Call("exec", shell("touch started; while :; do echo beat >> /output/pulse; sleep 0.05; done")),
		Call("exec", shell("cat early; ls")), Say("Done."),
	}}
	f := newFleet(t, play).impatient()
	s, a := f.server("s"), f.worker("a")
	id := s.engage(oneStep)
	pulse, err := os.Open(filepath.Join(a.signal("pulse"), "pulse"))
	require.NoError(t, err)
	defer pulse.Close()
	f.worker("b")
	a.link.Cut(true)

	run := s.atRest(id)
	assert.Equal(t, "b", run.Delegations[0].Worker)
	results := toolResults(s.lastRequest(play, "work"))
	assert.Contains(t, results[1], "tool_outcome_unknown")
	assert.Contains(t, results[2], "kept\nearly\n", "/output is as the last finished call left it")
	size := func() int64 { info, _ := pulse.Stat(); return info.Size() }
	before := size()
	time.Sleep(300 * time.Millisecond)
	assert.Equal(t, before, size(), "the command is dead, though its worker is still cut off")

	a.link.Cut(false)
	require.Eventually(t, func() bool { return a.told("log_available") }, time.Minute, 20*time.Millisecond)
	a.stop()
	assert.True(t, a.told("log_unavailable") && a.told("lease_lost"))
	s.sound(id) // what it had staged was fenced out
}

func TestClusterDrainCutsNoCommandShort(t *testing.T) {
	t.Parallel()
	play := Play{"work": {
		Call("exec", shell("head -c 5000000 /dev/zero > large; touch started; until [ -e go ]; do sleep 0.02; done; echo finished")),
		Call("exec", shell("wc -c < large")), Say("Done."),
	}}
	f := newFleet(t, play)
	s, a := f.server("s"), f.worker("a")
	id := s.engage(oneStep)
	output := a.signal("started")
	go a.stop()
	require.Eventually(t, func() bool {
		all, _ := s.host.Nodes(t.Context())
		return len(all.Nodes) > 0 && all.Nodes[0].Draining && all.Nodes[0].Busy == 1
	}, time.Minute, 20*time.Millisecond)
	f.worker("b")
	s.write(filepath.Join(output, "go"), "")

	assert.Equal(t, "b", s.atRest(id).Delegations[0].Worker)
	results := toolResults(s.lastRequest(play, "work"))
	assert.Contains(t, results[0], "finished")
	assert.Contains(t, results[1], "5000000")
	assert.Len(t, f.model.Requests(), 3)
}

func TestClusterRootFailsOverAndLeavesItsWorkersAtWork(t *testing.T) {
	t.Parallel()
	play := Play{"review": {delegating("bare", "work"), delegating("bare", "more"), Say("All done.")}, "more": {Say("More.")}, "work": {blocking, Say("Done.")}}
	f := newFleet(t, play).impatient()
	first, second, w := f.server("first"), f.server("second"), f.worker("w")
	id := first.hosted(first.host, runner.Request{Objective: "review"})
	output := w.signal("started")
	require.NoError(t, os.RemoveAll(first.workspace)) // the other server has no such folder
	first.link.Cut(true)
	second.until(id, func(run *audit.Run) bool { return run.Server == "second" })
	first.link.Cut(false)
	second.write(filepath.Join(output, "go"), "")

	run := second.atRest(id)
	assert.Equal(t, "All done.", run.Result)
	assert.Zero(t, run.Delegations[0].FailedCalls)
	assert.Len(t, dataOf[event.SessionClaimed](second.rig, id, run.Delegations[0].SessionID), 1)
	assert.Len(t, dataOf[event.DelegationCompleted](second.rig, id, id), 2)

	all, err := first.host.Nodes(t.Context())
	require.NoError(t, err)
	v, err := audit.Verify(t.Context(), first.Record(id))
	require.NoError(t, err)
	require.Len(t, all.Signers, 2)
	i := slices.IndexFunc(all.Signers, func(s app.Signer) bool { return s.Fingerprint == v.Signer })
	assert.Equal(t, "second", all.Signers[i].Name)
}

func TestClusterRunIsStoppedWithNoServerLeft(t *testing.T) {
	t.Parallel()
	f := newFleet(t, Play{"work": {blocking, Say("Done.")}})
	s, w := f.server("s"), f.worker("w")
	id := s.engage(oneStep)
	w.signal("started")
	s.until(id, func(run *audit.Run) bool { return run.Delegations[0].Status == audit.Active })
	s.stop()
	s.options.Cluster = nil // as a command
	run := s.open().view(id)
	assert.Equal(t, []any{audit.Waiting, audit.AwaitsServer, audit.Active}, []any{run.Status, run.Reason, run.Delegations[0].Status})
	run, err := s.Stop(t.Context(), id, "")
	require.NoError(t, err)
	assert.Equal(t, []audit.Status{audit.Cancelled, audit.Cancelled}, statuses(run))
	s.sound(id)
}

func TestClusterDropsAClaimWhoseRunNeverBegan(t *testing.T) {
	t.Parallel()
	s, id := newFleet(t, Play{}).server("s"), uuid.NewString()
	claim, err := s.Log.Leases.Claim(t.Context(), id)
	require.NoError(t, err)
	claim.End(true)
	assert.Eventually(t, func() bool {
		tended, err := s.Log.Leases.Tended(t.Context(), id)
		return err == nil && !tended
	}, time.Minute, 20*time.Millisecond)
}

func TestClusterSecrets(t *testing.T) {
	t.Parallel()
	use := Call("exec", shell(`echo "$TOKEN" | tee leak; echo ${#TOKEN}`))
	play := Play{"work": {Call("skill", named("login")), use, Say("Done.")}}
	f := newFleet(t, play).impatient()
	servers := map[string]*member{}
	for _, name := range []string{"first", "second", "third"} {
		servers[name] = f.member(name)
		servers[name].agent("vault", "login").declaring("login", "required-secrets: [TOKEN]")
	}
	first, second := servers["first"].serving(), servers["second"].serving()
	secrets := first.supplying("TOKEN").Secrets
	id := first.hosted(first.host, runner.Request{Objective: "work", Agent: "vault", Choices: runner.Choices{Secrets: secrets}})
	second.until(id, func(run *audit.Run) bool { return run.Reason == "no worker is running" })

	// A server that stops in order hands them on, and one that dies takes them with it.
	first.stop()
	second.until(id, func(run *audit.Run) bool { return run.Server == "second" })
	third := servers["third"].serving()
	second.link.Cut(true)
	run := third.until(id, func(run *audit.Run) bool { return run.Reason == "secret_required" })
	assert.Equal(t, audit.Waiting, run.Status)
	assert.Contains(t, run.Stranded.Message, "TOKEN")
	w := f.worker("w")
	require.Eventually(t, func() bool { return w.told("secret_required") }, time.Minute, 20*time.Millisecond)
	assert.Empty(t, f.model.Requests())

	require.NoError(t, failure(third.host.Resume(t.Context(), asked(access.Local, runner.Resumption{Run: id, Choices: runner.Choices{Secrets: secrets}}))))
	assert.Equal(t, "Done.", third.atRest(id).Result)
	assert.Contains(t, toolResults(third.lastRequest(play, "work"))[1], "[secret:TOKEN]\n14")
	second.link.Cut(false)
	assert.Empty(t, holding("value-of-TOKEN", f.nats.Store(), first.dir, second.dir, third.dir, w.dir))
	for _, m := range []*member{first, second, third, w} {
		assert.NotContains(t, m.link.Traffic(), "value-of-TOKEN")
	}
}

func TestClusterRulesHoldAcrossMachines(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NotFound)
	const fetches, rate = 6, 10
	play := Play{"guarded": guardedPlay["work"], "stay": {blocking, Say("Done.")}, "write": {curl("-X DELETE " + site.URL), Say("Done.")}, "spend": nil, "scan": nil}
	for i := range fetches {
		play["scan"] = append(play["scan"], fetch(fmt.Sprint(site.URL, "/", i)))
		play["spend"] = append(play["spend"], Call("glob", fmt.Sprintf(`{"pattern":"%d"}`, i)))
	}
	play["scan"] = append(play["scan"], blocking, fetch(site.URL), Say("Done."))
	f := newFleet(t, play)
	s, other, a, b := f.server("s"), f.server("other"), f.worker("a", "a"), f.worker("b", "b")
	onBoth := func(task string) string {
		return fmt.Sprintf("steps: [{id: a, agent: bare, task: %s, labels: a}, {id: b, agent: bare, task: %[1]s, labels: b}]\n", task)
	}

	id := s.engage(fmt.Sprintf("scope: {allow: [%q], rate: %d/s}\n", site.address(), rate) + onBoth("scan"))
	outputs := []string{a.signal("started"), b.signal("started")}
	require.Len(t, site.opened, 2*fetches)
	assert.GreaterOrEqual(t, site.opened[2*fetches-1].Sub(site.opened[0]), (2*fetches-4)*time.Second/rate, "one rate for both")
	require.NoError(t, failure(other.Narrow(t.Context(), id, orchestrator.Narrowing{Deny: []string{site.address()}}, event.Author{Actor: "lead"})))
	for _, output := range outputs {
		s.write(filepath.Join(output, "go"), "")
	}
	assert.Equal(t, audit.Completed, s.atRest(id).Status)
	assert.Len(t, site.opened, 2*fetches, "none after the narrowing")

	id = s.engage(fmt.Sprintf("scope: {allow: [%q]}\napprovals: [http: write]\n", site.address()) + onBoth("write"))
	other.until(id, func(run *audit.Run) bool {
		return len(run.Delegations[0].Approvals)+len(run.Delegations[1].Approvals) == 2
	})
	require.NoError(t, failure(other.Decide(t.Context(), id, runner.Decision{Request: "D-001", Approved: true, Always: true})))
	other.atRest(id)
	assert.Equal(t, []string{"DELETE " + site.URL + "/", "DELETE " + site.URL + "/"}, other.requests(id, "404"), "one answer for both")

	run := s.atRest(s.engage("budget: {requests: 5, reserve: 0%}\n" + onBoth("spend")))
	assert.Equal(t, []any{"budget_exhausted", 5}, []any{run.Error.Code, run.Usage.Requests})

	id = s.engage("approvals: [{command: echo guarded}]\nsteps: [{id: s, agent: bare, task: guarded}]\n")
	for n, approved := range []bool{true, false} {
		other.asked(id, n+1)
		_, err := other.Decide(t.Context(), id, runner.Decision{Approved: approved})
		require.NoError(t, err)
	}
	other.atRest(id)
	other.view(id)
	assert.Equal(t, "free\nguarded\n", other.ran(id))

	id = s.engage(onBoth("stay"))
	a.signal("started")
	b.signal("started")
	run, err := other.Stop(t.Context(), id, "lead")
	require.NoError(t, err)
	assert.Equal(t, []audit.Status{audit.Cancelled, audit.Cancelled, audit.Cancelled}, statuses(run))
	other.sound(id)
}

func TestClusterPausesWithoutNATS(t *testing.T) {
	t.Parallel()
	play := Play{"work": {blocking, Say("Done.")}}
	f := newFleet(t, play).impatient()
	s, w := f.server("s"), f.worker("w")
	id := s.hosted(s.host, runner.Request{Objective: "work", Agent: "bare", Choices: runner.Choices{Secrets: s.supplying("TOKEN").Secrets}})
	w.signal("started")
	f.nats.Stop()
	require.Eventually(t, func() bool {
		return s.told("log_unavailable") && s.told("lease_lost") && w.told("log_unavailable") && w.told("lease_lost")
	}, time.Minute, 20*time.Millisecond)
	f.nats.Restart()
	assert.Equal(t, "Done.", s.atRest(id).Result)
	assert.True(t, s.told("log_available"))
}

func TestClusterTakesInAHome(t *testing.T) {
	t.Parallel()
	finding := `{"title":"Greets anyone","severity":"low","place":"app.py:1","cwe":"CWE-200","remedy":"Do not.","detail":"It does.","evidence":"print('hello')"}`
	play := Play{"work": {Call("exec", shell("cat /workspace/app.py")), Call("report_finding", finding), Say("Done."), Say("Again.")}}
	f := newFleet(t, play)
	m := f.member("first")
	cluster := m.options.Cluster
	m.options.Cluster = nil
	m.agent("bare", "notes").open()
	kept, removed := m.run("work", "bare").ID, m.run("work", "bare").ID
	_, err := m.Remove(t.Context(), removed, "")
	require.NoError(t, err)
	withdrawn, err := m.Withdraw(t.Context(), withdrawal.Withdrawal{Name: "notes"})
	require.NoError(t, err)
	before := m.events(kept)

	m.options.Cluster = cluster
	_, err = app.Open(m.options)
	assert.Equal(t, "home_in_use", fault.Code(err))
	m.serving()
	second := f.server("second")
	second.sound(kept)
	after := second.events(kept)
	require.Len(t, after, len(before))
	for i := range before {
		require.Equal(t, before[i].Line(), after[i].Line())
	}
	_, err = second.Run(t.Context(), removed)
	assert.Equal(t, "run_removed", fault.Code(err))
	all, _ := second.Withdrawals()
	assert.Equal(t, []withdrawal.Withdrawal{withdrawn.Withdrawal}, all)

	require.NoError(t, failure(second.Triage(kept, "").Judge(t.Context(), []string{"F-001"}, "confirmed", "")), "another server seals it again")
	second.sound(kept)
	f.worker("w")
	require.NoError(t, failure(m.host.Resume(t.Context(), asked(access.Local, runner.Resumption{Run: kept, Message: "Once more."}))))
	assert.Equal(t, "Again.", second.atRest(kept).Result)

	// A command of the home reads the cluster, and leaves the work to a server.
	command, err := app.Open(app.Options{Getenv: m.options.Getenv})
	require.NoError(t, err)
	defer command.Close()
	run, err := command.Run(t.Context(), kept)
	require.NoError(t, err)
	assert.Equal(t, "Again.", run.Result)
	_, err = runner.New(command, runner.Settings{}).Start(t.Context(), asking("work", "bare", runner.Choices{Workspace: m.workspace}))
	assert.Equal(t, "server_required", fault.Code(err))

	_, err = second.Remove(t.Context(), kept, "")
	require.NoError(t, err)
	assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.Empty(t, m.holding("Greets anyone")) }, time.Minute, 200*time.Millisecond, "nor is it in the old store")
}

func TestClusterErasesARunEverywhere(t *testing.T) {
	t.Parallel()
	play := Play{"work": {Call("exec", shell("cat /workspace/* | tee copy")), Say("Done.")}, "stay": {blocking, Say("Done.")}}
	f := newFleet(t, play)
	s, other, w := f.server("s"), f.server("other"), f.worker("w")
	live := s.hosted(s.host, runner.Request{Objective: "stay", Agent: "bare"})
	output := w.signal("started")
	s.write(filepath.Join(s.workspace, "client.txt"), "the client's private words")
	id := s.engage(oneStep)
	other.atRest(id)
	other.view(id)
	everywhere := []string{f.nats.Store(), s.dir, other.dir, w.dir}
	require.NotEmpty(t, holding("private words", w.dir))

	removal, err := s.Remove(t.Context(), id, "lead")
	require.NoError(t, err)
	assert.Nil(t, removal.Erased.Unfinished)
	assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.Empty(t, holding("private words", everywhere...)) }, time.Minute, 200*time.Millisecond)
	s.write(filepath.Join(output, "go"), "")
	assert.Equal(t, "Done.", other.atRest(live).Result)
	assert.Equal(t, "Done.", s.atRest(s.engage(oneStep)).Result, "what was erased is stored anew")
}
