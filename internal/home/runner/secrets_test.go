package runner_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/orchestrator"
)

// supplying gives each name a value of its own.
func (r *rig) supplying(names ...string) runner.Choices {
	set, err := secret.FromEnvironment(names, func(name string) string { return "value-of-" + name })
	require.NoError(r.t, err)
	return runner.Choices{Workspace: r.workspace, Secrets: set}
}

func (r *rig) runUnder(objective, agent string, s runner.Choices) *audit.Run {
	job, err := r.Start(r.t.Context(), asking(objective, agent, s))
	require.NoError(r.t, err)
	return r.finish(job)
}

func (r *rig) declaring(name, frontmatter string) {
	r.write(r.skillFile(name), fmt.Sprintf("---\nname: %s\ndescription: About %[1]s.\n%s\n---\nBody, by mistake with value-of-OPEN.\n", name, frontmatter))
}

func TestWhichCommandsGetASecret(t *testing.T) {
	t.Setenv("UNSUPPLIED", "the host's own")
	look := modeltest.Call("exec", shell(`echo "has" ${OPEN+open} ${GUARDED+guarded} ${UNSUPPLIED+unsupplied} ${UNGRANTED+ungranted} ${UNDECLARED+undeclared}; false`))
	done := modeltest.Say("Done.")
	play := modeltest.Play{
		"load": {
			look, modeltest.Call("review_skill_package", named("open"), "skill", named("ungranted")), look,
			modeltest.Call("skill", named("open"), "skill", named("guarded")), look, done,
		},
		"/guarded go": {look, done, look, done},
		"root":        {delegating("vault", "/guarded go"), done},
	}
	r := newRig(t).serve("anthropic", play.Reply).agent("vault", "open", "guarded")
	r.declaring("open", "required-secrets: [OPEN, UNSUPPLIED, {name: EXTRA, optional: true}]")
	r.declaring("guarded", "required-secrets: [GUARDED]\nsecrets-autonomous: false")
	r.declaring("ungranted", "required-secrets: [UNGRANTED]")
	all := r.open().supplying("OPEN", "GUARDED", "UNGRANTED", "UNDECLARED")
	last := func(task string) string {
		results := toolResults(r.lastRequest(play, task))
		return results[len(results)-1]
	}

	run := r.runUnder("load", "vault", all)
	results := toolResults(r.lastRequest(play, "load"))
	assert.Contains(t, results[0], "\nhas\n", "granted, but not loaded")
	assert.Contains(t, results[3], "\nhas\n", "reviewed, or not granted")
	assert.Contains(t, results[4], "by mistake with [secret:OPEN].")
	assert.Regexp(t, `(?s)\nhas open\n.*UNSUPPLIED.*did not supply.*GUARDED.*operator`, results[6])
	assert.Equal(t, []event.Binding{
		{Name: "OPEN", Skill: "open"}, {Name: "UNSUPPLIED", Skill: "open", Withheld: event.NotSupplied},
		{Name: "GUARDED", Skill: "guarded", Withheld: event.NeedsOperator},
	}, run.Delegations[0].Secrets)
	r.sound(run.ID)

	r.runUnder("root", "", all)
	assert.Contains(t, last("/guarded go"), "\nhas\n", "the root is no operator")

	run = r.runUnder("/guarded go", "vault", all)
	assert.Contains(t, last("/guarded go"), "\nhas guarded\n")
	r.resume(runner.Resumption{Run: run.ID, Message: "Again.", Choices: all})
	assert.Contains(t, last("/guarded go"), "\nhas\n", "an operator's word lasts one turn")
	r.sound(run.ID)
}

func TestAResumeNamesTheSecretsThatItNeeds(t *testing.T) {
	play := modeltest.Play{"work": {
		modeltest.Call("skill", named("open")), modeltest.Call("exec", shell(`echo $OPEN > saved`)),
		modeltest.Call("exec", shell(`cat saved; echo $OPEN`)), modeltest.Say("Done."), modeltest.Say("Again."),
	}}
	ctx, interrupt := context.WithCancel(t.Context())
	var latest model.Request
	r := newRig(t).agent("vault", "open").inProcess(func(req model.Request) (model.Reply, error) {
		if _, step := play.Step(req); step == 2 && ctx.Err() == nil {
			interrupt()
			return model.Reply{}, context.Canceled
		}
		latest = req
		return play.Reply(req)
	})
	r.declaring("open", "required-secrets: [OPEN]")
	job, err := r.open().Start(ctx, asking("work", "vault", r.supplying("OPEN", "SPARE")))
	require.NoError(t, err)
	require.Error(t, job.Do(ctx))

	plan, err := r.Plan(t.Context(), runner.Resumption{Run: job.ID()})
	require.NoError(t, err)
	assert.Equal(t, []string{"OPEN", "SPARE"}, plan.Secrets)
	before := len(r.events(job.ID()))
	_, _, err = r.Resume(t.Context(), runner.Resumption{Run: job.ID(), Choices: r.supplying("SPARE")})
	require.Equal(t, "secret_required", fault.Code(err))
	assert.Contains(t, fault.From(err).Hint, "--secret OPEN,")
	runs, err := host.ForServer(r.App, runner.Settings{Workspace: r.workspace})
	require.NoError(t, err)
	defer runs.Close()
	var unattended error
	require.NoError(t, runs.ResumeInterrupted(t.Context(), func(_ string, err error) { unattended = err }))
	assert.Equal(t, "secret_required", fault.Code(unattended))
	assert.Len(t, r.events(job.ID()), before)

	r.resume(runner.Resumption{Run: job.ID(), Choices: r.supplying("OPEN", "SPARE")})
	assert.Contains(t, toolResults(latest), "[secret:OPEN]\n[secret:OPEN]\n")
	plan, err = r.Plan(t.Context(), runner.Resumption{Run: job.ID(), Message: "More."})
	require.NoError(t, err)
	assert.Equal(t, []string{"OPEN", "SPARE"}, plan.Secrets, "a new turn may meet a value that it never had, and must mask it")
	r.sound(job.ID())
}

// A secret that is an ordinary word turns up in what the log copies, compares and parses.
func TestALaterSecretSpoilsNoRecord(t *testing.T) {
	t.Parallel()
	r := scopedRig(t, modeltest.Play{"work": {
		modeltest.Call("exec", shell("echo postgres; cat /workspace/app.py"), "report_finding", claim("About postgres", "low", "postgres.py", hello)), modeltest.Say("Done."),
		modeltest.Call("report_finding", claim("Again", "medium", "app.py:1", hello)), blocking, modeltest.Say("Done again."),
	}})
	id := r.engaged("scope: {allow: '*.shop.example'}\n" + sideBySide(1)).ID
	secrets, err := secret.New(map[string]string{"WORD": "postgres"})
	require.NoError(t, err)
	job, _, err := r.Resume(t.Context(), runner.Resumption{Run: id, Delegation: "D-001", Message: "More.", Choices: runner.Choices{Secrets: secrets}})
	require.NoError(t, err)
	r.beside(job)
	r.untilBlocked(id, "D-001")
	require.NoError(t, failure(r.Triage(id, "").Judge(t.Context(), []string{"F-001"}, "confirmed", "Seen in postgres.")))
	require.NoError(t, failure(r.Narrow(t.Context(), id, orchestrator.Narrowing{Deny: []string{"postgres.shop.example"}}, event.Author{})))
	r.write(r.outputFile(id, "D-001", "go"), "")

	run := r.awaited(id)
	assert.Equal(t, "Done again.", run.Result)
	require.Len(t, run.Findings, 2)
	assert.Equal(t, "Seen in [secret:WORD].", run.Findings[1].Note)
	assert.Equal(t, []string{"postgres.shop.example"}, run.Scope().Deny)
	r.sound(id)

	_, err = secret.New(map[string]string{"WORD": "secret"})
	assert.ErrorContains(t, err, "cannot be masked")
}
