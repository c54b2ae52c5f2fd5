package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/record/report"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/service"
)

// baseline is --baseline: the findings that are known already.
type baseline struct {
	name     string
	findings []audit.Finding
}

func (b *baseline) flag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&b.name, "baseline", "", "mark findings as new or known beside a `RUN|FILE`: an export, or a report in JSON or SARIF; --fail-on then counts the new")
}

// isFile tells a FILE from a RUN.
func isFile(arg string) bool {
	info, err := os.Stat(arg)
	return err == nil && !info.IsDir() || strings.ContainsAny(arg, "./")
}

func (b *baseline) read(ctx context.Context, at service.Service) error {
	if b.name == "" {
		return nil
	} else if !isFile(b.name) {
		id, err := at.Resolve(ctx, b.name)
		if err != nil {
			return err
		}
		run, err := showRun(ctx, at, id)
		if err == nil {
			b.name, b.findings = "run "+id[:8], run.Findings
		}
		return err
	}
	path := b.name
	content, err := os.ReadFile(path)
	if b.name = filepath.Base(path); err != nil {
		return fault.New("file_not_found", "the baseline cannot be read: %w", err).WithHint("make one with: remit report RUN -o baseline.json")
	}
	if bytes.HasPrefix(content, []byte("PK")) {
		return audit.WithArchive(path, func(export *audit.Archive) error {
			r, err := report.Make(ctx, export)
			if err == nil {
				b.findings = slices.Concat(r.Findings, r.Dismissed)
			}
			return err
		})
	}
	text, _ := textfile.Decode(content)
	var read bool
	if b.findings, read = report.FindingsIn([]byte(text)); !read {
		return fault.New("baseline_invalid", "%s is neither an export nor a report of Remit's in JSON or SARIF", path).WithHint("make one with: remit report RUN -o baseline.json")
	}
	return nil
}

func (b *baseline) mark(r *report.Report) {
	if b.name != "" {
		r.Mark(b.name, b.findings)
	}
}

// gated follows a new run to its end, prints its outcome, and holds it to a threshold.
func (c *cli) gated(ctx context.Context, at service.Service, w service.Work, known baseline, failOn threshold) (*audit.Run, error) {
	run, err := c.follow(ctx, at, w)
	if err != nil {
		return nil, err
	} else if known.name != "" {
		finding.Mark(run.Findings, known.findings)
	}
	if err := c.conclude(run, ""); err != nil || failOn == never {
		return run, err
	}
	r, err := service.Report(ctx, at, run.ID, false)
	if err != nil {
		return run, err
	}
	known.mark(r)
	return run, failOn.check(r)
}
