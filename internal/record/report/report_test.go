package report

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/record/sarif"
)

const unruly = "<img src=x> ![a](http://a.example) www.a.example\n```\n# head | cell\x1b[2J\u202e"

// saying has s wherever a model, a tool or an operator can put words.
func saying(s string) *Report {
	f := audit.Finding{
		ID: "F-001", Claim: event.Claim{Title: s, Severity: "high", Place: s, CWE: s, Remedy: s}, Detail: s, Status: audit.FindingConfirmed, Note: s, Actor: s,
		Evidence: []audit.Evidence{{Tool: s, Arguments: s, Quote: s}},
	}
	return &Report{
		Notices: []string{s}, Objective: s, Result: s, Sandbox: s, Workspace: event.Workspace{Path: s}, Verification: &audit.Verification{},
		Findings: []audit.Finding{f}, NotCovered: []Gap{{Kind: "failed", What: s, Why: s, Code: s}}, Rules: event.Rules{Scope: &event.Scope{Allow: []string{s}}},
		Agents: []Agent{{
			Agent: s, Task: s, Model: s, Skills: []Skill{{s, s}}, Connections: []audit.Contact{{Host: s, Code: s}},
			Approvals: []audit.Approval{{Tool: s, Arguments: s, Verdict: audit.Denied, Actor: s, Reason: s}},
		}},
	}
}

func TestTextStaysTextInHTML(t *testing.T) {
	tags := func(s string) []string {
		return regexp.MustCompile(`</?\w+`).FindAllString(string(page(saying(s))), -1)
	}
	assert.Equal(t, tags("plain"), tags(unruly))
	assert.NotRegexp(t, `<script|<link|url\(|@import|href="[^#]|[\x1b\x{202e}]`, string(page(saying(unruly))))
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	// What is left outside fences and escapes is the markup.
	markupOf := func(s string) string {
		var out, fence string
		for line := range strings.Lines(string(markdown(saying(s)))) {
			switch {
			case fence != "":
				if strings.HasPrefix(line, fence) {
					fence = ""
				}
			case strings.HasPrefix(line, "```"):
				fence = strings.TrimSuffix(line, "text\n")
			default:
				line = regexp.MustCompile(`\\.`).ReplaceAllString(line, "")
				out += strings.Join(regexp.MustCompile(`[<>\[\]|#*\n]|://|www\.`).FindAllString(line, -1), "")
			}
		}
		return out
	}
	assert.Equal(t, markupOf("plain"), markupOf(unruly))
	assert.NotRegexp(t, `[\x1b\x{202e}]`, string(markdown(saying(unruly))))
}

func TestAnUnknownCostIsNotZero(t *testing.T) {
	assert.Equal(t, "unknown", cost(audit.Usage{Requests: 2}))
	assert.Equal(t, "at least 0.5000", cost(audit.Usage{Requests: 2, Priced: 1, Cost: new(0.5)}))
	assert.Equal(t, "0.0000", cost(audit.Usage{Requests: 2, Priced: 2, Cost: new(0.0)}))
	assert.Equal(t, "unknown", tokens(audit.Usage{Requests: 2, Unmetered: 2}))
}

func TestAnImportedRunSaysSoFirst(t *testing.T) {
	r := saying("plain")
	r.Notices = notices(&audit.Run{Status: audit.Completed, Imported: &event.Origin{Format: "other"}}, r.Verification, work{})
	assert.Regexp(t, `^# .*\n\n> \*\*This run was imported`, string(markdown(r)))
	assert.Regexp(t, `<header>\s*<p class="notice">This run was imported`, string(page(r)))
}

func TestAnImportedRunThatWasResumedHasRules(t *testing.T) {
	r := saying("landlock")
	r.Imported = &event.Origin{Format: "other"}
	r.Notices = notices(&audit.Run{Status: audit.Completed, Imported: r.Imported, Sandbox: r.Sandbox}, r.Verification, work{})
	assert.Regexp(t, `(?s)and then resumed.*only for the turns after the import.*Sandbox: landlock`, string(markdown(r)))
}

func TestCallsThatCameToNothingAreGaps(t *testing.T) {
	for code, want := range map[string]int{
		"mcp_tools_changed": 1, "mcp_unavailable": 1, "mcp_timeout": 1, "mcp_result_too_large": 1, "finding_limit_exceeded": 1, "mcp_tool_failed": 0,
	} {
		seen := work{}
		seen.take(event.Event{Session: "s", Seq: 1}, event.ToolCall{Name: "mcp__tracker__list", Arguments: "{}"})
		seen.take(event.Event{Session: "s", Seq: 2}, event.ToolResult{Call: 1, IsError: true, Code: code})
		assert.Len(t, seen.of("s").gaps, want, code)
	}
}

func TestSARIF(t *testing.T) {
	r := &Report{
		Status: audit.Failed, NotCovered: []Gap{{Kind: "failed", Delegation: "D-002", What: "Audit", Why: "It broke."}},
		Findings: []audit.Finding{
			{Claim: event.Claim{Title: "See [this](1)", Severity: "critical", Place: "my src/a.py:7-9", CWE: "CWE-89", Remedy: "Bind."}},
			{Claim: event.Claim{Severity: "low", Place: "https://a.example:8443/x?q=a b"}},
		},
		Dismissed: []audit.Finding{{Claim: event.Claim{Severity: "medium", Place: "b.py", CWE: "CWE-89"}, Status: audit.FindingDismissed, Actor: "lead", Note: "Meant."}},
	}
	var log sarif.Log
	require.NoError(t, json.Unmarshal(indented(asSARIF(r)), &log))
	run := log.Runs[0]
	var got [][]any
	for _, result := range run.Results {
		got = append(got, []any{result.RuleID, result.RuleIndex, result.Level, result.Locations[0].Physical.Artifact.URI, len(result.Suppressions)})
	}
	assert.Equal(t, [][]any{{"CWE-89", 0, "error", "my%20src/a.py", 0}, {"unclassified", 1, "note", "https://a.example:8443/x?q=a+b", 0}, {"CWE-89", 0, "warning", "b.py", 1}}, got)
	assert.Equal(t, 7, run.Results[0].Locations[0].Physical.Region.StartLine)
	assert.Equal(t, "See \\[this\\](1).\n\nRemedy: Bind.", run.Results[0].Message.Text)
	assert.Equal(t, sarif.Invocation{Notifications: []sarif.Notice{{Level: "warning", Message: sarif.Text{Text: "Not covered (D-002 failed): Audit. It broke."}}}}, run.Invocations[0])
}
