package library_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/skill/bundle"
)

// shelf is a provider of one skill in memory, written with only what the package exports.
type shelf struct {
	files   bundle.Bundle
	failure error
	tamper  func(*library.Listing)
	matches []library.Match
}

func shelfOf(name, body string) *shelf {
	return &shelf{files: bundle.Bundle{{Path: "SKILL.md", Content: fmt.Appendf(nil, "---\nname: %s\ndescription: About %[1]s.\n---\n%s\n", name, body)}}}
}

func (s *shelf) List(context.Context) ([]library.Listing, error) {
	l := library.Describe("row-1", "row-1", s.files)
	if s.tamper != nil {
		s.tamper(&l)
	}
	return []library.Listing{l}, s.failure
}

func (s *shelf) Read(string) (bundle.Bundle, error) { return s.files, nil }

func (s *shelf) Search(_, query string) ([]library.Match, error) {
	return append(library.SearchBundle(s.files, query), s.matches...), nil
}

func over(t *testing.T, shelves ...*shelf) *library.Library {
	opts := library.Options{Home: filepath.Join(t.TempDir(), "home")}
	for i, s := range shelves {
		opts.Sources = append(opts.Sources, library.Source{Name: fmt.Sprint("shelf ", i+1), Provider: s})
	}
	return library.Open(opts)
}

func TestAProviderNeedsNoSpecialCase(t *testing.T) {
	unplugged := shelfOf("flags", "")
	unplugged.failure = fmt.Errorf("unplugged: %w", library.ErrUnavailable)
	tides := shelfOf("tides", "Read the table twice.")
	lib := over(t, shelfOf("knots", "first"), unplugged, tides, shelfOf("knots", "second"))
	_, err := lib.Grant(t.Context(), "reporting", []library.Ref{{Name: "knots"}, {Name: "tides"}})
	require.NoError(t, err)
	catalog, err := lib.Load(t.Context())
	require.NoError(t, err)

	grant, err := catalog.Resolve("reporting")
	require.NoError(t, err)
	b, err := grant.Skills[0].Read()
	require.NoError(t, err)
	assert.Contains(t, string(b[0].Content), "first", "the read goes to the provider that listed the skill")
	assert.Equal(t, "tides", catalog.Search("tides", 1)[0].Name)
	s, err := catalog.Lookup("tides")
	require.NoError(t, err)
	matches, err := s.Search("TWICE read")
	require.NoError(t, err)
	assert.Equal(t, []library.Match{{File: "SKILL.md", Line: 5, Text: "Read the table twice."}}, matches)

	require.Len(t, catalog.Warnings(), 1)
	assert.ErrorContains(t, catalog.Warnings()[0], "(shelf 2) cannot be read: unplugged")
	_, err = catalog.Skill("flags")
	assert.Equal(t, "skill_not_found", fault.Code(err))

	tides.files = shelfOf("tides", "Changed.").files
	_, err = s.Read()
	assert.Equal(t, "skill_revision_mismatch", fault.Code(err))
}

func TestAnErrorThatIsNoOutageIsNotSwallowed(t *testing.T) {
	broken := shelfOf("knots", "")
	broken.failure = os.ErrInvalid
	_, err := over(t, broken).Load(t.Context())
	assert.ErrorIs(t, err, os.ErrInvalid)

	for name, tamper := range map[string]func(*library.Listing){
		"name":        func(l *library.Listing) { l.Name = "../knots" },
		"location":    func(l *library.Listing) { l.Location = "/etc" },
		"revision":    func(l *library.Listing) { l.Revision = "1" },
		"description": func(l *library.Listing) { l.Description = strings.Repeat("x", 1<<20) },
	} {
		s := shelfOf("knots", "")
		s.tamper = tamper
		_, err := over(t, s).Load(t.Context())
		assert.Equal(t, "provider_invalid", fault.Code(err), name)
	}
}

func TestAProvidersAnswersAreChecked(t *testing.T) {
	for name, extra := range map[string]bundle.File{
		"too large":        {Path: "ballast", Content: make([]byte, 11<<20)},
		"an escaping path": {Path: "a/../../b"},
	} {
		s := shelfOf("knots", "")
		s.files, s.matches = append(s.files, extra), make([]library.Match, 101)
		catalog, err := over(t, s).Load(t.Context())
		require.NoError(t, err)
		found, err := catalog.Lookup("knots")
		require.NoError(t, err)
		_, err = found.Read()
		assert.Equal(t, "provider_invalid", fault.Code(err), name)
		_, err = found.Search("knots")
		assert.Equal(t, "provider_invalid", fault.Code(err), name)
	}
}
