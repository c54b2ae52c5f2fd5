package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

var fixturesTo = flag.String("fixtures", "", "the folder of fixtures/ to which TestWriteFixtures writes")

const flawedLine = `query = "SELECT * FROM orders WHERE id = " + order_id`

// shopKeeper has the shop, the engagement and the model with which the fixtures were written.
func shopKeeper(t *testing.T, dir, fixtures string) *user {
	play := modeltest.Play{
		"Review the queries.": {
			modeltest.Call(command(`cat "$WORKSPACE/db.py" | tee seen.txt`)...),
			modeltest.Call("report_finding", `{"title":"SQL injection","severity":"high","place":"db.py:1","remedy":"Bind the id.","evidence":"SELECT * FROM orders WHERE id ="}`),
			modeltest.Say("One injection."),
		},
		"Write up the findings.": {modeltest.Say("Bind the order's id.")},
		"Check the orders.":      {delegate("Read the notes.", "Wait for the shop."), modeltest.Say("Both are done.")},
		"Read the notes.":        {modeltest.Say("No notes.")},
		"Wait for the shop.": {
			modeltest.Call("skill", `{"name":"order-checks"}`),
			modeltest.Call(command("touch started; sleep 600")...),
			modeltest.Call(command(`ls; cat "$SKILLS/order-checks/SKILL.md"`)...),
			modeltest.Say("Waited."),
		},
	}
	u := newUser(t, "openai", func(req model.Request) (model.Reply, error) {
		replies := 0
		for _, m := range req.Messages {
			if m.Role == model.RoleAssistant {
				replies++
			}
		}
		for _, m := range req.Messages {
			if m.Text == "Once more." {
				return modeltest.Say("Still one injection."), nil
			}
		}
		for _, m := range req.Messages {
			for task, script := range play {
				if m.Role == model.RoleUser && strings.HasPrefix(m.Text, task) && replies < len(script) {
					return script[replies], nil
				}
			}
		}
		return modeltest.Say("No reply was written for this."), nil
	})
	u.home, u.workspace = filepath.Join(dir, "home"), filepath.Join(dir, "shop")
	write(t, filepath.Join(u.workspace, "db.py"), flawedLine+"\n")
	write(t, filepath.Join(dir, "engagement.yaml"), doctest.Read(t, filepath.Join("fixtures", fixtures, "engagement.yaml")))
	return u
}

func tar(t *testing.T, args ...string) {
	out, err := exec.CommandContext(t.Context(), "tar", args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// TestWriteFixtures is "./task fixtures".
func TestWriteFixtures(t *testing.T) {
	if *fixturesTo == "" {
		t.Skip("writes to fixtures/, and only with -fixtures")
	}
	const dir = "/tmp/remit-fixture" // the log holds this path
	require.NoError(t, os.Mkdir(dir, 0o755))
	defer func() { assert.NoError(t, os.RemoveAll(dir)) }()
	u, to := shopKeeper(t, dir, *fixturesTo), doctest.Path(t, filepath.Join("fixtures", *fixturesTo))
	write(t, filepath.Join(u.home, "skills", "order-checks", "SKILL.md"), "---\nname: order-checks\ndescription: Checks orders.\n---\nCount the orders twice.\n")
	u.succeed("agents", "grant", "web", "order-checks")
	u.succeed("run", "-f", "../engagement.yaml")
	u.succeed("findings", "confirm", "last", "F-001")
	u.succeed("export", "last", "-o", filepath.Join(to, "export.zip"))
	run := u.start("run", "Check the orders.", "--workers", "1")
	u.awaitFile("D-002/output/started")
	require.NoError(t, run.Process.Signal(os.Interrupt))
	require.Equal(t, 130, run.status(), run.stderr.String())
	tar(t, "-czf", filepath.Join(to, "home.tar.gz"), "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--exclude=home/cache", "--exclude=home/tmp", "-C", dir, "home")
}

// TestWhatEachFormatWroteStillWorks must pass, with their files as they are, in every later release.
func TestWhatEachFormatWroteStillWorks(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"format1", "format2"} {
		t.Run(format, func(t *testing.T) { stillWorks(t, format) })
	}
}

func stillWorks(t *testing.T, format string) {
	t.Parallel()
	export := doctest.Path(t, "fixtures/"+format+"/export.zip")
	keeper := func(t *testing.T) (*user, func(...string) string) {
		t.Parallel()
		u := shopKeeper(t, t.TempDir(), format)
		return u, func(args ...string) string {
			got := u.in(u.home, args...)
			require.Zero(t, got.status, "%s: %s", args, got.stderr)
			return got.stdout
		}
	}
	newTurn := func(t *testing.T, u *user, run string) {
		u.succeed("resume", run, "D-001", "--message", "Once more.", "--workspace", u.workspace)
		after := u.show(run)
		assert.Equal(t, "Still one injection.", after.Delegations[0].Result)
		assert.Equal(t, []string{"injection-tracing"}, after.Delegations[0].LoadedSkills)
		assert.Equal(t, "confirmed", after.Findings[0].Status)
	}

	t.Run("home", func(t *testing.T) {
		u, remit := keeper(t)
		tar(t, "-xzf", doctest.Path(t, "fixtures/"+format+"/home.tar.gz"), "--no-same-owner", "-C", filepath.Dir(u.home))
		runs := parse[[]audit.Run](t, remit("ls", "--json"))
		require.Len(t, runs, 2)
		interrupted, completed := runs[0], runs[1]
		require.EqualValues(t, "interrupted", interrupted.Status)
		require.EqualValues(t, "completed", completed.Status)
		assert.Contains(t, remit("verify", completed.ID), "verified and sealed")
		assert.Contains(t, remit("replay", completed.ID), "4 of 4 requests rebuilt exactly")

		require.NoError(t, os.RemoveAll(filepath.Join(u.home, "skills")))
		remit("resume", interrupted.ID, "--workspace", u.workspace)
		assert.Equal(t, "Both are done.", u.show(interrupted.ID).Result)
		events := remit("events", interrupted.ID, "--json")
		assert.Contains(t, events, `"code":"tool_outcome_unknown"`)
		assert.Contains(t, remit("replay", interrupted.ID, "--at", "6", "--json"), `started\n---\nname: order-checks`, "the output so far and the frozen skill are mounted again")
		assert.Contains(t, remit("replay", interrupted.ID), "7 of 7 requests rebuilt exactly")
		newTurn(t, u, completed.ID)
		remit("check")
	})
	t.Run("export", func(t *testing.T) {
		u, remit := keeper(t)
		assert.Contains(t, remit("verify", export), "verified and sealed")
		assert.Contains(t, remit("replay", export), "4 of 4 requests rebuilt exactly")
		remit("import", export)
		newTurn(t, u, "last")
	})
	t.Run("engagement", func(t *testing.T) {
		u, remit := keeper(t)
		remit("run", "-f", filepath.Join(u.workspace, "../engagement.yaml"))
		run := u.show("last")
		assert.Contains(t, run.Result, "Bind the order's id.")
		assert.Len(t, run.Findings, 1)
	})
}
