package review

import (
	"cmp"
	"slices"

	"github.com/remit/remit/internal/record/sarif"
	"github.com/remit/remit/internal/skill/scan"
)

type sarifProperties struct {
	Severity scan.Severity `json:"severity"`
	Skill    string        `json:"skill"`
	Revision string        `json:"revision,omitempty"`
}

func asSARIF(reports []Report) sarif.Log {
	log, run := sarif.New()
	known := append(scan.Rules(), ruleMissing, ruleOutside, ruleUnmentioned, ruleEvalsInvalid, ruleEvalsInput)
	for _, r := range reports {
		for _, f := range r.entries() {
			run.Add(sarifRule(f.Rule, known), sarif.Result{
				Notice:     sarif.Notice{Level: sarifLevel(f.Severity), Message: sarif.Message(f.Message + " " + f.Remedy), Locations: r.sarifLocations(f)},
				Properties: sarifProperties{f.Severity, r.Name, r.Revision},
			})
		}
		for _, what := range r.NotAssessed {
			run.Notify(sarif.Notice{Level: "error", Message: sarif.Message("Not assessed: " + what), Locations: r.sarifLocations(scan.Finding{})})
		}
	}
	return log
}

func sarifRule(id string, known []scan.Rule) sarif.Rule {
	rule := sarif.Rule{ID: id}
	if i := slices.IndexFunc(known, func(r scan.Rule) bool { return r.ID == id }); i >= 0 {
		rule.ShortDescription, rule.Help = &sarif.Text{Text: known[i].Summary}, &sarif.Text{Text: known[i].Remedy}
	}
	return rule
}

func sarifLevel(severity scan.Severity) string {
	switch {
	case severity.AtLeast(scan.High):
		return "error"
	case severity.AtLeast(scan.Medium):
		return "warning"
	}
	return "note"
}

func (r Report) sarifLocations(f scan.Finding) []sarif.Location {
	return sarif.InFile(cmp.Or(r.locate(f.File), "."), f.Line, f.Evidence)
}
