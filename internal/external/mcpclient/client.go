// Package mcpclient gives agents the tools of MCP servers, over stdio and
// streamable HTTP.
//
// A server is not trusted to behave. Its tools are listed once to be frozen, and
// are compared with that list before each call. Every exchange is bounded in
// time and in bytes, a call is sent at most once, all that a server says is
// masked, and a server's processes end with its Client or with this program.
package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
)

const defaultTimeout = time.Minute

// Client uses one server. It connects when it is first needed, and again after
// a failure. It is not safe for concurrent use.
type Client struct {
	server  config.Server
	secrets secret.Set
	like    *sandbox.Command // nil if it runs outside the sandbox
	link    *link            // nil while there is none
	listed  []string         // the names of all its tools, at the last listing
}

// New starts nothing yet. The server's paths must be absolute.
func New(server config.Server, secrets secret.Set) *Client {
	server.Timeout = cmp.Or(server.Timeout, defaultTimeout)
	return &Client{server: server, secrets: secrets.HidingLiterals(server.Env).HidingLiterals(server.Headers)}
}

// Confined makes the server run under bubblewrap, with the folders, the network and the clock of a command.
// With no Scratch among its Mounts, it gets temporary folders of its own.
func (c *Client) Confined(like sandbox.Command) *Client {
	c.like = &like
	return c
}

// Needs lists the secrets without which a server cannot be used.
func Needs(server config.Server) []string {
	switch {
	case server.Plugin != "": // or a plugin could help itself to any of them
		return nil
	case server.URL != "":
		return secret.Templates(server.Headers).Needs()
	}
	return secret.Templates(server.Env).Needs()
}

// Close returns once the server's processes have ended.
func (c *Client) Close() {
	if c.link != nil {
		c.link.close()
		c.link = nil
	}
}

// Tools lists the server's tools as a model is told of them.
func (c *Client) Tools(ctx context.Context) ([]model.Tool, error) {
	offers, err := c.list(ctx)
	for _, wanted := range c.server.Tools {
		if err == nil && offers.named(toolName(c.server.Name, wanted)).remote == "" {
			return nil, fault.New("mcp_tools_invalid", "the MCP server %q has no tool %q", c.server.Name, wanted).
				WithHint(`in "tools", write each name as the server does: %s`, format.Shorten(c.secrets.Mask(strings.Join(c.listed, ", ")), 400))
		}
	}
	return offers.schemas(), err
}

func (c *Client) list(ctx context.Context) (offers, error) {
	var listed []*mcp.Tool
	attempt := func() error {
		return c.exchange(ctx, func(ctx context.Context, session *mcp.ClientSession) error {
			listed = nil
			for t, err := range session.Tools(ctx, nil) {
				if err != nil {
					return err
				}
				listed = append(listed, t)
			}
			return nil
		})
	}
	// A link that has lain idle may have died. Listing is safe to repeat.
	idle := c.link != nil
	err := attempt()
	if idle && fault.Code(err) == errUnavailable.Code {
		c.Close()
		err = attempt()
	}
	if err != nil {
		return nil, err
	}
	return c.offersOf(listed)
}

// Result is what came of a call that the server answered.
type Result struct {
	Text    string
	IsError bool
}

// Check compares the server's tools with those that were frozen.
func (c *Client) Check(ctx context.Context, frozen []model.Tool) (Checked, error) {
	offers, err := c.list(ctx)
	if err != nil {
		return Checked{}, err
	}
	return Checked{Changes: offers.since(frozen), client: c, offers: offers}, nil
}

// Checked is a server that has just been compared. It is the only way to a call.
type Checked struct {
	Changes
	client *Client
	offers offers
}

// Call sends one call, once, unless the server is no longer what was frozen.
// name is the model's name for the tool, and arguments a JSON object.
func (k Checked) Call(ctx context.Context, name string, arguments json.RawMessage) (Result, error) {
	c := k.client
	if err := k.refusal(c.server.Name); err != nil {
		return Result{}, err
	}
	var answer *mcp.CallToolResult
	wanted := k.offers.named(name)
	err := c.exchange(ctx, func(ctx context.Context, session *mcp.ClientSession) (err error) {
		answer, err = session.CallTool(ctx, &mcp.CallToolParams{Name: wanted.remote, Arguments: wanted.arguments.undo(arguments)})
		return err
	})
	switch refused := ownError(err); {
	case err == nil && answer.NeedsInput():
		return Result{Text: "The server asked for further input, which Remit does not give.", IsError: true}, nil
	case err == nil:
		return Result{Text: c.secrets.Mask(textOf(answer)), IsError: answer.IsError}, nil
	case refused != nil:
		return Result{Text: c.secrets.Mask(refused.Message), IsError: true}, nil //nolint:nilerr // it is the answer
	case ctx.Err() != nil:
		err = fault.New("tool_outcome_unknown", "the call was stopped before the MCP server %q answered", c.server.Name)
	}
	return Result{}, fault.From(err).WithHint("the call was not sent again, and may have had its effects, so check before you repeat it")
}

// ownError returns a server's answer that the request failed, which leaves the link sound.
// The other codes that JSON-RPC reserves may come from the SDK, or tell of a lost session.
func ownError(err error) *jsonrpc.Error {
	const firstReserved, lastReserved = -32768, -32000
	e, ok := errors.AsType[*jsonrpc.Error](err)
	if ok && (e.Code == jsonrpc.CodeInvalidParams || e.Code == jsonrpc.CodeInternalError || e.Code < firstReserved || e.Code > lastReserved) {
		return e
	}
	return nil
}

var errUnavailable = fault.New("mcp_unavailable", "the MCP server cannot be used")

// exchange does one thing with the server, in the server's time. After a failure
// that leaves the link in doubt, the next exchange makes a new one.
func (c *Client) exchange(ctx context.Context, do func(context.Context, *mcp.ClientSession) error) (err error) {
	if c.link == nil {
		if c.link, err = c.newLink(); err != nil {
			return err
		}
	}
	l := c.link
	timed, cancel := cmp.Or(c.like, &sandbox.Command{}).Clock.WithTimeout(ctx, c.server.Timeout)
	defer cancel()
	if err = l.run(timed, do); err == nil {
		return nil
	}
	expired := timed.Err() != nil
	refused := ownError(err)
	if refused == nil {
		c.Close()
	}
	switch name := c.server.Name; {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case l.allowance.spent():
		return fault.New("mcp_result_too_large", "the MCP server %q sent more than %d MiB at once, and was cut off", name, maxExchangeBytes>>20)
	case expired:
		return fault.New("mcp_timeout", "the MCP server %q did not answer in %gs%s", name, c.server.Timeout.Seconds(), l.output.passedOver()).
			WithHint(`if it needs longer, raise its "timeout" in config.yaml`)
	case c.link != nil:
		return fault.New(errUnavailable.Code, "the MCP server %q refused: %w", name, &jsonrpc.Error{Code: refused.Code, Message: brief(c.secrets.Mask(refused.Message))})
	default:
		hint := "check its settings, and that it works on its own"
		if c.like != nil {
			hint = `in a run with a scope it is in the sandbox; list the folders that it needs under "tools" at the top of config.yaml, or give it "sandbox: false"`
		}
		return fault.New(errUnavailable.Code, "the MCP server %q failed: %s", name, brief(c.secrets.Mask(l.explain(err)))).WithHint("%s", hint)
	}
}
