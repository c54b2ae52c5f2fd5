// Package report turns the record of a run into what a client is handed.
//
// A Report is made from a verified record and nothing else, so a home and an
// export give the same one. What a model or a tool wrote stays text in every format.
package report

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/run/coverage"
	"github.com/remit/remit/internal/run/traffic"
)

// Report is the JSON format, and the source of the others.
type Report struct {
	SchemaVersion int `json:"schemaVersion"`
	// Notices are what a reader must know before the rest.
	Notices []string `json:"notices"`
	Run     string   `json:"run"`
	event.Heading
	Objective string `json:"objective"`
	// Summary is by an "operator" or an "agent", as SummaryBy says. With neither, it is the run's last "reply".
	Summary   string          `json:"summary"`
	SummaryBy string          `json:"summaryBy,omitempty"`
	Status    audit.Status    `json:"status"`
	Result    string          `json:"result"`
	Scripted  bool            `json:"scripted"`
	Imported  *event.Origin   `json:"imported,omitempty"`
	Started   time.Time       `json:"startedAt,omitzero"`
	Ended     time.Time       `json:"endedAt,omitzero"`
	Sandbox   string          `json:"sandbox,omitempty"`
	Workspace event.Workspace `json:"workspace,omitzero"` // its Path is the folder's name alone
	Base      *event.Base     `json:"base,omitempty"`
	Retests   string          `json:"retests,omitempty"`
	Baseline  string          `json:"baseline,omitempty"` // what the findings are marked against

	Findings   []audit.Finding   `json:"findings"` // but for the dismissed ones
	Dismissed  []audit.Finding   `json:"dismissed"`
	NotCovered []Gap             `json:"notCovered"`
	Coverage   coverage.Coverage `json:"coverage"`
	Traffic    Traffic           `json:"traffic,omitzero"`

	Rules        event.Rules         `json:"rules"`
	Narrowings   []audit.ScopeChange `json:"scopeNarrowings,omitempty"`
	Agents       []Agent             `json:"agents"`
	Usage        audit.Usage         `json:"usage,omitzero"`
	Verification *audit.Verification `json:"verification"`
	// Unsandboxed is set if some turn had no sandbox.
	Unsandboxed bool `json:"unsandboxed,omitempty"`
	// Outside names the MCP servers and integrations that ran outside the sandbox, where no rule bound them.
	Outside []string `json:"outsideSandbox,omitempty"`
	// Runs are those of a project, the oldest first, each without its findings.
	Runs []*Report `json:"runs,omitempty"`

	// Internal keeps what a client's copy leaves out. Logo is a data URL.
	Internal bool   `json:"-"`
	Logo     string `json:"-"`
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
	Usage       audit.Usage      `json:"usage,omitzero"`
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
	record = audit.Public(record, false)
	fetch := func(digest string) ([]byte, error) { return record.Object(ctx, digest) }
	seen, covered, sent := work{}, coverage.New(fetch), traffic.New()
	run, v, err := audit.Examine(ctx, record, func(e event.Event, data event.Data) {
		seen.take(e, data)
		covered.Take(e, data)
		sent.Take(e, data)
	})
	if err != nil {
		return nil, err
	}
	r := &Report{
		SchemaVersion: 1, Notices: notices(run, v, seen), Run: run.ID, Objective: run.Objective, Status: run.Status, Result: run.Result,
		Scripted: run.Scripted, Imported: run.Imported, Started: run.Started, Ended: run.Ended, Sandbox: run.Sandbox, Workspace: run.Workspace,
		NotCovered: seen.gaps(run, v.Open),
		Narrowings: run.Narrowings, Agents: []Agent{}, Usage: run.Usage, Verification: v, Unsandboxed: seen.bare(run), Outside: seen.outside(),
	}
	r.Heading, r.Retests, r.Base, r.Traffic = run.Heading, run.Retests, seen.of(run.ID).base, trafficOf(sent)
	switch {
	case run.Summary != "":
		r.Summary, r.SummaryBy = run.Summary, "operator"
	case run.DraftSummary != "":
		r.Summary, r.SummaryBy = run.DraftSummary, "agent"
	case run.Result != "" && run.Retests == "":
		r.Summary, r.SummaryBy = run.Result, "reply"
	}
	if r.Coverage, err = covered.Coverage(); err != nil {
		return nil, err
	}
	if err := showExchanges(run.Findings, sent, event.OrReference(fetch)); err != nil {
		return nil, err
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
	r.file(run.Findings)
	if run.Root != nil {
		r.Agents = append(r.Agents, agentOf(audit.Delegation{AgentID: "root", Status: run.Status, Activity: *run.Root}))
	}
	for _, d := range run.Delegations {
		r.Agents = append(r.Agents, agentOf(d))
	}
	return r, nil
}

// file sets the dismissed findings apart.
func (r *Report) file(all []audit.Finding) {
	r.Findings, r.Dismissed = []audit.Finding{}, []audit.Finding{}
	for _, f := range all {
		if f.Status == audit.FindingDismissed {
			r.Dismissed = append(r.Dismissed, f)
		} else {
			r.Findings = append(r.Findings, f)
		}
	}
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
	if v.Unchecked > 0 {
		all = append(all, format.Count(v.Unchecked, "piece")+" of evidence could not be checked, since the export withholds what it is from.")
	}
	if f := run.Fork; f != nil {
		all = append(all, fmt.Sprintf("This run is a fork of %s of run %.8s. What came before its request %d was done there.", f.Delegation, f.Run, f.At))
	}
	if seen.of(run.ID).changed {
		all = append(all, "The workspace changed while the run was at work. The commit and digest below are those at its start, and may lack what was found.")
	}
	if n := run.Workspace.Uncommitted; n > 0 {
		all = append(all, fmt.Sprintf("The workspace had uncommitted changes to %s, so commit %.12s may lack what was found.", format.Count(n, "file"), run.Workspace.Commit))
	} else if n < 0 {
		all = append(all, fmt.Sprintf("It is unknown whether the workspace had uncommitted changes, so commit %.12s may lack what was found.", run.Workspace.Commit))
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
