package service

import (
	"context"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library"
)

// The verbs that add skills, turn them on and off, and remove them.
var (
	InstallSkill = verb("installSkill", "POST /skills", operator, "Scan a skill and install it, from the body or from a delegation's output", (*Local).installSkill,
		personal, takes("upload.skill", 64<<20))
	NewSkill     = verb("newSkill", "POST /skills/new", operator, "Start a skill", inLibrary(newSkill), personal)
	EnableSkill  = verb("enableSkill", "POST /skills/{skill}/enable", operator, "Turn a skill on", setSkill(true), personal)
	DisableSkill = verb("disableSkill", "POST /skills/{skill}/disable", operator, "Turn a skill off", setSkill(false), personal)
	RemoveSkill  = verb("removeSkill", "DELETE /skills/{skill}", operator, "Delete a skill", inLibrary(removeSkill), personal)
)

// Overrides say what an install may override.
type Overrides struct {
	Force bool     `json:"-" query:"force" doc:"Replace what is installed under the name."`
	Waive []string `json:"-" query:"waive" doc:"Revisions, with commas between them, whose critical findings an admin accepts."`
}

// InstallRequest brings a skill, or names one that a delegation left.
type InstallRequest struct {
	Upload
	Overrides
	From   string `json:"-" query:"from" doc:"RUN/DELEGATION, whose output has the skill at path. The body is then empty."`
	Within string `json:"-" query:"path" doc:"See from."`
}

// Uploaded is nil if the skill is in a delegation's output.
func (in *InstallRequest) Uploaded() *Upload {
	if in.Skills = true; in.From != "" {
		return nil
	}
	return &in.Upload
}

func (l *Local) installSkill(ctx context.Context, in InstallRequest) (out library.Installed, err error) {
	if len(in.Waive) > 0 && !l.Caller.Role.Covers(admin) {
		return out, fault.New("forbidden", "only an admin may accept a critical finding").WithHint("an admin can install the skill for you, with user=%s", l.Caller.User)
	}
	all, err := l.library()
	if err != nil {
		return out, err
	} else if in.From == "" {
		return all.Install(ctx, in.Path, library.InstallOptions(in.Overrides))
	}
	ref, delegation, _ := strings.Cut(in.From, "/")
	run, err := l.Resolve(ctx, ref)
	if err != nil {
		return out, err
	}
	files, err := l.Output(ctx, run, delegation)
	if err != nil {
		return out, err
	}
	return all.InstallFrom(ctx, files, in.Within, library.InstallOptions(in.Overrides))
}

// NewSkillRequest starts a skill in the home, or below Dir.
type NewSkillRequest struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Dir         string `json:"-" local:"--dir"`
}

func newSkill(ctx context.Context, all *library.Library, in NewSkillRequest) (out Created, err error) {
	out.Path, err = all.NewSkill(ctx, in.Name, in.Description, in.Dir)
	return out, err
}

// Named names a skill, a pack or a plugin.
type Named struct {
	Name string `json:"-" path:"skill pack plugin"`
	// InProject changes the trusted project's settings.
	InProject bool `json:"-" local:"--project"`
}

// Switch is a verb that turns something on or off, or removes it.
type Switch = Verb[Named, library.Change]

func setSkill(on bool) func(*Local, context.Context, Named) (library.Change, error) {
	return inLibrary(func(ctx context.Context, all *library.Library, in Named) (library.Change, error) {
		return all.SetSkill(ctx, in.Name, on, in.InProject)
	})
}

func removeSkill(ctx context.Context, all *library.Library, in Named) (library.Change, error) {
	return all.Remove(ctx, in.Name)
}
