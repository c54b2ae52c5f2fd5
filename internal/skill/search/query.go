package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxQueryTerms bounds the work of a query, which may be an agent's whole prompt.
	maxQueryTerms = 512
	// What a match counts for when it is not of the query's own word.
	aliasWeight = 0.85
	partWeight  = 0.5
	// minPrefix is the shortest start of a word that stands for the word.
	minPrefix = 3
	// maxParts bounds the terms that one unfinished word stands for.
	maxParts = 32
)

// concept is one thing that a query asks for. A document scores by the best of
// its ways to say it, so that aliases do not add up.
type concept struct {
	word  string // as typed
	ways  []way
	count int     // how often the query has it
	worth float64 // set when it is scored
	place int     // how many terms come before its first use
}

// way is a row of terms that a document must all have.
type way struct {
	alias  string // "" for the query's own word
	terms  []int32
	weight float64
}

// parse finds the concepts of a query. If partial, a word that no document has
// stands for those that start with it.
func (x *Index) parse(query string, partial bool) []concept {
	var typed, terms []string
	for word := range words(query) {
		if t := term(word); t != "" {
			typed, terms = append(typed, strings.ToLower(word)), append(terms, t)
		}
		if len(terms) == maxQueryTerms {
			break
		}
	}
	concepts := make([]concept, len(terms))
	inPhrase := make([]bool, len(terms))
	for i, t := range terms {
		concepts[i].word, concepts[i].place = typed[i], i
		x.addWay(&concepts[i], way{weight: 1}, t)
		for _, a := range aliases()[t] {
			if end := i + len(a.terms); end <= len(terms) && slices.Equal(terms[i:end], a.terms) {
				// Each word of the phrase is answered by the alias.
				for j := i; j < end; j++ {
					inPhrase[j] = true
					for _, other := range a.others {
						x.addWay(&concepts[j], way{alias: other.text, weight: aliasWeight}, other.terms...)
					}
				}
			}
		}
		if partial && (len(concepts[i].ways) == 0 || isLoneIdeograph(t)) {
			x.addParts(&concepts[i], t)
		}
	}
	return merge(concepts, terms, inPhrase)
}

// merge keeps one concept for each term.
func merge(concepts []concept, terms []string, inPhrase []bool) []concept {
	var distinct []concept
	first := map[string]int{}
	for i, c := range concepts {
		if i > 0 && i+1 < len(terms) && !inPhrase[i] && inPhrase[i-1] && inPhrase[i+1] && straddles(terms[i-1], terms[i], terms[i+1]) {
			continue
		}
		at, repeated := first[terms[i]]
		if !repeated {
			at, first[terms[i]] = len(distinct), len(distinct)
			distinct = append(distinct, c)
		}
		distinct[at].count++
	}
	return distinct
}

// addWay adds w unless the index lacks one of its terms.
func (x *Index) addWay(c *concept, w way, terms ...string) {
	for _, t := range terms {
		id, known := x.termIDs[t]
		// Order is not indexed, so "end to end" would be met by any "end".
		if !known || slices.Contains(w.terms, id) {
			return
		}
		w.terms = append(w.terms, id)
	}
	c.ways = append(c.ways, w)
}

// addParts adds the terms that start with an unfinished word, or that hold a lone character.
func (x *Index) addParts(c *concept, part string) {
	lone := isLoneIdeograph(part)
	if !lone && (len(part) < minPrefix || part[0] >= utf8.RuneSelf) {
		return
	}
	var whole []string
	for t := range x.termIDs {
		if strings.HasPrefix(t, part) || lone && strings.HasSuffix(t, part) {
			whole = append(whole, t)
		}
	}
	slices.SortFunc(whole, func(a, b string) int {
		return cmp.Or(len(x.postingsOf(x.termIDs[b]))-len(x.postingsOf(x.termIDs[a])), strings.Compare(a, b))
	})
	for _, t := range whole[:min(len(whole), maxParts)] {
		x.addWay(c, way{weight: partWeight}, t)
	}
}

// straddles reports whether pair is the end of one Chinese word and the start of
// the next. It means nothing, and would favour Chinese skills over English ones.
func straddles(before, pair, after string) bool {
	kind, size := kindAt(pair, 0)
	return kind == unspaced && size < len(pair) && strings.HasSuffix(before, pair[:size]) && strings.HasPrefix(after, pair[size:])
}

func isLoneIdeograph(term string) bool {
	kind, size := kindAt(term, 0)
	return kind == unspaced && size == len(term)
}
