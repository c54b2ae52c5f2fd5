package mcpclient

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStructuredContentIsKeptUnlessTheTextRepeatsIt(t *testing.T) {
	for _, c := range []struct {
		text, data string
		both       bool
	}{
		{"Found 1 issue.", `{"ids":[9007199254740993]}`, true},
		{`{"id":9007199254740992}`, `{"id":9007199254740993}`, true},
		{"Found 2.", `{"result":[1,2]}`, true},
		{"done", `{"id":7,"result":"done"}`, true},
		{"{\n  \"b\": 1,\n  \"a\": \"<\"\n}", `{"a":"<","b":1}`, false},
		{"done", `{"result":"done"}`, false},
		{"[1, 2]", `{"result":[1,2]}`, false},
		{"done", `null`, false},
	} {
		var result mcp.CallToolResult
		require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"content":[{"type":"text","text":%q}],"structuredContent":%s}`, c.text, c.data), &result))
		want := c.text
		if c.both {
			want += "\n" + c.data
		}
		assert.Equal(t, want, textOf(&result))
	}
}
