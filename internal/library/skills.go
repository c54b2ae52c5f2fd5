package library

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/library/withdrawal"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// Status says whether a skill, a pack or a plugin is in use.
type Status string

// Only a skill is ever Shadowed, and only a pack Missing.
const (
	Active   Status = "active"
	Shadowed Status = "shadowed"
	Disabled Status = "disabled"
	Invalid  Status = "invalid"
	Missing  Status = "missing"
)

// Skill is one SKILL.md that discovery found. It is not to be changed.
type Skill struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Path        string       `json:"path"` // of the SKILL.md
	Revision    string       `json:"revision"`
	Status      Status       `json:"status"`
	Diagnostics []Diagnostic `json:"diagnostics"`
	// ID stays the same while the skill stays in its place, whatever is edited.
	ID     string `json:"id,omitempty"`
	Source string `json:"source,omitempty"`
	// Why and Withdrawn are set only on a copy: by a search, and by whoever has the log.
	Why       string                 `json:"why,omitempty" jsonschema_description:"How it fits the words of a search."`
	Withdrawn *withdrawal.Withdrawal `json:"withdrawn,omitempty" jsonschema_description:"Set if no delegation may load this revision."`

	listing *Listing
	source  *source
	// unusable says why the skill cannot be granted. Its message goes on from "the skill …".
	unusable *fault.Error
}

// Diagnostic is something to know about a skill. Its message starts with the file and line, if it has them.
type Diagnostic struct {
	Code     string         `json:"code"`
	Severity skill.Severity `json:"severity"`
	Message  string         `json:"message"`
}

// index lists the sources, and settles which skill each name stands for.
func (c *Catalog) index(ctx context.Context, sources []*source) error {
	disabled := map[string]string{}
	for _, ref := range c.userDisabled {
		disabled[ref] = c.own(config.File)
	}
	for _, ref := range c.project.disabled {
		disabled[ref] = projectSettings
	}
	for _, ref := range c.settings.DisabledSkills {
		disabled[ref] = config.File
	}
	c.sources, c.byName = sources, map[string][]*Skill{}
	for _, s := range sources {
		listings, err := s.list(ctx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, ErrUnavailable):
			c.gaps = append(c.gaps, gap{s, fault.New(ErrUnavailable.Code, "%s cannot be read: %v", s.label, err)})
		case err != nil:
			return err
		}
		for i := range listings {
			c.add(s, &listings[i], disabled)
		}
	}
	for _, namesakes := range c.byName {
		if len(namesakes) > 1 {
			settle(namesakes)
		}
	}
	return nil
}

func (c *Catalog) add(from *source, l *Listing, disabled map[string]string) {
	cause, invalid := l.refusal()
	if l.File == "" {
		c.gaps = append(c.gaps, gap{from, fault.New(cause.Code, "%s: %s", path.Join(from.label, l.Location), cause.Message)})
		return
	}
	s := newSkill(from, l)
	switch where := disabled[s.Name] + disabled[s.ID]; {
	case from.off != nil:
		s.mark(Disabled, skill.SeverityWarning, from.off)
	case where != "":
		s.mark(Disabled, skill.SeverityWarning, s.disabledIn(disabled))
	}
	if invalid {
		s.Status = Invalid
		if s.unusable == nil {
			s.unusable = fault.New("skill_invalid", "is invalid: %s", s.cite(cause))
		}
	}
	c.skills, c.byName[s.Name] = append(c.skills, s), append(c.byName[s.Name], s)
}

func newSkill(from *source, l *Listing) *Skill {
	s := &Skill{
		Name: l.Name, Description: l.Description, Revision: l.Revision, Status: Active, listing: l, source: from,
		Path: path.Join(l.Location, l.File), Diagnostics: diagnosticsOf(l.Diagnostics),
	}
	if from.key != "" {
		id := sha256.Sum256([]byte(from.key + "\x00" + l.Location))
		s.ID, s.Source, s.Path = "sk_"+hex.EncodeToString(id[:8]), from.String(), path.Join(from.dir, s.Path)
		if from.dir == "" {
			s.Path = path.Join(from.label, s.Path)
		}
	}
	return s
}

func diagnosticsOf(found []skill.Diagnostic) []Diagnostic {
	out := make([]Diagnostic, len(found))
	for i, d := range found {
		if out[i] = (Diagnostic{d.Code, d.Severity, d.Message}); d.File != "" {
			out[i].Message = fmt.Sprintf("%s:%d: %s", d.File, max(d.Line, 1), d.Message)
		}
	}
	return out
}

func (s *Skill) disabledIn(disabled map[string]string) *fault.Error {
	ref := s.Name
	if disabled[ref] == "" {
		ref = s.ID
	}
	if disabled[ref] == projectSettings {
		return fault.New("skill_disabled", "is disabled in %s", projectSettings).WithHint("turn it on with: remit skills enable --project %s", ref)
	}
	return fault.New("skill_disabled", "is disabled in %s", disabled[ref]).WithHint("turn it on with: remit skills enable %s", ref)
}

func (s *Skill) mark(status Status, severity skill.Severity, why *fault.Error) {
	s.Status, s.unusable = status, why
	s.Diagnostics = append(s.Diagnostics, Diagnostic{why.Code, severity, "the skill " + why.Text()})
}

// settle leaves at most one of a name's skills active. Those that are off take no part.
func settle(namesakes []*Skill) {
	contenders := slices.DeleteFunc(slices.Clone(namesakes), func(s *Skill) bool { return s.Status != Active })
	type version struct {
		source   *source
		revision string
	}
	seen := map[version]bool{}
	distinct := slices.DeleteFunc(slices.Clone(contenders), func(s *Skill) bool {
		was := seen[version{s.source, s.Revision}]
		seen[version{s.source, s.Revision}] = true
		return was
	})
	for _, s := range contenders {
		nearest := contenders[0]
		rival := slices.IndexFunc(distinct, func(other *Skill) bool { return other.Revision != s.Revision && s.source.sharesNames(other.source) })
		switch {
		case rival >= 0:
			s.mark(Invalid, skill.SeverityError, s.duplicateOf(distinct[rival]))
		case s == nearest:
		case s.Revision == nearest.Revision:
			s.mark(Shadowed, skill.SeverityWarning, fault.New("skill_shadowed", "is a copy of %s, which stands for both", nearest.place()))
		default:
			s.mark(Shadowed, skill.SeverityWarning, fault.New("skill_shadowed", "is shadowed by %s, which is nearer", nearest.place()))
		}
	}
}

func (s *Skill) duplicateOf(rival *Skill) *fault.Error {
	err := fault.New("skill_duplicate_name", "has the name of a different skill: they are %s and %s", s.place(), rival.place())
	if s.ID == "" { // it is not in the library, so it cannot be turned off
		return err.WithHint(`change "name: %s" in one of them, or remove one`, s.Name)
	}
	return err.WithHint(`change "name" in one of them, or turn one off: remit skills disable %s`, s.ID)
}

// place is the skill's folder, from its root.
func (s *Skill) place() string {
	return strings.TrimSuffix(s.source.label+"/"+s.listing.Location, "/.")
}

func (s *Skill) cite(d skill.Diagnostic) string {
	if d.File == "" {
		return s.place() + ": " + d.Message
	}
	return fmt.Sprintf("%s/%s:%d: %s", s.place(), d.File, d.Line, d.Message)
}

// folder is the name of the skill's folder.
func (s *Skill) folder() string {
	return filepath.Base(filepath.Join(s.source.dir, s.listing.Location))
}

// Trusted reports whether more than the skill's metadata may be read.
func (s *Skill) Trusted() bool { return !s.source.untrusted() }

// Read returns the skill's files, if they are still those that were listed.
func (s *Skill) Read() (bundle.Bundle, error) {
	const hint = "repeat the request to use the library as it is now"
	if err := s.readable(); err != nil {
		return nil, err
	}
	b, err := s.source.read(s.listing.Location)
	switch {
	case fault.Code(err) == "provider_invalid":
		return nil, err
	case err != nil:
		return nil, fault.New("skill_revision_mismatch", "skill %q can no longer be read as it was listed: %w", s.Name, err).WithHint(hint)
	case b.Revision() != s.Revision:
		return nil, fault.New("skill_revision_mismatch", "skill %q has changed since it was listed", s.Name).WithHint(hint)
	}
	return b, nil
}

// Search returns the first lines of the skill's files that hold every word of the query.
func (s *Skill) Search(query string) ([]Match, error) {
	if err := s.readable(); err != nil {
		return nil, err
	}
	return s.source.search(s.listing.Location, query)
}

func (s *Skill) readable() error {
	if !s.Trusted() {
		return about(s.Name, s.source.off)
	}
	if cause, _ := s.listing.refusal(); s.Revision == "" {
		return fault.New(cause.Code, "%s", cause.Message)
	}
	return nil
}

func (s *Skill) granted() skill.Granted {
	return skill.Granted{Name: s.Name, Description: s.Description, Revision: s.Revision, ExplicitOnly: s.listing.ExplicitOnly, Read: s.Read}
}

// about completes a message that goes on from "the skill …".
func about(name string, predicate *fault.Error) *fault.Error {
	return fault.New(predicate.Code, "skill %q %s", name, predicate.Message).WithHint("%s", predicate.Hint)
}
