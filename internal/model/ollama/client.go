// Package ollama speaks Ollama's own API. Unlike its Chat Completions, that lets a
// request set the window, and forbid the server to shorten a prompt that exceeds it.
package ollama

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

const (
	// defaultWindow is less than many models have, since the server sets memory aside for all of it.
	defaultWindow = 32768
	kindReasoning = "reasoning"
)

// Client implements model.Client.
type Client struct{ Server *wire.Server }

type request struct {
	Model string `json:"model"`
	// By default the server drops old messages to fit the prompt, and old tokens to fit the reply.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
	Think    any  `json:"think,omitempty"` // false, or a level
	Options  struct {
		Window      int      `json:"num_ctx"`
		Output      int      `json:"num_predict,omitempty"`
		Temperature *float64 `json:"temperature,omitempty"`
	} `json:"options"`
	Tools    []wire.Function `json:"tools,omitempty"`
	Messages []message       `json:"messages"`
}

type message struct {
	Role       string `json:"role"`
	Content    string `json:"content"`
	Thinking   string `json:"thinking,omitempty"`
	ToolCalls  []call `json:"tool_calls,omitempty"`
	ToolName   string `json:"tool_name,omitempty"`
	ToolCallID string `json:"tool_call_id,omitempty"`
}

type call struct {
	ID       string   `json:"id"`
	Function function `json:"function"`
}

type function struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// Complete implements model.Client.
func (c *Client) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	settings, names := req.Settings, wire.NewNames(req.Tools)
	body := request{Model: settings.Name, Tools: wire.Functions(req.Tools, names)}
	body.Options.Window, body.Options.Output, body.Options.Temperature = cmp.Or(settings.ContextWindow, defaultWindow), settings.MaxOutputTokens, settings.Temperature
	if effort := settings.ReasoningEffort; effort == "none" {
		body.Think = false
	} else if effort != "" {
		body.Think = effort
	}
	if !wire.Blank(req.System) {
		body.Messages = []message{{Role: "system", Content: req.System}}
	}
	var answered []model.Call
	for _, turn := range wire.Turns(req.Messages, names, wire.Plain) {
		for i, result := range turn.Results {
			body.Messages = append(body.Messages, message{Role: "tool", Content: result.Text, ToolName: answered[i].Name, ToolCallID: result.CallID})
		}
		for _, text := range turn.Texts {
			body.Messages = append(body.Messages, message{Role: "user", Content: text})
		}
		if turn.Reply != nil {
			body.Messages, answered = append(body.Messages, assistantMessage(turn.Reply)), turn.Reply.Calls
		}
	}
	return c.Server.Exchange(ctx, req, wire.Call{Route: "chat", Body: body}, &assembler{})
}

func assistantMessage(reply *model.Message) message {
	m := message{Role: "assistant", Content: reply.Text}
	for _, part := range reply.Reasoning {
		if part.Kind == kindReasoning {
			m.Thinking = part.Text
		}
	}
	for _, c := range reply.Calls {
		m.ToolCalls = append(m.ToolCalls, call{c.ID, function{c.Name, json.RawMessage(c.Arguments)}})
	}
	return m
}

var ownWindow = regexp.MustCompile(`(?m)^num_ctx\s+(\d+)`)

// Describe asks the server what a model can do. Its window is the one that Remit will ask for.
func Describe(ctx context.Context, server *wire.Server, name string) (info model.Info, settled bool) {
	var said struct {
		Parameters   string // of its Modelfile
		Capabilities []string
		Facts        map[string]any `json:"model_info"`
	}
	server.Query(ctx, wire.Call{Route: "show", Body: map[string]string{"model": name}}, &said)
	trained, _ := said.Facts[fmt.Sprint(said.Facts["general.architecture"], ".context_length")].(float64)
	if trained == 0 {
		return info, false // it may be pulled at any moment
	}
	window := defaultWindow
	if own := ownWindow.FindStringSubmatch(said.Parameters); own != nil {
		window, _ = strconv.Atoi(own[1]) // too many digits give the most that fits
	}
	info = model.Info{
		ContextWindow: model.Count(min(window, int(trained)), model.FromServer), OutputLimit: model.Count(int(trained), model.FromServer),
		Efforts: model.Fact[[]string]{Value: []string{}, Source: model.FromServer}, Local: true,
	}
	if slices.Contains(said.Capabilities, "thinking") {
		info.Efforts.Value = strings.Fields("none low medium high")
	}
	return info, true
}
