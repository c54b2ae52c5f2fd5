package audit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// Dossier is a delegation with what was frozen for it, as the log has them.
type Dossier struct {
	Delegation Delegation `json:"delegation"`
	// Manifest and Profile are absent until it is frozen, and in another program's log.
	Manifest     *manifest.Manifest `json:"manifest,omitempty"`
	Profile      *manifest.Profile  `json:"profile,omitempty"`
	LoadedSkills string             `json:"loadedSkillsMd"`

	snapshot *manifest.Snapshot
}

// Delegation finds a delegation as a person types it: d-2 and 2 mean D-002, and so does its step's id.
func (r *Run) Delegation(typed string) (*Delegation, error) {
	if n, _ := strconv.Atoi(strings.TrimLeft(typed, "Dd-")); n > 0 && n <= len(r.Delegations) {
		return &r.Delegations[n-1], nil
	}
	if i := slices.IndexFunc(r.Delegations, func(d Delegation) bool { return d.Step != nil && d.Step.ID == typed }); i >= 0 {
		return &r.Delegations[i], nil
	}
	return nil, fault.New("delegation_not_found", "run %.8s has no delegation %q", r.ID, typed).WithHint("see: remit show %.8s", r.ID)
}

// Dossier returns one delegation of a run.
func (r *Run) Dossier(delegation string, fetch event.Fetch) (*Dossier, error) {
	d, err := r.Delegation(delegation)
	if err != nil {
		return nil, err
	}
	out := &Dossier{Delegation: *d, LoadedSkills: string(r.LoadedSkillsFile(d))}
	if d.Snapshot.Manifest == "" {
		return out, nil
	}
	if out.snapshot, err = manifest.Read(d.Snapshot, fetch); err != nil {
		return nil, err
	}
	out.Manifest, out.Profile = &out.snapshot.Manifest, &out.snapshot.Profile
	return out, nil
}

// Skill returns the frozen files of a granted skill.
func (d *Dossier) Skill(name string) (bundle.Bundle, error) {
	if d.Manifest != nil {
		if i := slices.IndexFunc(d.Manifest.Skills, func(e manifest.Entry) bool { return e.Name == name }); i >= 0 {
			return d.snapshot.Bundle(d.Manifest.Skills[i])
		}
	}
	return nil, fault.New("skill_not_found", "%s was not granted a skill %q", d.Delegation.ID, name)
}

// Output returns the files that a delegation left, as the log has them.
func (r *Run) Output(delegation string, fetch event.Fetch) (bundle.Bundle, error) {
	d, err := r.Delegation(delegation)
	if err != nil {
		return nil, err
	}
	if d.Output.Bundle == "" {
		return nil, fault.New("output_not_found", "%s has no stored output: it has left no files", d.ID).WithHint("see: remit show %.8s", r.ID)
	}
	return bundle.Load(d.Output.Bundle, fetch)
}

// AtWork reports whether any of the delegations or, with none, the run has yet to end.
func (r *Run) AtWork(delegations []string) (bool, error) {
	working := len(delegations) == 0
	for _, id := range delegations {
		d, err := r.Delegation(id)
		if err != nil {
			return false, err
		}
		working = working || !d.Status.Ended()
	}
	return working && !r.Status.Ended(), nil
}
