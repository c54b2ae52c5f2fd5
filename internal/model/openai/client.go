// Package openai speaks Chat Completions, to OpenAI, to Ollama and to any
// compatible server. It sends a valid request for any history, and reads a
// reply by what arrived rather than by how the server labelled it.
package openai

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

const (
	hostedURL  = "https://api.openai.com/v1"
	hostedName = "api.openai.com"
	ollamaPort = "11434"
	route      = "chat/completions"
)

type client struct {
	server *wire.Server
	sdk    sdk.Client
	// hosted servers have retired max_tokens, which others know alone.
	hosted bool
	// bare is an address with no path, whose API may be under /v1 or at the root.
	bare bool

	// What earlier requests have shown of the server.
	atRoot, noStreamOptions atomic.Bool
	relayed                 atomic.Bool // it is a gateway to a hosted one
}

// New returns a client for the server at OPENAI_BASE_URL, or for OpenAI's own,
// which alone must have OPENAI_API_KEY.
func New(getenv func(string) string) (model.Client, error) {
	const setting = "OPENAI_BASE_URL"
	address, err := wire.ParseAddress(setting, cmp.Or(wire.Unquote(getenv(setting)), hostedURL))
	if err != nil {
		return nil, err
	}
	bare := address.Path == ""
	address.Path = strings.TrimSuffix(address.Path, "/"+route)
	return newClient(wire.Config{
		Address: address, AddressSetting: setting,
		KeySetting: "OPENAI_API_KEY", KeyRequired: strings.EqualFold(address.Hostname(), hostedName),
	}, bare, getenv)
}

// NewOllama returns a client for the server at OLLAMA_HOST. It sends no key.
func NewOllama(getenv func(string) string) (model.Client, error) {
	const setting = "OLLAMA_HOST"
	address, err := ollamaAddress(setting, cmp.Or(wire.Unquote(getenv(setting)), "127.0.0.1"))
	if err != nil {
		return nil, err
	}
	return newClient(wire.Config{Address: address, AddressSetting: setting}, false, getenv)
}

// ollamaAddress follows Ollama's own reading: a host with neither a scheme nor
// a port is on Ollama's port, over http.
func ollamaAddress(setting, typed string) (*url.URL, error) {
	address, err := wire.ParseAddress(setting, typed)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(typed, "://") && address.Port() == "" {
		address.Scheme, address.Host = "http", net.JoinHostPort(address.Hostname(), ollamaPort)
	}
	for _, suffix := range []string{"/" + route, "/v1", "/api"} {
		address.Path = strings.TrimSuffix(address.Path, suffix)
	}
	address.Path += "/v1"
	return address, nil
}

func newClient(config wire.Config, bare bool, getenv func(string) string) (model.Client, error) {
	server, err := wire.NewServer(config, getenv)
	if err != nil {
		return nil, err
	}
	host := strings.ToLower(config.Address.Hostname())
	return &client{
		server: server,
		bare:   bare,
		hosted: strings.HasSuffix(host, ".openai.com") || strings.HasSuffix(host, ".azure.com"),
		// Not sdk.NewClient, which takes keys and headers from the process's environment.
		sdk: sdk.Client{Options: []option.RequestOption{
			option.WithBaseURL(server.BaseURL()),
			option.WithAPIKey(server.Key()),
			option.WithHTTPClient(server),
			option.WithMaxRetries(0),
		}},
	}, nil
}

// Complete implements model.Client.
func (c *client) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	names := wire.NewNames(req.Tools)
	for {
		usage, relayed := !c.noStreamOptions.Load(), c.relayed.Load()
		reply, err := c.send(ctx, req.Settings, c.params(req, names, usage))
		rejects := func(word string) bool {
			return fault.Code(err) == model.CodeRequestRejected && strings.Contains(err.Error(), word)
		}
		switch {
		case usage && rejects("stream_options"):
			c.noStreamOptions.Store(true)
		case !relayed && rejects("'max_completion_tokens' instead"):
			c.relayed.Store(true)
		default:
			names.Restore(reply.Calls)
			return reply, err
		}
	}
}

func (c *client) send(ctx context.Context, settings model.Settings, params wire.Body) (model.Reply, error) {
	post := func(path string) (model.Reply, error) {
		return c.server.Exchange(ctx, settings, &assembler{}, func(res **http.Response) error {
			return c.sdk.Post(ctx, path, params, res)
		})
	}
	if !c.bare || c.atRoot.Load() {
		return post(route)
	}
	reply, err := post("v1/" + route)
	if errors.Is(err, wire.ErrNoRoute) {
		reply, err = post(route)
		c.atRoot.Store(err == nil)
	}
	return reply, err
}
