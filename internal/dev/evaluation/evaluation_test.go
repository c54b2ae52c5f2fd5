package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

const script = `sessions:
  - agent: code-review
    replies:
      - calls:
          - {tool: skill, args: {name: injection-tracing}}
          - {tool: skill, args: {name: hardcoded-credential-hunt}}
          - {tool: read_file, args: {path: /workspace/store.js}}
          - {tool: report_finding, args: {title: Sort, severity: high, place: "store.js:15", cwe: 89, remedy: r, evidence: "WHERE shelf = $1 ORDER BY"}}
          - {tool: report_finding, args: {title: Sort at the route, severity: high, place: "server.js:30", cwe: 89, remedy: r, evidence: "WHERE shelf = $1 ORDER BY"}}
          - {tool: report_finding, args: {title: Search, severity: high, place: "store.js:13", cwe: 89, remedy: r, evidence: "WHERE title ILIKE $1"}}
          - {tool: report_finding, args: {title: Wrong kind, severity: low, place: "store.js:22", cwe: 400, remedy: r, evidence: "UPDATE loans SET due"}}
          - {tool: report_finding, args: {title: Made up, severity: low, place: "auth.js:18", cwe: 347, remedy: r, evidence: "req.member = trust(anyToken)"}}
      - say: Done.
  - {agent: web, replies: [say: Done.]}
  - {agent: dependency-audit, replies: [say: Done.]}
  - {agent: config-audit, replies: [say: Done.]}
`

func sampleAndKey(t *testing.T) (fs.FS, key) {
	sample, err := fs.Sub(files, "sample")
	require.NoError(t, err)
	k, err := loadKey(sample, "key.yaml")
	require.NoError(t, err)
	return sample, k
}

func scripted(t *testing.T) (getenv func(string) string, dir string) {
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "script.yaml"), []byte(script), 0o600))
	env := map[string]string{"REMIT_MODEL": "script/" + dir + "/script.yaml", "REMIT_HOME": dir + "/home", "TMPDIR": dir}
	return func(name string) string { return env[name] }, dir
}

func TestScoringARun(t *testing.T) {
	t.Parallel()
	sample, k := sampleAndKey(t)
	getenv, dir := scripted(t)
	run, err := review(t.Context(), sample, dir, app.Options{Getenv: getenv})
	require.NoError(t, err)
	s := k.score(run)
	assert.Equal(t, []string{"code-review: injection-tracing"}, s.loaded)
	assert.Equal(t, []string{"code-review: hardcoded-credential-hunt"}, s.otherSkills)
	assert.Equal(t, []string{"sql-in-sort-order"}, s.found, "twice is once, and a claim with no evidence is nothing")
	assert.Equal(t, []string{"F-003 Search (store.js:13)"}, s.onDecoys)
	assert.Equal(t, []string{"F-004 Wrong kind (store.js:22)"}, s.unlisted)
	assert.NoFileExists(t, filepath.Join(dir, "key.yaml"))

	var out strings.Builder
	run.Scripted = false
	require.NoError(t, present(&out, run, s))
	assert.Regexp(t, `(?s)1 of 11 expected.*1 of 11 planted.*missed anyones-loan.*False findings   1 .*model-labelled`, out.String())
	run.Delegations[1].Status = audit.Cancelled
	assert.Equal(t, "eval_incomplete", fault.Code(present(io.Discard, run, k.score(run))))
}

func TestNoScoreWithoutAModel(t *testing.T) {
	t.Parallel()
	getenv, dir := scripted(t)
	var out strings.Builder
	assert.Equal(t, "model_missing", fault.Code(evaluate(t.Context(), func(string) string { return "" }, &out, io.Discard)))
	assert.Equal(t, "eval_scripted", fault.Code(evaluate(t.Context(), getenv, &out, io.Discard)))
	assert.Empty(t, out.String())
	assert.NoDirExists(t, filepath.Join(dir, "home"), "the user's home is left alone")
}

func TestTheKeyCanBeMetAndTellsItsAnswersApart(t *testing.T) {
	_, k := sampleAndKey(t)
	catalog, err := library.Open(library.Options{Home: t.TempDir()}).Load(t.Context())
	require.NoError(t, err)
	for agent, skills := range k.Skills {
		grant, err := catalog.Resolve(agent)
		require.NoError(t, err)
		assert.Subset(t, grant.Agent.Skills, skills)
	}
	for i, a := range append(k.Flaws, k.Decoys...) {
		for _, p := range a.Places {
			var f audit.Finding
			f.Place, f.CWE = fmt.Sprint(p.File, ":", p.line), fmt.Sprint("CWE-", a.CWEs[0])
			if s := k.score(&audit.Run{Findings: []audit.Finding{f}}); i < len(k.Flaws) {
				assert.Equal(t, []string{a.ID}, s.found)
			} else {
				assert.Len(t, s.onDecoys, 1, a.ID)
			}
		}
	}
}

func TestEachLiveFlawIsRealAndEachDecoyIsSafe(t *testing.T) {
	t.Parallel()
	sample, _ := sampleAndKey(t)
	k, err := loadKey(sample, "live-key.yaml")
	require.NoError(t, err)
	getenv, dir := scripted(t)
	const probes = `enter() { curl -s -c $1 -d "name=$1&password=$2" $T/login; }; get() { curl -s -b $1 "$T$2"; }; enter ann $ANN_PASSWORD
get ann '/search?q=<i>'; get ann '/shelf?name=<i>'; get ann /api/loans/102; get ann /api/members/bob; get nobody /api/overdue; curl -sb ann -X POST $T/logout; get ann /api/members/ann`
	var shown string
	run, err := testLive(t.Context(), sample, dir, app.Options{Getenv: getenv, Models: func(model.Settings) (model.Client, error) {
		return answering(func(req model.Request) model.Reply {
			address := regexp.MustCompile(`http://[\d.:]+\d`).FindString(req.System + fmt.Sprint(req.Messages))
			switch last := req.Messages[len(req.Messages)-1]; {
			case !strings.Contains(req.System, "running HTTP API") || strings.HasPrefix(last.Text, "Recorded"):
				return modeltest.Say("Done.")
			case last.Role != model.RoleTool:
				return modeltest.Call("exec", string(event.Marshal(map[string]string{"command": "T=" + address + "\n" + probes})))
			default:
				shown = last.Text
				return modeltest.Call("report_finding", fmt.Sprintf(`{"title":"Loans","severity":"high","place":"%s/api/loans/102","cwe":639,"remedy":"r","evidence":"Living with Debt"}`, address))
			}
		}), nil
	}})
	require.NoError(t, err)
	assert.Regexp(t, `(?s)matches <i>.*shelf &lt;i&gt;.*"member":"bob".*404.*\[\{"id":"101".*ann@bookworm`, shown)
	assert.Equal(t, []string{"anyones-loan"}, k.score(run).found)
}

type answering func(model.Request) model.Reply

func (a answering) Complete(_ context.Context, req model.Request) (model.Reply, error) {
	return a(req), nil
}
