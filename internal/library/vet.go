package library

import (
	"context"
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
			return fault.New("usage", "--waive takes a whole revision, of 64 hex digits, not %.70q", revision).WithHint("the refusal names it, and so does: remit skills review")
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
	var found []string
	for _, f := range critical {
		found = append(found, fmt.Sprintf("%s:%d: %s [%s]", f.File, f.Line, f.Message, f.Rule))
	}
	return fault.New("skill_blocked", "the scan of %q has critical findings:%s", v.Name, bullets(found)).
		WithOption(`read them with "remit skills review"; to accept them in this one revision, use {}`, "waive", v.Revision)
}

// record stores the waivers that the skills needed.
func (w waivers) record(files store.Files, accepted []vetted) error {
	for _, v := range accepted {
		if len(v.scan.Critical()) == 0 {
			continue
		}
		if _, err := setListed(files, config.KeyWaivers, v.Revision, true); err != nil {
			return err
		}
	}
	return nil
}

// refuseAll is the error for the skills that keep a pack or a plugin out.
func refuseAll(refusals []*fault.Error, hint string) error {
	var texts []string
	for _, r := range refusals {
		texts = append(texts, strings.ReplaceAll(r.Message+"\n  "+r.Hint, "\n", "\n  "))
	}
	return fault.New(refusals[0].Code, "not every skill can be accepted:%s", bullets(texts)).WithHint("%s", hint)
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
