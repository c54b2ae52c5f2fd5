package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// listed is a model in a server's list. The API has only its id; servers add the rest.
type listed struct {
	ID            string
	ContextLength int      `json:"context_length"` // OpenRouter, Together
	ContextWindow int      `json:"context_window"` // Groq
	MaxModelLen   int      `json:"max_model_len"`  // vLLM, SGLang
	Meta          struct { // llama.cpp
		Window int `json:"n_ctx"`
	}
	TopProvider struct {
		MaxCompletionTokens int `json:"max_completion_tokens"`
	} `json:"top_provider"`
	Pricing struct { // OpenRouter's, for one token
		Prompt, Completion json.Number
		CacheRead          json.Number `json:"input_cache_read"`
		CacheWrite         json.Number `json:"input_cache_write"`
	}
}

// Describe asks the server what a model can do.
func Describe(ctx context.Context, server *wire.Server, name string) (info model.Info, settled bool) {
	route := "models"
	if server.Address().Path == "" {
		route = "v1/models"
	}
	var list struct{ Data []listed }
	settled = server.Query(ctx, wire.Call{Route: route}, &list)
	// llama.cpp, with one model, answers to any name.
	at := slices.IndexFunc(list.Data, func(m listed) bool { return m.ID == name || len(list.Data) == 1 && m.Meta.Window > 0 })
	if at < 0 {
		return info, settled
	}
	return list.Data[at].info(), settled
}

func (m listed) info() model.Info {
	if window := model.Count(m.Meta.Window, model.FromServer); window.Known() {
		return model.Info{ContextWindow: window, OutputLimit: window, Local: true}
	}
	info := model.Info{
		ContextWindow: model.Count(cmp.Or(m.MaxModelLen, m.ContextLength, m.ContextWindow), model.FromServer),
		OutputLimit:   model.Count(m.TopProvider.MaxCompletionTokens, model.FromServer),
	}
	million := func(price json.Number) float64 {
		each, _ := price.Float64() // it has been decoded as a number
		return each * 1e6
	}
	// A router's price is negative, and one of a cent for a token is in another unit.
	if p := m.Pricing; p.Prompt != "" && million(p.Prompt) >= 0 && million(p.Completion) < 1e4 {
		info.Price = model.Fact[model.Price]{Source: model.FromServer, Value: model.Price{
			Input: million(p.Prompt), Output: million(p.Completion), CacheRead: million(cmp.Or(p.CacheRead, p.Prompt)),
			CacheWrite: max(million(p.CacheWrite), million(p.Prompt)),
		}}
	}
	return info
}
