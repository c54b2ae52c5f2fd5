package service

import (
	"cmp"
	"context"

	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/library"
)

// The verbs with which a skill is written.
var (
	CreateSkill = verb("createSkill", "POST /skills/create", operator, "Start a run that writes a skill in its output, for you to install", (*Local).createSkill, creates)
	SkillFile   = verb("skillFile", "GET /skills/{skill}/files/{path...}", viewer, "Download a file of a skill", inCatalog(skillFile), personal, gives(octetStream))
	EditSkill   = verb("editSkill", "POST /skills/{skill}/files", operator, "Write, add or remove one text file of a skill, which is scanned as for an install", (*Local).editSkill, personal)
)

// CreateSkillRequest says what a new skill is to do.
type CreateSkillRequest struct {
	Objective string `json:"objective"`
	Model     string `json:"model,omitempty" jsonschema_description:"As for a run."`
	Workspace string `json:"workspace,omitempty" jsonschema_description:"As for a run."`
	Key       string `json:"-" header:"Idempotency-Key" doc:"As for a run."`
}

func (in *CreateSkillRequest) run() StartRequest {
	return StartRequest{runner.Request{
		Objective: in.Objective, Agent: library.SkillAuthor, Skills: []string{library.SkillCreator}, Key: in.Key,
		Choices: runner.Choices{Model: in.Model, Workspace: in.Workspace},
	}}
}

// SendTo implements Sendable.
func (in *CreateSkillRequest) SendTo(server Target) error {
	run := in.run()
	err := run.SendTo(server)
	in.Model, in.Workspace = run.Model, run.Workspace
	return err
}

func (l *Local) createSkill(ctx context.Context, in CreateSkillRequest) (Work, error) {
	return l.startRun(ctx, in.run())
}

// SkillFileRef names a file of a skill's bundle.
type SkillFileRef struct {
	SkillRef
	Path string `json:"-" path:"path"`
}

func skillFile(c *library.Catalog, in SkillFileRef) (File, error) {
	f, err := c.File(in.Skill, in.Path)
	return fileOf(octetStream, f.Path, f.Content), err
}

// EditSkillRequest changes one file of a skill.
type EditSkillRequest struct {
	SkillRef
	library.FileEdit
}

func (l *Local) editSkill(ctx context.Context, in EditSkillRequest) (out library.Installed, err error) {
	all, err := l.library()
	if err = cmp.Or(l.mayWaive(in.Waive), err); err != nil {
		return out, err
	}
	return all.EditFile(ctx, in.Skill, in.FileEdit)
}
