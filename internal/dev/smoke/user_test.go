package smoke

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
)

// A user runs the built program in a home of their own.
type user struct {
	target
	home, workspace string
}

func newUser(t *testing.T, to target) *user {
	t.Helper()
	u := &user{target: to, home: filepath.Join(t.ArtifactDir(), "home"), workspace: *workspace}
	if u.workspace == "" {
		u.workspace = parse[struct{ Dir string }](t, output(t, exec.Command("go", "mod", "download", "-json", "github.com/google/uuid"))).Dir
	}
	write(t, filepath.Join(u.home, "config.yaml"), to.config)
	write(t, filepath.Join(u.home, "agents", "reader.yaml"), "description: Reads files, and answers questions about them.\n")
	return u
}

func (u *user) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), *remit, append(args, "--json")...)
	cmd.Dir = u.workspace
	cmd.Env = slices.Concat(u.env, []string{
		"PATH=" + os.Getenv("PATH"), "REMIT_HOME=" + u.home, "REMIT_MODEL=" + u.model, "REMIT_SERVER=", "AWS_EC2_METADATA_DISABLED=true",
	})
	return cmd
}

// answer returns what a command prints, even if its work failed.
func answer[T any](t *testing.T, u *user, args ...string) T {
	t.Helper()
	cmd := u.command(t, args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	require.NotEmpty(t, out, "remit %s: %v", args[0], err)
	return parse[T](t, string(out))
}

// complete runs a command that must leave its run completed.
func (u *user) complete(t *testing.T, args ...string) audit.Run {
	t.Helper()
	run := answer[audit.Run](t, u, args...)
	require.Equal(t, audit.Completed, run.Status, "%+v", run.Error)
	return run
}

func (u *user) events(t *testing.T, run string) (all []event.Event) {
	t.Helper()
	for line := range strings.Lines(output(t, u.command(t, "events", run))) {
		all = append(all, parse[event.Event](t, line))
	}
	return all
}

// only returns the data of those events that are of type T.
func only[T event.Data](t *testing.T, events []event.Event) (all []T) {
	t.Helper()
	for _, e := range events {
		data, err := e.Decode(nil)
		require.NoError(t, err)
		if d, ok := data.(T); ok {
			all = append(all, d)
		}
	}
	return all
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return string(out)
}

func parse[T any](t *testing.T, text string) (v T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(data)
}

func write(t *testing.T, file, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
}
