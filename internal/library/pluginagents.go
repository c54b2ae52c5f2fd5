package library

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/library/plugin"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/scan"
)

// pluginAgents reads those of the plugins that are on. Each id starts with its plugin's name, so none takes another's place.
func (c *Catalog) pluginAgents() map[string]*agentFile {
	all := map[string]*agentFile{}
	for _, p := range c.plugins {
		if p.Status == Active {
			maps.Copy(all, p.readAgents(func(string, string, []byte) {}))
		}
	}
	return all
}

// readAgents also records in p their ids, and what is wrong with them or not used. each gets the text of each.
func (p *Plugin) readAgents(each func(id, name string, data []byte)) map[string]*agentFile {
	files := map[string]*agentFile{}
	for _, name := range p.AgentFiles {
		data, err := plugin.ReadFile(disk.Resolved(p.Path), name)
		if err != nil {
			p.Warnings = append(p.Warnings, name+" is passed over: "+strings.ReplaceAll(err.Error(), p.Path+"/", ""))
			continue
		}
		id, f := readSubagent(p.label(name), data, p)
		if f == nil {
			if !strings.EqualFold(path.Base(name), "README.md") {
				p.Notes = append(p.Notes, name+" is not an agent, since it has no frontmatter with a description")
			}
			continue
		}
		each(id, name, data)
		if f.addTo(files, id); f.err != nil {
			p.Warnings = append(p.Warnings, f.err.Text())
		}
		for _, note := range f.notes {
			if note = "of its agents: " + note; !slices.Contains(p.Notes, note) {
				p.Notes = append(p.Notes, note)
			}
		}
	}
	p.Agents = slices.Sorted(maps.Keys(files))
	return files
}

// vetAgent scans an agent's file as the instructions that it is.
func vetAgent(id, name string, data []byte) vetted {
	b := bundle.Bundle{{Path: "SKILL.md", Content: data}}
	v := vetted{Skill: &Skill{Name: id, Revision: b.Revision()}, scan: scan.Bundle(b)}
	for i := range v.scan.Findings {
		v.scan.Findings[i].File = name
	}
	return v
}
