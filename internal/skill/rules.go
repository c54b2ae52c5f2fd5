package skill

import "cmp"

// Rules say how an agent may use its skills. A zero value is unset.
type Rules struct {
	// Activation lets a message or a task load a skill before the model is asked.
	Activation *bool `json:"activation,omitempty"`
	// NarrowTools enforces allowed-tools.
	NarrowTools *bool `json:"narrowTools,omitempty"`
	// NamesOnly keeps descriptions out of the catalog, for describe_skill to give.
	NamesOnly *bool `json:"namesOnly,omitempty"`
	// WebSearch is the tool that a skill means by WebSearch.
	WebSearch string `json:"webSearch,omitempty"`

	LoadsPerTurn     int `json:"loadsPerTurn,omitempty"`
	InstructionChars int `json:"instructionChars,omitempty"`
	CatalogEntries   int `json:"catalogEntries,omitempty"`
	CatalogChars     int `json:"catalogChars,omitempty"`
	SkillFileBytes   int `json:"skillFileBytes,omitempty"`
	BundleBytes      int `json:"bundleBytes,omitempty"`
	ResourceBytes    int `json:"resourceBytes,omitempty"`
	SearchFiles      int `json:"searchFiles,omitempty"`
	SearchFileBytes  int `json:"searchFileBytes,omitempty"`
	SearchMatches    int `json:"searchMatches,omitempty"`
}

// Over returns r, with what it leaves unset taken from base.
func (r Rules) Over(base Rules) Rules {
	return Rules{
		Activation: cmp.Or(r.Activation, base.Activation), NarrowTools: cmp.Or(r.NarrowTools, base.NarrowTools),
		NamesOnly: cmp.Or(r.NamesOnly, base.NamesOnly), WebSearch: cmp.Or(r.WebSearch, base.WebSearch),
		LoadsPerTurn: cmp.Or(r.LoadsPerTurn, base.LoadsPerTurn), InstructionChars: cmp.Or(r.InstructionChars, base.InstructionChars),
		CatalogEntries: cmp.Or(r.CatalogEntries, base.CatalogEntries), CatalogChars: cmp.Or(r.CatalogChars, base.CatalogChars),
		SkillFileBytes: cmp.Or(r.SkillFileBytes, base.SkillFileBytes), BundleBytes: cmp.Or(r.BundleBytes, base.BundleBytes),
		ResourceBytes: cmp.Or(r.ResourceBytes, base.ResourceBytes), SearchFiles: cmp.Or(r.SearchFiles, base.SearchFiles),
		SearchFileBytes: cmp.Or(r.SearchFileBytes, base.SearchFileBytes), SearchMatches: cmp.Or(r.SearchMatches, base.SearchMatches),
	}
}

// ListsNamesOnly reports whether NamesOnly is on.
func (r Rules) ListsNamesOnly() bool { return r.NamesOnly != nil && *r.NamesOnly }

// Complete fills in the defaults, for a model with a context window of that many tokens, or 0 if it is not known.
func (r Rules) Complete(window int) Rules {
	const charsPerToken = 4
	return r.Over(Rules{
		Activation: new(true), NarrowTools: new(true), LoadsPerTurn: 8,
		InstructionChars: cmp.Or(window*charsPerToken/4, 48_000),
		CatalogEntries:   256, CatalogChars: cmp.Or(window*charsPerToken/50, 8_000),
		SkillFileBytes: MaxFileBytes, BundleBytes: MaxPackedBundleBytes, ResourceBytes: 1 << 20,
		SearchFiles: 256, SearchFileBytes: 256 << 10, SearchMatches: 100,
	})
}

// ToolsFor returns those of tools that an entry of allowed-tools, or a dependency, stands for.
func (r Rules) ToolsFor(entry string, tools []string) (meant []string) {
	if entry = cmp.Or(portableTools[entry], entry); entry == WebSearch {
		entry = cmp.Or(r.WebSearch, entry)
	}
	for _, name := range tools {
		if name == entry || ofServer(name, entry) {
			meant = append(meant, name)
		}
	}
	return meant
}
