package worker

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/worker/internal/hosttool"
)

// network is one turn's way out. Each attempt is stored in its session, beside the call that made it.
type network struct {
	guard *egress.Guard

	mu      sync.Mutex
	refused []string // by the command that is running
}

// maxNamed bounds the refusals that a command's result names.
const maxNamed = 10

// tools are the host's, with the run's way to the network.
func (r *run) tools(host hosttool.Host) []tool.Tool {
	n, equip := &network{}, host.Equip
	_, n.guard = r.inForce()
	host.Equip = func(ctx context.Context, call tool.Call, command *sandbox.Command) error {
		if n.equip(call, command); equip == nil {
			return nil
		}
		return equip(ctx, call, command)
	}
	return append(n.explaining(host.Tools()), host.Fetch(n.dial))
}

func (n *network) recorder(call tool.Call) egress.Recorder {
	return func(data event.Data) error {
		switch d := data.(type) {
		case event.Connection:
			d.Call = call.Seq
			data = d
		case event.ConnectionFailed:
			d.Call = call.Seq
			data = d
		}
		return call.Record(data)
	}
}

func (n *network) equip(call tool.Call, command *sandbox.Command) {
	if n.guard == nil {
		return
	}
	record := n.recorder(call)
	command.Egress = func(ctx context.Context, conn io.ReadWriteCloser) {
		n.guard.Serve(ctx, conn, func(data event.Data) error {
			if attempt, ok := data.(event.Connection); ok {
				n.note(attempt)
			}
			return record(data)
		})
	}
}

func (n *network) note(a event.Connection) {
	n.mu.Lock()
	defer n.mu.Unlock()
	line := fmt.Sprintf("%s (%s)", net.JoinHostPort(a.Host, fmt.Sprint(a.Port)), a.Code)
	if !a.Allowed && len(n.refused) < maxNamed && !slices.Contains(n.refused, line) {
		n.refused = append(n.refused, line)
	}
}

// explaining adds the refusals to a command's result, since most programs hide a proxy's reasons.
func (n *network) explaining(tools []tool.Tool) []tool.Tool {
	i := slices.Index(tool.Names(tools), tool.Exec)
	run := tools[i].Run
	tools[i].Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
		result, err := run(ctx, call)
		n.mu.Lock()
		defer n.mu.Unlock()
		if len(n.refused) > 0 {
			result.Text, n.refused = result.Text+"\n[Remit refused connections to "+strings.Join(n.refused, ", ")+"]", nil
		}
		return result, err
	}
	return tools
}

func (n *network) dial(ctx context.Context, call tool.Call, hostport string) (net.Conn, error) {
	if n.guard == nil {
		return nil, fault.New("scope_refused", "the run has no scope here, so it has no network")
	}
	return n.guard.Dial(ctx, tool.WebFetch, hostport, n.recorder(call))
}
