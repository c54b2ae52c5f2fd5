package library

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// Listing is a skill without its files. One with an error among its diagnostics is invalid.
type Listing struct {
	Location    string // the skill's folder: a relative path with slashes, unique in its provider
	File        string // SKILL.md, as the folder spells it; empty for a place that could not be searched
	Name        string
	Description string
	Revision    string   // empty if the folder cannot be read as a bundle
	Aliases     []string // other words that a search should find it by
	Related     []string // skills that its author names beside it
	Needs       []string // skills that it depends on
	Diagnostics []skill.Diagnostic
	Interface   skill.Interface
	// ExplicitOnly is set for a skill that a model may not choose.
	ExplicitOnly bool
}

// Describe lists a bundle. The skill takes the name of folder if it gives none itself.
func Describe(location, folder string, b bundle.Bundle) Listing {
	doc, _ := skill.Load(b, folder) // the error is among the diagnostics
	l := Listing{
		Location: location, File: "SKILL.md", Name: doc.Name, Description: doc.Description, Revision: b.Revision(),
		Aliases: wordsOf(doc, "aliases", "keywords", "tags"), Related: wordsOf(doc, "related", "related-skills", "related_skills"),
		Needs: doc.Dependencies.Skills, Diagnostics: doc.Diagnostics, ExplicitOnly: doc.ExplicitOnly, Interface: doc.Interface,
	}
	if own, found := skill.FileOf(b); found {
		l.File = own.Path
	}
	if len(l.Diagnostics) > maxDiagnostics {
		first, invalid := l.refusal()
		if l.Diagnostics = slices.Clone(l.Diagnostics[:maxDiagnostics]); invalid && !slices.Contains(l.Diagnostics, first) {
			l.Diagnostics[0] = first
		}
	}
	return l
}

// wordsOf returns the items of those keys of the frontmatter or its metadata, each a list or text with commas.
func wordsOf(doc skill.Document, keys ...string) (words []string) {
	for _, key := range keys {
		for word := range strings.FieldsFuncSeq(doc.Extra[key]+","+doc.Metadata[key], func(r rune) bool { return strings.ContainsRune(",，、[]\n", r) }) {
			if word = strings.Trim(word, " \t-\"'"); word != "" && len(words) < 64 {
				words = append(words, word)
			}
		}
	}
	return words
}

// refusal is the diagnostic that makes the skill invalid.
func (l Listing) refusal() (skill.Diagnostic, bool) {
	for _, d := range l.Diagnostics {
		if d.Severity == skill.SeverityError {
			return d, true
		}
	}
	return skill.Diagnostic{}, false
}

// refused returns l as invalid, for a cause that lies in no one line.
func (l Listing) refused(cause *fault.Error) Listing {
	l.Diagnostics = append([]skill.Diagnostic{{Code: cause.Code, Severity: skill.SeverityError, Message: cause.Text()}}, l.Diagnostics...)
	return l
}
