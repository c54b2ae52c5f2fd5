package worker

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/withdrawal"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/search"
	"github.com/remit/remit/manifest"
)

// provider is the frozen provider: a session's only source of skills. It lists
// from the manifest, reads a bundle only when it is asked for, and says nothing
// that names a path of the host.
type provider struct {
	entries []manifest.Entry
	byName  map[string]manifest.Entry
	rules   skill.Rules
	tools   []string // the names of the frozen ones
	folder  frozenFolder
	// visible is what commands see as /skills. It holds copies of the loaded
	// skills and no others, so reading it cannot get round the audit.
	visible string
	mask    func(string) string
	state   *session.State
	index   *search.Index // made for the first search

	// exec looks for the programs that skills depend on.
	exec        tool.Tool
	withdrawals withdrawals
	reviewed    []string // the withdrawn revisions that the session is known to agree with
	current     bool     // reviewed has been set
}

type frozenFolder interface {
	Unpack() error
	Load(manifest.Entry) (bundle.Bundle, error)
}

// withdrawals is the live part of a grant.
type withdrawals interface {
	Revisions() ([]string, error)
	Of(revision string) withdrawal.Withdrawal
}

func mountProvider(snapshot *manifest.Snapshot, folder frozenFolder, visible string, state *session.State) (*provider, error) {
	p := &provider{mask: secret.Set{}.Mask,
		entries: snapshot.Manifest.Skills, byName: map[string]manifest.Entry{}, folder: folder, visible: visible, state: state,
		rules: snapshot.Profile.SkillUse.Complete(snapshot.Profile.Model.ContextWindow),
	}
	for _, t := range snapshot.Profile.Tools {
		p.tools = append(p.tools, t.Name)
	}
	if err := folder.Unpack(); err != nil {
		return nil, fmt.Errorf("unpack the snapshot: %w", err)
	}
	loaded := state.Loaded()
	for _, e := range p.entries {
		if p.byName[e.Name] = e; !slices.Contains(loaded, e.Name) {
			continue
		}
		b, err := snapshot.Bundle(e)
		if err == nil {
			err = p.show(e, b)
		}
		if err != nil {
			return nil, fmt.Errorf("restore skill %q: %w", e.Name, err)
		}
	}
	return p, nil
}

func (p *provider) show(e manifest.Entry, b bundle.Bundle) error {
	return b.Write(filepath.Join(p.visible, e.Name), 0o444)
}

func (p *provider) loaded(name string) bool { return slices.Contains(p.state.Loaded(), name) }

// Review implements session.Skills. It also takes a withdrawn skill's files out of the sandbox.
func (p *provider) Review() (news []event.Data, err error) {
	if len(p.entries) == 0 {
		return nil, nil
	}
	revisions, err := p.withdrawals.Revisions()
	if err != nil || (p.current && slices.Equal(revisions, p.reviewed)) {
		return nil, err
	}
	for _, e := range p.entries {
		switch _, withdrawn := slices.BinarySearch(revisions, e.Revision); {
		case withdrawn == p.state.Withdrawn(e.Name):
		case withdrawn:
			if err := disk.RemoveAll(filepath.Join(p.visible, e.Name)); err != nil {
				return nil, err
			}
			w := p.withdrawals.Of(e.Revision)
			news = append(news, event.SkillWithdrawn{Name: e.Name, Revision: e.Revision, Reason: w.Reason, Actor: w.Actor})
		default:
			news = append(news, event.SkillReinstated{Name: e.Name, Revision: e.Revision})
		}
	}
	p.reviewed, p.current = revisions, true
	return news, nil
}

// refusal is a failure that the model is told of. Any other error is the host's
// trouble, may name its paths, and stops the session instead.
type refusal struct {
	error
	dependencies []event.Dependency
}

func (r refusal) Unwrap() error { return r.error }

func refuse(err error) error { return refusal{error: err} }

// told makes a refusal the result of a call.
func told(result tool.Result, err error) (tool.Result, error) {
	if _, ok := errors.AsType[refusal](err); ok {
		return tool.Failure(err), nil
	}
	return result, err
}

// frozenSkill is a granted skill whose files have been read and checked.
type frozenSkill struct {
	manifest.Entry
	files bundle.Bundle
	doc   skill.Document
}

func (p *provider) open(name string) (s frozenSkill, err error) {
	var granted bool
	if s.Entry, granted = p.byName[name]; !granted {
		return s, refuse(p.notFound(name))
	}
	if p.state.Withdrawn(name) {
		return s, refuse(fault.New("skill_withdrawn", "an operator has withdrawn revision %.12s of skill %q", s.Revision, name).WithHint("go on without it"))
	}
	if s.files, err = p.folder.Load(s.Entry); errors.Is(err, manifest.ErrMismatch) {
		return s, refuse(err)
	} else if err != nil {
		return s, err
	}
	if s.doc, err = skill.Load(s.files, s.RelativeBundle); err != nil || s.doc.Name != name {
		return s, refuse(fault.New("skill_invalid", "the frozen files of %q are not a skill of that name", name))
	}
	size, own := 0, 0
	for _, f := range s.files {
		if size += len(f.Content); skill.IsSkillFile(f.Path) {
			own = len(f.Content)
		}
	}
	if size > p.rules.BundleBytes || own > p.rules.SkillFileBytes {
		return s, refuse(fault.New("skill_too_large", "skill %q has %d bytes, %d of them in SKILL.md, and this agent's limits are %d and %d",
			name, size, own, p.rules.BundleBytes, p.rules.SkillFileBytes).WithHint("go on without it, or have an operator raise bundle_size or skill_file_size"))
	}
	return s, nil
}

// choose is open for a model, to which a skill that needs activating does not exist until it has been.
func (p *provider) choose(name string) (frozenSkill, error) {
	if !p.byName[name].ExplicitOnly || p.loaded(name) {
		// An older manifest does not have the mark.
		if s, err := p.open(name); !s.doc.ExplicitOnly || p.loaded(name) {
			return s, err
		}
	}
	return frozenSkill{}, refuse(p.notFound(name))
}

// listed are the skills that a model may choose, by name.
func (p *provider) listed() []manifest.Entry {
	return slices.DeleteFunc(slices.Clone(p.entries), func(e manifest.Entry) bool { return e.ExplicitOnly || p.state.Withdrawn(e.Name) })
}

func (p *provider) names() []string { return slices.Sorted(maps.Keys(p.byName)) }

func (p *provider) notFound(name string) error {
	if name == "" {
		return tool.Invalid(`"name" is missing`).WithHint("give the name of a skill from your catalog")
	}
	err := fault.New("skill_not_found", "skill %.200q is not among those granted for this task", name)
	var names []string
	for _, e := range p.listed() {
		names = append(names, e.Name)
	}
	if near := fault.Nearest(name, names); near != "" && near != name {
		return err.WithHint("did you mean %q?", near)
	}
	return err.WithHint("use a name from your catalog, or go on without it")
}
