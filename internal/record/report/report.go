// Package report turns the record of a run into what a client is handed.
//
// A Report is made from a verified record and nothing else, so a home and an
// export give the same one. What a model or a tool wrote stays text in every format.
package report

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/run/finding"
)

// Report is the JSON format, and the source of the others.
type Report struct {
	SchemaVersion int `json:"schemaVersion"`
	// Notices are what a reader must know before the rest.
	Notices   []string        `json:"notices"`
	Run       string          `json:"run"`
	Objective string          `json:"objective"`
	Status    audit.Status    `json:"status"`
	Result    string          `json:"result"`
	Scripted  bool            `json:"scripted"`
	Imported  *event.Origin   `json:"imported,omitempty"`
	Started   time.Time       `json:"startedAt,omitzero"`
	Ended     time.Time       `json:"endedAt,omitzero"`
	Sandbox   string          `json:"sandbox,omitempty"`
	Workspace event.Workspace `json:"workspace,omitzero"` // its Path is the folder's name alone

	Findings   []audit.Finding `json:"findings"` // but for the dismissed ones
	Dismissed  []audit.Finding `json:"dismissed"`
	NotCovered []Gap           `json:"notCovered"`

	Rules        event.Rules         `json:"rules"`
	Narrowings   []audit.ScopeChange `json:"scopeNarrowings,omitempty"`
	Agents       []Agent             `json:"agents"`
	Usage        audit.Usage         `json:"usage"`
	Verification *audit.Verification `json:"verification"`
	// Unsandboxed is set if some turn had no sandbox.
	Unsandboxed bool `json:"unsandboxed,omitempty"`
	// Outside names the MCP servers and integrations that ran outside the sandbox, where no rule bound them.
	Outside []string `json:"outsideSandbox,omitempty"`
}

// Agent is what the root, or one delegation, had and did.
type Agent struct {
	Delegation  string           `json:"delegation,omitempty"`
	Agent       string           `json:"agentId"`
	Task        string           `json:"task,omitempty"`
	Status      audit.Status     `json:"status"`
	Model       string           `json:"model,omitempty"`
	Granted     int              `json:"grantedSkills"`
	Skills      []Skill          `json:"loadedSkills"`
	Connections []audit.Contact  `json:"connections,omitempty"`
	Approvals   []audit.Approval `json:"approvals,omitempty"`
	Usage       audit.Usage      `json:"usage"`
	// Requests counts the HTTP requests that were sent.
	Requests        int `json:"httpRequests,omitempty"`
	RefusedRequests int `json:"httpRefused,omitempty"`
}

// Skill is one that was loaded.
type Skill struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
}

// Make reads a record. One that is damaged gives an error, and no report.
func Make(ctx context.Context, record audit.Record) (*Report, error) {
	seen := work{}
	run, v, err := audit.Examine(ctx, audit.Public(record, false), seen.take)
	if err != nil {
		return nil, err
	}
	r := &Report{
		SchemaVersion: 1, Notices: notices(run, v, seen), Run: run.ID, Objective: run.Objective, Status: run.Status, Result: run.Result,
		Scripted: run.Scripted, Imported: run.Imported, Started: run.Started, Ended: run.Ended, Sandbox: run.Sandbox, Workspace: run.Workspace,
		Findings: []audit.Finding{}, Dismissed: []audit.Finding{}, NotCovered: seen.gaps(run, v.Open),
		Narrowings: run.Narrowings, Agents: []Agent{}, Usage: run.Usage, Verification: v, Unsandboxed: seen.bare(run), Outside: seen.outside(),
	}
	if r.Workspace.Path != "" {
		r.Workspace.Path = filepath.Base(r.Workspace.Path)
	}
	if run.Rules != nil {
		r.Rules = *run.Rules
		r.Rules.Tools = nil
		for _, dir := range run.Rules.Tools { // the rest is a path on the operator's machine
			r.Rules.Tools = append(r.Rules.Tools, filepath.Base(dir))
		}
	}
	for _, f := range run.Findings {
		if f.Status == audit.FindingDismissed {
			r.Dismissed = append(r.Dismissed, f)
		} else {
			r.Findings = append(r.Findings, f)
		}
	}
	if run.Root != nil {
		r.Agents = append(r.Agents, agentOf(audit.Delegation{AgentID: "root", Status: run.Status, Activity: *run.Root}))
	}
	for _, d := range run.Delegations {
		r.Agents = append(r.Agents, agentOf(d))
	}
	return r, nil
}

func notices(run *audit.Run, v *audit.Verification, seen work) []string {
	all := []string{}
	if run.Scripted {
		all = append(all, "This run was scripted: the replies came from a file, not from a model. The commands and their output are real, but it is no assessment.")
	}
	if run.Imported != nil && run.Sandbox != "" { // which only a resume gives it
		all = append(all, fmt.Sprintf("This run was imported from a record in the format %s, and then resumed. Another program did the earlier work, in which Remit enforced no rule and checked no finding.", run.Imported.Format))
	} else if run.Imported != nil {
		all = append(all, fmt.Sprintf("This run was imported from a record in the format %s. Another program did the work, so Remit enforced no rule and checked no finding.", run.Imported.Format))
	}
	if v.Open {
		all = append(all, "This run is still open. It has no seal, and more may follow.")
	} else if run.Status != audit.Completed {
		all = append(all, fmt.Sprintf("This run ended as %s, so the work is incomplete.", run.Status))
	}
	if run.Sandbox == "none" {
		all = append(all, "Commands ran with no sandbox, so nothing kept them from the network or from other files.")
	} else if seen.bare(run) {
		all = append(all, "For part of this run, commands ran with no sandbox, so nothing kept them from the network or from other files.")
	}
	if outside := seen.outside(); len(outside) > 0 && (run.Imported == nil || run.Sandbox != "") {
		all = append(all, "These ran outside the sandbox, so the rules for the workspace and the network did not bind them, and their requests are not recorded: "+strings.Join(outside, ", ")+".")
	}
	if len(seen.of(run.ID).trees) > 1 {
		all = append(all, "The workspace was not the same throughout this run. The commit and digest below are those at its last resume, and earlier work was done on other content.")
	}
	return all
}

func agentOf(d audit.Delegation) Agent {
	a := Agent{
		Delegation: d.ID, Agent: d.AgentID, Task: d.Task, Status: d.Status, Model: d.Model, Granted: d.GrantedSkills,
		Skills: []Skill{}, Connections: d.Contacts, Approvals: d.Approvals, Usage: d.Usage, Requests: d.Requests, RefusedRequests: d.RefusedRequests,
	}
	if strings.HasPrefix(a.Model, "script/") { // the rest is a path on the operator's machine
		a.Model = "script"
	}
	for _, name := range d.LoadedSkills {
		s := Skill{Name: name}
		if i := slices.IndexFunc(d.SkillCalls, func(c audit.SkillCall) bool { return c.Name == name && c.Outcome == audit.Loaded }); i >= 0 {
			s.Revision = d.SkillCalls[i].Revision
		}
		a.Skills = append(a.Skills, s)
	}
	return a
}

// Format is a way to write a Report.
type Format struct {
	Name, Media string // the name is its files' extension too
	Render      func(*Report) []byte
}

// FormatOf finds a format by its name.
func FormatOf(name string) (Format, error) {
	switch strings.ToLower(name) {
	case "md", "markdown":
		return Format{"md", "text/markdown; charset=utf-8", markdown}, nil
	case "html", "htm":
		return Format{"html", "text/html; charset=utf-8", page}, nil
	case "sarif":
		return Format{"sarif", "application/sarif+json", func(r *Report) []byte { return indented(asSARIF(r)) }}, nil
	case "json":
		return Format{"json", "application/json", func(r *Report) []byte { return indented(r) }}, nil
	}
	return Format{}, fault.New("usage", "%q is not a format of a report", name).WithHint("use md, html, sarif or json")
}

func indented(document any) []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, event.Marshal(document), "", "  ") // Marshal's output is valid
	return append(out.Bytes(), '\n')
}

// Gate fails if a finding that is not dismissed has the severity, or a higher one.
func Gate(findings []audit.Finding, severity string) error {
	var ids []string
	for _, f := range findings {
		if f.Status != audit.FindingDismissed && finding.Rank(f.Severity) <= finding.Rank(severity) {
			ids = append(ids, f.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return fault.New("findings_present", "%s at or above %s: %s", format.Count(len(ids), "finding"), severity, strings.Join(ids, ", ")).
		WithHint(`fix them, or set aside those that are wrong with "remit findings dismiss"`)
}

// Tally is the findings in a few words, as "3 findings: 1 high, 2 low".
func Tally(findings []audit.Finding) string {
	standing := slices.DeleteFunc(slices.Clone(findings), func(f audit.Finding) bool { return f.Status == audit.FindingDismissed })
	var parts []string
	for _, c := range counts(standing) {
		if c.N > 0 {
			parts = append(parts, fmt.Sprint(c.N, " ", c.Severity))
		}
	}
	text := strings.TrimSuffix(format.Count(len(standing), "finding")+": "+strings.Join(parts, ", "), ": ")
	if n := len(findings) - len(standing); n > 0 {
		text += fmt.Sprintf("; %d dismissed", n)
	}
	return text
}

type count struct {
	Severity string
	N        int
}

func counts(findings []audit.Finding) (all []count) {
	for _, severity := range finding.Severities() {
		all = append(all, count{Severity: severity})
	}
	for _, f := range findings {
		all[finding.Rank(f.Severity)].N++
	}
	return all
}
