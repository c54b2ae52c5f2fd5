package library

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/library/store"
)

// The lists of an agent's file.
const (
	keyGranted = "skills"
	keyRevoked = "revoked"
)

// GrantChange is what a grant or a revocation did.
type GrantChange struct {
	Agent     string   `json:"agentId"`
	File      string   `json:"file"`
	Changed   []string `json:"changed"`
	Unchanged []string `json:"unchanged"`
	Skills    []string `json:"skills"` // all that the agent now has
}

// Grant gives an agent skills or packs, all of them or none. An agent whose
// file is not the library's to change gets one that extends it.
func (l *Library) Grant(ctx context.Context, agentID string, refs []Ref) (GrantChange, error) {
	return l.editAgent(ctx, agentID, refs, func(d *agentDraft, ref Ref) (bool, error) {
		if err := d.catalog.grantable(ref); err != nil || d.profile.has(ref) {
			return false, err
		}
		if err := d.remove(keyRevoked, ref); err != nil || d.profile.has(ref) {
			return true, err
		}
		if err := d.append(keyGranted, ref); err != nil || d.profile.has(ref) {
			return true, err
		}
		return false, fault.New("agent_invalid", "%s revokes all that %s would give", d.file, ref).WithHint(`edit its "revoked" list`)
	})
}

// Revoke takes skills or packs from an agent, whether its own file grants them or it inherits them.
func (l *Library) Revoke(ctx context.Context, agentID string, refs []Ref) (GrantChange, error) {
	return l.editAgent(ctx, agentID, refs, func(d *agentDraft, ref Ref) (bool, error) {
		if !d.profile.has(ref) {
			return false, fault.New("grant_not_found", "agent %q is not granted %q", agentID, ref).
				WithHint("%s", didYouMean(ref.Name, d.profile.Skills, "remit agents show "+agentID))
		}
		if err := d.remove(keyGranted, ref); err != nil || !d.profile.has(ref) {
			return true, err
		}
		return true, d.append(keyRevoked, ref)
	})
}

// NewAgent writes the file of an agent that does not exist yet, and returns its path.
func (l *Library) NewAgent(ctx context.Context, id, description, extends string) (string, error) {
	if !validAgentID(id) || id == rootID {
		return "", fault.New("agent_invalid", "%q cannot be an agent's id", id).WithHint(`use only ASCII letters, digits, - and _, and not "root"`)
	}
	file := l.own(store.Agents, id+".yaml")
	return l.inHome(file), l.update(ctx, func(c *Catalog, files store.Files) error {
		if _, exists := c.agents[id]; exists {
			return fault.New("agent_exists", "there is already an agent %q", id).WithHint("choose another id, or see: remit agents show %s", id)
		}
		text := "description: " + quoteYAML(description) + "\n"
		if description == "" {
			text = ""
		}
		if extends != "" {
			text += "extends: " + quoteYAML(extends) + "\n"
		}
		d := &agentDraft{catalog: c, id: id, file: file}
		if err := d.set([]byte(text), nil); err != nil {
			return err
		}
		return files.WriteFile(file, d.data)
	})
}

func (c *Catalog) grantable(ref Ref) error {
	if !ref.Pack {
		_, err := c.Skill(ref.Name)
		if _, absent := c.pack(ref.Name); fault.Code(err) == "skill_not_found" && absent == nil {
			return fault.From(err).WithOption("that is a pack, which is granted with {}", "pack", ref.Name)
		}
		return err
	}
	if _, err := c.pack(ref.Name); err != nil {
		return err
	}
	if err := c.requirePack(ref.Name); err != nil {
		return fault.New(err.Code, "no agent can be granted %s", err.Message).WithHint("%s", err.Hint)
	}
	return nil
}

func (l *Library) editAgent(ctx context.Context, id string, refs []Ref, edit func(*agentDraft, Ref) (changed bool, err error)) (GrantChange, error) {
	change := GrantChange{Agent: id, Changed: []string{}, Unchanged: []string{}}
	err := l.update(ctx, func(c *Catalog, files store.Files) error {
		d, err := c.openAgent(id, files)
		if err != nil {
			return err
		}
		for _, ref := range refs {
			if ref = ref.canonical(); slices.Contains(change.Changed, ref.String()) {
				continue
			}
			if changed, err := edit(d, ref); err != nil {
				return err
			} else if changed {
				change.Changed = append(change.Changed, ref.String())
			} else {
				change.Unchanged = append(change.Unchanged, ref.String())
			}
		}
		if change.File, change.Skills = l.inHome(d.file), append([]string{}, d.profile.Skills...); len(change.Changed) == 0 {
			return nil
		}
		return files.WriteFile(d.file, d.data)
	})
	return change, err
}

// agentDraft is an agent's file while it is edited, with the agent that it would give.
type agentDraft struct {
	catalog  *Catalog
	id, file string
	data     []byte
	profile  profile
}

func (c *Catalog) openAgent(id string, files store.Files) (*agentDraft, error) {
	_, err := c.usableAgent(id)
	if _, exists := c.agents[id]; !exists {
		return nil, fault.From(err).WithHint("%s; to make one: remit agents new NAME", fault.From(err).Hint)
	} else if err != nil {
		return nil, err
	}
	d := &agentDraft{catalog: c, id: id}
	return d, d.set(d.open(files))
}

// open chooses the draft's file, and returns its text. An agent that has none of its own in YAML gets one that extends it.
func (d *agentDraft) open(files store.Files) ([]byte, error) {
	c, kind := d.catalog, "built-in"
	if f := c.agents[d.id].file; isMarkdown(f.path) {
		kind = "Markdown"
	} else if c.ownsAgent(f) {
		d.file = f.path
		return files.ReadFile(d.file)
	} else if c.user != "" {
		kind = "shared"
	}
	d.file = c.own(store.Agents, d.id+".yaml")
	return []byte("extends: " + d.id + " # the " + kind + " agent\n"), nil
}

func (l layer) ownsAgent(f *agentFile) bool { return path.Dir(f.path) == l.own(store.Agents) }

func (d *agentDraft) append(key string, ref Ref) error {
	return d.set(yamlfile.Append(d.file, d.data, key, ref))
}

func (d *agentDraft) remove(key string, ref Ref) error {
	return d.set(yamlfile.Remove(d.file, d.data, key, func(item Ref) bool { return item.canonical() == ref }))
}

// set takes the result of an edit, unless the agent could then not be used.
func (d *agentDraft) set(data []byte, err error) error {
	if err != nil {
		return err
	}
	f := &agentFile{path: d.file}
	f.err = f.load(func(string) ([]byte, error) { return data, nil })
	files := d.catalog.files
	edited := &files.shared.yaml
	if d.catalog.user != "" {
		edited, f.err = &files.user.yaml, cmp.Or(f.err, f.confined())
	}
	*edited = maps.Clone(*edited)
	(*edited)[d.id] = f
	if d.data, d.profile = data, files.link(d.catalog.members, d.catalog.outside)[d.id]; d.profile.err != nil {
		return d.profile.err
	}
	return nil
}
