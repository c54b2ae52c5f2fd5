package main

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/promise"
)

const (
	timeCap = time.Minute
	// allocationCap bounds all that one refusal allocates, freed or not.
	allocationCap = 128 << 20
	// memoryCap bounds the process, where costly limits are tried. The race detector would not fit.
	memoryCap = 3 << 30
)

var costlyLimits = flag.Bool("costly", false, "also go past the limits that take seconds to reach")

// attempt prepares an input of size n, and returns the step that offers it and says what came of that.
type attempt func(t *testing.T, n int) func(context.Context) string

// limit says how a row of docs/limits.md is tested.
type limit struct {
	try attempt
	// exact has the limit itself tried too, where that is cheap.
	exact bool
	// elsewhere is the file and the test that go past it with a rig of their own, or with its setting lowered.
	elsewhere string
	// costly is for a limit that is only reached by doing all the work within it.
	costly bool
}

func limits() map[string]limit {
	return map[string]limit{
		"A YAML file": {exact: true, try: engagementOf(func(n int) string { return padded("objective: Look.\n#", n) })},
		"Nesting in YAML": {try: engagementOf(func(n int) string {
			return "objective: " + strings.Repeat("[", n) + strings.Repeat("]", n)
		})},
		"Steps of an engagement": {exact: true, try: engagementOf(func(n int) string {
			return "objective: Look.\nsteps:\n" + numbered("- {id: s%d, agent: web, task: Look.}\n", n)
		})},
		"Characters of a label": {exact: true, try: engagementOf(func(n int) string {
			return "objective: Look.\nsteps: [{id: s, agent: web, task: Look., labels: [" + padded("", n) + "]}]"
		})},
		"Secrets of a request":                       {exact: true, try: secretsOf(func(n int) (int, int) { return n, 8 })},
		"A secret's value":                           {exact: true, try: secretsOf(func(n int) (int, int) { return 1, n })},
		"A request's secrets together, in a cluster": {costly: true, try: secretsOf(func(n int) (int, int) { return 32, n / 32 })},
		"A file of the workspace, in a cluster":      {try: workspaceOf(1)},
		"The workspace, in a cluster":                {try: workspaceOf(16)},
		"Files of the workspace, in a cluster":       {costly: true, try: workspaceFiles},

		"`SKILL.md`": {exact: true, try: skillWith("SKILL.md", func(n int) string { return padded(skillHead+"---\n", n) })},
		"Its frontmatter": {try: skillWith("SKILL.md", func(n int) string {
			return "---\n" + padded("name: big\ndescription: Big.\n#", n-1) + "\n---\n"
		})},
		"Characters of a skill's name": {exact: true, try: skillWith("SKILL.md", func(n int) string {
			return "---\nname: " + padded("", n) + "\ndescription: Big.\n---\n"
		})},
		"`agents/openai.yaml`": {exact: true, try: skillWith("agents/openai.yaml", func(n int) string { return padded("policy: {}\n#", n) })},
		"Dependencies of a skill": {exact: true, try: skillWith("agents/openai.yaml", func(n int) string {
			return "dependencies:\n  skills:\n" + numbered("  - other-%d\n", n)
		})},
		"A bundle":                                              {try: skillWith("data", func(n int) string { return padded("", n-len(smallSkill)) })},
		"A bundle in a pack":                                    {try: packedBundle},
		"Files of a bundle":                                     {try: bundleFiles},
		"A skill's archive, expanded":                           {try: zipOf(oneMember("data"), "skills", "install")},
		"Entries of a skill's archive":                          {try: zipOf(emptyMembers, "skills", "install")},
		"A pack's archive, expanded":                            {try: zipOf(largeArchive, "packs", "install")},
		"Entries of a pack's archive":                           {try: zipOf(emptyMembers, "packs", "install")},
		"A pack's archive, expanded to over 100 times its size": {try: zipOf(oneMember("data"), "packs", "install")},

		"Skills loaded in a turn †":                     {try: loads(func(n int) (int, int) { return n, 100 })},
		"Characters of instructions loaded in a turn †": {try: loads(func(n int) (int, int) { return 2, n })},
		"A skill's resource that a model reads †":       {try: resourceOf},

		"A model's reply":                   {try: replyOf},
		"Calls in a reply":                  {try: callsOf},
		"The stream of a reply":             {elsewhere: "internal/model/internal/wire/connection_test.go TestAFloodOfNothingEnds"},
		"The wait that a provider asks for": {try: waitOf},
		"Replies in a row that repeat the calls of one of the last four": {exact: true, try: repeats},
		"Tasks in one `delegate` call":                                   {try: tasksOf},

		"A command's text": {try: commandOf},
		"A command's time †, unless the call asks for up to 30 minutes": {elsewhere: "worker/internal/hosttool/exec_test.go TestExecReportsHowACommandEnded"},
		"A command's memory †":          {elsewhere: "worker/internal/hosttool/exec_test.go TestExecReportsTheMemoryLimit"},
		"A command's processes":         {elsewhere: "internal/sandbox/ending_linux_test.go TestTooManyProcesses"},
		"A file that a worker writes †": {elsewhere: "internal/sandbox/ending_linux_test.go TestLimits"},
		"A file for `str_replace`":      {try: editOf},

		"Characters of a finding's `title`":    {exact: true, try: findingWith("title")},
		"Characters of a finding's `place`":    {exact: true, try: findingWith("place")},
		"Characters of a finding's `remedy`":   {exact: true, try: findingWith("remedy")},
		"Characters of a finding's `detail`":   {exact: true, try: findingWith("detail")},
		"Characters of a finding's `evidence`": {exact: true, try: findingWith("quote")},
		"Findings of a session":                {costly: true, try: findingsOf},
		"Characters of a note on a finding":    {try: noteOf},

		"Tools of an MCP server":                 {try: toolsOf(func(n int) (int, int) { return n, 100 })},
		"The schema of such a tool":              {try: toolsOf(func(n int) (int, int) { return 1, n })},
		"What an MCP server sends for a call":    {elsewhere: "internal/mcpclient/client_linux_test.go TestAServerThatDiesOrFloodsIsCalledOnceAndThenWorksAgain"},
		"An MCP server's time for a call †":      {elsewhere: "internal/mcpclient/client_linux_test.go TestAServerThatHangsRunsOutOfTime"},
		"Each stream of an integration's output": {elsewhere: "internal/broker/broker_linux_test.go TestWhatComesOfACall"},
		"An integration's time for a call †":     {elsewhere: "internal/broker/broker_linux_test.go TestWhatComesOfACall"},
		"An integration's `mask` file":           {try: maskOf},

		"An export, inflated":    {try: zipOf(oneMember("events.jsonl"), "verify")},
		"An object of an export": {try: zipOf(oneMember("objects/"+strings.Repeat("0", 64)), "verify")},
		"An event of an export":  {try: longEvent},

		"An imported log":                      {try: legacyWith("session.jsonl")},
		"The imported logs of one run":         {costly: true, try: logsOf},
		"Their messages and calls":             {costly: true, try: messagesOf},
		"An imported profile":                  {try: legacyWith("agent-profile.json")},
		"Another imported text file":           {try: legacyWith("result.md")},
		"The imported bundles of a delegation": {costly: true, try: legacyBundles},

		"A body of JSON, over HTTP":                {try: bodyOf("/runs")},
		"A skill, over HTTP":                       {try: bodyOf("/skills")},
		"A pack, an import or a backup, over HTTP": {try: bodyOf("/import")},
		"Open streams of a token":                  {exact: true, try: streamsOf},
		"Requests of a token in a second (`--request-rate`), in bursts of five times that": {elsewhere: "internal/api/access_test.go TestRatesAreLimitedForEachTokenAndForGuesses"},
		"Wrong tokens from an address in a second, in bursts of 100":                       {elsewhere: "internal/api/access_test.go TestRatesAreLimitedForEachTokenAndForGuesses"},
	}
}

// TestJustPastEachLimit takes its figures and codes from the manual. It runs
// alone, so that all that the process allocates meanwhile is the attempt's.
func TestJustPastEachLimit(t *testing.T) {
	if *costlyLimits {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memoryCap, Max: memoryCap}))
	}
	tests, rows := limits(), promise.Rows(t, "docs/limits.md", "Limit")
	assert.Len(t, rows, len(tests))
	for _, row := range rows {
		t.Run(row[0], func(t *testing.T) {
			l, listed := tests[row[0]]
			require.True(t, listed, "the limit has no test")
			most, code := figure(t, row[1]), strings.Trim(row[2], "`")
			switch file, name, _ := strings.Cut(l.elsewhere, " "); {
			case l.costly && !*costlyLimits:
				t.Skip(`runs in "./task limits"`)
			case l.elsewhere != "":
				require.Contains(t, promise.Read(t, filepath.FromSlash(file)), "func "+name+"(")
				return
			}
			offer := l.try(t, most+1)
			ctx, cancel := context.WithTimeout(t.Context(), timeCap)
			defer cancel()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			said := offer(ctx)
			runtime.ReadMemStats(&after)
			require.NoError(t, ctx.Err())
			t.Logf("%d MiB: %.300s", (after.TotalAlloc-before.TotalAlloc)>>20, said[max(0, strings.Index(said, code)-150):])
			assert.Contains(t, said, code)
			if !l.costly {
				assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(allocationCap))
			}
			if l.exact {
				assert.NotContains(t, l.try(t, most)(ctx), code)
			}
		})
	}
}

// figure reads "1,000", "8 MiB" or "10 minutes", the last as seconds.
func figure(t *testing.T, text string) int {
	number, unit, _ := strings.Cut(strings.ReplaceAll(text, ",", ""), " ")
	n, err := strconv.Atoi(number)
	require.NoError(t, err)
	factor := map[string]int{"": 1, "bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "minute": 60, "minutes": 60}[unit]
	require.NotZero(t, factor, unit)
	return n * factor
}

// padded fills a text up to n bytes.
func padded(text string, n int) string { return text + strings.Repeat("x", n-len(text)) }

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}
