package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/orchestrator"
)

// The verbs that read what was frozen for a delegation, and what it left.
var (
	ShowDelegation = verb("showDelegation", "GET "+delegationPath, viewer, "Show a delegation with its manifest and profile", (*Local).showDelegation)
	DiffDelegation = verb("diffDelegation", "GET "+delegationPath+"/diff", viewer, "Compare a delegation's snapshot with today's library", (*Local).diffDelegation)
	_              = verb("listFrozenFiles", "GET "+delegationPath+"/skills/{skill}", viewer, "List the frozen files of a granted skill", (*Local).listFrozenFiles)
	_              = verb("readFrozenFile", "GET "+delegationPath+"/skills/{skill}/{path...}", viewer, "Download a frozen file", (*Local).readFrozenFile, gives(octetStream))
	ReadOutputFile = verb("readOutputFile", "GET "+delegationPath+"/output/{path...}", viewer, "Download a file that a delegation left", (*Local).readOutputFile, gives(octetStream))
)

func (l *Local) showDelegation(ctx context.Context, in DelegationRef) (*audit.Dossier, error) {
	run, err := l.Look(ctx, in.Run)
	if err != nil {
		return nil, err
	}
	return run.Dossier(in.Delegation, l.Log.Fetch(ctx))
}

// diffDelegation shows today's files of the owner's own skills, which are no part of the run, only to those who may use them.
func (l *Local) diffDelegation(ctx context.Context, in DelegationRef) (*orchestrator.Drift, error) {
	s, err := l.Owners().Of(in.Run)
	if err == nil && s.Owner != "" {
		err = l.Sharing().May(in.Run, sharing.MaySteer)
	}
	if err != nil {
		return nil, err
	}
	return l.Drift(ctx, in.Run, in.Delegation)
}

// FileRef names a file of a delegation's output, or of one of its skills.
type FileRef struct {
	DelegationRef
	Skill string `json:"-" path:"skill"`
	Path  string `json:"-" path:"path"`
}

type frozenFiles struct {
	Files []frozenFile `json:"files"`
}

type frozenFile struct {
	Path       string `json:"path"`
	Size       int    `json:"size"`
	Executable bool   `json:"executable"`
}

func (l *Local) frozen(ctx context.Context, in FileRef) (bundle.Bundle, error) {
	d, err := l.showDelegation(ctx, in.DelegationRef)
	if err != nil {
		return nil, err
	}
	return d.Skill(in.Skill)
}

func (l *Local) listFrozenFiles(ctx context.Context, in FileRef) (out frozenFiles, err error) {
	files, err := l.frozen(ctx, in)
	for _, f := range files {
		out.Files = append(out.Files, frozenFile{f.Path, len(f.Content), f.Executable})
	}
	return out, err
}

func (l *Local) readFrozenFile(ctx context.Context, in FileRef) (File, error) {
	return in.among(l.frozen(ctx, in))
}

func (l *Local) readOutputFile(ctx context.Context, in FileRef) (File, error) {
	return in.among(l.Output(ctx, in.Run, in.Delegation))
}

func (in FileRef) among(files bundle.Bundle, err error) (File, error) {
	if i := slices.IndexFunc(files, func(f bundle.File) bool { return f.Path == in.Path }); i >= 0 {
		return fileOf(octetStream, in.Path, files[i].Content), nil
	}
	return File{}, cmp.Or[error](err, fault.New("file_not_found", "%s has no file %q", in.Delegation, in.Path))
}
