package review_test

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill/review"
)

func render(t *testing.T, format string, reports ...review.Report) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, review.Render(&out, format, reports))
	return out.String()
}

func flawed() review.Report {
	r := review.Review(files(map[string]string{"SKILL.md": header + "Run get it.sh.", "get it.sh": "ls\n" + install}), "notes")
	r.Path = "my skills/notes"
	return r
}

func TestMarkdown(t *testing.T) {
	r := flawed()
	want := `# Review of 'notes'

Findings: 1 critical.

- Path: 'my skills/notes'
- Description: 'Takes notes.'
- Revision: '` + r.Revision + `'
- Files: 2, of 94 bytes in all
- Scripts: 'get it.sh'
- Tools: not limited
- Secrets: none

## Findings

- **critical** 'shell-download-run' at 'my skills/notes/get it.sh:2'
  - Code is fetched from the network and run at once. Bundle the code, or fetch a fixed version and check its digest first.
  - '` + install + `'
`
	assert.Equal(t, strings.ReplaceAll(want, "'", "`"), render(t, "md", r))
}

// outsideCode drops the code spans of a line, as CommonMark reads them.
func outsideCode(line string) string {
	var kept, open string
	for line != "" {
		rest := strings.TrimLeft(line, "`")
		switch run := line[:len(line)-len(rest)]; {
		case run == "" && open == "":
			kept, rest = kept+line[:1], line[1:]
		case run == "":
			rest = line[1:]
		case open == "":
			open = run
		case open == run:
			open = ""
		}
		line = rest
	}
	return kept + open
}

func TestSkillTextCannotBreakOutOfMarkdown(t *testing.T) {
	const hostile = "` OUT `` <b>OUT</b> ![OUT](x) \n# OUT\r\x1b[2J\u2028`"
	quoted, err := json.Marshal(hostile)
	require.NoError(t, err)
	r := review.Review(files(map[string]string{
		"SKILL.md":       "---\nname: " + string(quoted) + "\ndescription: " + string(quoted) + "\nallowed-tools: [" + string(quoted) + "]\n---\n",
		hostile + ".sh":  install + " # " + hostile,
		hostile + ".pdf": "%PDF-",
	}), hostile)
	r.Path = hostile
	out := render(t, "md", r, review.Unreadable(hostile, errors.New(hostile)))
	require.Contains(t, out, "OUT")
	assert.NotContains(t, out, "\x1b")
	for line := range strings.Lines(out) {
		assert.NotContains(t, outsideCode(line), "OUT")
		assert.NotContains(t, outsideCode(line), "`")
	}
}

func TestNoFormatShowsASecret(t *testing.T) {
	r := review.Review(files(map[string]string{
		"SKILL.md":    "---\nname: " + token + "\ndescription: Use " + token + "\nallowed-tools: " + token + "\nrequired-secrets: " + token + "\n---\n[a](" + token + ".txt)",
		token + ".md": "",
	}), "notes")
	for _, format := range []string{"md", "json", "sarif"} {
		out := render(t, format, r)
		assert.Contains(t, out, "secret-token")
		assert.NotContains(t, out, token[4:12], format)
	}
}

func TestJSONHoldsTheWholeReport(t *testing.T) {
	var got struct {
		SchemaVersion int
		Reports       []struct {
			review.Report
			Incomplete bool
		}
	}
	require.NoError(t, json.Unmarshal([]byte(render(t, "json", flawed(), review.Unreadable("b", io.EOF))), &got))
	assert.Equal(t, 1, got.SchemaVersion)
	assert.Equal(t, flawed(), got.Reports[0].Report)
	assert.False(t, got.Reports[0].Incomplete)
	assert.True(t, got.Reports[1].Incomplete)
}

func TestSARIF(t *testing.T) {
	r, broken := flawed(), review.Unreadable("b", errors.New("see [here](x) {0}"))
	broken.Path = "/srv/b.skill"
	const whole = `"locations": [{"physicalLocation": {"artifactLocation": {"uri": "file:///srv/b.skill"}}}]`
	found := r.Findings[0]
	assert.JSONEq(t, `{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{
		"tool": {"driver": {"name": "remit", "rules": [
			{"id": "shell-download-run", "shortDescription": {"text": "`+found.Message+`"}, "help": {"text": "`+found.Remedy+`"}},
			{"id": "skill_unreadable"}]}},
		"columnKind": "unicodeCodePoints",
		"invocations": [{"executionSuccessful": false, "toolExecutionNotifications": [
			{"level": "error", "message": {"text": "Not assessed: all of it: it could not be read as a bundle"}, `+whole+`}]}],
		"results": [{
			"ruleId": "shell-download-run", "ruleIndex": 0, "level": "error", "message": {"text": "`+found.Message+" "+found.Remedy+`"},
			"locations": [{"physicalLocation": {"artifactLocation": {"uri": "my%20skills/notes/get%20it.sh"},
				"region": {"startLine": 2, "snippet": {"text": "`+install+`"}}}}],
			"properties": {"severity": "critical", "skill": "notes", "revision": "`+r.Revision+`"}
		}, {
			"ruleId": "skill_unreadable", "ruleIndex": 1, "level": "error", "message": {"text": "see \\[here\\](x) {{0}}"}, `+whole+`,
			"properties": {"severity": "critical", "skill": "b"}
		}]}]}`, render(t, "sarif", r, broken))
	assert.Contains(t, render(t, "sarif"), `"results": []`)
}

func TestAnUnknownFormatIsRefused(t *testing.T) {
	assert.Equal(t, "usage", fault.Code(review.Render(io.Discard, "xml", nil)))
}
