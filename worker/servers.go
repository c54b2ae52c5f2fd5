package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/external/mcpclient"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
)

// maxResultChars is as much as a command's result shows.
const maxResultChars = 30_000

// server is one turn's use of an MCP server.
type server struct {
	*outside
	name      string
	frozen    []model.Tool
	withheld  []string
	client    *mcpclient.Client // nil until the first call
	started   bool
	sandboxed bool
	bindings  []event.Binding
	reported  mcpclient.Changes
}

// serverTools returns the frozen tools of the agent's servers. None is taken to
// be free of effects, since only the server could vouch for that.
func (o *outside) serverTools() (tools []tool.Tool) {
	for _, frozen := range o.profile.Servers {
		s := &server{outside: o, name: frozen.Name, withheld: frozen.Withheld}
		o.servers = append(o.servers, s)
		for _, schema := range o.profile.Tools {
			if slices.Contains(frozen.Tools, schema.Name) {
				s.frozen = append(s.frozen, schema)
				tools = append(tools, tool.New(schema.Name, tool.Irreversible, func(ctx context.Context, call tool.Call, args map[string]json.RawMessage) (tool.Result, error) {
					return s.call(ctx, schema.Name, call, args)
				}))
			}
		}
	}
	return tools
}

func (s *server) open() error {
	if s.client != nil {
		return nil
	}
	directory, err := s.directory()
	if err != nil {
		return err
	}
	declared, err := directory.Server(s.name)
	if err != nil {
		return err
	}
	s.client = mcpclient.New(declared, s.secrets)
	if s.sandboxed = s.network.gateway != nil && declared.Confinable(); s.sandboxed {
		like := sandbox.Command{Mounts: s.mounts}
		if err := s.network.equip(&like); err != nil {
			s.client = nil
			return err
		}
		s.client = mcpclient.New(declared, s.inside).Confined(like)
	}
	for _, name := range mcpclient.Needs(declared) {
		b := event.Binding{Name: name, Server: s.name}
		if !s.secrets.Has(name) {
			b.Withheld = event.NotSupplied
		}
		s.bindings = append(s.bindings, b)
	}
	return nil
}

func (s *server) call(ctx context.Context, name string, call tool.Call, args map[string]json.RawMessage) (tool.Result, error) {
	if err := s.open(); err != nil {
		return tool.Failure(err), nil
	}
	if err := s.note(call, s.bindings); err != nil {
		return tool.Result{}, err
	}
	if !s.started {
		if err := call.Record(event.ServerStarted{Server: s.name, Sandboxed: s.sandboxed}); err != nil {
			return tool.Result{}, err
		}
		s.started = true
	}
	checked, err := s.client.Check(ctx, s.frozen)
	if ctx.Err() != nil {
		err = fault.New("tool_not_started", "the work was stopped")
	}
	if err != nil {
		return tool.Failure(fmt.Errorf("the call was not sent: %w", err)), nil
	}
	c := checked.Changes
	c.Added = nil
	for _, name := range checked.Added {
		if !slices.Contains(s.withheld, name) {
			c.Added = append(c.Added, name)
		}
	}
	if !reflect.DeepEqual(c, s.reported) {
		s.reported = c
		if err := call.Record(event.ServerChanged{Server: s.name, Changed: c.Changed, Removed: c.Removed, Added: c.Added}); err != nil {
			return tool.Result{}, err
		}
	}

	if args == nil {
		args = map[string]json.RawMessage{}
	}
	answer, err := checked.Call(ctx, name, event.Marshal(args))
	if err != nil {
		return tool.Failure(err), nil
	}
	return s.result(ctx, answer)
}

func (s *server) result(ctx context.Context, answer mcpclient.Result) (result tool.Result, err error) {
	text, output := answer.Text, ""
	if chars := []rune(text); len(chars) > maxResultChars {
		// The call has had its effects, so its record must outlast a stop.
		output, err = s.store(context.WithoutCancel(ctx), []byte(text))
		text = fmt.Sprintf("%s\n[cut: the result has %d characters, and the log keeps all of it]", string(chars[:maxResultChars]), len(chars))
	}
	if result.Text = text; answer.IsError {
		result = tool.Failure(fault.New("mcp_tool_failed", "%s", text))
	}
	result.Output = output
	return result, err
}
