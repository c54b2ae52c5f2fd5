package library

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/remit/remit/internal/base/fault"
)

// The types of a Notice.
const (
	NoticeListed  = "skills.listed"
	NoticeChanged = "skills.changed"
	NoticeFailed  = "skills.reload_failed"
)

// Notice says that the library has changed. It holds names, and nothing that a skill says.
type Notice struct {
	Type    string       `json:"type"`
	Forced  bool         `json:"forced,omitempty"` // by Reload
	Skills  int          `json:"skills"`           // how many are active
	Added   []string     `json:"added,omitempty"`
	Changed []string     `json:"changed,omitempty"`
	Removed []string     `json:"removed,omitempty"`
	Agents  []string     `json:"agents,omitempty"` // added, changed or removed
	Error   *fault.Error `json:"error,omitempty"`
}

func (c *Catalog) active() (n int) {
	for _, s := range c.skills {
		if s.Status == Active {
			n++
		}
	}
	return n
}

// Touched is the notice of a change that the catalog does not hold, such as a withdrawal.
func (c *Catalog) Touched() Notice { return Notice{Type: NoticeChanged, Skills: c.active()} }

func compare(was, is *Catalog) (n Notice, differs bool) {
	n = Notice{Type: NoticeChanged, Forced: was.generation != is.generation && is.generation != "", Skills: is.active()}
	n.Added, n.Changed, n.Removed = differences(was.skillStates(), is.skillStates())
	added, changed, removed := differences(was.agentStates(), is.agentStates())
	n.Agents = slices.Sorted(slices.Values(slices.Concat(added, changed, removed)))
	return n, n.Forced || len(n.Added)+len(n.Changed)+len(n.Removed)+len(n.Agents) > 0 || fmt.Sprint(was.Warnings()) != fmt.Sprint(is.Warnings())
}

// skillStates sums up the skills of each name. One with no name goes by its id.
func (c *Catalog) skillStates() map[string]string {
	states := make(map[string]string, len(c.skills))
	for _, s := range c.skills {
		states[cmp.Or(s.Name, s.ID)] += s.ID + s.Revision + string(s.Status)
	}
	return states
}

func (c *Catalog) agentStates() map[string]string {
	states := map[string]string{}
	for id, p := range c.agents {
		settings, _ := json.Marshal(p.Agent) // fmt would print the addresses in it, which each load changes
		states[id] = fmt.Sprint(string(settings), p.Skills, p.err, p.file.digest)
	}
	return states
}

func differences(was, is map[string]string) (added, changed, removed []string) {
	for _, key := range slices.Sorted(maps.Keys(is)) {
		if before, existed := was[key]; !existed {
			added = append(added, key)
		} else if before != is[key] {
			changed = append(changed, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(was)) {
		if _, exists := is[key]; !exists {
			removed = append(removed, key)
		}
	}
	return added, changed, removed
}
