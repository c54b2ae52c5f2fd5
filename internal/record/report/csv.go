package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/format"
)

// spreadsheet has a row for each finding.
func spreadsheet(r *Report) []byte {
	var out bytes.Buffer
	w := csv.NewWriter(&out)
	w.UseCRLF = true
	rows := [][]string{strings.Fields("id title severity status retest baseline place cwe owasp score cvss detail impact steps remedy evidence note merged_into fingerprint")}
	for _, f := range flat(slices.Concat(r.Findings, r.Dismissed)) {
		score, evidence := "", []string{}
		if f.Score != nil {
			score = fmt.Sprintf("%.1f", *f.Score)
		}
		for _, e := range f.Evidence {
			evidence = append(evidence, e.Label()+"\n"+e.Quote)
		}
		row := []string{
			f.ID, f.Title, f.Severity, f.Status, f.Retest, f.Baseline, f.Place, f.CWE, f.OWASP, score, f.CVSS,
			f.Detail, f.Impact, f.Steps, f.Remedy, strings.Join(evidence, "\n\n"), f.Note, f.Into, f.Fingerprint,
		}
		for i, text := range row {
			row[i] = asText(text)
		}
		rows = append(rows, row)
	}
	_ = w.WriteAll(rows) // a buffer does not fail
	return out.Bytes()
}

// formula is where a spreadsheet would see one begin: also after a semicolon or a tab, which some take for the separator.
var formula = regexp.MustCompile(`(^|[;\t])(\s*[=+\-@＝＋－＠])`)

func asText(text string) string {
	return formula.ReplaceAllString(format.Shorten(format.Neutral(text), 32_000), "$1'$2")
}
