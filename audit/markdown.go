package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/internal/skill"
)

// LoadedSkillsFile renders loaded_skills.md.
func (r *Run) LoadedSkillsFile(d *Delegation) []byte {
	var md bytes.Buffer
	fmt.Fprintf(&md, "# Loaded skills: %s (%s)\n\n", d.ID, code(d.AgentID))
	if r.Scripted {
		md.WriteString("The model's replies in this run were scripted.\n\n")
	}
	if r.Imported != nil {
		fmt.Fprintf(&md, "Imported from a record in the format %s.\n\n", code(r.Imported.Format))
	}
	fmt.Fprintf(&md, "Skills %d loaded", len(d.LoadedSkills))
	if d.Snapshot.Manifest != "" {
		fmt.Fprintf(&md, ", of %d granted", d.GrantedSkills)
	}
	md.WriteString(".\n")
	if len(d.LoadedSkills) > 0 {
		md.WriteString("\n")
	}
	for _, name := range d.LoadedSkills {
		fmt.Fprintf(&md, "- %s", code(name))
		switch i := slices.IndexFunc(d.SkillCalls, func(c SkillCall) bool { return c.Name == name && c.Legacy == "" && c.Outcome == Loaded }); {
		case i < 0:
			md.WriteString(", by the legacy record")
		case d.SkillCalls[i].Revision != "":
			fmt.Fprintf(&md, ", revision %s", code(d.SkillCalls[i].Revision))
		}
		md.WriteString("\n")
	}
	if len(d.SkillCalls) > 0 {
		md.WriteString("\n## Every call\n\n| Time (UTC) | Event | Skill | Outcome |\n|---|---|---|---|\n")
	}
	for _, c := range d.SkillCalls {
		fmt.Fprintf(&md, "| %s | %d | %s | %s", c.Time.UTC().Format(time.DateTime), c.Seq, code(c.Name), c.Outcome)
		if c.Code != "" {
			fmt.Fprintf(&md, ": %s", code(c.Code))
		}
		if c.Legacy != "" {
			fmt.Fprintf(&md, " (legacy %s)", code(c.Legacy))
		}
		if how := c.How(); how != "" {
			fmt.Fprintf(&md, ", %s", code(how))
		}
		md.WriteString(" |\n")
	}
	if len(d.Narrowings) > 0 {
		md.WriteString("\n## Tools narrowed\n\n| Time (UTC) | Event | By | Tools left |\n|---|---|---|---|\n")
	}
	for _, n := range d.Narrowings {
		fmt.Fprintf(&md, "| %s | %d | %s | %s |\n", n.Time.UTC().Format(time.DateTime), n.Seq, codes(n.Skills), codes(n.Tools))
	}
	return md.Bytes()
}

func codes(texts []string) string {
	spans := make([]string, len(texts))
	for i, text := range texts {
		spans[i] = code(text)
	}
	return strings.Join(spans, ", ")
}

// code is a code span that a model's text cannot break out of.
func code(text string) string {
	if skill.ValidName(text) {
		return "`" + text + "`"
	}
	if runes := []rune(text); len(runes) > 100 {
		text = string(runes[:100]) + "…"
	}
	quoted := strings.NewReplacer("`", `\x60`, "|", `\x7c`).Replace(strconv.Quote(text))
	if bare := quoted[1 : len(quoted)-1]; bare == text && strings.TrimSpace(text) != "" {
		return "`" + bare + "`"
	}
	return "`" + quoted + "`"
}

// ResultFile renders result.md: the result of the last turn that completed, and then what became of a later one.
func (d *Delegation) ResultFile() []byte {
	text := d.outcome()
	for _, why := range d.Output.Skipped {
		text = fmt.Appendf(text, "\nNot stored of /output: %s\n", why)
	}
	return text
}

func (d *Delegation) outcome() []byte {
	answer := []byte(strings.TrimRight(d.Result, "\n") + "\n")
	if d.Status == Completed {
		return answer
	} else if answer = append(answer, "\nIn a later turn, "...); d.Result == "" {
		answer = nil
	}
	if d.Error == nil {
		return fmt.Appendf(answer, "%s.\n", strings.TrimSuffix(fmt.Sprintf("%s was %s: %s", d.ID, d.Status, d.Reason), ": "))
	}
	return fmt.Appendf(answer, "%s failed (%s): %s\n", d.ID, d.Error.Code, d.Error.Message)
}
