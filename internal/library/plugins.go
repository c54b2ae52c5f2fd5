package library

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/plugin"
	"github.com/remit/remit/internal/library/store"
)

// Plugin is a folder in the format of Agent Plugins or of Claude Code that has been linked.
type Plugin struct {
	// ID belongs to the link. The same folder, linked again, gets another.
	ID string `json:"id"`
	plugin.Plugin
	Path    string   `json:"path"`
	Status  Status   `json:"status"`
	Problem string   `json:"problem,omitempty"`
	Skills  []string `json:"skills"`
	Agents  []string `json:"agents,omitempty"`
}

// Plugins returns the plugins, in the order of discovery.
func (c *Catalog) Plugins() []Plugin {
	plugins := []Plugin{}
	for _, p := range c.plugins {
		listed := *p
		listed.Skills = []string{}
		for _, s := range c.skills {
			if s.source.plugin == p.ID && s.Name != "" {
				listed.Skills = append(listed.Skills, s.Name)
			}
		}
		plugins = append(plugins, listed)
	}
	return plugins
}

func linkFile(id string) string { return path.Join(store.Plugins, id+".yaml") }

func (l *Library) pluginSources(c *Catalog) (sources []*source) {
	for _, name := range l.entries(c, store.Plugins) {
		if id, isLink := strings.CutSuffix(name, ".yaml"); isLink && strings.HasPrefix(id, "plg_") {
			c.plugins = append(c.plugins, l.readPlugin(id))
		}
	}
	slices.SortStableFunc(c.plugins, func(a, b *Plugin) int { return strings.Compare(a.Name, b.Name) })
	for _, p := range c.plugins {
		var off *fault.Error
		if slices.Contains(c.settings.DisabledPlugins, p.ID) {
			p.Status = Disabled
			off = fault.New("skill_disabled", "is in the plugin %q, which is turned off", p.Name).WithHint("turn it on with: remit plugins enable %s", p.Name)
		}
		if p.Problem == "" {
			for s, rules := range p.sources {
				s.off, s.provider = off, l.folder(c, s, rules)
				sources = append(sources, s)
			}
		} else if p.Status != Disabled {
			c.gaps = append(c.gaps, gap{&source{}, fault.New("plugin_invalid", "plugin %q cannot be used: %s", p.Name, p.Problem).WithHint("see: remit plugins ls")})
		}
	}
	return sources
}

// sources yields each place of the plugin's skills, with how it is searched.
func (p *Plugin) sources(yield func(*source, folderRules) bool) {
	for i, place := range append([]string{plugin.SkillsFolder}, p.SkillPaths...) {
		s := &source{origin: fromPlugin, name: p.Name, plugin: p.ID, key: p.ID, label: p.label(place), dir: filepath.Join(p.Path, place)}
		if i > 0 {
			s.key += "/" + place
		}
		if !yield(s, folderRules{shallow: true, topMayBeSkill: i > 0, boundary: disk.Resolved(p.Path)}) {
			return
		}
	}
}

func (p *Plugin) label(place string) string { return path.Join("(plugin "+p.Name+")", place) }

func (l *Library) readPlugin(id string) *Plugin {
	var link struct{ Name, Path string }
	data, err := yamlfile.ReadFile(l.inHome(linkFile(id)))
	if err == nil {
		err = yamlfile.Decode(linkFile(id), data, &link)
	}
	if err == nil && !filepath.IsAbs(link.Path) {
		err = fmt.Errorf(`%s has no absolute "path"`, linkFile(id))
	}
	p := &Plugin{ID: id, Path: link.Path, Status: Active}
	if err == nil {
		p.Plugin, err = plugin.Read(link.Path)
	}
	if err == nil && p.Name != link.Name {
		err = fmt.Errorf("its folder now holds the plugin %q, which must be linked on its own", p.Name)
	}
	if err != nil {
		p.Plugin, p.Status, p.Problem = plugin.Plugin{Name: link.Name}, Invalid, strings.ReplaceAll(err.Error(), l.opts.Home+"/", "")
	}
	return p
}

// LinkPlugin scans a plugin's skills and agents, and adds its folder to the library, where it is read in place.
func (l *Library) LinkPlugin(ctx context.Context, dir string, waive []string) (*Plugin, error) {
	p, skills, err := inspectPlugin(ctx, dir)
	if err == nil {
		err = checkWaivers(waive)
	}
	if err != nil {
		return nil, err
	}
	var agents []vetted
	p.readAgents(func(id, name string, data []byte) { agents = append(agents, vetAgent(id, name, data)) })
	return p, l.update(ctx, func(c *Catalog, files store.Files) error {
		if other, _ := c.plugin(p.Name); other != nil {
			return fault.New("plugin_exists", "plugin %q is already linked, from %s", p.Name, other.Path).WithHint("first run: remit plugins rm %s", p.Name)
		}
		w := waivers{c.settings.Waivers, waive}
		var blocked []*fault.Error
		for _, v := range skills {
			if err := w.refusal(vetted{Skill: v.Skill, scan: v.scan}); err != nil {
				blocked = append(blocked, err)
			} else if v.err != nil {
				p.Warnings = append(p.Warnings, v.err.Text()) // the format asks that the others go on
			} else {
				p.Skills = append(p.Skills, v.Name)
			}
		}
		for _, v := range agents {
			if err := w.refusal(v); err != nil {
				blocked = append(blocked, err)
			}
		}
		if len(blocked) > 0 {
			return refuseAll(blocked, "nothing was linked", false)
		}
		if err := c.recordWaivers(files, skills...); err != nil {
			return err
		}
		return files.WriteFile(linkFile(p.ID), fmt.Appendf(nil, "name: %s\npath: %s\n", quoteYAML(p.Name), quoteYAML(p.Path)))
	})
}

func inspectPlugin(ctx context.Context, dir string) (*Plugin, []vetted, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, nil, err
	}
	if !isDir(absolute) {
		return nil, nil, fault.New("file_not_found", "%s is not a folder", dir).WithHint("name the folder that holds plugin.json or .claude-plugin")
	}
	p := &Plugin{ID: "plg_" + strings.ToLower(rand.Text()[:16]), Path: disk.Resolved(absolute), Status: Active, Skills: []string{}}
	if p.Plugin, err = plugin.Read(p.Path); err != nil {
		return nil, nil, err
	}
	var all []vetted
	for s, rules := range p.sources {
		found, err := survey(ctx, s, rules)
		if fault.Code(err) == ErrUnavailable.Code {
			p.Warnings = append(p.Warnings, err.Error())
			continue
		} else if err != nil {
			return nil, nil, err
		}
		for _, warning := range found.Warnings() {
			p.Warnings = append(p.Warnings, warning.Error())
		}
		skills, err := vet(ctx, found)
		if all = append(all, skills...); err != nil {
			return nil, nil, err
		}
	}
	return p, all, nil
}

func (c *Catalog) plugin(ref string) (*Plugin, error) {
	var names []string
	for _, p := range c.plugins {
		if names = append(names, p.Name); p.ID == ref || p.Name == ref {
			return p, nil
		}
	}
	return nil, fault.New("plugin_not_found", "there is no plugin %q", ref).WithHint("%s", didYouMean(ref, names, "remit plugins ls"))
}

// SetPlugin turns a plugin on or off, by its name or its id.
func (l *Library) SetPlugin(ctx context.Context, ref string, on bool) (Change, error) {
	return l.changePlugin(ctx, ref, func(_ *Catalog, p *Plugin, files store.Files) (bool, error) {
		return setListed(files, config.KeyDisabledPlugins, p.ID, !on)
	})
}

// RemovePlugin forgets a plugin, and leaves its folder as it is.
func (l *Library) RemovePlugin(ctx context.Context, ref string) (Change, error) {
	return l.changePlugin(ctx, ref, func(c *Catalog, p *Plugin, files store.Files) (bool, error) {
		if err := files.Remove(linkFile(p.ID)); err != nil {
			return false, err
		}
		_, err := setListed(files, config.KeyDisabledPlugins, p.ID, false)
		return true, cmp.Or(err, c.dropWaivers(files, comingFrom(fromPlugin, p.Name)))
	})
}

func (l *Library) changePlugin(ctx context.Context, ref string, do func(*Catalog, *Plugin, store.Files) (changed bool, err error)) (change Change, err error) {
	err = l.update(ctx, func(c *Catalog, files store.Files) error {
		p, err := c.plugin(ref)
		if err != nil {
			return err
		}
		change = Change{Name: p.Name, before: c}
		change.Changed, err = do(c, p, files)
		return err
	})
	return l.assess(ctx, change, err)
}
