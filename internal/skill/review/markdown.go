package review

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/skill/scan"
)

func markdown(reports []Report) string {
	sections := make([]string, len(reports))
	for i, r := range reports {
		var out strings.Builder
		r.writeFacts(&out)
		r.writeFindings(&out)
		r.writeLimits(&out)
		sections[i] = out.String()
	}
	return strings.Join(sections, "\n")
}

func (r Report) writeFacts(out *strings.Builder) {
	fmt.Fprintf(out, "# Review of %s\n\n%s\n", code(r.Name), r.verdict())
	gap := "\n"
	fact := func(name, value string) {
		if value != "" {
			fmt.Fprintf(out, "%s- %s: %s\n", gap, name, value)
			gap = ""
		}
	}
	fact("Path", code(r.Path))
	if r.Revision == "" {
		return
	}
	var scripts, secrets []string
	for _, f := range r.Files {
		if f.Script {
			scripts = append(scripts, f.Path)
		}
	}
	for _, s := range r.Declared.Secrets {
		secrets = append(secrets, s.Name)
	}
	fact("Description", code(r.Description))
	fact("Revision", code(r.Revision))
	fact("Files", fmt.Sprintf("%d, of %d bytes in all", len(r.Files), r.Bytes))
	fact("Scripts", codes(scripts))
	if r.Declared.Tools == nil {
		fact("Tools", "not limited")
	} else {
		fact("Tools", codes(r.Declared.Tools))
	}
	fact("Secrets", codes(secrets))
	fact("Eval cases", r.Evals.summary())
}

func (r Report) verdict() string {
	counts := map[scan.Severity]int{}
	for _, f := range r.entries() {
		counts[f.Severity]++
	}
	var parts []string
	for _, severity := range []scan.Severity{scan.Critical, scan.High, scan.Medium, scan.Low, scan.Info} {
		if n := counts[severity]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, severity))
		}
	}
	verdict := "No findings."
	if len(parts) > 0 {
		verdict = "Findings: " + strings.Join(parts, ", ") + "."
	}
	if r.Incomplete() {
		verdict += " **The review is incomplete.**"
	}
	return verdict
}

func (r Report) writeFindings(out *strings.Builder) {
	for i, f := range r.entries() {
		if i == 0 {
			out.WriteString("\n## Findings\n")
		}
		fmt.Fprintf(out, "\n- **%s** %s", f.Severity, code(f.Rule))
		if f.File != "" {
			where := r.locate(f.File)
			if f.Line > 0 {
				where += ":" + strconv.Itoa(f.Line)
			}
			out.WriteString(" at " + code(where))
		}
		// A rule's words are Remit's own. A diagnostic or a concern may quote the skill.
		if f.Remedy != "" {
			fmt.Fprintf(out, "\n  - %s %s\n", f.Message, f.Remedy)
		} else {
			fmt.Fprintf(out, "\n  - %s\n", code(f.Message))
		}
		if f.Evidence != "" {
			fmt.Fprintf(out, "  - %s\n", code(f.Evidence))
		}
	}
}

func (r Report) writeLimits(out *strings.Builder) {
	if o := r.Opinion; o != nil {
		fmt.Fprintf(out, "\n## Second opinion\n\n- From: %s\n- Concerns, among the findings: %d\n", code(o.source()), len(o.Concerns))
		if o.Summary != "" {
			fmt.Fprintf(out, "- Summary: %s\n", code(o.Summary))
		}
	}
	if r.Incomplete() {
		out.WriteString("\n## Not assessed\n\n")
		for _, what := range r.NotAssessed {
			fmt.Fprintf(out, "- %s\n", code(what))
		}
	}
}

// code puts text in a code span that it cannot end, where no link, image or tag is live.
func code(text string) string {
	if text = scan.Printable(text); text == "" {
		return ""
	}
	longest, run := 0, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	if longest > 0 {
		text = " " + text + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + text + fence
}

func codes(texts []string) string {
	if len(texts) == 0 {
		return "none"
	}
	spans := make([]string, len(texts))
	for i, text := range texts {
		spans[i] = code(text)
	}
	return strings.Join(spans, ", ")
}
