package importer

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// member is a session of a run. Its place in the family is its delegation's number.
type member struct {
	*logFile
	parent string // a delegation's id, or "" for the first member
}

// families groups logs into runs. Every log is in one at least, and the order
// within a family depends on content alone.
func families(files []*logFile, warn func(error)) [][]member {
	byID := map[string][]*logFile{}
	for _, f := range files {
		byID[f.ID] = append(byID[f.ID], f)
	}
	var tops, linked []*logFile
	for _, f := range files {
		parents := parentsOf(f, byID[f.Parent])
		if slices.ContainsFunc(parents, func(p *logFile) bool { return p.identity != parents[0].identity }) {
			warn(fault.New("import_parent_ambiguous", "%s: %d logs have the id of its parent, so it is a run of its own", f.source, len(parents)).
				WithHint("to link it, import a folder that holds it and only its real parent"))
			parents = nil
		}
		for _, p := range parents { // copies of one log
			p.children = append(p.children, f)
		}
		if len(parents) == 0 {
			tops = append(tops, f)
		} else {
			linked = append(linked, f)
		}
	}

	var all [][]member
	placed := map[string]bool{}
	gather := func(top *logFile) {
		family := descendants(top)
		for _, m := range family {
			placed[m.identity] = true
		}
		all = append(all, family)
	}
	for _, f := range tops {
		gather(f)
	}
	slices.SortStableFunc(linked, byAge)
	for _, f := range linked {
		if !placed[f.identity] { // it is its own ancestor
			gather(f)
		}
	}
	// Oldest first, so that "last" is the newest.
	slices.SortStableFunc(all, func(a, b []member) int { return a[0].Created.Compare(b[0].Created) })
	return all
}

// parentsOf returns the nearest logs that could be a subagent's parent: those in
// its folder, else those in a folder beside it, as the harness keeps them, else any.
func parentsOf(child *logFile, sameID []*logFile) []*logFile {
	if !child.Subagent {
		return nil
	}
	var nearest [3][]*logFile
	dir := filepath.Dir(child.source)
	for _, p := range sameID {
		switch other := filepath.Dir(p.source); {
		case p.identity == child.identity, p.Depth != nil && child.Depth != nil && *p.Depth+1 != *child.Depth:
		case other == dir:
			nearest[0] = append(nearest[0], p)
		case filepath.Dir(other) == filepath.Dir(dir):
			nearest[1] = append(nearest[1], p)
		default:
			nearest[2] = append(nearest[2], p)
		}
	}
	for _, parents := range nearest {
		if len(parents) > 0 {
			return parents
		}
	}
	return nil
}

// descendants lists top and all below it, level by level, each content once.
func descendants(top *logFile) []member {
	family, seen := []member{{logFile: top}}, map[string]bool{top.identity: true}
	for i := 0; i < len(family); i++ {
		for _, child := range slices.SortedStableFunc(slices.Values(family[i].children), byAge) {
			if !seen[child.identity] {
				family, seen[child.identity] = append(family, member{child, event.DelegationID(i + 1)}), true
			}
		}
	}
	return family
}

func byAge(a, b *logFile) int {
	return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.identity, b.identity))
}
