package tool

import (
	"encoding/json"
	"slices"

	"github.com/remit/remit/internal/model"
)

// The tools for findings. Only an agent that reviews them has the last three.
const (
	ReportFinding = "report_finding"
	NoteCoverage  = "note_coverage"
	Findings      = "findings"
	AssessFinding = "assess_finding"
	WriteSummary  = "write_summary"
)

// Kept reports whether no list of tools takes one away: those for skills, and those for findings.
func Kept(name string) bool {
	return slices.Contains([]string{Skill, DescribeSkill, ReportFinding, NoteCoverage, Findings, AssessFinding, WriteSummary}, name)
}

const (
	citeSchema = `"cite":{"type":"array","items":{"type":"string"},"description":"Evidence, which Remit fetches: lines (src/a.py:40-44), ` +
		`a request's id (D-001:17), or your last command's output (exec; exec:3-9 for lines; exec-2 for the one before)."}`
	severitySchema = `"severity":{"type":"string","enum":["critical","high","medium","low","info"]}`
)

func findingSchemas() []model.Tool {
	return []model.Tool{{
		Name:        ReportFinding,
		Description: "Record one flaw for the client's report, as soon as you have shown it.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"title":{"type":"string"},` + severitySchema + `,` +
			`"place":{"type":"string","description":"File and lines, as src/a.py:42, which Remit then quotes; or a URL."},` + citeSchema + `,` +
			`"detail":{"type":"string","description":"The cause, and what you could not confirm."},` +
			`"impact":{"type":"string","description":"Who can do what, and what they need first."},` +
			`"steps":{"type":"array","items":{"type":"string"},"description":"To reproduce it."},"remedy":{"type":"string"},` +
			`"cwe":{"type":"string"},"owasp":{"type":"string","description":"As A03:2021."},"cvss":{"type":"string","description":"A vector, 3.1 or 4.0."}` +
			`},"required":["title","severity","place","remedy"]}`),
	}, {
		Name:        NoteCoverage,
		Description: "Tell the report what you found sound, what you skipped and why, and leads that you could not show. One line each.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"checked":{"type":"array","items":{"type":"string"}},` +
			`"skipped":{"type":"array","items":{"type":"string"}},"leads":{"type":"array","items":{"type":"string"}}}}`),
	}}
}

// ReviewerSchemas describes the further tools of an agent that reviews findings.
func ReviewerSchemas() []model.Tool {
	return []model.Tool{{
		Name:        Findings,
		Description: "List the run's findings, with what has been covered; or read some whole, with their evidence.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"ids":{"type":"array","items":{"type":"string"},"description":"Those to read, such as F-001."},` +
			`"offset":{"type":"integer","description":"Rows of the list to skip."}}}`),
	}, {
		Name:        AssessFinding,
		Description: "Give your verdict on a finding. It stands beside it in the report, and an operator decides on what you propose.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"},` +
			`"verdict":{"type":"string","enum":["holds","refuted","unsure","fixed"],"description":"In a retest: fixed, or holds if it is still there."},` +
			`"reason":{"type":"string"},` + citeSchema + `,` + severitySchema + `,` +
			`"duplicate_of":{"type":"string","description":"A finding with the same cause and fix."}},"required":["id","verdict","reason"]}`),
	}, {
		Name:        WriteSummary,
		Description: "Write the summary that opens the client's report. A later call replaces it.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{"summary":{"type":"string"}},"required":["summary"]}`),
	}}
}
