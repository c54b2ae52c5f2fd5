package library

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/remit/remit/internal/library/pack"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/presets"
)

const builtInLabel = "(built-in)"

// SkillAuthor is the built-in agent that writes a skill, with the skill SkillCreator.
const (
	SkillAuthor  = presets.SkillAuthor
	SkillCreator = presets.SkillCreator
)

// builtInProvider serves the skills that are embedded in the program: those of its pack, or the others.
type builtInProvider struct{ packed bool }

var builtInListings = sync.OnceValues(func() ([]Listing, error) {
	entries, err := fs.ReadDir(presets.Skills(), ".")
	listings := make([]Listing, len(entries))
	for i, entry := range entries {
		b, err := builtInProvider{}.Read(entry.Name())
		if err != nil {
			return nil, fmt.Errorf("%s/%s: %w", builtInLabel, entry.Name(), err)
		}
		listings[i] = Describe(entry.Name(), entry.Name(), b)
	}
	return listings, err
})

func (p builtInProvider) List(context.Context) ([]Listing, error) {
	all, err := builtInListings()
	return slices.DeleteFunc(slices.Clone(all), func(l Listing) bool { return presets.InPack(l.Name) != p.packed }), err
}

func (builtInProvider) Read(location string) (bundle.Bundle, error) {
	folder, err := fs.Sub(presets.Skills(), location)
	if err != nil {
		return nil, err
	}
	return skill.ReadBundleFS(folder)
}

func (p builtInProvider) Search(location, query string) ([]Match, error) {
	b, err := p.Read(location)
	return SearchBundle(b, query), err
}

// builtInSources are the farthest sources. The first is a pack, which is recorded in c.
func builtInSources(c *Catalog) []*source {
	listings, _ := builtInListings() // List reports the error
	revisions := map[string]string{}
	for _, l := range listings {
		if presets.InPack(l.Name) {
			revisions[l.Name] = l.Revision
		}
	}
	m := pack.Manifest{Name: presets.PackName, Version: presets.PackVersion, Description: "The security skills that come with Remit."}.Seal(revisions)
	return []*source{
		{provider: builtInProvider{packed: true}, origin: fromPack, name: m.Name, key: builtInLabel, label: builtInLabel, off: c.addPack(m).off},
		{provider: builtInProvider{}, origin: fromProgram, key: builtInLabel, label: builtInLabel},
	}
}
