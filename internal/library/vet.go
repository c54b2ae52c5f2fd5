package library

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/scan"
)

// vetted is a skill from outside the library, with what the scan found in that very revision.
type vetted struct {
	*Skill
	scan scan.Result
	err  *fault.Error // why it cannot be installed, whatever is waived
}

// vet scans the skills of a survey. Of identical copies it takes one.
func vet(ctx context.Context, found *Catalog) ([]vetted, error) {
	skills := slices.DeleteFunc(found.Skills(), func(s *Skill) bool { return s.Status == Shadowed })
	all := make([]vetted, len(skills))
	return all, inParallel(ctx, len(skills), func(i int) {
		v := &all[i]
		if v.Skill = skills[i]; v.unusable != nil {
			v.err = fault.New(v.unusable.Code, "the skill %s", v.unusable.Message).WithHint("%s", v.unusable.Hint)
		}
		if v.err != nil && v.err.Code != "skill_duplicate_name" { // a plugin's duplicate is in use once its rival is turned off
			return
		}
		if b, err := v.Read(); err != nil {
			v.err = fault.From(err)
		} else {
			v.scan = scan.Bundle(b)
		}
	})
}

// waivers are the revisions that may be installed despite a critical finding.
type waivers struct{ stored, given []string }

// checkWaivers takes whole revisions only: an author can make two skills whose revisions start alike.
func checkWaivers(given []string) error {
	for _, revision := range given {
		if !skill.ValidRevision(revision) {
			return fault.New("usage", "a waiver takes a whole revision, of 64 hex digits, not %.70q", revision).
				WithOption(`give {} the one that the refusal names, as "remit skills review" does`, "waive")
		}
	}
	return nil
}

// refusal says why the skill may not be installed, or is nil.
func (w waivers) refusal(v vetted) *fault.Error {
	critical := v.scan.Critical()
	if v.err != nil || len(critical) == 0 || slices.Contains(w.given, v.Revision) || slices.Contains(w.stored, v.Revision) {
		return v.err
	}
	return fault.New(codeBlocked, "the scan of %q has critical findings:%w", v.Name, blocking(v.Name, critical)).
		WithOption(`read them with "remit skills review"; to accept them in this one revision, use {}`, "waive", v.Revision)
}

const codeBlocked = "skill_blocked"

// Blocker is a finding that keeps a skill out.
type Blocker struct {
	Skill string `json:"skill"`
	scan.Finding
}

// Blocked is the cause of an error that findings have brought about.
type Blocked struct {
	Findings []Blocker
	text     string
}

func (b *Blocked) Error() string { return b.text }

func blocking(name string, findings []scan.Finding) *Blocked {
	var b Blocked
	var lines []string
	for _, f := range findings {
		b.Findings, lines = append(b.Findings, Blocker{name, f}), append(lines, fmt.Sprintf("%s:%d: %s [%s]", f.File, f.Line, f.Message, f.Rule))
	}
	b.text = bullets(lines)
	return &b
}

// recordWaivers stores those that the skills needed. One that is stored holds for everyone, so a user's is not.
func (c *Catalog) recordWaivers(files store.Files, accepted ...vetted) error {
	for _, v := range accepted {
		if len(v.scan.Critical()) == 0 || c.user != "" {
			continue
		}
		if _, err := setListed(files, config.KeyWaivers, v.Revision, true); err != nil {
			return err
		}
	}
	return nil
}

// dropWaivers takes out those of the skills that have gone, unless one that stays or has come has the same revision.
func (c *Catalog) dropWaivers(files store.Files, gone func(*Skill) bool, come ...vetted) error {
	for _, revision := range c.settings.Waivers {
		had := slices.DeleteFunc(c.Skills(), func(s *Skill) bool { return s.Revision != revision })
		if c.user != "" || len(had) == 0 || len(slices.DeleteFunc(had, gone)) > 0 || slices.ContainsFunc(come, func(v vetted) bool { return v.Revision == revision }) {
			continue
		}
		if _, err := setListed(files, config.KeyWaivers, revision, false); err != nil {
			return err
		}
	}
	return nil
}

// refuseAll is the error for the skills that keep a pack or a plugin out. Its option is a
// waiver if that would let all of them in, and else to skip them, where they may be skipped.
func refuseAll(refusals []*fault.Error, outcome string, skippable bool) error {
	var texts, revisions []string
	var all Blocked
	for _, r := range refusals {
		text := r.Message + "\n  " + r.Hint
		if blocked, is := errors.AsType[*Blocked](r); is {
			text, revisions, all.Findings = r.Message, append(revisions, r.Option.Values...), append(all.Findings, blocked.Findings...)
		}
		texts = append(texts, strings.ReplaceAll(text, "\n", "\n  "))
	}
	all.text = bullets(texts)
	err := fault.New(refusals[0].Code, "not every skill can be accepted:%w", &all)
	waive := err.WithOption(outcome+"; to accept the findings in just these revisions, use {}", "waive", revisions...)
	skip := err.WithOption("pass {} to go on without them", "skip")
	switch {
	case !skippable && len(revisions) > 0:
		return waive
	case !skippable:
		return err.WithHint("%s", outcome)
	case len(revisions) == len(refusals):
		waive.Hint += ", or " + skip.Hint
		return waive
	}
	return skip
}

// bullets puts the first few items on lines of their own.
func bullets(items []string) string {
	const most = 10
	var out strings.Builder
	for _, item := range items[:min(len(items), most)] {
		out.WriteString("\n  - " + strings.TrimSpace(item))
	}
	if len(items) > most {
		fmt.Fprintf(&out, "\n  and %d more", len(items)-most)
	}
	return out.String()
}
