// Package provider makes the client for a row of model.Providers. It reads the
// address and the credentials from the environment, and opens no connection.
package provider

import (
	"context"
	"sync"
	"time"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/anthropic"
	"github.com/remit/remit/internal/model/chat"
	"github.com/remit/remit/internal/model/internal/wire"
	"github.com/remit/remit/internal/model/ollama"
	"github.com/remit/remit/internal/model/responses"
	"github.com/remit/remit/internal/model/script"
)

// Open returns the client for a model. Unless that is a script, it is a model.Describer too.
func Open(settings model.Settings, getenv func(string) string) (model.Client, error) {
	env := environment(getenv)
	row, err := choose(settings, env)
	if err != nil {
		return nil, err
	}
	if row.API == model.Script {
		return script.New(settings.Name)
	}
	config, err := configure(row, settings.Name, env)
	if err != nil {
		return nil, err
	}
	server, err := wire.NewServer(config, getenv)
	if err != nil {
		return nil, err
	}
	c := &client{name: settings.Name, server: server, listed: listed(row, config.Address.Hostname(), settings.Name)}
	switch row.API {
	case model.Messages:
		c.Client, c.ask = &anthropic.Client{Server: server, Dialect: row.Dialect}, anthropic.Describe
	case model.Responses:
		efforts := c.listed.Efforts
		c.Client, c.ask = &responses.Client{Server: server, Plain: efforts.Known() && len(efforts.Value) == 0}, chat.Describe
	case model.Ollama:
		c.Client, c.ask = &ollama.Client{Server: server}, ollama.Describe
	default:
		c.Client, c.ask = &chat.Client{Server: server, Dialect: row.Dialect}, chat.Describe
	}
	if !row.Listed {
		c.ask = nil
	}
	return c, nil
}

// remembered is how long a server's answer holds. A local one may be started again with another window.
const remembered = time.Minute

type client struct {
	model.Client
	name   string
	server *wire.Server
	ask    func(context.Context, *wire.Server, string) (info model.Info, settled bool)
	listed model.Info

	mu    sync.Mutex
	said  model.Info
	until time.Time
}

// Describe implements model.Describer. What the server has once said stays until it says otherwise.
func (c *client) Describe(ctx context.Context) model.Info {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ask != nil && time.Now().After(c.until) {
		said, settled := c.ask(ctx, c.server, c.name)
		// Sessions that waited for a server which did not answer do not each wait again.
		if c.said, c.until = said.Or(c.said), time.Now().Add(time.Second); settled {
			c.until = time.Now().Add(remembered)
		}
		c.said.Silent = !settled
	}
	return c.said.Or(c.listed)
}
