package report

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	html "html/template"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	texttemplate "text/template"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
)

// Template is a firm's own layout, as a Go template over the JSON report.
type Template struct {
	Name, Text string
	// HTML makes it escape every value for the place where it stands.
	HTML bool
}

var partNames = []string{"notices", "overview", "summary", "method", "findings", "appendix"}

// Render writes the client's copy, unless the report is Internal.
func (t Template) Render(r *Report) ([]byte, error) {
	if strings.TrimSpace(t.Text) == "" {
		return nil, fault.New("template_invalid", "the template %s is empty", t.Name).WithHint("start from examples/report.html, or leave --template out")
	}
	r = r.copy()
	data := map[string]any{"title": "", "client": "", "project": ""}
	_ = json.Unmarshal(event.Marshal(r), &data) // Marshal's output is valid
	var parsed interface{ Execute(io.Writer, any) error }
	var err error
	if t.HTML {
		parsed, err = html.New(t.Name).Funcs(html.FuncMap{
			"style": func() html.CSS { style, _ := files.ReadFile("page.css"); return html.CSS(style) },
			"logo":  func() html.URL { return html.URL(r.Logo) },
			"prose": func(text any) html.HTML { return html.HTML(part("prose", prose(textOf(text)))) },
			"section": func(name string) (html.HTML, error) {
				if !slices.Contains(partNames, name) {
					return "", fmt.Errorf("there is no section %q, only %s", name, strings.Join(partNames, ", "))
				}
				return html.HTML(part(name, viewOf(r))), nil
			},
		}).Parse(t.Text)
	} else {
		parsed, err = texttemplate.New(t.Name).Funcs(texttemplate.FuncMap{
			"md":    func(text any) string { return atStart(inline(textOf(text))) },
			"prose": func(text any) string { var d document; d.prose(prose(textOf(text))); return d.String() },
		}).Parse(t.Text)
	}
	var out bytes.Buffer
	if err == nil {
		err = cmp.Or(t.checkNames(), parsed.Execute(&out, data))
	}
	if err != nil {
		return nil, fault.New("template_invalid", "%s", strings.TrimPrefix(err.Error(), "template: ")).WithHint(`the names are those of "remit report --format json", as in {{.title}}`)
	}
	return []byte(format.Neutral(strings.ReplaceAll(out.String(), "<no value>", ""))), nil
}

func textOf(value any) string { text, _ := value.(string); return text }

var (
	action = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	inert  = regexp.MustCompile(`(?s)"[^"]*"|/\*.*?\*/`)
	member = regexp.MustCompile(`\.([a-zA-Z]\w*)`)
)

// checkNames refuses a name that no report has. One that is only absent from this report gives nothing.
func (t Template) checkNames() error {
	names, seen := []string{}, map[reflect.Type]bool{}
	var collect func(reflect.Type)
	collect = func(of reflect.Type) {
		if kind := of.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map {
			collect(of.Elem())
		} else if kind == reflect.Struct && !seen[of] {
			seen[of] = true
			for f := range of.Fields() {
				name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
				names = append(names, name)
				collect(f.Type)
			}
		}
	}
	collect(reflect.TypeFor[Report]())
	for _, at := range action.FindAllStringIndex(t.Text, -1) {
		for _, m := range member.FindAllStringSubmatch(inert.ReplaceAllString(t.Text[at[0]:at[1]], ""), -1) {
			if !slices.Contains(names, m[1]) {
				return fmt.Errorf("%s:%d: a report has no %q", t.Name, 1+strings.Count(t.Text[:at[0]], "\n"), m[1])
			}
		}
	}
	return nil
}

// LogoOf returns an image as a data URL.
func LogoOf(name string, image []byte) (string, error) {
	media := http.DetectContentType(image)
	if strings.HasSuffix(strings.ToLower(name), ".svg") {
		media = "image/svg+xml"
	} else if !strings.HasPrefix(media, "image/") {
		return "", fault.New("logo_invalid", "%s is no image", name).WithHint("give a PNG, JPEG, GIF, WebP or SVG file")
	}
	return "data:" + media + ";base64," + base64.StdEncoding.EncodeToString(image), nil
}
