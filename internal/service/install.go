package service

import (
	"context"
	"strings"

	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/review"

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
	Force bool     `json:"-" query:"force" doc:"Replace what is installed under the name, or take the place of a granted skill."`
	Waive []string `json:"-" query:"waive" doc:"Revisions, with commas between them, whose critical findings an admin accepts."`
}

func (o Overrides) options() library.InstallOptions {
	return library.InstallOptions{Force: o.Force, Waive: o.Waive}
}

func (l *Local) mayWaive(revisions []string) error {
	if len(revisions) > 0 && !l.Caller.Role.Covers(admin) {
		return fault.New("forbidden", "only an admin may accept a critical finding").WithHint("an admin can install the skill for you, with user=%s", l.Caller.User)
	}
	return nil
}

// InstallRequest brings a skill, or names one that a delegation left.
type InstallRequest struct {
	Upload
	Overrides
	From   string `json:"-" query:"from" doc:"RUN/DELEGATION, whose output has the skill at path. The body is then empty."`
	Within string `json:"-" query:"path" doc:"See from."`

	Opinion bool   `json:"-" query:"opinion" doc:"First send a redacted copy to a model, and refuse the skill if it has a high or critical concern."`
	Model   string `json:"-" query:"model" doc:"PROVIDER/NAME, for the opinion. The default is that of a run."`
}

// Uploaded is nil if the skill is in a delegation's output.
func (in *InstallRequest) Uploaded() *Upload {
	if in.Skills = true; in.From != "" {
		return nil
	}
	return &in.Upload
}

func (l *Local) installSkill(ctx context.Context, in InstallRequest) (out library.Installed, err error) {
	opts, err := l.installOptions(in)
	if err != nil {
		return out, err
	}
	all, err := l.library()
	if err != nil {
		return out, err
	} else if in.From == "" {
		return all.Install(ctx, in.Path, opts)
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
	return all.InstallFrom(ctx, files, in.Within, opts)
}

func (l *Local) installOptions(in InstallRequest) (library.InstallOptions, error) {
	opts := in.options()
	if in.Model != "" && !in.Opinion {
		return opts, fault.New("usage", "a model is named, and no opinion is asked for").WithOption("ask for one with {}", "opinion")
	} else if err := l.mayWaive(in.Waive); err != nil || !in.Opinion {
		return opts, err
	} else if err := l.Open(); err != nil {
		return opts, err
	}
	client, settings, err := l.ModelFor(l.Caller, in.Model)
	opts.Consult = func(ctx context.Context, b bundle.Bundle, r *review.Report) error {
		return review.SecondOpinion(ctx, client, settings, b, r)
	}
	return opts, err
}

// NewSkillRequest starts a skill in the home, or below Dir.
type NewSkillRequest struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Force       bool   `json:"force,omitempty" jsonschema_description:"Take the place of a granted skill of that name. No skill is overwritten."`
	Dir         string `json:"-" local:"--dir"`
}

func newSkill(ctx context.Context, all *library.Library, in NewSkillRequest) (out Created, err error) {
	out.Path, err = all.NewSkill(ctx, in.Name, in.Description, in.Dir, in.Force)
	return out, err
}

// Named names a skill, an agent, a pack or a plugin.
type Named struct {
	Name string `json:"-" path:"skill agent pack plugin"`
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
