package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
)

// TestTheTutorial types each of its commands, with its site on a free port.
func TestTheTutorial(t *testing.T) {
	t.Parallel()
	u := newUser(t, "openai", nil)
	require.NoError(t, os.CopyFS(u.workspace, os.DirFS("../../examples/tutorial")))
	site := exec.CommandContext(t.Context(), "python3", "serve.py", "0")
	site.Dir, u.env = u.workspace, append(u.env, "ANN_PASSWORD=tulips-in-march")
	said, err := site.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, site.Start())
	t.Cleanup(func() { _ = site.Wait() })
	var address string
	_, err = fmt.Fscanf(said, "Serving on %s\n", &address)
	require.NoError(t, err)
	ports := strings.NewReplacer("127.0.0.1:8765", address)
	for _, name := range []string{"engagement.yaml", "replies.yaml"} {
		text, err := os.ReadFile(filepath.Join(u.workspace, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(u.workspace, name), []byte(ports.Replace(string(text))), 0o644))
	}

	page, err := os.ReadFile("../../docs/tutorial.md")
	require.NoError(t, err)
	var run *process
	var printed string
	for _, line := range regexp.MustCompile(`(?m)^remit .*$`).FindAllString(string(page), -1) {
		if line == "remit run -f engagement.yaml --secret ANN_PASSWORD" {
			run = u.start(strings.Fields(line)[1:]...)
			require.Eventually(t, func() bool { return strings.Contains(u.succeed("ls"), "waiting") }, 2*time.Minute, 50*time.Millisecond)
			continue
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", strings.Replace(line, "FINGERPRINT", regexp.MustCompile(`[0-9a-f]{64}`).FindString(printed), 1))
		cmd.Dir, cmd.Env = u.workspace, u.command().Env
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s", line, out)
		if printed = string(out); strings.HasPrefix(line, "remit approve") {
			require.Zero(t, run.status(), run.stderr.String())
		}
	}
	assert.Contains(t, printed, "verified and sealed")
	assert.Contains(t, printed, "the pinned key")
	assert.Contains(t, run.stderr.String(), "waits for approval")
	assert.Regexp(t, `(?s)200 +GET.*refused +GET.*/reset.*303 +POST.*/login.*200 +GET.*/backups/`, u.succeed("requests", "record.zip"))
	done := u.show("last")
	assert.Equal(t, audit.Approved, done.Delegations[0].Approvals[0].Verdict)
	assert.Equal(t, "confirmed", done.Findings[0].Status)
	report, err := os.ReadFile(filepath.Join(u.workspace, "report.html"))
	require.NoError(t, err)
	assert.Contains(t, string(report), "orders.csv")
}
