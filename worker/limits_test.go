package worker

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/external/mcpclient"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

func TestJustPastEachLimit(t *testing.T) {
	const search = `{"name":"s0","query":"needle"}`
	filler := func(n int) string { return strings.Repeat("x", n) }
	doctest.Limits{
		"A skill's resource that a model reads †": {Exact: true, Try: skillOf(`{"name":"s0","resource":"0"}`, func(n int) memoryFolder {
			return folderOf("Look.", filler(n))
		})},
		"A `SKILL.md` that a worker loads †": {Try: loweredSkillFile},
		"A bundle that a worker loads †": {Try: skillOf(`{"name":"s0"}`, func(n int) memoryFolder {
			return folderOf("Look.", filler(n-len(folderOf("Look.")[0].Content)))
		})},
		"Findings of a session": {Exact: true, Try: findingsOf},

		"Characters of one skill's instructions †": {Exact: true, Try: skillOf(`{"name":"s0"}`, func(n int) memoryFolder { return folderOf(filler(n)) })},
		"Characters of a page of a resource †": {Exact: true, Try: skillOf(`{"name":"s0","resource":"0"}`, func(n int) memoryFolder {
			return folderOf("Look.", filler(n))
		})},
		"Files that a skill's `query` searches †": {Exact: true, Try: skillOf(search, func(n int) memoryFolder {
			return folderOf("Look.", slices.Repeat([]string{"x"}, n-1)...)
		})},
		"The size of such a file †": {Exact: true, Try: skillOf(search, func(n int) memoryFolder { return folderOf("Look.", filler(n)) })},
		"The lines that it finds †": {Exact: true, Try: skillOf(search, func(n int) memoryFolder { return folderOf("Look.", strings.Repeat("needle\n", n)) })},
		"Skills in a catalog †":     {Exact: true, Try: catalogOf(func(n int) (int, string) { return n, "Big." })},
		"Characters of a catalog †": {Exact: true, Try: catalogOf(func(n int) (int, string) { return 1, filler(n - len("- s0: \n")) })},

		"Skills that `describe_skill` describes": {Exact: true, Try: describedOf},

		"Characters of an MCP tool's result": {Exact: true, Try: resultOf},
		"Files of `/output`":                 {Try: outputFiles},
		"A worker's cache between turns †":   {Try: fullCache},
	}.Test(t)
}

// memoryFolder gives the same bundle for every skill.
type memoryFolder bundle.Bundle

func (memoryFolder) Unpack() error                                { return nil }
func (f memoryFolder) Load(manifest.Entry) (bundle.Bundle, error) { return bundle.Bundle(f), nil }

// folderOf is the skill s0, whose other files are named by their numbers.
func folderOf(body string, files ...string) memoryFolder {
	f := memoryFolder{{Path: "SKILL.md", Content: []byte("---\nname: s0\ndescription: Big.\n---\n" + body)}}
	for i, content := range files {
		f = append(f, bundle.File{Path: fmt.Sprint(i), Content: []byte(content)})
	}
	slices.SortFunc(f, func(a, b bundle.File) int { return strings.Compare(a.Path, b.Path) })
	return f
}

func providerOf(t *testing.T, rules skill.Rules, folder memoryFolder, skills int, description string) *provider {
	snapshot := &manifest.Snapshot{Profile: manifest.Profile{Tools: tool.WorkerSchemas(), SkillUse: rules}}
	for i := range skills {
		snapshot.Manifest.Skills = append(snapshot.Manifest.Skills, manifest.Entry{Name: fmt.Sprint("s", i), Description: description})
	}
	p, err := mountProvider(snapshot, folder, t.TempDir(), session.New(model.Request{}))
	require.NoError(t, err)
	return p
}

func calling(t *testing.T, called tool.Tool, arguments string) doctest.Step {
	return func(ctx context.Context) string {
		result, err := called.Run(ctx, tool.Call{Arguments: arguments})
		require.NoError(t, err)
		return result.Text
	}
}

func skillOf(arguments string, folder func(n int) memoryFolder) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		return calling(t, providerOf(t, skill.Rules{}, folder(n), 1, "Big.").tool(), arguments)
	}
}

// loweredSkillFile checks the default, and goes past a lower one: the library has the same limit, so it freezes no such skill.
func loweredSkillFile(t *testing.T, n int) doctest.Step {
	assert.Equal(t, n-1, skill.Rules{}.Complete(0).SkillFileBytes)
	folder := folderOf("Look.")
	return calling(t, providerOf(t, skill.Rules{SkillFileBytes: len(folder[0].Content) - 1}, folder, 1, "Big.").tool(), `{"name":"s0"}`)
}

func catalogOf(shape func(n int) (skills int, description string)) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		skills, description := shape(n)
		p := providerOf(t, skill.Rules{}, nil, skills, description)
		return func(context.Context) string { return p.catalog()[0].Text }
	}
}

func describedOf(t *testing.T, n int) doctest.Step {
	describe := calling(t, providerOf(t, skill.Rules{}, folderOf("Look."), n, "Big.").describeTool(), `{"query":"+s"}`)
	return func(ctx context.Context) string {
		if said := describe(ctx); !strings.HasSuffix(said, listing(fmt.Sprint("s", n-1), "")) {
			return said
		}
		return "A search by prefix only names the rest"
	}
}

// findingsOf puts all but the last into the log at once.
func findingsOf(t *testing.T, n int) doctest.Step {
	b := newBench(t)
	history := []event.Data{event.ToolCall{Name: tool.Exec}, event.ToolResult{Call: 1, Text: "SELECT * FROM orders"}}
	for range n - 1 {
		history = append(history, event.FindingReported{})
	}
	journal := b.Log.Session(b.work.Run, b.work.Session)
	require.NoError(t, journal.Append(t.Context(), history...))
	found := newBook(b.Log, b.work.Run)
	found.of(b.work.Session).delegation = "D-001"
	f := findings{turn: &turn{work: b.work, vault: b.Log.Vault(b.work.Run), pool: newPool(Options{Log: b.Log}, t.TempDir()), shared: &run{book: found}}}
	var err error
	f.host.Sandbox, err = sandbox.New(t.Context(), "none", sandbox.Limits{})
	require.NoError(t, err)
	return func(ctx context.Context) string {
		result, err := f.tools()[0].Run(ctx, tool.Call{
			Seq: 1, Arguments: `{"title":"Flaw","severity":"low","place":"the database","remedy":"Mend it.","cite":["exec"]}`,
			Append: func(data ...event.Data) (uint64, error) { return 0, journal.Append(ctx, data...) },
		})
		require.NoError(t, err)
		return result.Text
	}
}

func turnOf(t *testing.T) *turn {
	b := newBench(t)
	hold := b.Log.Hold()
	t.Cleanup(hold.Release)
	return &turn{hold: hold, vault: b.Log.Vault(b.work.Run), pool: newPool(Options{Log: b.Log}, t.TempDir())}
}

func resultOf(t *testing.T, n int) doctest.Step {
	s := &server{outside: &outside{store: turnOf(t).store}}
	return func(ctx context.Context) string {
		result, err := s.result(ctx, mcpclient.Result{Text: strings.Repeat("é", n)})
		require.NoError(t, err)
		return result.Text
	}
}

func outputFiles(t *testing.T, n int) doctest.Step {
	turn, dir := turnOf(t), t.TempDir()
	doctest.Files(t, dir, n)
	return func(ctx context.Context) string {
		folder, err := turn.openOutput(ctx, earlierOutput{}, dir, t.TempDir())
		require.NoError(t, err)
		out, err := folder.end(ctx, func(...event.Data) uint64 { return 0 })
		require.NoError(t, err)
		assert.Len(t, out.Files, n-1)
		return strings.Join(out.Skipped, "\n")
	}
}

// fullCache finds the default in the list of flags, which is held to the command.
func fullCache(t *testing.T, n int) doctest.Step {
	assert.Regexp(t, fmt.Sprintf("`--cache.* %dGiB ", n>>30), doctest.Read(t, "docs/commands.md"))
	c, err := openCache(t.TempDir(), int64(n-1))
	require.NoError(t, err)
	t.Cleanup(c.close)
	return func(context.Context) string {
		var paths []string
		for i, name := range []string{"older", "newer"} {
			e, unpin := c.pin(workspacesFolder, name)
			require.NoError(t, os.WriteFile(e.path, nil, 0o600))
			require.NoError(t, os.Truncate(e.path, int64(n+i)/2))
			unpin()
			paths = append(paths, e.path)
		}
		c.trim()
		require.NoFileExists(t, paths[0])
		require.FileExists(t, paths[1])
		return "What was used least recently is dropped"
	}
}
