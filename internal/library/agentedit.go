package library

import (
	"bytes"
	"context"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/model"
)

// AgentEdit changes keys of an agent's own file. One that is nil stays as it is, and "" is removed.
type AgentEdit struct {
	Description *string `json:"description,omitempty"`
	Prompt      *string `json:"prompt,omitempty"`
	Model       *string `json:"model,omitempty"`
	Effort      *string `json:"effort,omitempty"`
	NamesOnly   *bool   `json:"namesOnly,omitempty"`
	Digest      string  `json:"digest" jsonschema_description:"The agent's, as it was read."`
}

// EditAgent makes all of an edit or none. One that changes nothing succeeds whatever its digest, so it can be repeated.
func (l *Library) EditAgent(ctx context.Context, id string, e AgentEdit) error {
	return l.update(ctx, func(c *Catalog, files store.Files) error {
		p, exists := c.agents[id]
		if !exists {
			return c.noAgent(id)
		} else if p.err != nil && p.file.digest == "" { // no edit mends a file that was not read
			return new(*p.err)
		}
		d := &agentDraft{catalog: c, id: id}
		old, err := d.open(files)
		if err != nil {
			return err
		}
		edited, err := e.appliedTo(d.file, old)
		switch {
		case err != nil, bytes.Equal(edited, old):
			return err
		case e.Digest != p.file.digest:
			return fault.New("agent_changed", "agent %q has changed since it was read", id).WithHint("read it again, and make your change to that")
		}
		if err := d.set(edited, nil); err != nil {
			return err
		}
		return files.WriteFile(d.file, d.data)
	})
}

func (e AgentEdit) appliedTo(file string, data []byte) (_ []byte, err error) {
	if e.Model != nil && strings.TrimSpace(*e.Model) != "" {
		_, err = model.Parse(*e.Model)
	}
	for _, key := range []struct {
		name string
		text *string
	}{{"description", e.Description}, {"prompt", e.Prompt}, {"model", e.Model}, {"reasoning_effort", e.Effort}} {
		if key.text == nil || err != nil {
			continue
		}
		var value any
		if text := strings.TrimSpace(strings.ReplaceAll(*key.text, "\r\n", "\n")); text != "" {
			value = text
		}
		data, err = yamlfile.Set(file, data, key.name, value)
	}
	if e.NamesOnly != nil && err == nil {
		return yamlfile.Set(file, data, "skill_use.names_only", *e.NamesOnly)
	}
	return data, err
}

// RemoveAgent deletes an agent's own file. What that file overrode is then the agent again.
func (l *Library) RemoveAgent(ctx context.Context, id string) (change Change, err error) {
	err = l.update(ctx, func(c *Catalog, files store.Files) error {
		switch p, exists := c.agents[id]; {
		case !exists:
			return c.noAgent(id)
		case c.ownsAgent(p.file):
			change = Change{Name: p.file.path, Changed: true, before: c}
			return files.Remove(p.file.path)
		case c.user != "":
			return fault.New("forbidden", "agent %q is shared, and you have no file of your own for it", id).WithHint("only an admin may remove a shared agent")
		default:
			return fault.New("agent_not_owned", "agent %q is %s, which is no file of the home", id, p.file.path).WithHint("a built-in agent stays, and a plugin's goes with its plugin")
		}
	})
	return l.assess(ctx, change, err)
}
