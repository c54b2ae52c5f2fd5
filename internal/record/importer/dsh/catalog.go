package dsh

import (
	"regexp"

	"github.com/remit/remit/eventlog/event"
)

// proseEntry is a line of an older catalog, which has its entries only in its text.
var proseEntry = regexp.MustCompile("(?m)^- `([^`\n]+)`: (.*)$")

func catalog(m message, text string) event.Source {
	source := event.Source{Kind: event.SourceCatalog}
	for _, e := range m.Source.Entries {
		source.Entries = append(source.Entries, event.CatalogEntry(e))
	}
	if m.Source.Entries == nil {
		for _, found := range proseEntry.FindAllStringSubmatch(text, maxItems) {
			source.Entries = append(source.Entries, event.CatalogEntry{Name: found[1], Description: found[2]})
		}
	}
	return source
}
