package runner

import (
	"context"
	"math"
	"path/filepath"

	"github.com/remit/remit/fixtures"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/orchestrator"
)

// Demo begins a review of the sample project, with a scripted model.
func (a *Runner) Demo(ctx context.Context, by access.Identity) (*Job, error) {
	project, script, err := a.unpackDemo()
	if err != nil {
		return nil, err
	}
	spec := orchestrator.Spec{Objective: fixtures.DemoObjective, Model: "script/" + a.workers.script(script)}
	return a.start(ctx, spec, project, Choices{By: by}, func(ctx context.Context, kind string) (*sandbox.Sandbox, error) {
		box, err := a.OpenSandbox(ctx, kind)
		if fault.Code(err) != "sandbox_unavailable" || (kind != "" && kind != "auto") {
			return box, err
		}
		a.Warn(fault.New("sandbox_unavailable", "no sandbox works here, so the demo runs its fixed commands without one").
			WithHint("a real run would refuse: %s", fault.From(err).Text()))
		return a.OpenSandbox(ctx, string(sandbox.None))
	})
}

func (a *Runner) unpackDemo() (project, script string, err error) {
	files, err := bundle.Read(fixtures.Demo(), bundle.Options{MaxBytes: math.MaxInt64, MaxFiles: math.MaxInt})
	if err != nil {
		return "", "", err
	}
	dir := filepath.Join(a.DemoFolder(), files.Revision()[:12])
	return filepath.Join(dir, "project"), filepath.Join(dir, "script.yaml"), files.Write(dir, 0o644)
}
