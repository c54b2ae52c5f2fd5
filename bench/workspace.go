package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

const workspaceFiles = 100_000

// Each matches in one file of a thousand.
var patterns = []string{`executeQuery`, `(?i)EXECUTEQUERY`, `(executeQuery|rawSelect)\(\w+`}

// workspace times the real program's start, and its grep, in a git repository that it has seen before.
func (b *bench) workspace(ctx context.Context) error {
	small, err := b.folder()
	if err != nil {
		return err
	}
	large, err := b.folder()
	if err = errors.Join(err, prepare(small), grant(large, nil), writeSource(workspaceIn(large)), syncDisk(b.dir)); err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // a file that has just changed is read at each start
	calls := []model.Reply{modeltest.Call("read_file", `{"path":"/workspace/m0/p0/f0.go"}`)}
	for _, pattern := range patterns {
		arguments, _ := json.Marshal(map[string]string{"pattern": pattern})
		calls = append(calls, modeltest.Call("grep", string(arguments)))
	}
	run := func(dir string, calls []model.Reply) (played, error) {
		return play(ctx, b.remit, dir, calls, "run", "Search.", "--agent", agentName, "--workspace", workspaceIn(dir))
	}
	all := samples{}
	for round := range b.rounds + 1 {
		empty, err := run(small, nil)
		if err != nil {
			return err
		}
		full, err := run(large, calls)
		if err != nil {
			return err
		}
		found := figures{"empty": empty.waits[0], "full": full.waits[0], "read": full.waits[1]}
		if found["git"], err = timed(exec.CommandContext(ctx, "git", "-C", workspaceIn(large), "status", "--short")); err != nil {
			return err
		}
		for i, pattern := range patterns {
			if n := strings.Count(full.results[i+1], "executeQuery"); n != workspaceFiles/1000 {
				return fmt.Errorf("grep found %d lines: %.300s", n, full.results[i+1])
			}
			found[pattern] = full.waits[i+2]
			if found["rg"+pattern], err = timed(exec.CommandContext(ctx, "rg", "--hidden", "--glob=!.git", "-n", pattern, workspaceIn(large))); err != nil {
				return err
			}
		}
		if round == 0 {
			show("to the first request, never seen before, ms", full.waits[:1])
		} else {
			all.add("", found)
		}
	}
	show("to the first request with one file, ms", all["empty"])
	show("with 100,000, seen before, ms", all["full"])
	atMost("ratio", all["full"].over(all["empty"]), 3)
	show("git status, ms", all["git"])
	show("the first read_file, which looks for credential files, ms", all["read"])
	for _, pattern := range patterns {
		show("grep "+pattern+", ms", all[pattern])
		show("ripgrep, ms", all["rg"+pattern])
		atMost("ratio", all[pattern].over(all["rg"+pattern]), 2)
	}
	return nil
}

// writeSource commits files of about 3 kB, twenty to a folder.
func writeSource(dir string) error {
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields("user order session request value result handler config client error index buffer")
	for n := range workspaceFiles {
		var text strings.Builder
		for range 70 {
			word := func() string { return words[random.IntN(len(words))] }
			fmt.Fprintf(&text, "\t%s, err := %s.Load%s(ctx, %d)\n", word(), word(), word(), random.IntN(1000))
		}
		if n%1000 == 0 {
			text.WriteString("\tdb.executeQuery(text)\n")
		}
		if err := writeFile(filepath.Join(dir, fmt.Sprintf("m%d/p%d/f%d.go", n/1000, n/20%50, n%20)), text.String(), 0o644); err != nil {
			return err
		}
	}
	git := func(args ...string) error {
		return command("git", append([]string{"-C", dir, "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", "-c", "core.bigFileThreshold=1", "-c", "core.compression=1"}, args...)...)
	}
	return errors.Join(git("init"), git("add", "."), git("commit", "-qm", "Source"))
}

// prompt counts what Remit adds to a worker's first request: all but the task.
func (b *bench) prompt(ctx context.Context) error {
	for _, agent := range []string{agentName, "code-review"} {
		dir, err := b.folder()
		if err = errors.Join(err, prepare(dir)); err != nil {
			return err
		}
		p, err := play(ctx, b.remit, dir, nil, "run", ".", "--agent", agent, "--workspace", workspaceIn(dir))
		if err != nil {
			return err
		}
		text := p.first.System
		for _, m := range p.first.Messages {
			text += m.Text
		}
		tools, _ := json.Marshal(p.first.Tools)
		show(agent+": bytes of prompt", sample{float64(len(text))})
		show(fmt.Sprintf("%s: bytes of %d tools", agent, len(p.first.Tools)), sample{float64(len(tools))})
		if b.profiles != "" {
			if err := writeFile(filepath.Join(b.profiles, agent+".txt"), text+string(tools), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}
