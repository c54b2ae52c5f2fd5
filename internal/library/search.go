package library

import (
	"cmp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/skill/search"
)

// Hit is a skill that fits a query or an agent.
type Hit struct {
	search.Hit
	Description string `json:"description"`
	Source      string `json:"source"`
}

// Search ranks the skills that can be granted. A limit that is not positive is none.
func (c *Catalog) Search(query string, limit int) []Hit {
	return c.hits(c.searchIndex().Search(query, limit))
}

// Rank returns copies of the skills that fit a query, whatever their status, with the best first.
func (c *Catalog) Rank(query string) (ranked []*Skill) {
	// An index has each name once, so namesakes are searched as one, and come nearest first.
	var docs []search.Doc
	at, namesakes := map[string]int{}, map[string][]*Skill{}
	for _, s := range c.skills {
		doc := s.searchDoc()
		if i, seen := at[doc.Name]; !seen {
			at[doc.Name], docs = len(docs), append(docs, doc)
		} else if docs[i].Keywords = slices.Concat(docs[i].Keywords, doc.Keywords); !strings.Contains(docs[i].Description, doc.Description) {
			docs[i].Description += "\n" + doc.Description
		}
		namesakes[doc.Name] = append(namesakes[doc.Name], s)
	}
	for _, hit := range search.New(docs).Search(query, 0) {
		for _, s := range namesakes[hit.Name] {
			found := *s
			found.Why, ranked = hit.Why, append(ranked, &found)
		}
	}
	return ranked
}

func (s *Skill) searchDoc() search.Doc {
	l := s.listing
	return search.Doc{Name: cmp.Or(s.Name, s.folder()), Description: s.Description, Keywords: l.Aliases, Related: slices.Concat(l.Related, l.Needs)}
}

// Suggest ranks the skills that an agent is not granted, by how they fit what it is for.
func (c *Catalog) Suggest(agentID string, limit int) ([]Hit, error) {
	p, err := c.usableAgent(agentID)
	if err != nil {
		return nil, err
	}
	return c.hits(c.searchIndex().Suggest(p.Description+"\n"+p.Prompt, p.Skills, limit)), nil
}

func (c *Catalog) searchIndex() *search.Index {
	c.searching.Do(func() {
		var docs []search.Doc
		for _, s := range c.skills {
			if s.Status == Active {
				docs = append(docs, s.searchDoc())
			}
		}
		c.search = search.New(docs)
	})
	return c.search
}

func (c *Catalog) hits(found []search.Hit) []Hit {
	hits := make([]Hit, len(found))
	for i, hit := range found {
		s := c.holder(hit.Name)
		hits[i] = Hit{hit, s.Description, s.Source}
	}
	return hits
}
