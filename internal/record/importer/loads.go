package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// An older program's own record of loads.
const (
	stateFile  = "skill-state.json"
	loadedFile = "loaded_skills.md"

	maxLoads = 10_000
)

// readState keeps both files as they are, and takes the names from each.
func (f *legacyFolder) readState() (*event.LegacyState, error) {
	state, _, err := manifest.ReadFirst(f, maxTextBytes, stateFile, "snapshot/"+stateFile)
	if err != nil {
		return nil, err
	}
	listing, _, err := manifest.ReadFirst(f, maxTextBytes, loadedFile)
	if err != nil {
		return nil, err
	}
	var originals bundle.Bundle
	if listing != nil {
		originals = append(originals, bundle.File{Path: loadedFile, Content: listing})
	}
	names, understood := stateLoads(state)
	if state != nil {
		originals = append(originals, bundle.File{Path: stateFile, Content: state})
		if !understood {
			f.lose("%s is kept, but no list of loads was found in it", stateFile)
		}
	}
	out := &event.LegacyState{}
	if len(originals) > 0 {
		out.Files = f.objects.put(originals.Encode())
		f.identify("loads", out.Files)
	}
	granted, seen := map[string]bool{}, map[string]bool{"": true}
	for _, g := range f.Grant {
		granted[g.Name] = true
	}
	for _, written := range append(names, listedLoads(string(listing), granted)...) {
		name, aliased := skill.Canonical(short(written))
		if seen[name] {
			continue
		}
		if len(out.Loaded) == maxLoads {
			f.lose("only the first %d loads of the old record are counted", maxLoads)
			break
		}
		if out.Loaded, seen[name] = append(out.Loaded, name), true; aliased {
			f.note("the old record of loads has %q, the old name of %q (%s)", written, name, skill.CodeNameAliased)
		}
	}
	return out, nil
}

// stateLoads reads skill-state.json: a list of loads, alone or under one of several names.
func stateLoads(content []byte) (names []string, understood bool) {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	var state struct{ Loaded, LoadedSkills, LoadedSkillIDs, LoadedSkillNames, Loads json.RawMessage }
	lists := []json.RawMessage{content}
	if json.Unmarshal(content, &state) == nil {
		lists = []json.RawMessage{state.Loaded, state.LoadedSkills, state.LoadedSkillIDs, state.LoadedSkillNames, state.Loads}
	}
	for _, list := range lists {
		var inOrder []load
		var byName map[string]load
		switch {
		case json.Unmarshal(list, &inOrder) == nil:
		case json.Unmarshal(list, &byName) == nil:
			for _, name := range slices.Sorted(maps.Keys(byName)) {
				inOrder = append(inOrder, load{name: name, failed: byName[name].failed})
			}
		default:
			continue
		}
		understood = true
		for _, l := range inOrder {
			if !l.failed {
				names = append(names, l.name)
			}
		}
	}
	return names, understood
}

// load is a skill's id, or an object that has one.
type load struct {
	name   string
	failed bool
}

func (l *load) UnmarshalJSON(data []byte) error {
	var fields struct{ SkillID, ID, Name, Status string }
	if json.Unmarshal(data, &l.name) != nil {
		_ = json.Unmarshal(data, &fields) // a field of another type is as good as absent
		l.name, l.failed = cmp.Or(fields.SkillID, fields.ID, fields.Name), fields.Status == "failed" || string(data) == "false"
	}
	return nil
}

var (
	// listedName is the first word of an item, a heading or a table's row, with what is around it.
	listedName = regexp.MustCompile("^([-*+]|[0-9]+[.)]|#+|\\|) *[*]*(`?)([a-z0-9][a-z0-9_-]*)`?[*]*($|[ :,|(].*)")
	notLoaded  = regexp.MustCompile(`(?i)\b(fail|search|available|granted|not loaded)`)
)

// listedLoads reads loaded_skills.md. Since it is prose, a word counts only if it
// is a granted skill, or starts an item and is in backticks or alone there.
func listedLoads(text string, granted map[string]bool) (names []string) {
	counting := true
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \r\n")
		found := listedName.FindStringSubmatch(line)
		var name, rest string
		if found != nil {
			name, _ = skill.Canonical(found[3])
			rest = found[4]
		}
		if strings.HasPrefix(line, "#") && !granted[name] {
			counting = !notLoaded.MatchString(line) || strings.HasPrefix(strings.ToLower(strings.TrimLeft(line, "# ")), "loaded")
			continue
		}
		if found == nil || !counting || strings.Contains(rest, "| failed") {
			continue
		}
		if granted[name] || (found[1] != "|" && (found[2] != "" || (rest == "" && name != "none"))) {
			names = append(names, found[3])
		}
	}
	return names
}
