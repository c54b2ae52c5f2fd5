package audit

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/fault"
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
func (v Views) Dossier(ctx context.Context, r *Run, delegation string) (*Dossier, error) {
	d, err := r.Delegation(delegation)
	if err != nil {
		return nil, err
	}
	out := &Dossier{Delegation: *d, LoadedSkills: string(loadedSkills(r, d))}
	if d.Snapshot.Manifest == "" {
		return out, nil
	}
	if out.snapshot, err = manifest.Read(d.Snapshot, v.log.Fetch(ctx)); err != nil {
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
