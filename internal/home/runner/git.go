package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/gitdir"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/orchestrator"
)

// git runs a script in the workspace, and returns what it printed, split at NUL. It is confined wherever the
// machine can do that, and uses a copy of the repository that has none of its settings or hooks.
func (a *Runner) git(ctx context.Context, box *sandbox.Sandbox, path, script string, env ...string) (_ []string, err error) {
	repository := gitdir.Of(path)
	if repository == nil {
		return nil, fault.New("git_failed", "no git repository tracks the workspace")
	}
	if box == nil || box.Kind() == sandbox.Container { // an image may lack git
		if box, err = sandbox.New(ctx, "auto", sandbox.Limits{}); err != nil {
			box, err = sandbox.New(ctx, string(sandbox.None), sandbox.Limits{})
		}
	}
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "remit-git")
	if err != nil {
		return nil, err
	}
	defer func() { _ = disk.RemoveAll(scratch) }()
	mounts := sandbox.Mounts{Workspace: path, Repository: repository, Scratch: scratch, Output: filepath.Join(scratch, "output")}
	if err := os.Mkdir(mounts.Output, 0o700); err != nil {
		return nil, err
	}
	exit, err := box.Run(ctx, sandbox.Command{Script: `cd "$WORKSPACE" && { ` + script + `; } 2>"$TMPDIR/said" || { cat "$TMPDIR/said"; exit 1; }`, Mounts: mounts, Env: env})
	printed := strings.Split(string(exit.Output.Head), "\x00")
	last := len(printed) - 1
	if err == nil && (exit.Ending != sandbox.Exited || exit.Status != 0 || printed[last] != "") {
		err = fault.New("git_failed", "%.300s", strings.TrimSpace("git failed: "+printed[last]))
	}
	return printed[:last], err
}

// listChanged prints the files that differ from the commit $from, or that git does not know.
const listChanged = `git diff -z --name-only --no-renames --ignore-submodules=all "$from" -- . && git ls-files -z --others --exclude-standard`

func (a *Runner) uncommitted(ctx context.Context, box *sandbox.Sandbox, path string) (int, error) {
	files, err := a.git(ctx, box, path, "from=HEAD; "+listChanged)
	return len(files), err
}

// ErrUnchanged is why a review of changes starts no run.
var ErrUnchanged = fault.New("nothing_changed", "nothing has changed")

const maxNamedChanges = 300

// sinceBase narrows a run to what has changed since the merge base with spec.Base.Ref.
func (a *Runner) sinceBase(ctx context.Context, box *sandbox.Sandbox, path string, spec *orchestrator.Spec) error {
	if spec.Base == nil {
		return nil
	}
	printed, err := a.git(ctx, box, path, `from=$(git merge-base --end-of-options "$BASE" HEAD) && printf '%s\0' "$from" && `+listChanged, "BASE="+spec.Base.Ref)
	if err != nil {
		return fault.New("base_not_found", "the workspace has no merge base with %.100q: %w", spec.Base.Ref, err).
			WithHint("name a branch, tag or commit that has been fetched with its history, such as origin/main")
	}
	base := &event.Base{Ref: spec.Base.Ref, Commit: printed[0], Files: slices.Sorted(slices.Values(printed[1:]))}
	if len(base.Files) == 0 {
		return fault.New(ErrUnchanged.Code, "nothing has changed since the merge base with %s, so there is nothing to review", base.Ref)
	}
	var note strings.Builder
	fmt.Fprintf(&note, "\n\nReview only what has changed since commit %.12s, and what that affects. In the workspace, \"git diff %.12[1]s\" shows the changes. The files:", base.Commit)
	for _, file := range base.Files[:min(len(base.Files), maxNamedChanges)] {
		fmt.Fprintf(&note, "\n- %q", file)
	}
	if more := len(base.Files) - maxNamedChanges; more > 0 {
		fmt.Fprintf(&note, "\n- and %d more", more)
	}
	spec.Base, spec.Objective = base, spec.Objective+note.String()
	if e := spec.Engagement; e != nil {
		spec.Engagement = new(*e)
		spec.Engagement.Steps = nil
		for _, step := range e.Steps {
			step.Task += note.String()
			spec.Engagement.Steps = append(spec.Engagement.Steps, step)
		}
	}
	return nil
}
