package library

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// Provider is a source of skills. It is safe for concurrent use. The library
// checks each of its answers, and asks it only about locations that it listed.
type Provider interface {
	// List returns every skill, the invalid ones too, in an order that depends only
	// on the source. ErrUnavailable is a warning; any other error fails the Load.
	List(ctx context.Context) ([]Listing, error)
	// Read returns what is now at a location.
	Read(location string) (bundle.Bundle, error)
	// Search returns the lines of a skill's files that hold every word of the query.
	Search(location, query string) ([]Match, error)
}

// ErrUnavailable matches the error of a Provider that is out of reach.
var ErrUnavailable = fault.New("provider_unavailable", "the source is out of reach")

// Source is a Provider with a name, which messages use and which its skills' ids depend on.
type Source struct {
	Name     string
	Provider Provider
}

// Match is a line of one of a skill's files.
type Match struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// The limits of a provider's answers.
const (
	maxListings     = 100_000
	maxListingBytes = 256 << 10
	maxDiagnostics  = 100
	// MaxMatches is the most lines that a search in one skill gives.
	MaxMatches    = 100
	maxMatchRunes = 240
)

// SearchBundle is a Provider's Search for a bundle in memory.
func SearchBundle(b bundle.Bundle, query string) []Match {
	words := strings.Fields(strings.ToLower(query))
	matches := []Match{}
	for _, f := range b {
		text, badLine := textfile.Decode(f.Content)
		if badLine > 0 || len(words) == 0 {
			continue
		}
		number := 0
		for line := range strings.Lines(text) {
			lower := strings.ToLower(line)
			if number++; slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(lower, word) }) {
				continue
			}
			if matches = append(matches, Match{f.Path, number, fmt.Sprintf("%.*s", maxMatchRunes, strings.TrimSpace(line))}); len(matches) == MaxMatches {
				return matches
			}
		}
	}
	return matches
}

func (s *source) list(ctx context.Context) ([]Listing, error) {
	listings, err := s.provider.List(ctx)
	if err != nil {
		return nil, err
	}
	if len(listings) > maxListings {
		return nil, s.misbehaved("lists more than %d skills", maxListings)
	}
	seen := make(map[string]bool, len(listings))
	for _, l := range listings {
		_, invalid := l.refusal()
		switch {
		case l.File == "" && invalid:
			continue
		case seen[l.Location] || !fs.ValidPath(strings.ToValidUTF8(l.Location, "?")):
			return nil, s.misbehaved("lists %.100q, which is not a relative path of its own", l.Location)
		case !invalid && (!skill.ValidName(l.Name) || !skill.ValidRevision(l.Revision) || l.Description == "" || l.File == ""):
			return nil, s.misbehaved("lists %.100q with no valid name, description, file or revision", l.Location)
		case len(l.Description) > maxListingBytes || len(l.Diagnostics) > 2*maxDiagnostics:
			return nil, s.misbehaved("says too much of %.100q", l.Location)
		}
		seen[l.Location] = true
	}
	return listings, nil
}

func (s *source) read(location string) (bundle.Bundle, error) {
	b, err := s.provider.Read(location)
	if err != nil {
		return nil, err
	}
	if !s.holds(b) {
		return nil, s.misbehaved("gave more for %q than a skill may hold", location)
	}
	if err := b.Check(); err != nil {
		return nil, s.misbehaved("gave for %q what is %v", location, err)
	}
	return b, nil
}

// holds reports whether b is within the limits of one of the source's skills.
func (s *source) holds(b bundle.Bundle) bool {
	var size int64
	for _, f := range b {
		size += int64(len(f.Content))
	}
	return size <= s.maxBytes() && len(b) <= skill.MaxBundleFiles
}

func (s *source) search(location, query string) ([]Match, error) {
	matches, err := s.provider.Search(location, query)
	if len(matches) > MaxMatches || slices.ContainsFunc(matches, func(m Match) bool { return len(m.Text) > 4*maxMatchRunes || !fs.ValidPath(m.File) }) {
		return nil, s.misbehaved("gave matches in %q that are too many, too long or outside the skill", location)
	}
	return matches, err
}

func (s *source) misbehaved(format string, args ...any) error {
	return fault.New("provider_invalid", "the source %s "+format, append([]any{s.label}, args...)...).WithHint("mend the source, or remove it")
}
