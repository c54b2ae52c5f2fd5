package report

import (
	"bytes"
	"embed"
	"html/template"
	"strings"
	"sync"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/format"
)

//go:embed page.html page.css
var files embed.FS

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"show": format.Neutral, "lower": strings.ToLower, "cweURL": cweURL, "spans": spans, "state": State, "facts": facts, "body": body,
		"anchor": strings.NewReplacer(" ", "-", ",", "").Replace,
	}).ParseFS(files, "page.html", "page.css"))
})

// view is what the page is made from.
type view struct {
	*Report
	Name, Lead       string
	Image            template.URL
	Overview         section
	Digest           []block
	Counts           []count
	Opening, Closing []section
	SetAside         []audit.Finding
}

func viewOf(r *Report) view {
	v := view{
		Report: r, Name: r.title(), Lead: map[bool]string{true: evidenceLead, false: noFindings}[len(r.Findings) > 0], Image: template.URL(r.Logo),
		Overview: r.overview(), Digest: r.summary(), Counts: counts(r.Findings), Opening: r.opening(), Closing: r.closing(),
	}
	if r.Internal {
		v.SetAside = r.Dismissed
	}
	return v
}

func page(r *Report) []byte { return part("page.html", viewOf(r)) }

func part(name string, data any) []byte {
	var out bytes.Buffer
	if err := layout().ExecuteTemplate(&out, name, data); err != nil {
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
