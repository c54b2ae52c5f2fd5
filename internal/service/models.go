package service

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/provider"
)

// ListModels asks only the servers of the default model and of one that is named.
var ListModels = verb("listModels", "GET /models", viewer, "List what is known of each model", (*Local).listModels)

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

// ModelQuery chooses among the models of the settings and the catalogue.
type ModelQuery struct {
	Only string `json:"-" query:"only" doc:"A provider, or PROVIDER/NAME. That has its server asked, and needs an operator."`
}

func (l *Local) listModels(ctx context.Context, in ModelQuery) (KnownModels, error) {
	only := strings.TrimSpace(in.Only)
	if err := l.Caller.Require(operator); err != nil && strings.Contains(only, "/") {
		return KnownModels{}, err
	}
	names := slices.Concat(l.Config.Models.Named(), slices.Collect(maps.Keys(l.Config.Prices)))
	for _, p := range model.ProviderNames() {
		for _, name := range provider.Catalog(p) {
			if p != "openai-responses" || only != "" { // the same as those of openai
				names = append(names, p+"/"+name)
			}
		}
	}
	slices.Sort(names)
	names = slices.Insert(names, 0, l.DefaultModel())
	wanted, err := model.Parse(only + "/*")
	if strings.Contains(only, "/") {
		_, err = model.Parse(only)
		names = []string{only}
	}
	if err != nil && only != "" {
		return KnownModels{}, err
	}
	usual, _ := model.Parse(l.DefaultModel()) // one that cannot be read is left out
	all, seen := KnownModels{Models: []KnownModel{}}, map[string]bool{}
	for _, name := range names {
		s, err := model.Parse(name)
		if err != nil || seen[s.String()] || only != "" && s.Provider != wanted.Provider {
			continue
		}
		seen[s.String()] = true
		m := KnownModel{Name: s.String(), Default: s == usual, Info: l.Catalogued(s)}
		if (m.Default || name == only) && s.Provider != "script" {
			m.Info = l.Describe(ctx, s)
		}
		all.Models = append(all.Models, m)
	}
	return all, nil
}
