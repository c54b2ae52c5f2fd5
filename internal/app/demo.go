package app

import (
	"context"
	"math"
	"path/filepath"
	"strings"

	"github.com/remit/remit/fixtures"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/layout"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/orchestrator"
)

// Demo begins a review of the sample project, with a scripted model.
func (a *App) Demo(ctx context.Context, s Settings) (*Job, error) {
	project, script, err := a.unpackDemo()
	if err != nil {
		return nil, err
	}
	spec := orchestrator.Spec{Objective: fixtures.DemoObjective, Model: "script/" + script}
	if a.log.Clustered() { // no other machine has the file
		spec.Model = "script/" + demoScript
	}
	return a.start(ctx, spec, project, s, func(ctx context.Context, kind string) (*sandbox.Sandbox, error) {
		box, err := a.sandbox(ctx, kind)
		if fault.Code(err) != "sandbox_unavailable" || (kind != "" && kind != "auto") {
			return box, err
		}
		a.opts.Warn(fault.New("sandbox_unavailable", "no sandbox works here, so the demo runs its fixed commands without one").
			WithHint("a real run would refuse: %s", fault.From(err).Text()))
		return a.sandbox(ctx, string(sandbox.None))
	})
}

func (a *App) demoFolder() string {
	home, err := filepath.EvalSymlinks(a.home)
	if err != nil {
		home = a.home
	}
	return layout.Home(home).Cache("demo")
}

func (a *App) isDemo(workspace string) bool {
	return strings.HasPrefix(workspace, a.demoFolder()+string(filepath.Separator))
}

func (a *App) unpackDemo() (project, script string, err error) {
	files, err := bundle.Read(fixtures.Demo(), bundle.Options{MaxBytes: math.MaxInt64, MaxFiles: math.MaxInt})
	if err != nil {
		return "", "", err
	}
	dir := filepath.Join(a.demoFolder(), files.Revision()[:12])
	return filepath.Join(dir, "project"), filepath.Join(dir, "script.yaml"), files.Write(dir, 0o644)
}
