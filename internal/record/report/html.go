package report

import (
	"bytes"
	"embed"
	"html/template"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/format"
)

//go:embed page.html page.css
var files embed.FS

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"show": format.Neutral, "count": format.Count, "clip": clip, "clipLines": clipLines, "lower": strings.ToLower,
		"typed": call, "source": source, "judgement": judgement, "cweURL": cweURL,
		"anchor": func(title string) string { return strings.ToLower(strings.ReplaceAll(title, " ", "-")) },
	}).ParseFS(files, "page.html", "page.css"))
})

func page(r *Report) []byte {
	var out bytes.Buffer
	err := layout().Execute(&out, struct {
		*Report
		Overview                 section
		Sections                 []section
		Counts                   []count
		EvidenceLead, NoFindings string
	}{r, r.overview(), r.sections(), counts(r.Findings), evidenceLead, noFindings})
	if err != nil {
		panic(err) // the template is fixed, and a buffer does not fail
	}
	return out.Bytes()
}

// cweURL is "" for no CWE.
func cweURL(cwe string) string {
	number, is := strings.CutPrefix(cwe, "CWE-")
	if !is || strings.Trim(number, "0123456789") != "" {
		return ""
	}
	return "https://cwe.mitre.org/data/definitions/" + number + ".html"
}
