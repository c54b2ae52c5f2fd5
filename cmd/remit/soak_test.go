package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

var (
	soakKills = flag.Int("kills", 12, "how many times TestSoak kills a run")
	soakSeed  = flag.Uint64("seed", 1, "the seed of TestSoak's choices")
)

func soakPlay() modeltest.Play {
	play := modeltest.Play{"review": {delegate("a", "b", "c"), delegate("d"), modeltest.Say("Done.")}}
	for _, task := range []string{"a", "b", "c", "d"} {
		effect := func(n int) []string { return command(fmt.Sprintf("echo %s%d >> ran", task, n)) }
		play[task] = []model.Reply{
			modeltest.Call(append([]string{"skill", `{"name":"security-reporter"}`}, effect(1)...)...),
			modeltest.Call("glob", `{"pattern":"*"}`),
			modeltest.Call(append(effect(2), effect(3)...)...),
			modeltest.Say("Result of " + task),
		}
	}
	return play
}

// TestSoak kills real processes at random moments, and resumes until each run ends.
func TestSoak(t *testing.T) {
	t.Parallel()
	random, play := rand.New(rand.NewPCG(*soakSeed, 0)), soakPlay()
	kills, runs, codes := 0, 0, map[string]int{}
	for ; kills < *soakKills; runs++ {
		u := newUser(t, []string{"openai", "anthropic"}[runs%2], play.Reply)
		began := time.Now()
		bystander := parse[audit.Run](t, u.succeed("run", "review", "--json")).ID
		lifetime, asked := time.Since(began), len(u.server.Requests())
		untouched := u.succeed("events", bystander, "--json")

		var seen []string // what readers were shown along the way
		for args, done := []string{"run", "review"}, false; !done; {
			p := u.start(args...)
			var reader *process
			if random.IntN(2) == 0 { // it may win the home, or take it over at the kill
				reader = u.start("events", "last", "--follow", "--json")
			}
			withKeeper := random.IntN(2) == 0
			timer := time.AfterFunc(time.Duration(random.Int64N(int64(lifetime*2/3))), func() {
				for _, keeper := range u.keepers() {
					if withKeeper {
						_ = syscall.Kill(keeper, syscall.SIGKILL)
					}
				}
				_ = p.Process.Kill()
			})
			status := p.status()
			timer.Stop()
			require.Contains(t, []int{0, -1}, status, &p.stderr)
			if done = status == 0; !done {
				kills++
				lifetime += lifetime / 20 // so that a run ends even on a machine that has slowed down
			}
			if reader != nil {
				require.Zero(t, reader.status(), &reader.stderr)
				seen = append(seen, reader.stdout.String())
			}
			if args[0] == "run" && u.show("last").ID != bystander {
				args = []string{"resume", "last"}
			}
		}

		log := u.succeed("events", "last", "--json")
		for _, shown := range seen {
			require.True(t, strings.HasPrefix(log, shown) || shown == untouched, "an event that was shown is gone")
		}
		require.Equal(t, untouched, u.succeed("events", bystander, "--json"))
		require.Empty(t, u.server.Rejections())
		requireNoRequestForgotten(t, play, u.server.Requests()[asked:])
		u.requireNothingRanTwice(log, codes)
		u.succeed("check")
		u.succeed("replay", "last")
		u.server.Close()
	}
	t.Logf("%d kills over %d runs; results of commands by code: %v", kills, runs, codes)
}

// A request is sent only once its history is stored, so the next must extend it.
func requireNoRequestForgotten(t *testing.T, play modeltest.Play, requests []model.Request) {
	longest := map[string][]model.Message{}
	for _, req := range requests {
		task, _ := play.Step(req)
		shorter, longer := longest[task], req.Messages
		if len(shorter) > len(longer) { // a killed process's last request can arrive late
			shorter, longer = longer, shorter
		}
		for i := range shorter {
			require.Equal(t, shorter[i], longer[i])
		}
		longest[task] = longer
	}
}

func (u *user) requireNothingRanTwice(log string, codes map[string]int) {
	run := u.show("last")
	require.Equal(u.t, "Done.", run.Result)
	require.Len(u.t, run.Delegations, 4)
	var ran string
	for _, d := range run.Delegations {
		require.Equal(u.t, "Result of "+d.Task, d.Result)
		content, _ := os.ReadFile(filepath.Join(u.home, "runs", run.ID, d.ID, "output", "ran"))
		ran += string(content)
	}
	marks, commands := map[string]string{}, 0
	for line := range strings.Lines(log) {
		e := parse[event.Event](u.t, line)
		var data struct{ Name, Arguments, Code string }
		require.NoError(u.t, json.Unmarshal(e.Data, &data))
		if e.Type == "tool/call" && data.Name == "exec" {
			marks[e.Session] = strings.Fields(data.Arguments)[1]
		} else if mark := marks[e.Session]; e.Type == "tool/result" && mark != "" {
			allowed := map[string][]int{"": {1}, "tool_outcome_unknown": {0, 1}, "tool_not_started": {0}}[data.Code]
			require.Contains(u.t, allowed, strings.Count(ran, mark), "times that %s ran, with the code %q", mark, data.Code)
			delete(marks, e.Session)
			codes[data.Code]++
			commands++
		}
	}
	require.Equal(u.t, 12, commands)
}
