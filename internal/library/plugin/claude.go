package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
)

const (
	claudeManifest    = ".claude-plugin/plugin.json"
	claudeMarketplace = ".claude-plugin/marketplace.json"
	maxAgentFiles     = 1000
)

// unusedParts are those of Claude Code's for which Remit has no use: a key of the manifest, and the place that needs none.
var unusedParts = []struct{ key, place, what string }{
	{"commands", "commands", "its commands are not used"},
	{"hooks", "hooks", "its hooks are not run, so a call that one would refuse is allowed"},
	{"outputStyles", "output-styles", "its output styles are not used"},
	{"lspServers", ".lsp.json", "its language servers are not used"},
	{"monitors", "monitors", "its monitors are not run"},
	{"settings", "settings.json", "its settings are not used"},
	{"", "bin", "its bin folder is not on the PATH"},
}

func has(root, name string) bool {
	_, err := os.Lstat(filepath.Join(root, name))
	return err == nil
}

// isClaudes knows that Claude Code needs no manifest.
func isClaudes(root string) bool {
	return has(root, claudeManifest) || has(root, claudeMarketplace) || !has(root, manifestFile) && (has(root, "agents") || has(root, "commands"))
}

func readClaudes(root string) (Plugin, error) {
	p := Plugin{Name: strings.ToLower(filepath.Base(root))}
	o, err := readJSON(root, claudeManifest)
	if absent := !has(root, claudeManifest); absent && has(root, claudeMarketplace) {
		return Plugin{}, marketplace(root)
	} else if absent || err == nil {
		err = errors.Join(o.take("name", &p.Name), o.take("version", &p.Version), o.take("description", &p.Description))
	}
	if err == nil && !validName(p.Name) {
		err = fmt.Errorf("the name %.70q is not 1 to 64 lower-case letters and digits, joined by single hyphens or periods", p.Name)
	}
	if err != nil {
		return Plugin{}, fault.New("plugin_invalid", "%s: %s", claudeManifest, strings.ReplaceAll(err.Error(), root+"/", "")).
			WithHint(`make it a JSON object with a "name" in kebab-case`)
	}
	for _, place := range p.paths(root, o, "skills") {
		if place != SkillsFolder && path.Dir(place) != SkillsFolder {
			p.SkillPaths = append(p.SkillPaths, place)
		}
	}
	for _, place := range append(p.paths(root, o, "agents"), "agents") {
		p.findAgents(root, place)
	}
	p.readClaudesServers(root, o)
	p.noteUnused(root, o)
	return p, nil
}

// marketplace is the error for a folder that only lists plugins.
func marketplace(root string) error {
	var entries []struct{ Source json.RawMessage }
	o, _ := readJSON(root, claudeMarketplace) // one that cannot be read lists none
	_ = o.take("plugins", &entries)
	var folders []string
	for _, e := range entries {
		var folder string
		if json.Unmarshal(e.Source, &folder) == nil && filepath.IsLocal(folder) && path.Clean(folder) != "." && len(folders) < 3 {
			folders = append(folders, fmt.Sprintf("%.100q", path.Clean(folder)))
		}
	}
	err := fault.New("plugin_invalid", "the folder is a Claude Code marketplace, which lists %s, and is not one itself", format.Count(len(entries), "plugin"))
	if folders == nil {
		return err.WithHint("link a plugin's own folder; to use the skills of this one, install it as a pack")
	}
	return err.WithHint("link the folder of each that you want, such as its %s", strings.Join(folders, " or "))
}

// paths returns the one or several at a key of the manifest, less those that the plugin does not have.
func (p *Plugin) paths(root string, o object, key string) (places []string) {
	written := make([]string, 1)
	if raw, set := o[key]; !set {
		return nil
	} else if delete(o, key); json.Unmarshal(raw, &written[0]) != nil && json.Unmarshal(raw, &written) != nil {
		p.warn("%s: %q is neither a path nor a list of them, and is passed over", claudeManifest, key)
		return nil
	}
	for _, place := range written {
		clean := path.Clean(strings.Replace(place, ClaudeRoot, ".", 1))
		if place == "" || !filepath.IsLocal(clean) || !has(root, clean) || !inside(root, filepath.Join(root, clean)) {
			p.warn("%s: %.100q of %q is not in the plugin, and is passed over", claudeManifest, place, key)
		} else if !slices.Contains(places, clean) {
			places = append(places, clean)
		}
	}
	return places
}

// findAgents adds the Markdown at or below a place.
func (p *Plugin) findAgents(root, place string) {
	if !has(root, place) {
		return
	} else if !inside(root, filepath.Join(root, place)) {
		p.warn("%s is a link that leads out of the plugin, and is passed over", place)
		return
	}
	err := fs.WalkDir(os.DirFS(root), place, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != place && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == SkillsFolder || entry.Name() == "commands"):
			return fs.SkipDir
		case entry.IsDir() || !strings.EqualFold(path.Ext(name), ".md") || strings.HasPrefix(entry.Name(), ".") || slices.Contains(p.AgentFiles, name):
		case len(p.AgentFiles) == maxAgentFiles:
			return fmt.Errorf("a plugin has at most %d", maxAgentFiles)
		default:
			p.AgentFiles = append(p.AgentFiles, name)
		}
		return nil
	})
	if err != nil {
		p.warn("not all agents in %s are read: %v", place, err)
	}
}

func (p *Plugin) noteUnused(root string, o object) {
	for _, part := range unusedParts {
		if _, set := o[part.key]; set || has(root, part.place) {
			p.Notes = append(p.Notes, part.what)
		}
		delete(o, part.key)
	}
	for _, key := range o.keys() {
		if !slices.Contains([]string{"$schema", "author", "homepage", "repository", "license", "keywords", "category", "tags"}, key) && len(p.Notes) < 100 {
			p.Notes = append(p.Notes, fmt.Sprintf("%.60q of its manifest is not used", key))
		}
	}
}
