package hosttool_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/worker/internal/hosttool"
)

func TestNoCutLeavesAPartOfASecret(t *testing.T) {
	const value = "QZQZQZQZQZQZQZQZQZQZQZQZQZQZQZQZ-42"
	b := newBench(t, sandbox.None, sandbox.Limits{OutputBytes: 20_010})
	var err error
	b.secrets, err = secret.New(map[string]string{"TOKEN": value})
	require.NoError(t, err)
	// A value lies across each limit: of grep, of a line, of a result's start, and of what is stored.
	var text string
	for _, limit := range []int{400, 2000, 15_000, 20_010} {
		text += strings.Repeat(".", limit-10-len(text)) + value
	}
	b.put(b.Workspace+"/leaky", text+strings.Repeat(".", 30_000))

	printed := b.call(tool.Exec, "", args{"command": `cat "$WORKSPACE/leaky"`})
	for _, shown := range []string{
		printed.Text, string(b.stored[printed.Output]),
		b.text(tool.ReadFile, args{"path": "/workspace/leaky"}), b.text(tool.Grep, args{"pattern": `^\.`}),
	} {
		assert.Contains(t, shown, "[secret:")
		assert.NotContains(t, shown, "QZ")
	}
	assert.Contains(t, b.text(tool.Grep, args{"pattern": "QZ"}), "no line")
}

func TestNoCutOfAPageLeavesAPartOfASecret(t *testing.T) {
	const value = "QZQZQZQZQZQZQZQZQZQZQZQZQZQZQZQZ-42"
	b := newBench(t, sandbox.None, sandbox.Limits{OutputBytes: 20})
	secrets, err := secret.New(map[string]string{"TOKEN": value})
	require.NoError(t, err)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "key: "+value+" and more") }))
	defer site.Close()

	fetch := hosttool.Host{Sandbox: b.box, Secrets: secrets}.Fetch(site.Client().Transport, nil, func(tool.Call) (*strings.Replacer, error) { return strings.NewReplacer(), nil })
	result, err := fetch.Run(t.Context(), tool.Call{Arguments: `{"url":"` + site.URL + `"}`})
	require.NoError(t, err)
	assert.Contains(t, result.Text, "key: [secret:TOKEN] \n[no more than 20 bytes")
}

func TestASearchOfAFolderFindsWhatOneOfEachFileDoes(t *testing.T) {
	b := newBench(t, sandbox.None, sandbox.Limits{})
	var err error
	b.secrets, err = secret.New(map[string]string{"API_TOKEN": "QZQZQZQZQZQZ-42"})
	require.NoError(t, err)
	texts := []string{"key=QZQZQZQZQZQZ-42;", "Select * from t", "ſelect \u212aey", "exec(x)\r\neval(y)", "\xff\xfee\x00v\x00a\x00l\x00", "aab", "café"}
	for i, text := range texts {
		b.put(fmt.Sprintf("%s/d/%d", b.Workspace, i), text)
	}
	for _, pattern := range []string{
		"secret", `=\[`, `\];`, "(?i)api_token", "TOKEN", "(?i)select", "(?i)KEY", `(exec|eval)(\(|$)`, `x\)$`, "(zzz)?b", "(zzz){0,2}b", "zzz|.", "a+b", "(?i)É", "Select|(?i:EXEC)",
	} {
		var each []string
		for i := range texts {
			if one := b.text(tool.Grep, args{"pattern": pattern, "path": fmt.Sprint("/workspace/d/", i)}); !strings.Contains(one, "no line") {
				each = append(each, strings.TrimSpace(one))
			}
		}
		require.NotEmpty(t, each, pattern)
		assert.Equal(t, strings.Join(each, "\n"), strings.TrimSpace(b.text(tool.Grep, args{"pattern": pattern, "path": "/workspace/d"})), pattern)
	}
}
