// Command evaluation has the built-in agents review a sample project with the
// model in REMIT_MODEL, and scores them against a key that they cannot see.
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
)

//go:embed sample
var files embed.FS

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := evaluate(ctx, os.Getenv, os.Stdout, os.Stderr)
	if stop(); err != nil {
		f := fault.From(err)
		fmt.Fprintf(os.Stderr, "error: %s (%s)\n", format.Neutral(f.Text()), f.Code)
		os.Exit(1)
	}
}

func evaluate(ctx context.Context, getenv func(string) string, stdout, stderr io.Writer) error {
	if getenv("REMIT_MODEL") == "" {
		return fault.New("model_missing", "the evaluation needs a model").WithHint("set REMIT_MODEL to PROVIDER/NAME, and that provider's key")
	}
	sample, _ := fs.Sub(files, "sample") // the name is well formed
	k, err := loadKey(sample)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(getenv("TMPDIR"), "remit-eval-")
	if err != nil {
		return err
	}
	home := filepath.Join(dir, "home")
	fmt.Fprintf(stderr, "Four agents are reviewing the sample. To look at their work: REMIT_HOME=%s remit trace last\n", home)
	run, err := review(ctx, sample, dir, app.Options{
		Warn: func(err error) { fmt.Fprintln(stderr, "warning:", format.Neutral(fault.From(err).Text())) },
		Getenv: func(name string) string {
			if name == "REMIT_HOME" { // so that no skill or agent of the user's stands in
				return home
			}
			return getenv(name)
		},
	})
	if err != nil {
		return err
	}
	return present(stdout, run, k.score(run))
}

// review unpacks the project, and nothing else of the sample, and runs the engagement on it.
func review(ctx context.Context, sample fs.FS, dir string, opts app.Options) (_ *audit.Run, err error) {
	project, _ := fs.Sub(sample, "project")
	plan, _ := fs.ReadFile(sample, "engagement.yaml") // both are embedded
	file := filepath.Join(dir, "engagement.yaml")
	if err := errors.Join(os.CopyFS(filepath.Join(dir, "project"), project), os.WriteFile(file, plan, 0o600)); err != nil {
		return nil, err
	}
	loaded, err := engagement.Load(file)
	if err != nil {
		return nil, err
	}
	a, err := app.Open(opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, a.Close()) }()
	job, err := runner.New(a, runner.Settings{}).Start(ctx, runner.Request{File: loaded})
	if err == nil {
		err = job.Do(ctx)
	}
	if err != nil {
		return nil, err
	}
	return a.Run(ctx, job.ID())
}

// present prints a score only for a model that did the whole review.
func present(w io.Writer, run *audit.Run, s score) error {
	switch {
	case run.Scripted:
		return fault.New("eval_scripted", "the replies came from a script, so there is no model to score").WithHint("set REMIT_MODEL to a real model")
	case len(s.unfinished) > 0:
		return fault.New("eval_incomplete", "there is no score, since not every agent finished: %s", strings.Join(s.unfinished, "; "))
	}
	_, err := fmt.Fprintf(w, "Model            %s, with Remit %s\n%s\nThis is one run of %s on one small project, against a model-labelled key.\n",
		run.Model, app.Release(), s, format.Count(run.Usage.Requests, "request"))
	return err
}
