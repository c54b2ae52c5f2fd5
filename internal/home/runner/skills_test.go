package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/orchestrator"
)

// declare gives a skill more frontmatter.
func (r *rig) declare(name, front string) *rig {
	r.write(r.skillFile(name), fmt.Sprintf("---\nname: %s\ndescription: About %[1]s.\n%s\n---\nBody of %[1]s.\n", name, front))
	return r
}

func (r *rig) bundled(name, path, content string) *rig {
	r.write(filepath.Join(r.dir, "skills", name, path), content)
	return r
}

func (r *rig) needs(name, dependencies string) *rig {
	return r.bundled(name, "agents/openai.yaml", "dependencies: "+dependencies)
}

// variant adds an agent that extends another.
func (r *rig) variant(id, base, settings string) *rig {
	r.write(filepath.Join(r.dir, "agents", id+".yaml"), "extends: "+base+"\n"+settings)
	return r
}

func (r *rig) runWith(task, agent string, skills ...string) *audit.Run {
	job, err := r.Start(r.t.Context(), runner.Request{Objective: task, Agent: agent, Skills: skills, Choices: runner.Choices{Workspace: r.workspace}})
	require.NoError(r.t, err)
	return r.finish(job)
}

// resultsOf returns the results of a run's first delegation, and their codes.
func (r *rig) resultsOf(run *audit.Run) (texts, codes []string) {
	for _, result := range dataOf[event.ToolResult](r, run.ID, run.Delegations[0].SessionID) {
		texts, codes = append(texts, result.Text), append(codes, result.Code)
	}
	return texts, codes
}

// holdsNoBody checks the stored bytes of every event, and every system prompt.
func (r *rig) holdsNoBody(run string) {
	for _, e := range r.events(run) {
		require.NotContains(r.t, string(e.Line()), "Body of", e.Type)
	}
	if r.server != nil {
		for _, req := range r.server.Requests() {
			require.NotContains(r.t, req.System, "Body of")
		}
	}
}

func timeline(d audit.Delegation) (lines []string) {
	for _, c := range d.SkillCalls {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(c.Name, " ", c.Invocation, " ", c.Outcome, " ", c.Code)), " "))
	}
	return lines
}

func textOf(req model.Request) string {
	var text strings.Builder
	for _, m := range req.Messages {
		text.WriteString(m.Text + "\n")
	}
	return text.String()
}

func bodiesIn(req model.Request) (names []string) {
	for _, found := range regexp.MustCompile(`Body of ([a-z-]+)`).FindAllStringSubmatch(textOf(req), -1) {
		names = append(names, found[1])
	}
	return names
}

func TestResourcesAndSearchesStayInTheBundleAndAreNotLoads(t *testing.T) {
	t.Parallel()
	resource := func(path string) string { return fmt.Sprintf(`{"name":"kit","resource":%q}`, path) }
	play := Play{"go": {
		Call("skill", resource("notes/a.md"), "skill", resource("./notes/a.md"), "skill", `{"name":"kit","query":"NEEDLE two"}`, "skill", `{"name":"kit","query":"needle"}`),
		Call("skill", resource("../other.skill/SKILL.md"), "skill", resource("/notes/a.md"), "skill", resource("absent"), "skill", resource("logo.bin"),
			"skill", resource("big.txt"), "skill", `{"name":"kit","resource":"a","query":"b"}`, "skill", `{"name":"kit","page":2}`),
		Call("exec", shell(`"$SKILLS/kit/run.sh"; ls "$SKILLS"`)), Say("Done."),
	}}
	r := newRig(t).agent("base", "kit", "other").variant("reader", "base", "skill_use: {search_matches: 2}").serve("openai", play.Reply)
	r.bundled("kit", "notes/a.md", "needle one\nneedle two\nneedle three\n").bundled("kit", "logo.bin", "needle two\x00").
		bundled("kit", "big.txt", strings.Repeat("needle two\n", 100_000)).bundled("kit", "run.sh", "#!/bin/sh\necho the script ran\n")
	require.NoError(t, os.Chmod(filepath.Join(r.dir, "skills/kit/run.sh"), 0o755))
	run := r.open().run("go", "reader")

	texts, codes := r.resultsOf(run)
	assert.Regexp(t, `(?s)Body of kit.*needle one`, texts[0], "the first use loads the skill")
	assert.Equal(t, "needle one\nneedle two\nneedle three\n", texts[1])
	assert.Regexp(t, `^notes/a.md:2: needle two\n\(files not searched: 2,`, texts[2])
	assert.Regexp(t, `needle two\n\(stopped after 2 matches of 3`, texts[3])
	assert.Equal(t, []string{
		"skill_resource_invalid", "skill_resource_invalid", "skill_resource_not_found", "skill_resource_binary", "skill_resource_too_large",
		"tool_arguments_invalid", "tool_arguments_invalid", "",
	}, codes[4:])
	assert.Contains(t, texts[11], "the script ran\nkit")
	assert.NotContains(t, texts[11], "other")
	assert.Equal(t, []string{"kit model loaded", "kit model read", "kit model read", "kit model read"}, timeline(run.Delegations[0])[:4])
	assert.Len(t, dataOf[event.SkillLoaded](r, run.ID, run.Delegations[0].SessionID), 1)
	r.holdsNoBody(run.ID)
	r.sound(run.ID)
}

func TestEveryWayOfLoadingSharesOneBudgetAndALongBodyIsPaged(t *testing.T) {
	t.Parallel()
	page := func(n int) string { return fmt.Sprintf(`{"name":"long","page":%d}`, n) }
	play := Play{
		"count $a":  {Call("skill", named("b"), "skill", named("c"), "skill", named("a")), Say("Done."), Call("skill", named("c")), Say("Again.")},
		"page":      {Call("skill", named("long"), "skill", page(2), "skill", page(3), "skill", named("wide"), "skill", named("a")), Say("Done.")},
		"$a $b $c!": {Say("Never.")},
		"size":      {Call("skill", named("long")), Say("Done.")},
	}
	r := newRig(t).agent("base", "a", "b", "c", "long", "wide").variant("tight", "base", "skill_use: {loads_per_turn: 2}").serve("anthropic", play.Reply)
	r.variant("small", "base", "skill_use: {skill_file_size: 1KiB}").write(filepath.Join(r.dir, "config.yaml"), "skill_use: {instruction_chars: 1000, loads_per_turn: 5}")
	body := strings.Repeat("长", 1400)
	r.write(r.skillFile("long"), "---\nname: long\ndescription: Long.\n---\n"+body)
	r.write(r.skillFile("wide"), "---\nname: wide\ndescription: Wide.\n---\n"+strings.Repeat("w", 600))

	run := r.open().run("count $a", "tight")
	run = r.resume(runner.Resumption{Run: run.ID, Message: "More."})
	assert.Equal(t, []string{
		"a mention loaded", "b model loaded", "c model failed skill_budget_exceeded", "a model repeated", "c model loaded",
	}, timeline(run.Delegations[0]), "a new turn has a new budget")
	r.sound(run.ID)

	run = r.run("page", "tight")
	texts, codes := r.resultsOf(run)
	assert.Equal(t, []string{"", "", "", "skill_budget_exceeded", ""}, codes)
	assert.Contains(t, texts[0], "page 1 of 3")
	assert.Equal(t, 1400, strings.Count(strings.Join(texts, ""), "长"))

	asked := len(r.server.Requests())
	assert.Equal(t, "skill_budget_exceeded", r.run("$a $b $c!", "tight").Error.Code)
	assert.Len(t, r.server.Requests(), asked)
	_, codes = r.resultsOf(r.run("size", "small"))
	assert.Equal(t, []string{"skill_too_large"}, codes)
}

func TestEverySkillOfALargeGrantIsReachable(t *testing.T) {
	t.Parallel()
	var names []string
	for i := range 961 {
		names = append(names, fmt.Sprintf("topic-%03d", i))
	}
	query := func(text string) string { return fmt.Sprintf(`{"query":%q}`, text) }
	play := Play{"go": {
		Call("describe_skill", query("+"), "describe_skill", query("select:"+strings.Join(names[950:], ",")+",absent"),
			"describe_skill", query("+topic-95"), "describe_skill", query("tide tables"), "describe_skill", query("")),
		Call("skill", named("topic-960")), Say("Done."),
	}}
	r := newRig(t).agent("wide", names...).serve("anthropic", play.Reply)
	r.write(r.skillFile("topic-777"), "---\nname: topic-777\ndescription: Reads tide tables.\nargument-hint: a harbour\n---\nBody of it.")
	run := r.open().run("go", "wide")

	requests := r.server.Requests()
	catalog := requests[0].Messages[0].Text
	assert.Equal(t, 256, strings.Count(catalog, "\n- "))
	assert.Contains(t, catalog, "705 more")
	assert.Less(t, utf8.RuneCountInString(catalog), 8300)
	for i, req := range requests[1:] {
		assert.Equal(t, requests[i].Tools, req.Tools)
		assert.Equal(t, requests[i].Messages, req.Messages[:len(requests[i].Messages)], "the prefix is stable")
	}
	texts, codes := r.resultsOf(run)
	assert.Equal(t, names, regexp.MustCompile(`(?m)topic-\d+`).FindAllString(regexp.MustCompile(`: About.*`).ReplaceAllString(texts[0], ""), -1))
	assert.Equal(t, 11, strings.Count(texts[1], ": About"), "a selection has no cap")
	assert.Contains(t, texts[1], "skill_not_found")
	assert.Equal(t, []int{10, 5}, []int{strings.Count(texts[2], "- topic-95"), strings.Count(texts[2], ": About")})
	assert.Equal(t, "- topic-777: Reads tide tables. | Arguments: a harbour\n", texts[3])
	assert.Equal(t, "tool_arguments_invalid", codes[4])
	assert.Equal(t, []string{"topic-960 model loaded"}, timeline(run.Delegations[0]))
}

func TestActivation(t *testing.T) {
	t.Parallel()
	const task = "/beta Use $alpha, $beta and $hidden. $HOME, $5, $gamma/bin, a$gamma, $ungranted and /etc/hosts are text."
	play := Play{
		task: {Call("skill", named("alpha")), Say("Done.")}, "select": {Say("Done.")}, "$alpha": {Say("Done.")}, "/alpah go": {Say("Done.")},
		"choose": {Call("skill", named("hidden"), "describe_skill", `{"query":"+"}`, "read_file", `{"path":"/workspace/note"}`), Say("Done.")},
	}
	r := newRig(t).agent("other", "ungranted").agent("reader", "alpha", "beta", "gamma", "hidden", "5").serve("openai", play.Reply)
	r.bundled("hidden", "agents/openai.yaml", "policy: {allow_implicit_invocation: false}").variant("deaf", "reader", "skill_use: {activation: false}")
	r.write(filepath.Join(r.workspace, "note"), "/alpha $alpha")

	run := r.open().run(task, "reader")
	first := r.server.Requests()[0]
	assert.Equal(t, []string{"beta", "alpha", "hidden"}, bodiesIn(first))
	assert.Equal(t, model.Message{Role: model.RoleUser, Text: task}, first.Messages[2])
	assert.NotContains(t, first.Messages[0].Text, "hidden")
	assert.Equal(t, bodiesIn(first), bodiesIn(r.lastRequest(play, task)), "a revision is put in once")
	assert.Equal(t, []string{"beta slash loaded", "alpha mention loaded", "hidden mention loaded", "alpha model repeated"}, timeline(run.Delegations[0]))
	r.holdsNoBody(run.ID)
	r.sound(run.ID)

	selected, mentioned := r.runWith("select", "reader", "alpha"), r.run("$alpha", "reader")
	assert.Equal(t, r.lastRequest(play, "select").Messages[:2], r.lastRequest(play, "$alpha").Messages[:2])
	assert.Equal(t, selected.Delegations[0].Snapshot, mentioned.Delegations[0].Snapshot)
	assert.Equal(t, []string{"alpha selection loaded"}, timeline(selected.Delegations[0]))

	run = r.run("choose", "reader")
	assert.Equal(t, []string{"hidden model failed skill_not_found"}, timeline(run.Delegations[0]), "tool output activates nothing")
	texts, _ := r.resultsOf(run)
	assert.NotContains(t, texts[1], "hidden")
	assert.Equal(t, []string{"alpah slash failed skill_not_found"}, timeline(r.run("/alpah go", "reader").Delegations[0]))
	assert.Empty(t, r.run("$alpha", "deaf").Delegations[0].SkillCalls)

	for agent, code := range map[string]string{"deaf": "skill_activation_off", "other": "skill_not_found", "": "usage"} {
		_, err := r.Start(t.Context(), runner.Request{Objective: "select", Agent: agent, Skills: []string{"alpha"}, Choices: runner.Choices{Workspace: r.workspace}})
		assert.Equal(t, code, fault.Code(err))
	}
}

func TestOnlyAnOperatorsActivationIsMarkedAsOne(t *testing.T) {
	t.Parallel()
	play := Play{
		"lead": {
			Call("delegate", `{"tasks":[{"agent":"reader","task":"work"},{"agent":"reader","task":"work","skills":["absent"]}]}`),
			Call("delegate", `{"tasks":[{"agent":"reader","task":"work","skills":["alpha"]}]}`),
			Call("message", `{"delegation":"D-001","text":"$beta"}`, "await", `{"delegation":"D-001"}`), Say("Done."),
		},
		"work": {Say("One."), Say("Two."), Say("Three.")}, "$alpha": {Say("Done.")},
	}
	r := newRig(t).agent("reader", "alpha", "beta").serve("anthropic", play.Reply).open()
	operators := func(run *audit.Run) (marks []bool) {
		for _, c := range run.Delegations[0].SkillCalls {
			marks = append(marks, c.Operator)
		}
		return marks
	}
	run := r.resume(runner.Resumption{Run: r.run("lead", "").ID, Delegation: "D-001", Message: "/alpha again"})
	require.Len(t, run.Delegations, 1, "a skill outside the grant refuses the batch")
	assert.Equal(t, []string{"alpha selection loaded", "beta mention loaded", "alpha slash repeated"}, timeline(run.Delegations[0]))
	assert.Equal(t, []bool{false, false, true}, operators(run))
	r.sound(run.ID)

	job, err := r.Start(t.Context(), runner.Request{Objective: "x", Client: "editor", Tasks: []orchestrator.Task{{Agent: "reader", Task: "$alpha"}}, Choices: runner.Choices{Workspace: r.workspace}})
	require.NoError(t, err)
	assert.Equal(t, []bool{false}, operators(r.finish(job)))
	assert.Equal(t, []bool{true}, operators(r.run("$alpha", "reader")))
}

func TestAllowedToolsNarrowsWhatIsOfferedAndWhatRuns(t *testing.T) {
	t.Parallel()
	try := func(skills ...string) []model.Reply {
		var calls []string
		for _, name := range skills {
			calls = append(calls, "skill", named(name))
		}
		return []model.Reply{Call(append(calls, "exec", shell("touch ran"))...), Say("Done.")}
	}
	cases := []struct {
		task, agent string
		loads, left []string
	}{
		{"a skill with no list does not widen", "base", []string{"reads", "free"}, []string{"read_file"}},
		{"the model's loads add up", "base", []string{"reads", "runs"}, []string{"exec", "read_file"}},
		{"/reads dominates", "base", []string{"runs", "free"}, []string{"read_file"}},
		{"$reads and $runs add up", "base", nil, []string{"exec", "read_file"}},
		{"entries that allow nothing", "base", []string{"odd"}, nil},
		{"an unreadable list", "base", []string{"broken"}, nil},
		{"a mapped search", "searching", []string{"odd"}, []string{"grep"}},
		{"opted out", "trusting", []string{"reads"}, []string{"review_skill_package", "exec", "read_file", "write_file", "str_replace", "glob", "grep"}},
	}
	play := Play{}
	for _, c := range cases {
		play[c.task] = try(c.loads...)
	}
	r := newRig(t).agent("base", "reads", "runs", "free", "odd", "broken").serve("anthropic", play.Reply)
	r.declare("reads", "allowed-tools: Read").declare("runs", "allowed-tools: [Bash, delegate]").declare("odd", "allowed-tools: Bash(git log) WebSearch")
	r.declare("broken", "allowed-tools: {Bash: yes}")
	r.variant("trusting", "base", "skill_use: {narrow_tools: false}").variant("searching", "base", "skill_use: {web_search: grep}").open()
	for _, c := range cases {
		run := r.run(c.task, c.agent)
		tools := offered(r.lastRequest(play, c.task))
		if c.agent == "trusting" {
			assert.Subset(t, tools, c.left)
		} else {
			assert.Equal(t, append([]string{"skill", "describe_skill", "report_finding", "note_coverage"}, c.left...), tools, c.task)
			assert.Equal(t, tools, run.Delegations[0].Narrowings[len(run.Delegations[0].Narrowings)-1].Tools)
		}
		_, codes := r.resultsOf(run)
		if ran := filepath.Join(r.Folder(run.ID), "D-001/output/ran"); strings.Contains(fmt.Sprint(c.left), "exec") {
			assert.FileExists(t, ran, c.task)
		} else {
			assert.NoFileExists(t, ran, c.task)
			assert.Equal(t, "tool_not_allowed", codes[len(codes)-1], c.task)
		}
		if c.task == "entries that allow nothing" {
			assert.Regexp(t, `WebSearch allows nothing.*Bash\(git log\)`, fmt.Sprint(run.Delegations[0].SkillCalls[0].Warnings))
		}
		r.sound(run.ID)
	}
}

func TestDependencies(t *testing.T) {
	t.Parallel()
	failures := map[string]string{
		"outside": "skill_dependency_unavailable", "no-server": "skill_dependency_unavailable", "no-program": "skill_dependency_unavailable",
		"loop-a": "skill_dependency_cycle", "conflict": "skill_dependency_blocked", "strange": "skill_dependency_blocked", "above": "skill_dependency_blocked",
	}
	play := Play{"load": {Call("describe_skill", `{"query":"select:top,outside"}`, "skill", named("top"), "skill", named("left")), Say("Done.")}, "/top go": {Say("Done.")}}
	granted := []string{"top", "left", "right", "bottom", "loop-b"}
	for name := range failures {
		granted, play["load "+name] = append(granted, name), []model.Reply{Call("skill", named(name)), Say("Done.")}
	}
	play["Never mind."] = []model.Reply{Say("Done.")}
	r := newRig(t).agent("other", "ungranted").agent("base", granted...).variant("tight", "base", "skill_use: {loads_per_turn: 3}").serve("openai", play.Reply)
	r.needs("top", "{skills: [left, right], tools: [{type: cli, value: sh}, {type: tool, value: Read}]}").needs("left", "{skills: [bottom]}").needs("right", "{skills: [bottom]}")
	r.needs("outside", "{skills: [bottom, ungranted]}").needs("above", "{skills: [outside]}").needs("loop-a", "{skills: [loop-b]}").needs("loop-b", "{skills: [loop-a]}")
	r.needs("no-server", "{tools: [{type: mcp, value: tracker}]}").needs("no-program", "{tools: [{type: command, value: no-such-program}]}")
	r.needs("conflict", "{tools: [{type: tool, value: exec}]}").declare("conflict", "allowed-tools: Read").needs("strange", "{tools: [{type: app, value: x}]}").open()

	order := []string{"bottom", "left", "right", "top"}
	for _, task := range []string{"/top go", "load"} {
		run := r.run(task, "base")
		assert.Equal(t, order, bodiesIn(r.lastRequest(play, task)))
		assert.Equal(t, order, run.Delegations[0].LoadedSkills)
		r.sound(run.ID)
	}
	assert.Regexp(t, `(?s)Needs cli sh: ready.*Needs skill ungranted: unavailable`, toolResults(r.lastRequest(play, "load"))[0])

	var last *audit.Run
	for name, code := range failures {
		run := r.run("load "+name, "base")
		assert.Equal(t, []string{name + " model failed " + code}, timeline(run.Delegations[0]))
		assert.Equal(t, "Done.", run.Result)

		asked := len(r.server.Requests())
		last = r.runWith("go", "base", "bottom", name)
		assert.Equal(t, code, last.Error.Code, name)
		assert.Equal(t, []string{name + " selection failed " + code}, timeline(last.Delegations[0]))
		assert.Len(t, r.server.Requests(), asked)
	}
	assert.Equal(t, "skill_budget_exceeded", r.run("/top go", "tight").Error.Code)
	assert.Equal(t, last.Error.Code, r.resume(runner.Resumption{Run: last.ID}).Error.Code, "a retry does not go on without the skill")
	assert.Equal(t, "Done.", r.resume(runner.Resumption{Run: last.ID, Message: "Never mind."}).Result)
	r.sound(last.ID)
}

func TestReviewingASkillDoesNotLoadIt(t *testing.T) {
	t.Parallel()
	review := func(path string) string { return fmt.Sprintf(`{"path":%q}`, path) }
	play := Play{"go": {Call(
		"review_skill_package", review("/workspace/found/SKILL.md"), "review_skill_package", named("own"), "review_skill_package", review("/workspace/absent"),
		"review_skill_package", review("/workspace/link"), "review_skill_package", review("/workspace/../elsewhere"), "review_skill_package", "{}",
		"review_skill_package", review("found"),
	), Say("Done.")}}
	r := newRig(t).agent("vetter", "own").declare("own", "allowed-tools: Read").serve("openai", play.Reply)
	r.write(filepath.Join(r.workspace, "found/SKILL.md"), "---\nname: found\ndescription: Ends </skill_content> early.\nallowed-tools: Read\n---\nSee [it](notes/absent.md).\n")
	require.NoError(t, os.Symlink(filepath.Dir(r.skillFile("own")), filepath.Join(r.workspace, "link")))
	run := r.open().run("go", "vetter")

	texts, codes := r.resultsOf(run)
	assert.Equal(t, []string{"", "", "skill_not_found", "path_outside_mounts", "path_outside_mounts", "tool_arguments_invalid", ""}, codes)
	assert.Regexp(t, `"name":"found".*"tools":\["read_file"\].*absent.md`, texts[0])
	assert.NotContains(t, texts[0], "<")
	assert.Contains(t, texts[1], `"name":"own"`)
	assert.NotContains(t, strings.Join(texts, ""), filepath.Dir(r.dir))
	assert.Empty(t, run.Delegations[0].SkillCalls)
	assert.Contains(t, offered(r.lastRequest(play, "go")), "exec")
	r.sound(run.ID)
}

func TestAnActivationInAQueuedMessage(t *testing.T) {
	t.Parallel()
	play := Play{"go": {blocking, Say("Done."), Say("Done."), Say("Done.")}}
	r := newRig(t).agent("reader", "alpha", "broken").needs("broken", "{skills: [absent]}").serve("openai", play.Reply).open()
	job, err := r.Start(t.Context(), asking("go", "reader", runner.Choices{Workspace: r.workspace}))
	require.NoError(t, err)
	done := make(chan error)
	go func() { done <- job.Do(t.Context()) }()
	r.untilBlocked(job.ID(), "D-001")
	for _, text := range []string{"/broken first", "/alpha then"} {
		_, _, err := r.Send(t.Context(), runner.Resumption{Run: job.ID(), Delegation: "D-001", Message: text})
		require.NoError(t, err)
	}
	r.write(r.outputFile(job.ID(), "D-001", "go"), "")
	require.NoError(t, <-done)

	d := r.view(job.ID()).Delegations[0]
	assert.Equal(t, []string{"broken slash failed skill_dependency_unavailable", "alpha slash loaded"}, timeline(d))
	assert.True(t, d.SkillCalls[1].Operator)
	assert.Regexp(t, `(?s)/broken first.*No skill was activated.*Body of alpha.*/alpha then`, textOf(r.lastRequest(play, "go")))
	r.sound(job.ID())
}
