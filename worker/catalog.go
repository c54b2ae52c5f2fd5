package worker

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/tool"
)

const (
	// minDescription is the fewest characters of a description that are worth their room.
	minDescription = 24
	maxDescription = 2000
	// maxDescribed bounds the skills that a search describes.
	maxDescribed = 5
)

// catalog is the message that lists the grant, within its budget. With nothing to list there is none.
func (p *provider) catalog() []event.UserMessage {
	listed := p.listed()
	if len(listed) == 0 {
		return nil
	}
	searchable := slices.Contains(p.tools, tool.DescribeSkill) // else the catalog is the only way to a name
	namesOnly, opening := searchable && p.rules.ListsNamesOnly(), "When a description fits your work, call the skill tool with that name before you do the work."
	if namesOnly {
		opening = "Only their names are listed. Ask describe_skill about those that may fit your work, and call the skill tool with each that does before you do the work."
	}
	entries := make([]event.CatalogEntry, len(listed))
	for i, e := range listed {
		if entries[i].Name = e.Name; !namesOnly {
			entries[i].Description = e.Description
		}
	}
	whole := true
	if searchable {
		entries, whole = fit(entries[:min(len(entries), p.rules.CatalogEntries)], p.rules.CatalogChars)
	}
	var text strings.Builder
	text.WriteString("These are your skills. " + opening + "\n\n<available_skills>\n")
	for _, e := range entries {
		text.WriteString(listing(e.Name, e.Description))
	}
	text.WriteString("</available_skills>")
	if more := len(listed) - len(entries); more > 0 {
		fmt.Fprintf(&text, "\nThis list is cut short: you have %d more skills. Search all of them with describe_skill before you begin.", more)
	} else if !whole && !namesOnly {
		text.WriteString("\nThe descriptions are shortened or left out. describe_skill gives them whole.")
	}
	return []event.UserMessage{{Source: event.Source{Kind: event.SourceCatalog, Entries: entries}, Text: text.String()}}
}

// listing is one line, so that a description cannot pass for another entry.
func listing(name, description string) string {
	if description == "" {
		return "- " + name + "\n"
	}
	return "- " + name + ": " + oneLine(description) + "\n"
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func shorten(text string, chars int) string {
	if utf8.RuneCountInString(text) <= chars {
		return text
	}
	return strings.TrimSpace(fmt.Sprintf("%.*s", chars-1, text)) + "…"
}

// fit brings the listings within room characters. It shortens the longest
// descriptions, then leaves them all out, and then leaves out the last names.
func fit(entries []event.CatalogEntry, room int) (fitted []event.CatalogEntry, whole bool) {
	lengths, longest := make([]int, len(entries)), 0
	for i, e := range entries {
		lengths[i] = utf8.RuneCountInString(oneLine(e.Description))
		longest = max(longest, lengths[i])
	}
	most := sort.Search(longest+1, func(limit int) bool {
		size := 0
		for i, e := range entries {
			size += len("- : \n") + len(e.Name) + min(lengths[i], limit)
		}
		return size > room
	}) - 1
	if most == longest {
		return entries, true
	}
	for _, e := range entries {
		if most >= minDescription {
			fitted = append(fitted, event.CatalogEntry{Name: e.Name, Description: shorten(oneLine(e.Description), most)})
		} else if room -= len(listing(e.Name, "")); room >= 0 {
			fitted = append(fitted, event.CatalogEntry{Name: e.Name})
		}
	}
	return fitted, false
}
