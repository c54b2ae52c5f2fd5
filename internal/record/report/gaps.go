package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/tool"
)

// Gap is work that was asked for or tried, and not done.
type Gap struct {
	Kind       string `json:"kind"`
	Delegation string `json:"delegation,omitempty"`
	What       string `json:"what"`
	Why        string `json:"why"`
	Code       string `json:"code,omitempty"`
	Severity   string `json:"severity,omitempty"` // of a claim that was not recorded
}

const unproven = "unproven"

// work is what the gaps need of each session, and that the view of a run does not keep.
type work map[string]*sessionWork

type sessionWork struct {
	calls    map[uint64]event.ToolCall // that have no result yet
	observed bool                      // some tool showed it something
	gaps     []Gap
	bare     bool            // some turn had no sandbox
	confined map[string]bool // by MCP server, in this turn
	outside  []string
	refused  map[Gap]int // requests
	claims   []claim     // that were refused, and not made good
	added    []string    // the titles of the findings of operators, and of agents
	base     *event.Base
	changed  bool
	trees    []event.Workspace // of the control session: each that differs from the one before
}

// unfinished are the codes of calls that did not do what was asked, by no fault of their arguments.
var unfinished = map[string]Gap{
	"tool_not_allowed":       {Kind: "call-denied", Why: "A loaded skill does not allow that tool."},
	"skill_withdrawn":        {Kind: "call-denied", Why: "An operator withdrew a skill that it rested on."},
	"tool_not_started":       {Kind: "call-unfinished", Why: "The run was interrupted before it started."},
	"tool_outcome_unknown":   {Kind: "call-unfinished", Why: "It was interrupted, and its outcome is unknown."},
	"command_timeout":        {Kind: "call-unfinished", Why: "It ran out of time."},
	"command_limit_exceeded": {Kind: "call-unfinished", Why: "It went past a limit of the sandbox."},
	"mcp_tools_changed":      {Kind: "call-denied", Why: "The server's tools were no longer those that were frozen."},
	"mcp_unavailable":        {Kind: "call-unfinished", Why: "The server could not be reached, or died."},
	"mcp_timeout":            {Kind: "call-unfinished", Why: "It ran out of time."},
	"mcp_result_too_large":   {Kind: "call-unfinished", Why: "Its result was too large, and the agent did not get it."},
}

func (w work) of(session string) *sessionWork {
	if w[session] == nil {
		w[session] = &sessionWork{calls: map[uint64]event.ToolCall{}, confined: map[string]bool{}, refused: map[Gap]int{}}
	}
	return w[session]
}

func (w work) take(e event.Event, data event.Data) {
	s := w.of(e.Session)
	switch d := data.(type) {
	case event.RunStarted:
		s.base = d.Base
		s.workOn(d.Workspace)
	case event.WorkspaceChanged:
		s.changed = true
	case event.FindingAdded:
		w.of(e.Run).added = append(w.of(e.Run).added, strings.ToLower(d.Title))
	case event.RunResumed:
		s.workOn(d.Workspace)
	case event.SessionClaimed:
		s.bare = s.bare || d.Sandbox == "none"
	case event.ServerStarted:
		if s.confined[d.Server] = d.Sandboxed; !d.Sandboxed {
			s.ranOutside("the MCP server " + d.Server)
		}
	case event.IntegrationCall:
		if d.Refused == "" {
			s.ranOutside("the integration " + d.Integration)
		}
	case event.HTTPRequest:
		if d.Refused != nil && d.Approval == 0 { // an approval is a gap of its own
			address, _, _ := strings.Cut(d.URL, "?")
			if gap := (Gap{Kind: "request-refused", What: clip(d.Method+" "+address, 300), Code: d.Refused.Code}); s.refused[gap] > 0 || len(s.refused) < maxRefused {
				s.refused[gap]++
			} else {
				s.refused[Gap{Kind: gap.Kind, What: "Further requests"}]++
			}
		}
	case event.ToolCall:
		s.calls[e.Seq] = d
	case event.ToolResult:
		call := s.calls[d.Call]
		delete(s.calls, d.Call)
		// The first release had no mcp/started, and no server in the sandbox.
		if name := strings.Split(call.Name, "__"); len(name) > 2 && name[0] == "mcp" && len(s.confined) == 0 && (!d.IsError || strings.HasPrefix(d.Code, "mcp_")) {
			s.ranOutside("the MCP server " + name[1])
		}
		_, observed := finding.Observation(call, d)
		s.observed = s.observed || observed || call.Name == tool.Findings
		gap, known := unfinished[d.Code]
		gap.What, gap.Code = describe(call.Name, call.Arguments), d.Code
		if call.Name == tool.ReportFinding && d.IsError {
			s.refuse(call, d)
		} else if known && !slices.Contains(s.gaps, gap) {
			s.gaps = append(s.gaps, gap)
		}
	case event.AssistantMessage:
		for i := range s.claims {
			s.claims[i].replies++
		}
	case event.FindingReported:
		s.makeGood(d.Claim)
		w.of(e.Run).added = append(w.of(e.Run).added, strings.ToLower(d.Title))
	}
}

// maxRefused bounds a session's refused requests that are each named.
const maxRefused = 50

func (s *sessionWork) ranOutside(what string) {
	if !slices.Contains(s.outside, what) {
		s.outside = append(s.outside, what)
	}
}

func (w work) outside() (all []string) {
	for _, s := range w {
		all = append(all, s.outside...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (s *sessionWork) workOn(w event.Workspace) {
	if n := len(s.trees); w.Tree != "" && (n == 0 || s.trees[n-1].Tree != w.Tree || s.trees[n-1].Commit != w.Commit) {
		s.trees = append(s.trees, w)
	}
}

// bare reports whether some turn of a delegation had no sandbox. The view has only the last turn's.
func (w work) bare(run *audit.Run) bool {
	return slices.ContainsFunc(run.Delegations, func(d audit.Delegation) bool { return w.of(d.SessionID).bare })
}

func (w work) gaps(run *audit.Run, open bool) []Gap {
	all := []Gap{}
	switch {
	case open:
		all = append(all, Gap{Kind: "open", What: "The rest of the run", Why: "It has not finished."})
	case run.Status != audit.Completed:
		all = append(all, ending("The run as a whole", run.Status, "", run.Error))
	case len(run.Delegations) == 0 && run.Imported == nil:
		all = append(all, Gap{Kind: "not-examined", What: "The run as a whole", Why: "No agent was given a task."})
	}
	if run.Imported != nil && run.Imported.Partial {
		all = append(all, Gap{Kind: "unread", What: "Part of the imported record", Why: strings.Join(append([]string{"It could not be read."}, run.Imported.Notes...), " ")})
	}
	for _, d := range run.Delegations {
		for _, gap := range append(w.of(d.SessionID).gapsOf(d, run.Imported != nil), w.of(d.SessionID).lost(w.of(run.ID).added)...) {
			gap.Delegation = d.ID
			all = append(all, gap)
		}
	}
	return all
}

func (s *sessionWork) gapsOf(d audit.Delegation, imported bool) (all []Gap) {
	if d.Status != audit.Completed {
		all = append(all, ending(clip(d.Task, 400), d.Status, d.Reason, d.Error))
	} else if !s.observed && !imported { // as when a model declines in plain words
		all = append(all, Gap{Kind: "not-examined", What: clip(d.Task, 400), Why: "The agent read and ran nothing. It replied: " + clip(d.Result, 300)})
	}
	for _, why := range d.Output.Skipped {
		all = append(all, Gap{Kind: "output-not-stored", What: "A part of the agent's output", Why: sentence(clip(why, 300))})
	}
	for _, a := range d.Approvals {
		if a.Verdict != audit.Approved {
			all = append(all, Gap{Kind: "call-denied", What: clip(held(a), 300), Why: "It needed approval: " + verdict(a)})
		}
	}
	all = append(all, brokerGaps(d.BrokeredCalls, d.Status.Ended())...)
	for _, c := range d.Contacts {
		if !c.Allowed {
			all = append(all, Gap{Kind: "connection-refused", What: c.Target(), Why: "Remit refused " + format.Count(c.Attempts, "connection") + ".", Code: c.Code})
		}
	}
	for _, gap := range slices.SortedFunc(maps.Keys(s.refused), func(a, b Gap) int { return cmp.Compare(a.What+a.Code, b.What+b.Code) }) {
		gap.Why = "Remit did not send " + format.Count(s.refused[gap], "request") + "."
		all = append(all, gap)
	}
	all = append(all, silentHosts(d.Contacts)...)
	for _, c := range d.SkillCalls {
		gap := Gap{Kind: "skill-not-loaded", What: "The skill " + clip(c.Name, 80), Why: "The agent asked for it, and did not get it.", Code: c.Code}
		if c.Outcome == audit.LoadFailed && !slices.Contains(d.LoadedSkills, c.Name) && !slices.Contains(all, gap) {
			all = append(all, gap)
		}
	}
	return append(all, s.gaps...)
}

// brokerGaps are the uses of integrations that did not run to their end. The command around one may still have succeeded.
func brokerGaps(calls []audit.BrokeredCall, over bool) (all []Gap) {
	for _, c := range calls {
		gap := Gap{Kind: "call-unfinished", What: c.Command, Why: "The integration did not run to its end.", Code: c.Code}
		if c.Refused != "" {
			gap.Kind, gap.Why = "call-denied", sentence(clip(c.Refused, 300))
		}
		if (c.Refused != "" || c.Code != "" || (c.Status == nil && over)) && !slices.Contains(all, gap) {
			all = append(all, gap)
		}
	}
	return all
}

// silentHosts are those that answered on no port. A closed port of one that did is a result, not a gap.
func silentHosts(contacts []audit.Contact) (all []Gap) {
	answered := map[string]bool{}
	for _, c := range contacts {
		answered[c.Host] = answered[c.Host] || (c.Allowed && c.Failed < c.Attempts)
	}
	for _, c := range contacts {
		gap := Gap{Kind: "host-unreachable", What: c.Host, Why: "It is in the scope, but answered no connection.", Code: "connection_failed"}
		if c.Allowed && !answered[c.Host] && !slices.Contains(all, gap) {
			all = append(all, gap)
		}
	}
	return all
}

// ending is the gap of a run or a delegation that did not complete.
func ending(what string, status audit.Status, reason string, failure *event.Failure) Gap {
	switch {
	case failure != nil:
		kinds := map[string]string{model.CodeRefused: "refused", "budget_exhausted": "out-of-budget"}
		return Gap{Kind: cmp.Or(kinds[failure.Code], "failed"), What: what, Why: sentence(clip(failure.Message, 600)), Code: failure.Code}
	case status == audit.Skipped:
		return Gap{Kind: "skipped", What: what, Why: sentence(reason)}
	case status == audit.Cancelled:
		return Gap{Kind: "cancelled", What: what, Why: "It was told to stop before it had finished."}
	}
	return Gap{Kind: "open", What: what, Why: fmt.Sprintf("It has not ended: it was last %s.", status)}
}
