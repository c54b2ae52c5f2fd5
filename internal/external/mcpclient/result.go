package mcpclient

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
)

// textOf is a result as text. What is not text is named, and left out.
func textOf(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, c.Text)
		case *mcp.ImageContent:
			parts = append(parts, leftOut("an image", c.MIMEType, c.Data))
		case *mcp.AudioContent:
			parts = append(parts, leftOut("a sound", c.MIMEType, c.Data))
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[a link to %s: %s]", c.URI, strings.TrimSpace(c.Name+" "+c.Description)))
		case *mcp.EmbeddedResource:
			if r := c.Resource; r != nil && len(r.Blob) > 0 {
				parts = append(parts, leftOut(r.URI, r.MIMEType, r.Blob))
			} else if r != nil {
				parts = append(parts, fmt.Sprintf("[%s]\n%s", r.URI, r.Text))
			}
		}
	}
	if data := event.Marshal(result.StructuredContent); string(data) != "null" && !slices.ContainsFunc(parts, repeating(data)) {
		parts = append(parts, string(data))
	}
	if text := strings.Join(parts, "\n"); strings.TrimSpace(text) != "" {
		return strings.ReplaceAll(text, "\x00", "\uFFFD")
	}
	return "[no content]"
}

// repeating tells a text that says no less than a result's data. Servers send the data
// as text too, and some wrap what is not an object as {"result": …}.
func repeating(data []byte) func(string) bool {
	whole := valueOf(string(data))
	inner := whole
	if object, _ := whole.(map[string]any); len(object) == 1 && object["result"] != nil {
		inner = object["result"]
	}
	return func(text string) bool {
		value := valueOf(text)
		return inner == text || reflect.DeepEqual(value, whole) || reflect.DeepEqual(value, inner)
	}
}

// valueOf keeps each number's digits. It is nil for a text that does not begin with JSON.
func valueOf(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func leftOut(what, mediaType string, data []byte) string {
	return fmt.Sprintf("[%s is left out: %s, %d bytes]", what, mediaType, len(data))
}

// brief fits a server's words into one line of an error.
func brief(text string) string {
	return format.Shorten(strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " "), 1000)
}
