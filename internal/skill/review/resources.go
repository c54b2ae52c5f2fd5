package review

import (
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/scan"
)

var (
	ruleMissing = scan.Rule{
		ID: "resource-missing", Severity: scan.Low,
		Summary: "The link leads to no file of the bundle.", Remedy: "Add the file, or mend the link.",
	}
	ruleOutside = scan.Rule{
		ID: "resource-outside", Severity: scan.Low,
		Summary: "The link leaves the bundle, so its target is neither reviewed nor frozen.", Remedy: "Copy the file into the skill's folder.",
	}
	ruleUnmentioned = scan.Rule{
		ID: "resource-unmentioned", Severity: scan.Info,
		Summary: "No other file mentions this one.", Remedy: "Say in SKILL.md when to use it, or remove it.",
	}
)

// checkResources finds links that lead nowhere, and files that nothing leads to.
func checkResources(b bundle.Bundle, found *findings) {
	names := newMentions(b)
	for _, f := range b {
		if !scan.IsText(f.Content) {
			continue
		}
		text, _ := textfile.Decode(f.Content)
		names.read(f.Path, text)
		if !strings.EqualFold(path.Ext(f.Path), ".md") {
			continue
		}
		for line, target := range links(text) {
			names.note(path.Base(target), f.Path)
			// Authors write links from the file's own folder, and from the skill's.
			switch near := path.Join(path.Dir(f.Path), target); {
			case holds(b, near), holds(b, path.Clean(target)):
			case near == ".." || strings.HasPrefix(near, "../"):
				found.add(ruleOutside, f.Path, line, target)
			default:
				found.add(ruleMissing, f.Path, line, target)
			}
		}
	}
	for _, f := range b {
		if !names.cover(f.Path) && !needsNoMention(f.Path) {
			found.add(ruleUnmentioned, f.Path, 0, "")
		}
	}
}

// holds reports whether name is a file or a folder of b.
func holds(b bundle.Bundle, name string) bool {
	if _, found := b.Find(name); found || name == "." {
		return true
	}
	i, _ := slices.BinarySearchFunc(b, name+"/", func(f bundle.File, name string) int { return strings.Compare(f.Path, name) })
	return i < len(b) && strings.HasPrefix(b[i].Path, name+"/")
}
