package app

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/fixtures"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/provider"
	"github.com/remit/remit/internal/model/script"
)

// providers makes each model's client once, so that sessions share connections.
type providers struct {
	getenv func(string) string

	mu      sync.Mutex
	clients map[string]model.Client
}

func (o Options) models() func(model.Settings) (model.Client, error) {
	if o.Models != nil {
		return o.Models
	}
	return (&providers{getenv: o.getenv(), clients: map[string]model.Client{}}).client
}

func (p *providers) client(s model.Settings) (model.Client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c := p.clients[s.String()]; c != nil {
		return c, nil
	}
	c, err := p.connect(s)
	if err == nil {
		p.clients[s.String()] = c
	}
	return c, err
}

func (p *providers) connect(s model.Settings) (model.Client, error) {
	if s.Provider == "script" && s.Name == DemoScript {
		content, _ := fs.ReadFile(fixtures.Demo(), "script.yaml") // it is built in
		return script.Parse(s.Name, content)
	}
	if event.HasMarker(s.Name) {
		return nil, fault.New("model_not_found", "the run was imported without the path of its script %s", filepath.Base(s.Name)).WithOption("name a model with {}", "model")
	}
	return provider.Open(s, p.getenv)
}

// DemoScript names the script that is built in.
const DemoScript = "@demo"

// Anchor makes a script's path absolute, so that its run resumes from any folder.
// A name that cannot be read is left for its user to refuse.
func Anchor(spec string) string {
	s, err := model.Parse(spec)
	if err != nil {
		return spec
	}
	if path, err := filepath.Abs(s.Name); err == nil && s.Provider == "script" && s.Name != DemoScript {
		s.Name = path
	}
	return s.String()
}

// Reviewer returns the model that gives a second opinion on a skill. It needs no home.
func Reviewer(opts Options, spec string) (model.Client, model.Settings, error) {
	settings, err := model.Parse(spec)
	if err != nil {
		return nil, settings, err
	}
	client, err := opts.models()(settings)
	return client, settings, err
}

// DefaultModel is that of the environment, or else of config.yaml.
func (a *App) DefaultModel() string { return cmp.Or(a.Getenv("REMIT_MODEL"), a.Config.Model) }

// Catalogued is Describe that asks no server.
func (a *App) Catalogued(s model.Settings) model.Info {
	return a.configured(s).Or(provider.Listed(s, a.Getenv))
}

// Describe trusts the home's settings, then the model's server, then the catalogue.
func (a *App) Describe(ctx context.Context, s model.Settings) model.Info {
	client, err := a.Models(s)
	if err != nil { // as where only a cluster's workers have the key
		return a.Catalogued(s)
	}
	return a.configured(s).Or(model.Describe(ctx, client))
}

// revealed gives a script its path back, which a session has as a marker.
func (a *App) revealed(s model.Settings) model.Settings {
	if a.Log != nil {
		s.Name = a.Log.RevealPaths(s.Name)
	}
	return s
}

func (a *App) configured(s model.Settings) model.Info {
	s = a.revealed(s)
	own := model.Info{ContextWindow: model.Count(a.Config.Models.Of(s.String()).ContextWindow, model.FromSettings)}
	if price, set := a.Config.Prices[s.String()]; set {
		own.Price = model.Fact[model.Price]{Value: model.Price(price), Source: model.FromSettings}
	}
	return own
}
