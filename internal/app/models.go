package app

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/provider"
)

// KnownModel is what is known of a model. Listed prices are US dollars for a million tokens.
type KnownModel struct {
	Name    string `json:"name"`
	Default bool   `json:"default,omitempty"`
	model.Info
}

// KnownModels are the default model, and then the others by name.
type KnownModels struct {
	Models []KnownModel `json:"models"`
}

// Models lists the models of the settings and the catalogue, or those of a provider, or one PROVIDER/NAME.
// Only the servers of that one and of the default model are asked.
func (a *App) Models(ctx context.Context, only string) (KnownModels, error) {
	only = strings.TrimSpace(only)
	names := slices.Concat(a.config.Models.Named(), slices.Collect(maps.Keys(a.config.Prices)))
	for _, p := range model.ProviderNames() {
		for _, name := range provider.Catalog(p) {
			if p != "openai-responses" || only != "" { // the same as those of openai
				names = append(names, p+"/"+name)
			}
		}
	}
	slices.Sort(names)
	names = slices.Insert(names, 0, a.defaultModel())
	wanted, err := model.Parse(only + "/*")
	if strings.Contains(only, "/") {
		_, err = model.Parse(only)
		names = []string{only}
	}
	if err != nil && only != "" {
		return KnownModels{}, err
	}
	usual, _ := model.Parse(a.defaultModel()) // one that cannot be read is left out
	all, seen := KnownModels{Models: []KnownModel{}}, map[string]bool{}
	for _, name := range names {
		s, err := model.Parse(name)
		if err != nil || seen[s.String()] || only != "" && s.Provider != wanted.Provider {
			continue
		}
		seen[s.String()] = true
		m := KnownModel{Name: s.String(), Default: s == usual, Info: a.configured(s).Or(provider.Listed(s, a.opts.Getenv))}
		if (m.Default || name == only) && s.Provider != "script" {
			m.Info = a.describe(ctx, s)
		}
		all.Models = append(all.Models, m)
	}
	return all, nil
}

// describe trusts the home's settings, then the model's server, then the catalogue.
func (a *App) describe(ctx context.Context, s model.Settings) model.Info {
	client, err := a.opts.Models(s)
	if err != nil { // as where only a cluster's workers have the key
		return a.configured(s).Or(provider.Listed(s, a.opts.Getenv))
	}
	return a.configured(s).Or(model.Describe(ctx, client))
}

func (a *App) configured(s model.Settings) model.Info {
	own := model.Info{ContextWindow: model.Count(a.config.Models.Of(s.String()).ContextWindow, model.FromSettings)}
	if price, set := a.config.Prices[s.String()]; set {
		own.Price = model.Fact[model.Price]{Value: model.Price(price), Source: model.FromSettings}
	}
	return own
}
