package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/record/sarif"
	"github.com/remit/remit/internal/run/coverage"
	"github.com/remit/remit/internal/run/finding"
)

const unruly = "<img src=x> ![a](http://a.example) www.a.example\n```\n# head | cell\x1b[2J\u202e"

// saying has s wherever a model, a tool or an operator can put words.
func saying(s string) *Report {
	cited := []audit.Evidence{{Kind: event.InOutput, Tool: s, Arguments: s, Quote: s}, {Kind: event.InFile, Path: s, Quote: s}, {Kind: event.InRequest, Request: s, Sent: s, Received: s}}
	f := audit.Finding{ID: "F-001", Status: audit.FindingConfirmed, Note: s, Actor: s, Evidence: cited, Earlier: s}
	line := oneLine(s) // running text keeps its paragraphs and its code
	f.Claim, f.Detail, f.Particulars = event.Claim{Title: s, Severity: "high", Place: s, CWE: s, Remedy: line}, line, event.Particulars{Impact: line, Steps: "1. " + line, OWASP: s}
	f.Assessments = []finding.Assessment{{Verdict: "holds", Reason: line, Evidence: cited}}
	return &Report{
		Heading: event.Heading{Project: s, Title: s, Client: s}, Summary: line, Coverage: coverage.Coverage{Known: true, Unread: []string{s}, Notes: []coverage.Note{{CoverageNoted: event.CoverageNoted{Status: "lead", What: line}}}},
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
	assert.Equal(t, "unknown", Cost(audit.Usage{Requests: 2}))
	assert.Equal(t, "at least 0.5000", Cost(audit.Usage{Requests: 2, Priced: 1, Cost: new(0.5)}))
	assert.Equal(t, "0.0000", Cost(audit.Usage{Requests: 2, Priced: 2, Cost: new(0.0)}))
	assert.Equal(t, "unknown", Tokens(audit.Usage{Requests: 2, Unmetered: 2}))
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
		"mcp_tools_changed": 1, "mcp_unavailable": 1, "mcp_timeout": 1, "mcp_result_too_large": 1, "mcp_tool_failed": 0,
	} {
		seen := work{}
		seen.take(event.Event{Session: "s", Seq: 1}, event.ToolCall{Name: "mcp__tracker__list", Arguments: "{}"})
		seen.take(event.Event{Session: "s", Seq: 2}, event.ToolResult{Call: 1, IsError: true, Code: code})
		assert.Len(t, seen.of("s").gaps, want, code)
	}
}

func found(id, title, severity, place, cwe, status string) (f audit.Finding) {
	f.ID, f.Status, f.Fingerprint, f.Claim = id, status, "print", event.Claim{Title: title, Severity: severity, Place: place, CWE: cwe, Remedy: "Bind."}
	return f
}

func TestSARIFHasWhatGitHubAsksFor(t *testing.T) {
	r := &Report{
		SchemaVersion: 1, Status: audit.Failed, NotCovered: []Gap{{Kind: "failed", Delegation: "D-002", What: "Audit", Why: "It broke."}},
		Findings: []audit.Finding{
			found("F-001", "See [this](1)", "critical", "my src/a.py:7-9", "CWE-89", "open"), found("F-002", "t", "low", "https://a.example:8443/x?q=a b", "CWE-89", "confirmed"),
			found("F-003", "t", "low", "/etc/../../passwd", "", "open"), found("F-004", "t", "low", "b.py:1", "", "fixed"),
		},
		Dismissed: []audit.Finding{found("F-005", "t", "medium", "b.py", "CWE-89", "dismissed")},
	}
	var log sarif.Log
	require.NoError(t, json.Unmarshal(indented(asSARIF(r)), &log))
	run := log.Runs[0]
	var got [][]any
	for _, result := range run.Results {
		at, rule := result.Locations[0].Physical, run.Tool.Driver.Rules[result.RuleIndex]
		got = append(got, []any{result.RuleID, rule.Properties["security-severity"], result.Level, at.Artifact.URI, at.Region.StartLine, at.Region.EndLine, result.Fingerprints["primaryLocationLineHash"]})
		assert.NotContains(t, []string{rule.ShortDescription.Text, rule.FullDescription.Text, rule.Help.Text}, "")
		assert.Contains(t, rule.Properties["tags"], "security")
	}
	assert.Equal(t, [][]any{
		{"CWE-89", "9.5", "error", "my%20src/a.py", 7, 9, "print:1"}, {"CWE-89/low", "2.0", "note", "a.example_8443/x", 1, 1, "print:2"}, {"unclassified", "2.0", "note", "passwd", 1, 1, "print:3"},
	}, got)
	assert.Equal(t, "See \\[this\\](1).\n\nPlace: my src/a.py:7-9\n\nRemedy: Bind.", run.Results[0].Message.Text)
	assert.Equal(t, sarif.Invocation{Notifications: []sarif.Notice{{Level: "warning", Message: sarif.Text{Text: "Not covered (D-002 failed): Audit. It broke."}}}}, run.Invocations[0])
	for _, text := range [][]byte{indented(asSARIF(r)), indented(r)} {
		all, read := FindingsIn(text)
		assert.True(t, read)
		assert.Len(t, all, 5)
	}
}

func TestNumberedStepsAreAList(t *testing.T) {
	r := saying("plain")
	r.Findings[0].Detail = "Do this:\n1. Open `/a`.\n2) Look\n   closely.\n\n- <b>\n```\n- code\n```"
	assert.Contains(t, string(markdown(r)), "Do this:\n\n1. Open `/a`.\n2. Look closely.\n\n- \\<b\\>\n\n```text\n- code\n```")
	assert.Regexp(t, `<ol start="1"><li>Open <code>/a</code>.</li><li>Look\s+closely.</li></ol>\s*<ul><li>&lt;b&gt;</li></ul>\s*<pre>- code`, string(page(r)))
}

func TestCellsStayText(t *testing.T) {
	for typed, want := range map[string]string{"=1+1": "'=1+1", " @SUM(A1)": "' @SUM(A1)", "a;-2": "a;'-2", "a, \"b\"": "a, \"b\""} {
		rows, err := csv.NewReader(bytes.NewReader(spreadsheet(saying(typed)))).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, want, rows[1][1])
	}
}

func TestTheClientsCopyHasNoCostAndNoNote(t *testing.T) {
	r := saying("plain")
	r.Usage, r.Rules.Budget.Cost = audit.Usage{Requests: 1, Priced: 1, Cost: new(12.3456)}, 98.5
	r.Agents[0].Usage, r.Findings[0].Note = r.Usage, "between us"
	r.Dismissed = []audit.Finding{{ID: "F-002", Status: "dismissed", Note: "between us"}}
	for _, name := range []string{"md", "html", "csv", "sarif", "template"} {
		for _, r.Internal = range []bool{false, true} {
			text, err := Template{Text: "{{.}}"}.Render(r)
			require.NoError(t, err)
			if format, err := FormatOf(name); err == nil {
				text = format.Render(r)
			}
			assert.Equal(t, r.Internal, strings.Contains(string(text), "between us"), name)
			assert.Equal(t, r.Internal && name != "csv", regexp.MustCompile(`12\.3456|98\.5`).Match(text), name)
		}
	}
}

func TestAFirmsTemplate(t *testing.T) {
	example, err := os.ReadFile("../../../examples/report.html")
	require.NoError(t, err)
	r := saying(unruly)
	r.Logo, err = LogoOf("firm.svg", []byte("<svg/>"))
	require.NoError(t, err)
	text, err := Template{Text: string(example), HTML: true}.Render(r)
	require.NoError(t, err)
	assert.Equal(t, []string{`<img class="logo" src="data:image/svg&#43;xml;base64,PHN2Zy8&#43;" alt="">`}, regexp.MustCompile(`<img.*?>`).FindAllString(string(text), -1))
	_, err = Template{Name: "t.md", Text: "x\n{{range .findings}}{{.titel}}{{end}}"}.Render(r)
	assert.EqualError(t, err, `t.md:2: a report has no "titel"`)
	_, err = Template{Name: "t.md", Text: "\n"}.Render(r)
	assert.ErrorContains(t, err, "is empty")
}

// Whatever is reported, and whatever is then merged, split or judged, each title is in each format.
func TestEveryAcceptedReportIsInEveryFormat(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(all ...string) string { return all[random.IntN(len(all))] }
		var book finding.Book
		var titles []string
		for i := range 30 {
			d := event.FindingReported{Claim: event.Claim{
				Title: fmt.Sprintf("flaw%dx", i), Severity: pick(finding.Severities()...), Place: pick("a.py:1", "a.py:2", "shop.example:443", "https://shop.example/"), CWE: pick("", "CWE-1", "CWE-2"),
			}, Fingerprint: map[bool]string{true: pick("p", "q")}[seed%4 > 0]} // none is format 1
			var data event.Data = d
			at := event.Event{Run: "run", Session: "run"}
			if all := flat(book.List()); len(all) > 1 && random.IntN(2) == 0 {
				f := all[random.IntN(len(all))]
				data = []event.Data{
					event.FindingMerged{Pin: f.Pin(), Into: all[random.IntN(len(all))].ID}, event.FindingMerged{Pin: f.Pin()},
					event.FindingJudged{FindingID: f.ID, Title: f.Title, Place: f.Place, Status: pick("open", "confirmed", "dismissed", "accepted")},
				}[random.IntN(3)]
			} else {
				at.Session, titles = "worker", append(titles, d.Title)
			}
			at.Type = data.Type()
			_, err := book.Apply(at, data, "D-001")
			require.NoError(t, err)
		}
		r := &Report{Run: "0123456789", Verification: &audit.Verification{}, Internal: seed%2 == 0}
		r.file(book.List())
		for _, name := range []string{"md", "html", "csv", "sarif", "json"} {
			format, _ := FormatOf(name)
			text := string(format.Render(r))
			for _, title := range titles {
				require.True(t, strings.Contains(text, title), "seed %d: %s lacks %s", seed, name, title) //nolint:testifylint // the report is long
			}
		}
	}
}
