// Package search owns the ranking of skills, for an operator who curates grants
// and for a worker's describe_skill.
//
// It ranks by BM25 over names, keywords and descriptions, in Chinese as in
// English. The same documents and query always give the same hits, in whatever
// order the documents came. An Index does not change once it is built, so it is
// safe for concurrent use.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/remit/remit/internal/skill"
)

// BM25's constants, and what a word of each field counts for.
const (
	saturation        = 1.2
	lengthEffect      = 0.6
	nameWeight        = 4
	keywordWeight     = 2
	descriptionWeight = 1
)

// Doc is what is searched of one skill.
type Doc struct {
	Name, Description string
	Keywords          []string
	Related           []string // the names of skills that go with it
}

// Hit is a skill that fits a query.
type Hit struct {
	Name  string  `json:"name"`
	Score float64 `json:"score"` // comparable within one answer only
	Why   string  `json:"why"`
}

// Index is a set of documents, ready to be searched.
type Index struct {
	docs    []Doc // by name
	termIDs map[string]int32
	// The postings of term t are postings[starts[t]:starts[t+1]], by document.
	postings []posting
	starts   []int32
	// The terms of document d are terms[ends[d]:ends[d+1]].
	terms   []posting
	ends    []int32
	mass    []float32         // what a document would score for all of its own terms
	related map[int32][]int32 // both ways
}

// posting is a term's weight in a document. Its id is the document's in a
// term's list, and the term's in a document's.
type posting struct {
	id     int32
	weight float32
}

// New indexes docs. Of several with one name, the first is kept.
func New(docs []Doc) *Index {
	docs = slices.Clone(docs)
	slices.SortStableFunc(docs, func(a, b Doc) int { return cmp.Compare(a.Name, b.Name) })
	docs = slices.CompactFunc(docs, func(a, b Doc) bool { return a.Name == b.Name })
	x := &Index{docs: docs, ends: make([]int32, 1, len(docs)+1), related: map[int32][]int32{}}
	x.invert(x.count())
	for d, doc := range docs {
		for _, name := range doc.Related {
			if other, found := x.find(name); found && other != int32(d) {
				x.related[int32(d)] = append(x.related[int32(d)], other)
				x.related[other] = append(x.related[other], int32(d))
			}
		}
	}
	return x
}

// count fills each document's list with how often it uses each term, and returns the documents' lengths.
func (x *Index) count() (lengths []float32) {
	size := 0
	for _, doc := range x.docs {
		size += len(doc.Name) + len(doc.Description)
	}
	x.terms = make([]posting, 0, size/8)
	lengths = make([]float32, len(x.docs))
	// Most words come again and again, so each spelling is stemmed once.
	spellings := make(map[string]int32, size/48)
	x.termIDs = make(map[string]int32, size/48)
	var slots []int32 // where each term was last put in x.terms
	for d, doc := range x.docs {
		add := func(text string, weight float32) {
			for word := range words(text) {
				id, known := spellings[word]
				if !known {
					id = x.intern(term(word))
					spellings[word] = id
				}
				if id < 0 {
					continue
				}
				if int(id) == len(slots) {
					slots = append(slots, -1)
				}
				if slots[id] < x.ends[d] {
					slots[id] = int32(len(x.terms))
					x.terms = append(x.terms, posting{id: id})
				}
				x.terms[slots[id]].weight += weight
				lengths[d]++
			}
		}
		add(doc.Name, nameWeight)
		for _, keyword := range doc.Keywords {
			add(keyword, keywordWeight)
		}
		add(doc.Description, descriptionWeight)
		x.ends = append(x.ends, int32(len(x.terms)))
	}
	return lengths
}

// intern returns a term's id, or -1 for the empty term of a stop word.
func (x *Index) intern(term string) int32 {
	if term == "" {
		return -1
	}
	id, known := x.termIDs[term]
	if !known {
		id = int32(len(x.termIDs))
		x.termIDs[term] = id
	}
	return id
}

// invert turns the counts into BM25's weights, and lists them by term.
func (x *Index) invert(lengths []float32) {
	x.starts = make([]int32, len(x.termIDs)+1)
	for _, p := range x.terms {
		x.starts[p.id+1]++
	}
	for t := range len(x.termIDs) {
		x.starts[t+1] += x.starts[t]
	}
	var total float32
	for _, length := range lengths {
		total += length
	}
	rarities := make([]float32, len(x.termIDs))
	for t := range rarities {
		rarities[t] = float32(x.rarity(int(x.starts[t+1] - x.starts[t])))
	}
	x.mass = make([]float32, len(lengths))
	x.postings = make([]posting, len(x.terms))
	next := slices.Clone(x.starts)
	for d, length := range lengths {
		norm := saturation * (1 - lengthEffect + lengthEffect*length*float32(len(lengths))/total)
		terms := x.termsOf(int32(d))
		for i, p := range terms {
			terms[i].weight = p.weight * (saturation + 1) / (p.weight + norm)
			x.postings[next[p.id]] = posting{int32(d), terms[i].weight}
			next[p.id]++
			x.mass[d] += terms[i].weight * rarities[p.id]
		}
	}
}

func (x *Index) termsOf(doc int32) []posting { return x.terms[x.ends[doc]:x.ends[doc+1]] }

func (x *Index) postingsOf(term int32) []posting {
	return x.postings[x.starts[term]:x.starts[term+1]]
}

// rarity is BM25's inverse frequency of something that n documents have.
func (x *Index) rarity(n int) float64 {
	return math.Log(1 + (float64(len(x.docs)-n)+0.5)/(float64(n)+0.5))
}

// find returns the document of a name or a legacy id.
func (x *Index) find(name string) (int32, bool) {
	name, _ = skill.Canonical(name)
	d, found := slices.BinarySearchFunc(x.docs, name, func(doc Doc, name string) int { return strings.Compare(doc.Name, name) })
	return int32(d), found
}
