package app

import (
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/remit/remit/fixtures"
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

func newProviders(getenv func(string) string) *providers {
	return &providers{getenv: getenv, clients: map[string]model.Client{}}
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
	if s.Provider == "script" && s.Name == demoScript {
		content, _ := fs.ReadFile(fixtures.Demo(), "script.yaml") // it is built in
		return script.Parse(s.Name, content)
	}
	return provider.Open(s, p.getenv)
}

// demoScript names the script that is built in.
const demoScript = "@demo"

// anchor makes a script's path absolute, so that its run resumes from any folder.
// A name that cannot be read is left for its user to refuse.
func anchor(spec string) string {
	s, err := model.Parse(spec)
	if err != nil {
		return spec
	}
	if path, err := filepath.Abs(s.Name); err == nil && s.Provider == "script" && s.Name != demoScript {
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
	if opts.Models == nil {
		opts.Models = newProviders(opts.getenv()).client
	}
	client, err := opts.Models(settings)
	return client, settings, err
}
