package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
)

// What Markdown and HTML say alike. Nothing here is escaped yet.

// section is a table, or with no rows the words that stand for it.
type section struct {
	Title, Lead, Empty string
	Head               []string // none for a list of names and values
	Rows               [][]cell
	After              []block
}

type cell struct {
	Text string
	Code bool   // it is an id, a digest or a command
	Note string // a lesser line below it
}

func text(format string, args ...any) cell { return cell{Text: fmt.Sprintf(format, args...)} }
func plain(s string) cell                  { return cell{Text: s} }
func code(s string) cell                   { return cell{Text: s, Code: true} }

func (s *section) add(row ...cell) { s.Rows = append(s.Rows, row) }

// fact adds a name and its value, if it has one.
func (s *section) fact(name string, value cell) {
	if value.Text != "" {
		s.add(plain(name), value)
	}
}

// opening are the sections before the findings, and closing those after them.
func (r *Report) opening() []section {
	return r.eachRun((*Report).scopeSection, (*Report).methodSection)
}

func (r *Report) closing() []section {
	all := append(r.eachRun((*Report).coverageSection, (*Report).endpointSection), r.dismissedSection(), r.gapSection())
	all = append(all, r.eachRun((*Report).ruleSection, (*Report).hostSection, (*Report).approvalSection, (*Report).costSection, (*Report).recordSection)...)
	return slices.DeleteFunc(all, section.absent)
}

func (s section) absent() bool { return len(s.Rows)+len(s.After) == 0 && s.Empty == "" }

func (r *Report) eachRun(kinds ...func(*Report) section) (all []section) {
	for _, kind := range kinds {
		for _, part := range r.parts() {
			s := kind(part)
			if part != r {
				s.Title += fmt.Sprintf(", run %.8s", part.Run)
			}
			if !s.absent() && (part == r || len(s.Rows)+len(s.After) > 0) {
				all = append(all, s)
			}
		}
	}
	return all
}

func (r *Report) title() string {
	objective, _, _ := strings.Cut(r.Objective, "\n\n")
	title := cmp.Or(r.Title, clip(objective, 200))
	if r.Retests != "" && r.Title != "" {
		title += ": retest"
	}
	return title
}

func (r *Report) overview() section {
	var s section
	s.fact("Client", plain(r.Client))
	s.fact("Project", plain(r.Project))
	s.fact("Started", plain(moment(r.Started)))
	s.fact("Ended", plain(moment(r.Ended)))
	if s.fact("Compared with", plain(r.Baseline)); len(r.Runs) > 0 {
		s.fact("Runs", text("%d", len(r.Runs)))
		return s
	}
	s.fact("Run", text("%.8s, %s", r.Run, r.Status))
	s.fact("Record", plain(r.verified()))
	return s
}

func (r *Report) summary() []block {
	all := prose(clipLines(r.Summary))
	if by := map[string]string{"agent": "A model wrote this summary.", "reply": "This is the run's last reply, which a model wrote and Remit has not checked."}[r.SummaryBy]; by != "" {
		all = append(all, block{Kind: "lead", Text: by})
	}
	covered := ""
	if len(r.Runs) == 0 && r.Retests == "" {
		covered = r.Coverage.Sum() + " "
	}
	return append(all, block{Kind: "p", Text: fmt.Sprintf("%s. %s%s", Tally(slices.Concat(r.Findings, r.Dismissed)), covered, unfinishedSum(len(r.NotCovered)))})
}

func unfinishedSum(n int) string {
	if n == 0 {
		return ""
	}
	return "Not covered besides: " + format.Count(n, "item") + "."
}

func (r *Report) dismissedSection() section {
	s := section{Title: "Dismissed findings", Lead: "A person has set these aside, and they are not counted.", Head: []string{"ID", "Reported as"}}
	for _, f := range flat(r.Dismissed) {
		if !r.Internal { // which has them whole
			s.add(code(f.ID), cell{Text: f.Title, Note: f.Place})
		}
	}
	return s
}

func (r *Report) verified() string {
	if r.Verification.Open {
		return "verified so far, but not sealed"
	}
	return "verified and sealed"
}

func (r *Report) gapSection() section {
	s := section{
		Title: "Not covered", Head: []string{"Agent", "What", "Why"},
		Lead:  "What the record shows was asked for or tried, and not done. An agent may also have passed over things without saying so.",
		Empty: "Every task ended normally, no call was denied or left unfinished, and no connection or request was refused. The coverage says what was not looked at.",
	}
	for _, g := range r.NotCovered {
		why := cell{Text: sentence(strings.ReplaceAll(g.Kind, "-", " ")) + " " + g.Why, Note: g.Code}
		s.add(code(cmp.Or(g.Delegation, "run")), plain(g.What), why)
	}
	return s
}

var ruleNames = map[string]string{"allow": "In scope", "deny": "Excluded", "each": "Budget of each agent", "approval": "Needs approval"}

func (r *Report) ruleSection() section {
	s := section{Title: "Rules", Empty: "The imported record has none."}
	if r.Imported != nil && r.Sandbox == "" {
		return s
	}
	s.fact("Sandbox", plain(r.Sandbox))
	if r.Sandbox == "none" {
		s.Lead = "With no sandbox, the rules for the workspace and the network did not bind commands."
	} else if r.Unsandboxed {
		s.Lead = "The sandbox is that of the last turn. The rules for the workspace and the network did not bind the commands that ran without one."
	}
	if r.Imported != nil {
		s.Lead = strings.TrimSpace("These held only for the turns after the import. " + s.Lead)
	}
	if !r.Rules.Writable {
		s.fact("Workspace", plain("read-only"))
	}
	s.fact("Outside the sandbox", plain(strings.Join(r.Outside, ", ")))
	for _, f := range format.RuleFacts(r.Rules) {
		s.fact(cmp.Or(ruleNames[f.Name], capital(f.Name)), plain(strings.Join(f.Values, ", ")))
	}
	s.After = r.proof()
	for _, n := range r.Narrowings {
		var changes []string
		for _, f := range format.ScopeFacts(&event.Scope{Deny: n.Deny, Rate: n.Rate, Window: event.Window{Until: n.Until}}) {
			changes = append(changes, f.Name+" "+strings.Join(f.Values, ", "))
		}
		s.fact("Scope narrowed", cell{Text: strings.Join(changes, "; "), Note: moment(n.Time) + ", by " + operator(n.Actor)})
	}
	return s
}

func (r *Report) hostSection() section {
	s := section{Title: "Hosts", Head: []string{"Host", "Outcome", "Connections", "Agent", "When"}, Empty: "No connection was recorded."}
	for _, a := range r.Agents {
		for _, c := range a.Connections {
			outcome := cell{Text: "allowed"}
			if !c.Allowed {
				outcome = cell{Text: "refused", Note: c.Code}
			} else if c.Failed > 0 {
				outcome.Note = fmt.Sprintf("%d not answered", c.Failed)
			}
			when := plain(moment(c.First))
			if moment(c.Last) != when.Text {
				when.Note = "to " + moment(c.Last)
			}
			s.add(code(c.Target()), outcome, text("%d", c.Attempts), code(a.name()), when)
		}
	}
	slices.SortStableFunc(s.Rows, func(a, b []cell) int { return cmp.Compare(a[0].Text, b[0].Text) })
	return s
}

func (r *Report) approvalSection() section {
	s := section{Title: "Approvals", Head: []string{"Agent", "Call", "Answer"}, Empty: "No call waited for approval."}
	for _, a := range r.Agents {
		for _, asked := range a.Approvals {
			s.add(code(a.name()), code(held(asked)), cell{Text: capital(verdict(asked)), Note: moment(asked.Decided)})
		}
	}
	return s
}

func (r *Report) costSection() (s section) {
	if r.Usage.Requests == 0 { // as in the client's copy
		return s
	}
	s = section{Title: "Agents and cost", Head: []string{"Agent", "Status", "Requests", "Tokens", "Cost"}}
	for _, a := range r.Agents {
		s.add(cell{Text: a.name(), Code: true, Note: a.Model}, plain(string(a.Status)), text("%d", a.Usage.Requests), plain(Tokens(a.Usage)), plain(Cost(a.Usage)))
	}
	if len(s.Rows) > 1 {
		s.add(plain("All"), cell{}, text("%d", r.Usage.Requests), plain(Tokens(r.Usage)), plain(Cost(r.Usage)))
	}
	if r.Usage.Cost != nil {
		s.Lead = "Costs are by the operator's prices or, where none were set, by list prices in US dollars."
	}
	return s
}

func (r *Report) recordSection() section {
	v := r.Verification
	s := section{Title: "Verification", Lead: "This report is not signed; the record that it was made from is. Ask for the run's export, " +
		"check it with \"remit verify\" against the signer's fingerprint, and make this report again from it with \"remit report\"."}
	s.fact("Record", text("%s: %s in %s", r.verified(), format.Count(v.Events, "event"), format.Count(v.Sessions, "session")))
	s.fact("Run", code(r.Run))
	s.fact("Signer", code(cmp.Or(v.Signer, "none yet")))
	for _, sealer := range v.Sealers {
		if sealer != v.Signer {
			s.fact("Sealed by", code(sealer))
		}
	}
	for _, stamp := range v.Stamps {
		s.fact("Time stamp", cell{Text: moment(stamp.Time), Note: "by " + stamp.Authority})
	}
	s.fact("Workspace commit", code(r.Workspace.Commit))
	s.fact("Workspace digest", cell{Text: r.Workspace.Tree, Code: true, Note: map[bool]string{true: "of a part of it"}[r.Workspace.Partial]})
	return s
}

func (a Agent) name() string { return cmp.Or(a.Delegation, a.Agent) }

func operator(actor string) string { return cmp.Or(actor, "the operator") }

func held(a audit.Approval) string { return cmp.Or(a.Held, call(a.Tool, a.Arguments)) }

func verdict(a audit.Approval) string {
	if a.Verdict == audit.Abandoned && a.Held != "" {
		return "its sender had gone before an answer came."
	}
	switch a.Verdict {
	case audit.Approved, audit.Denied:
		return ended(strings.TrimSuffix(fmt.Sprintf("%s%s by %s: %s", a.Verdict, map[bool]string{true: " for the rest of the run"}[a.Always], operator(a.Actor), a.Reason), ": "))
	case audit.TimedOut:
		return "nobody answered in time."
	}
	return "nobody has answered."
}

// call is a call as one would type it.
func call(name, arguments string) string {
	var args map[string]json.RawMessage
	if json.Unmarshal([]byte(arguments), &args) == nil && len(args) == 1 {
		for _, only := range args {
			_ = json.Unmarshal(only, &arguments) // what is no string stays as it was sent
		}
	}
	return strings.TrimSpace(name + " " + arguments)
}

func describe(name, arguments string) string { return clip(call(name, arguments), 300) }

// Tokens says how many are known to have been used.
func Tokens(u audit.Usage) string {
	switch u.Unmetered {
	case 0:
		return strconv.Itoa(u.Tokens())
	case u.Requests:
		return "unknown"
	}
	return fmt.Sprint("at least ", u.Tokens())
}

// Cost is "unknown", and never zero, where there is no price.
func Cost(u audit.Usage) string {
	switch {
	case u.Requests == 0:
		return "none"
	case u.Cost == nil:
		return "unknown"
	case u.Priced < u.Requests:
		return fmt.Sprintf("at least %.4f", *u.Cost)
	}
	return fmt.Sprintf("%.4f", *u.Cost)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

func clip(s string, n int) string {
	if runes := []rune(oneLine(s)); len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return oneLine(s)
}

func capital(s string) string {
	r, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return s
	}
	return string(unicode.ToUpper(r)) + s[size:]
}

func ended(s string) string { return strings.TrimSuffix(s, ".") + "." }

func sentence(s string) string { return ended(capital(s)) }
