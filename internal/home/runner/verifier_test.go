package runner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/runner"
)

// secondVerifier runs the script that was written from docs/format.md alone.
func secondVerifier(t *testing.T, export []byte, args ...string) (string, error) {
	file := filepath.Join(t.TempDir(), "export.zip")
	require.NoError(t, os.WriteFile(file, export, 0o600))
	out, err := exec.CommandContext(t.Context(), "python3", append([]string{"-I", "../../../tools/verify_export.py", file}, args...)...).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func TestTheFormatDocumentIsEnoughToVerifyAnExport(t *testing.T) {
	t.Parallel()
	r := smallRig(t)
	key, err := r.Fingerprint()
	require.NoError(t, err)
	accepts := func(id, state string) {
		v, err := audit.Verify(t.Context(), r.Record(id))
		require.NoError(t, err)
		out, err := secondVerifier(t, exported(t, r, id), key)
		require.NoError(t, err, out)
		assert.Equal(t, strings.Join([]string{"ok", id, state, strconv.Itoa(v.Events), key}, " "), out)
	}

	id := r.run(strings.Repeat("A large objective. ", 20_000), "reader").ID
	require.Equal(t, audit.Failed, r.view(id).Status)
	accepts(id, "sealed")
	id = r.run("review", "").ID
	accepts(id, "sealed")
	accepts(r.resume(runner.Resumption{Run: id, Message: "More."}).ID, "sealed")

	job, err := r.Start(t.Context(), asking("review", "", runner.Choices{Workspace: r.workspace}))
	require.NoError(t, err)
	require.NoError(t, job.Abandon(t.Context()))
	accepts(job.ID(), "open")
	_, err = r.Stop(t.Context(), job.ID(), "")
	require.NoError(t, err)
	accepts(job.ID(), "sealed")

	report, err := r.Import(t.Context(), "../../../fixtures/legacy")
	require.NoError(t, err)
	require.NotEmpty(t, report.Runs)
	for _, run := range report.Runs {
		accepts(run.ID, "sealed")
	}

	content := exported(t, r, id)
	out, err := secondVerifier(t, content, strings.Repeat("0", 64))
	assert.Error(t, err, out)
	for name, c := range alterations {
		m := unzipped(t, content)
		c.alter(m)
		out, err := secondVerifier(t, m.zipped(t))
		assert.Error(t, err, name)
		assert.Regexp(t, "^invalid: [^\n]+$", out, name)
	}
}
