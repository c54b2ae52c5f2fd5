package finding

import (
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
		"return run(sql + name)":                    "10\t    return run(sql + name)",
		"run(sql+name)\nx=1":                        "run(sql + name)\r\n11\tx = 1",
		"def find(name):\n  return run(":            "9\tdef find(name):\n10\t    return run(",
		"9\tdef find(name):\n10\t return":           "9\tdef find(name):\n10\t    return",
		" 9: def find(name):\n10: return":           "9\tdef find(name):\n10\t    return",
		"b.py:3:verify_tls = False":                 "b.py:3:verify_tls = False",
		"2 problèmes trouvés":                       "2 problèmes\u00a0trouvés",
		"the middle of a long output":               "the middle of a long output",
		"return RUN(sql + name)":                    "evidence_not_found",
		"def find(name): ... x = 1":                 "evidence_not_found",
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
		s := NewSearch(event.FindingReported{Quote: quote}, func(output string) ([]byte, error) { return []byte(output), nil })
		for i, c := range session {
			seq := uint64(2*i + 1)
			require.NoError(t, s.Take(seq, event.ToolCall{Name: c.tool, Arguments: c.arguments}))
			require.NoError(t, s.Take(seq+1, event.ToolResult{Call: seq, IsError: c.code != "", Code: c.code, Text: c.text, Output: c.output}))
		}
		found, err := s.Found()
		if strings.HasPrefix(want, "evidence_") {
			assert.Equal(t, want, fault.Code(err), quote)
		} else if assert.NoError(t, err, quote) {
			c := session[found.Result/2-1]
			assert.Equal(t, []string{want, c.tool, c.arguments}, []string{found.Quote, found.Tool, found.Arguments})
		}
	}
}

func TestFieldsAsModelsTypeThem(t *testing.T) {
	typed := event.FindingReported{Claim: event.Claim{Title: " Two\nlines ", Severity: "HIGH ", Place: "/workspace/a.py:3", Remedy: "Fix."}, Quote: "q"}
	for _, typed.CWE = range []string{"89", "cwe 089", "CWE-89: SQL injection"} {
		r, err := Tidy(typed)
		require.NoError(t, err)
		assert.Equal(t, event.Claim{Title: "Two lines", Severity: "high", Place: "a.py:3", CWE: "CWE-89", Remedy: "Fix."}, r.Claim)
	}
	for want, spoil := range map[string]func(*event.FindingReported){
		"not a CWE":              func(r *event.FindingReported) { r.CWE = "CVE-2020-1" },
		"not a severity":         func(r *event.FindingReported) { r.Severity = "urgent" },
		`"evidence" is required`: func(r *event.FindingReported) { r.Quote = " " },
		"has 201 characters":     func(r *event.FindingReported) { r.Title = strings.Repeat("é", 201) },
	} {
		r := typed
		spoil(&r)
		_, err := Tidy(r)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhenTwoClaimsAreOneFinding(t *testing.T) {
	claim := func(text string) event.Claim {
		parts := strings.Split(text, "|")
		return event.Claim{Title: parts[0], Place: parts[1], CWE: parts[2]}
	}
	for pair, want := range map[[2]string]bool{
		{"SQL injection|a.py:3|89", "Built query|a.py:3-5|89"}:                true,
		{"SQL injection|a.py line 3|", "sql-injection.|a.py#L3|89"}:           true,
		{"No HSTS|http://a.example:80/|", "No HSTS|http://a.example:80|"}:     true,
		{"SQL injection|a.py:3|89", "SQL injection|a.py:30|89"}:               false,
		{"SQL injection|a.py:3|89", "No login|a.py:3|306"}:                    false,
		{"One|a.py:3|", "Other|a.py:3|"}:                                      false,
		{"No HSTS|http://a.example:80|693", "No CSP|http://a.example:80|693"}: false,
	} {
		assert.Equal(t, want, Same(claim(pair[0]), claim(pair[1])), pair)
	}
}
