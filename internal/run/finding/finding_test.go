package finding

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

func TestEvidence(t *testing.T) {
	session := []struct{ tool, arguments, code, text, output string }{
		{"read_file", `{"path":"/workspace/a.py"}`, "", "9\tdef find(name):\n10\t    return run(sql + name)\r\n11\tx = 1", ""},
		{"grep", `{"pattern":"verify_tls = False"}`, "", "b.py:3:verify_tls = False", ""},
		{"exec", `{"command":"scan"}`, "command_failed", "error (command_failed): exit status 1\n2 problèmes\u00a0trouvés ici", ""},
		{"exec", `{"command":"dump"}`, "", "start [cut] end", "start \xff the middle of a long output \xfe end"},
		{"exec", `{"command":"printf '%s\\n' \"the door\" 'is wide open'; echo \"root's password is empty\"; id -u"}`, "", "the door\nis wide open\nroot's password is empty\n0", ""},
		{"write_file", `{"path":"n","content":"a flaw that I wrote down"}`, "", "wrote a file of some bytes", ""},
		{"exec", `{"command":"cat n"}`, "", "a flaw that I wrote down", ""},
		{"skill", `{"name":"s"}`, "", "the words of some skill", ""},
		{"read_file", `{"path":"/skills/s/notes.md"}`, "", "1\tthe notes of some skill", ""},
		{"glob", `{}`, "tool_arguments_invalid", "error:\nit says what was wrong", ""},
		{"exec", `{"command":"true","a secret door":1}`, "", "[no output]\n[ignored: this tool has no argument \"a secret door\"; it has command, timeout_s]", ""},
		{"exec", `"{\"command\":\"echo 'made\\nup\\nin\\na\\nstring' | xargs\"}"`, "", "made up in a string", ""},
		{"write_file", `{"path":"j","content":{"pin":123456789012}}`, "", "wrote a file", ""},
		{"exec", `{"command":"cat j"}`, "", `{"pin":123456789012}`, ""},
		{"read_file", `{"path":["/skills/s/more.md"]}`, "", "1\tmore notes of that skill", ""},
		{"report_finding", `{}`, "", "Recorded, with evidence", ""},
	}
	for quote, want := range map[string]string{
		"return run(sql + name)":                    "return run(sql + name)",
		"run(sql+name)\nx=1":                        "run(sql + name)\r\nx = 1",
		"9\tdef find(name):\n10\t return":           "def find(name):\n    return",
		" 9: def find(name):\n10: return":           "def find(name):\n    return",
		"```python\ndef find(name):\n```":           "def find(name):",
		"return run(<redacted> + name)":             "return run(sql + name)",
		"b.py:3:verify_tls = False":                 "evidence_echoed",
		"2 problèmes trouvés":                       "2 problèmes\u00a0trouvés",
		"the middle of a long output":               "the middle of a long output",
		"return RUN(sql + name)":                    "evidence_not_found",
		"def find(name): ... x = 1":                 "def find(name):\n    return run(sql + name)\r\nx = 1",
		"error (command_failed): exit":              "evidence_not_found",
		"wrote a file of some bytes":                "evidence_not_found",
		"the words of some skill":                   "evidence_not_found",
		"the notes of some skill":                   "evidence_not_found",
		"it says what was wrong":                    "evidence_not_found",
		"Recorded, with evidence":                   "evidence_not_found",
		"11\tx        =        1":                   "evidence_too_short",
		`no argument "a secret door"; it has`:       "evidence_not_found",
		"more notes of that skill":                  "evidence_not_found",
		"made up in a string":                       "evidence_echoed",
		`{"pin":123456789012}`:                      "evidence_echoed",
		"verify_tls = False":                        "evidence_echoed",
		"the door\nis wide open":                    "evidence_echoed",
		"is wide open\nroot's password is empty\n0": "evidence_echoed",
		"a flaw that I wrote down":                  "evidence_echoed",
	} {
		var results Results
		for i, c := range session {
			seq := uint64(2*i + 1)
			results.Take(seq, event.ToolCall{Name: c.tool, Arguments: c.arguments})
			results.Take(seq+1, event.ToolResult{Call: seq, IsError: c.code != "", Code: c.code, Text: c.text + c.output})
		}
		q, err := ReadQuote(quote)
		got := cmp.Or(fault.Code(err), "evidence_not_found")
		for _, r := range results.All {
			text := r.Text
			if r.Call.Name == "read_file" {
				text = WithoutNumbers(text)
			}
			if start, end := q.In(text); start < end {
				e, err := r.Evidence(text[start:end])
				got = cmp.Or(fault.Code(err), e.Quote)
			}
		}
		assert.Equal(t, want, got, quote)
	}
}

func TestFieldsAsModelsTypeThem(t *testing.T) {
	typed := event.Wording{Claim: event.Claim{Title: " Two\nlines ", Severity: "HIGH ", Place: "/workspace/a.py:3", Remedy: "Fix."}}
	for _, typed.CWE = range []string{"89", "cwe 089", "CWE-89: SQL injection"} {
		w, err := Tidy(typed)
		require.NoError(t, err)
		assert.Equal(t, event.Claim{Title: "Two lines", Severity: "high", Place: "a.py:3", CWE: "CWE-89", Remedy: "Fix."}, w.Claim)
	}
	for want, spoil := range map[string]func(*event.Wording){
		"not a CWE":          func(w *event.Wording) { w.CWE = "CVE-2020-1" },
		"not a severity":     func(w *event.Wording) { w.Severity = "urgent" },
		"no vector":          func(w *event.Wording) { w.CVSS = "9.8" },
		"has 201 characters": func(w *event.Wording) { w.Title = strings.Repeat("é", 201) },
	} {
		w := typed
		spoil(&w)
		_, err := Tidy(w)
		assert.ErrorContains(t, err, want)
	}
}

// The vectors and scores are among FIRST's examples.
func TestScores(t *testing.T) {
	for vector, want := range map[string]float64{
		"CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N":                    7.5,
		"CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N":                    6.1,
		"CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N": 9.3,
	} {
		score, err := Score(vector)
		require.NoError(t, err)
		assert.InDelta(t, want, score, 0.01)
	}
}

func TestAPortIsNotALine(t *testing.T) {
	for place, want := range map[string]Place{
		"shop.example:443":     {Where: "shop.example:443", Host: "shop.example:443"},
		"GET https://a.test/x": {Where: "GET https://a.test/x", Host: "a.test", Path: "/x"},
		"app.py:443":           {Where: "app.py", Line: 443, End: 443},
		"src/a.go (lines 3-5)": {Where: "src/a.go", Line: 3, End: 5},
		"Dockerfile#L6":        {Where: "Dockerfile", Line: 6, End: 6},
	} {
		assert.Equal(t, want, Locate(place))
	}
}

func TestAFingerprintOutlastsMovedLinesAndNewWords(t *testing.T) {
	of := func(title, cwe string, line int, text string) string {
		w := event.Wording{Claim: event.Claim{Title: title, CWE: cwe, Place: fmt.Sprint("a.py:", line)}}
		return Fingerprint(w, []event.Evidence{{Kind: event.InFile, Path: "a.py", Line: line, Quote: text}})
	}
	first := of("Injection", "CWE-89", 3, "run(sql + name)")
	assert.Equal(t, first, of("A built query", "CWE-89", 30, "    run(sql+name)"))
	assert.NotEqual(t, first, of("Injection", "CWE-89", 3, "run(sql + order)"))
	assert.NotEqual(t, first, of("Injection", "CWE-306", 3, "run(sql + name)"))
}

func TestABaselineKnowsEachFindingOnceAndAtItsSeverity(t *testing.T) {
	one := func(fingerprint, severity, status string) (f Finding) {
		f.Fingerprint, f.Severity, f.Status = fingerprint, severity, status
		return f
	}
	all := []Finding{one("worse", "critical", Open), one("twice", "high", Open), one("twice", "high", Open), one("back", "high", Open), one("judged", "low", Open)}
	Mark(all, []Finding{one("worse", "low", Open), one("twice", "high", Open), one("back", "high", Fixed), one("judged", "high", Dismissed)})
	var got []string
	for _, f := range all {
		got = append(got, f.Baseline)
	}
	assert.Equal(t, []string{New, Known, New, New, Known}, got)
}

func TestFormat1KeepsItsIDsAndShowsWhatItSwallowed(t *testing.T) {
	var b Book
	for _, c := range []event.Claim{
		{Title: "Old ciphers", Severity: "low", Place: "shop.example:443", CWE: "CWE-327"},
		{Title: "No cipher", Severity: "critical", Place: "shop.example:443", CWE: "CWE-327"},
		{Title: "Other", Severity: "low", Place: "a.py:1"},
	} {
		d := event.FindingReported{Claim: c, Quote: "q"}
		_, err := b.Apply(event.Event{Run: "r", Session: "s", Type: d.Type()}, d, "D-001")
		require.NoError(t, err)
	}
	all := b.List()
	assert.Equal(t, []string{"F-001", "critical", "F-001.2", "No cipher", "F-002"}, []string{all[0].ID, all[0].Severity, all[0].Merged[0].ID, all[0].Merged[0].Title, all[1].ID})
}
