package worker

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"fmt"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/pace"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/gateway"
)

// network is one turn's way out. All that goes through it is stored in the session, beside the call that is running.
type network struct {
	turn    *turn
	gateway func() (*gateway.Gateway, error) // nil with no scope
	holder  *holder                          // nil unless writes need approval
	clock   pace.Clock
	name    string // of the delegation
	call    atomic.Pointer[tool.Call]

	mu    sync.Mutex
	notes []string // for that call's result
	sent  []uint64 // its requests
}

// maxNotes bounds what a result says of the gateway.
const maxNotes = 10

func (t *turn) network(delegation string) *network {
	n := &network{turn: t, name: delegation}
	rules, guard := t.shared.inForce()
	if guard == nil {
		return n
	}
	n.gateway = sync.OnceValues(func() (*gateway.Gateway, error) {
		return gateway.New(gateway.Options{Guard: guard, Logins: rules.Logins, Secrets: t.secrets, Mask: t.masks.Mask, Notice: t.keepIssued, Store: t.storeNoticed})
	})
	if rules.Approvals.HoldsWrites() {
		n.holder = &holder{approver: approver{t.shared, rules.Approvals, delegation}, network: n, line: make(chan struct{}, 1)}
	}
	return n
}

func (n *network) caller() gateway.Caller {
	c := gateway.Caller{Record: n.record, Note: n.note}
	if n.holder != nil {
		c.Hold = n.holder.hold
	}
	return c
}

func (n *network) record(data event.Data) (uint64, error) {
	call := n.call.Load()
	if call == nil { // an MCP server is still there between calls
		return 0, errors.New("no call is running")
	}
	switch d := data.(type) {
	case event.Connection:
		d.Call = call.Seq
		data = d
	case event.ConnectionFailed:
		d.Call = call.Seq
		data = d
	case event.HTTPRequest:
		n.keepIssued(d.URL, d.Headers)
		d.Call = call.Seq
		seq, err := call.Append(d)
		if err == nil && d.Refused == nil {
			n.mu.Lock()
			n.sent = append(n.sent, seq)
			n.mu.Unlock()
		}
		return seq, err
	case event.HTTPResponse:
		n.keepIssued("", d.Headers)
	case event.ApprovalRequested:
		n.turn.keepIssued(d.Arguments)
	}
	return call.Append(data)
}

func (n *network) keepIssued(url string, headers []event.Header) {
	lines := []string{url}
	for _, h := range headers {
		lines = append(lines, h.Name+": "+h.Value)
	}
	n.turn.keepIssued(n.turn.masks.Mask(strings.Join(lines, "\n")))
}

func (n *network) note(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.notes) < maxNotes && !slices.Contains(n.notes, text) {
		n.notes = append(n.notes, text)
	}
}

// attending lends the gateway each call, and adds its notes to the result, since most programs hide a proxy's reasons.
func (n *network) attending(tools []tool.Tool) []tool.Tool {
	for i, one := range tools {
		tools[i].Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			n.call.Store(&call)
			result, err := one.Run(ctx, call)
			n.call.Store(nil)
			n.mu.Lock()
			defer n.mu.Unlock()
			for _, note := range n.notes {
				if one.Name != tool.WebFetch || result.Code == "" {
					result.Text += "\n[Remit " + note + "]"
				}
			}
			if result.Text += n.receipt(); len(n.sent) > 0 {
				result.Apart = event.Bodies
			}
			n.notes, n.sent = nil, nil
			return result, err
		}
	}
	return tools
}

// receipt names the call's requests, so that a finding can cite them.
func (n *network) receipt() string {
	slices.Sort(n.sent)
	var ids []string
	for _, seq := range n.sent[:min(len(n.sent), maxNotes)] {
		ids = append(ids, fmt.Sprintf("%s:%d", n.name, seq))
	}
	if more := len(n.sent) - len(ids); more > 0 {
		ids = append(ids, fmt.Sprintf("and %d more", more))
	} else if len(ids) == 0 {
		return ""
	}
	return "\n[Remit recorded " + strings.Join(ids, ", ") + "]"
}

// equip gives a command the way out, if there is one.
func (n *network) equip(command *sandbox.Command) error {
	if n.gateway == nil {
		return nil
	}
	g, err := n.gateway()
	if err != nil {
		return err
	}
	command.Clock, command.Network = &n.clock, &sandbox.Network{
		Trusted: g.Trusted(),
		Proxy:   func(ctx context.Context, conn io.ReadWriteCloser) { g.Serve(ctx, conn, n.caller()) },
		Route: func(ctx context.Context, hostport string, conn io.ReadWriteCloser, connected func()) {
			g.Route(ctx, hostport, conn, connected, n.caller())
		},
	}
	return nil
}

// RoundTrip is for web_fetch.
func (n *network) RoundTrip(req *http.Request) (*http.Response, error) {
	if n.gateway == nil {
		return nil, fault.New("scope_refused", "the run has no scope here, so it has no network")
	}
	g, err := n.gateway()
	if err != nil {
		return nil, err
	}
	return g.Transport(tool.WebFetch, n.caller()).RoundTrip(req)
}
