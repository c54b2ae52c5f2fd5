// Command evaluation has the built-in agents review a sample project, and test a running
// service, with the model in REMIT_MODEL, and scores them against a key that they cannot see.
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

	"crypto/rand"
	"net/http/httptest"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/secret"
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
	dir, err := os.MkdirTemp(getenv("TMPDIR"), "remit-eval-")
	if err != nil {
		return err
	}
	home := filepath.Join(dir, "home")
	opts := app.Options{
		Warn: func(err error) { fmt.Fprintln(stderr, "warning:", format.Neutral(fault.From(err).Text())) },
		Getenv: func(name string) string {
			if name == "REMIT_HOME" { // so that no skill or agent of the user's stands in
				return home
			}
			return getenv(name)
		},
	}
	for _, part := range []struct {
		title, key string
		do         func(context.Context, fs.FS, string, app.Options) (*audit.Run, error)
	}{{"Four agents review the source.", "key.yaml", review}, {"Two agents test the running service.", "live-key.yaml", testLive}} {
		k, err := loadKey(sample, part.key)
		if err != nil {
			return err
		}
		fmt.Fprintf(stderr, "%s To look at their work: REMIT_HOME=%s remit trace last\n", part.title, home)
		run, err := part.do(ctx, sample, dir, opts)
		if err == nil {
			err = present(stdout, run, k.score(run))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// review unpacks the project, and nothing else of the sample, and runs the engagement on it.
func review(ctx context.Context, sample fs.FS, dir string, opts app.Options) (*audit.Run, error) {
	project, _ := fs.Sub(sample, "project")
	plan, _ := fs.ReadFile(sample, "engagement.yaml") // both are embedded
	if err := os.CopyFS(filepath.Join(dir, "project"), project); err != nil {
		return nil, err
	}
	return carryOut(ctx, filepath.Join(dir, "engagement.yaml"), string(plan), secret.Set{}, opts)
}

// testLive serves the target on loopback, with new passwords, for as long as its engagement runs.
func testLive(ctx context.Context, sample fs.FS, dir string, opts app.Options) (*audit.Run, error) {
	description, _ := fs.ReadFile(sample, "openapi.json")
	plan, _ := fs.ReadFile(sample, "live.yaml") // both are embedded
	t := &target{passwords: map[string]string{"ann": rand.Text(), "bob": rand.Text()}}
	server := httptest.NewServer(t.handler(description))
	defer server.Close()
	secrets, err := secret.New(map[string]string{"ANN_PASSWORD": t.passwords["ann"], "BOB_PASSWORD": t.passwords["bob"]})
	if err = errors.Join(err, os.Mkdir(filepath.Join(dir, "empty"), 0o755)); err != nil {
		return nil, err
	}
	return carryOut(ctx, filepath.Join(dir, "live.yaml"), strings.ReplaceAll(string(plan), "TARGET", server.URL), secrets, opts)
}

func carryOut(ctx context.Context, file, plan string, secrets secret.Set, opts app.Options) (_ *audit.Run, err error) {
	if err := os.WriteFile(file, []byte(plan), 0o600); err != nil {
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
	job, err := runner.New(a, runner.Settings{}).Start(ctx, runner.Request{File: loaded, Choices: runner.Choices{Secrets: secrets}})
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
