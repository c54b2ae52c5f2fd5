package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/library"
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
          - {tool: report_finding, args: {title: Made up, severity: low, place: "auth.js:18", cwe: 347, remedy: r, evidence: "req.member = jwt.decode(token)"}}
      - say: Done.
  - {agent: web, replies: [say: Done.]}
  - {agent: dependency-audit, replies: [say: Done.]}
  - {agent: config-audit, replies: [say: Done.]}
`

func sampleAndKey(t *testing.T) (fs.FS, key) {
	sample, err := fs.Sub(files, "sample")
	require.NoError(t, err)
	k, err := loadKey(sample)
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
