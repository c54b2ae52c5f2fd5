package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/tool"
)

// claim is a report of a flaw that was refused.
type claim struct {
	event.Claim
	code    string
	replies int // of its agent since
}

func (s *sessionWork) refuse(call event.ToolCall, result event.ToolResult) {
	var said struct{ Title, Severity, Place, CWE tool.Document }
	_, _ = tool.Decode(call.Arguments, &said) // what cannot be read has no title
	c := claim{code: result.Code}
	c.Title, c.Place, c.CWE = cmp.Or(oneLine(string(said.Title)), clip(call.Arguments, 200)), finding.InWorkspace(oneLine(string(said.Place))), number(string(said.CWE))
	c.Severity, _ = finding.Severity(string(said.Severity)) // none ranks with the highest
	s.claims = append(slices.DeleteFunc(s.claims, func(has claim) bool { return has.Title == c.Title && has.Place == c.Place }), c)
}

func number(cwe string) string { return strings.Trim(strings.ToUpper(cwe), `CWE-" `) }

// makeGood drops the refused claims that an accepted one repeats: those of its title or else one that is no more severe,
// and has its place, or its CWE and was refused just before.
func (s *sessionWork) makeGood(found event.Claim) {
	before := len(s.claims)
	if s.claims = slices.DeleteFunc(s.claims, func(c claim) bool { return strings.EqualFold(c.Title, found.Title) }); len(s.claims) < before {
		return
	}
	i := slices.IndexFunc(s.claims, func(c claim) bool {
		alike := c.Place == found.Place && (c.CWE == "" || c.CWE == number(found.CWE)) || c.CWE != "" && c.CWE == number(found.CWE) && c.replies <= 2
		return alike && c.replies > 0 && (c.Severity == "" || finding.Rank(found.Severity) <= finding.Rank(c.Severity))
	})
	if i >= 0 {
		s.claims = slices.Delete(s.claims, i, i+1)
	}
}

// lost are the claims whose titles no finding has.
func (s *sessionWork) lost(titles []string) (all []Gap) {
	for _, c := range s.claims {
		why := "The agent claimed this, but Remit could not record it as it was given."
		if strings.HasPrefix(c.code, "evidence_") || c.code == "place_not_found" {
			why = "The agent claimed this, but gave no evidence that Remit could accept."
		} else if c.code == "finding_limit_exceeded" {
			why = "The agent had reported as many findings as one can, so this is not among them."
		}
		if !slices.Contains(titles, strings.ToLower(c.Title)) || c.code == "finding_limit_exceeded" {
			all = append(all, Gap{Kind: unproven, What: c.Title, Why: why, Code: c.code, Severity: c.Severity})
		}
	}
	return all
}
