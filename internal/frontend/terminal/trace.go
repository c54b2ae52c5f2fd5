package terminal

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/record/index"
)

type node struct {
	text     styled
	children []*node
}

func (n *node) add(text styled) *node {
	child := &node{text: text}
	n.children = append(n.children, child)
	return child
}

// Trace prints a run as a tree.
func (c *Screen) Trace(r *audit.Run) {
	p := c.Out
	facts := remarks(index.BriefOf(r))
	if r.Sandbox != "" {
		facts = append(facts, "sandbox "+r.Sandbox)
	}
	if len(r.Secrets) > 0 {
		facts = append(facts, "secrets "+Brief(strings.Join(r.Secrets, ", "), 200))
	}
	top := &node{text: p.paint(plain, "%s %s  %s", p.paint(bold, "run %.8s", r.ID), p.status(r.Status), p.paint(dim, "%s", strings.Join(append(facts, usage(r.Usage)), " · ")))}
	parents := map[string]*node{"": top}
	if r.Root != nil {
		parents[""] = top.add(p.paint(plain, "%s  %s", p.paint(bold, "root"), Brief(r.Objective, 90)))
		c.addSkills(parents[""], audit.Activity{Compactions: r.Root.Compactions})
	}
	for i := range r.Delegations {
		d := &r.Delegations[i]
		parents[d.ID] = c.addDelegation(cmp.Or(parents[d.Parent], top), d)
		for _, f := range r.Findings {
			if f.From(d.ID) {
				parents[d.ID].add(p.paint(plain, "⚑ %s", p.finding(f)))
			}
		}
	}
	p.Line("%s", top.text)
	c.printChildren(top, "")
}

func (c *Screen) addDelegation(parent *node, d *audit.Delegation) *node {
	p := c.Out
	facts := []string{format.Count(d.ToolCalls, "call")}
	if d.Step != nil {
		facts = append([]string{"step " + d.Step.ID}, facts...)
	}
	if !d.Ended.IsZero() && d.Ended.After(d.Started) {
		facts = append(facts, span(d.Ended.Sub(d.Started)))
	}
	skills := fmt.Sprintf("Skills %d loaded", len(d.LoadedSkills))
	if d.Snapshot.Manifest != "" {
		skills += fmt.Sprintf(" of %d granted", d.GrantedSkills)
	}
	n := parent.add(p.paint(plain, "%s %s  %s  %s",
		p.paint(bold, "%s %s", d.ID, Brief(d.AgentID, 30)), p.status(d.Status), skills, p.paint(dim, "%s", strings.Join(facts, " · "))))
	if d.Task != "" {
		n.add(p.paint(dim, "task: %s", Brief(d.Task, 80)))
	}
	for _, note := range d.Notes {
		n.add(p.paint(yellow, "note: %s", Brief(note, 200)))
	}
	if d.Legacy != nil && len(d.Legacy.Loaded) > 0 {
		n.add(p.paint(dim, "legacy record of loads: %s", Brief(strings.Join(d.Legacy.Loaded, ", "), 200)))
	}
	c.addSkills(n, d.Activity)
	for _, a := range d.Approvals {
		n.add(p.approval(a))
	}
	for _, contact := range d.Contacts[:min(len(d.Contacts), 20)] {
		n.add(p.contact(contact))
	}
	if len(d.Contacts) > 20 {
		n.add(p.paint(dim, "\"remit scope\" lists the other connections"))
	}
	if d.Reason != "" {
		n.add(p.paint(yellow, "%s: %s", d.Status, d.Reason))
	}
	c.addOutside(n, d.Activity)
	if files := d.Output.Files; len(files) > 0 {
		n.add(p.paint(plain, "output: %s", Brief(strings.Join(files, ", "), 100)))
	}
	if d.Error != nil {
		n.add(p.paint(red, "%s (%s)", Brief(d.Error.Message, 200), d.Error.Code))
	}
	return n
}

// addSkills lists a session's skills and what they did to its tools, in the order of the log.
func (c *Screen) addSkills(n *node, a audit.Activity) {
	p, narrowings := c.Out, a.Narrowings
	narrowedBefore := func(seq uint64) {
		for ; len(narrowings) > 0 && narrowings[0].Seq < seq; narrowings = narrowings[1:] {
			n.add(p.paint(yellow, "⊂ %s", narrowing(narrowings[0].ToolsNarrowed)))
		}
	}
	for _, call := range a.SkillCalls {
		narrowedBefore(call.Seq)
		line := n.add(c.skillCall(call))
		for _, warning := range call.Warnings {
			line.add(p.paint(yellow, "warning: %s", Brief(warning, 200)))
		}
	}
	narrowedBefore(math.MaxUint64)
	if a.Compactions > 0 {
		n.add(p.paint(dim, "context compacted %s", format.Count(a.Compactions, "time")))
	}
}

func narrowing(d event.ToolsNarrowed) string {
	return Brief(fmt.Sprintf("tools narrowed by %s to: %s", strings.Join(d.Skills, ", "), strings.Join(d.Tools, ", ")), 300)
}

func (c *Screen) skillCall(call audit.SkillCall) styled {
	p, name := c.Out, cmp.Or(Brief(call.Name, 60), "(no name)")
	var text styled
	switch call.Outcome {
	case audit.Loaded:
		text = p.paint(cyan, "✓ skill %s", name)
	case audit.Repeated:
		text = p.paint(dim, "↻ skill %s, loaded before", name)
	case audit.LoadFailed:
		text = p.paint(yellow, "✗ skill %s failed (%s)", name, cmp.Or(call.Code, "no code"))
	case audit.Read:
		text = p.paint(dim, "· skill %s read", name)
	case audit.Withdrawn:
		text = p.paint(red, "⊘ skill %s withdrawn", name)
	case audit.Reinstated:
		text = p.paint(dim, "· skill %s reinstated", name)
	case audit.Searched:
		text = p.paint(dim, "? search for %s", name)
	default:
		text = p.paint(dim, "… skill %s, %s", name, call.Outcome)
	}
	if how := call.How(); how != "" {
		text += p.paint(dim, ": %s", Brief(how, 200))
	}
	if call.Legacy != "" {
		text += p.paint(dim, " [legacy %s]", call.Legacy)
	}
	return text
}

func (c *Screen) printChildren(n *node, indent string) {
	for i, child := range n.children {
		branch, below := "├─ ", "│  "
		if i == len(n.children)-1 {
			branch, below = "└─ ", "   "
		}
		c.Out.Line("%s%s", c.Out.paint(dim, "%s%s", indent, branch), child.text)
		c.printChildren(child, indent+below)
	}
}
