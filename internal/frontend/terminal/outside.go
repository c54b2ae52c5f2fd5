package terminal

import (
	"fmt"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
)

// How secrets, MCP servers and integrations are printed.

// maxTracedCalls keeps a loop of brokered calls from filling a trace.
const maxTracedCalls = 50

func (c *Screen) addOutside(n *node, a audit.Activity) {
	p := c.Out
	for _, b := range a.Secrets {
		n.add(p.paint(bindingStyle(b), "⚿ %s", Brief(format.DescribeBinding(b), 200)))
	}
	for _, change := range a.ServerChanges {
		n.add(p.paint(yellow, "≠ %s", serverChange(change)))
	}
	left := 0
	for i, call := range a.BrokeredCalls {
		switch line := Brief(call.Command, 120) + ": " + Brief(call.Outcome(), 120); {
		case call.Refused != "":
			n.add(p.paint(yellow, "✗ %s", line))
		case i < maxTracedCalls:
			n.add(p.paint(plain, "→ %s", line))
		default:
			left++
		}
	}
	if left > 0 {
		n.add(p.paint(dim, "and %s, which --json lists", format.Count(left, "more brokered call")))
	}
}

func bindingStyle(b event.Binding) style {
	if b.Withheld != "" {
		return yellow
	}
	return cyan
}

func serverChange(d event.ServerChanged) string {
	var parts []string
	add := func(verb string, tools []string) {
		if len(tools) > 0 {
			parts = append(parts, verb+" "+strings.Join(tools, ", "))
		}
	}
	add("changed", d.Changed)
	add("dropped", d.Removed)
	add("added", d.Added)
	if parts == nil {
		return fmt.Sprintf("MCP server %s has its frozen tools again", d.Server)
	}
	return Brief(fmt.Sprintf("MCP server %s has %s", d.Server, strings.Join(parts, "; ")), 300)
}
