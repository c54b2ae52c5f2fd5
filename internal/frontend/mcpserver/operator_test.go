package mcpserver

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/runner"
)

// An operator's activation releases secrets and overrules allowed-tools, so no model may pass for one.
func TestAClientsMessageIsAModelsInAnyRun(t *testing.T) {
	a := newHome(t)
	p := connect(t, a, "http", access.Local)
	job, err := runner.New(a, runner.Settings{Workspace: t.TempDir()}).Start(t.Context(), runner.Request{Objective: "hold", Agent: "reader"})
	require.NoError(t, err)
	done := make(chan error, 1)
	go func() { done <- job.Do(t.Context()) }()
	output := filepath.Join(a.Folder(job.ID()), "D-001", "output")
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(output, "started"))
		return err == nil
	}, time.Minute, 5*time.Millisecond)

	message := fmt.Sprintf(`{"run":%q,"delegation":"D-001","text":"/alpha"}`, job.ID())
	call[report](p, "message", message) // to one at work
	require.NoError(t, os.WriteFile(filepath.Join(output, "go"), nil, 0o644))
	require.NoError(t, <-done)
	call[report](p, "message", message) // to one that has ended

	run, err := runner.New(a, runner.Settings{}).Await(t.Context(), job.ID(), nil, nil)
	require.NoError(t, err)
	require.Len(t, run.Delegations[0].SkillCalls, 2)
	for _, c := range run.Delegations[0].SkillCalls {
		assert.False(t, c.Operator)
	}
}
