package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/disk"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/finding"
	"github.com/remit/remit/internal/report"
)

func (c *cli) reportVerb() *cobra.Command {
	var name, path string
	var format report.Format
	var failOn threshold
	cmd := &cobra.Command{
		Use:   "report RUN|FILE",
		Short: "Write a run's report: findings, evidence, rules, and what was not covered",
		Long:  "The report is made from the run's record, which is verified first. An exported FILE needs no home.",
		Example: "  remit report last -o report.html\n" +
			"  remit report review.zip --format sarif --fail-on high > review.sarif",
		Args: arguments,
		PreRunE: func(*cobra.Command, []string) (err error) {
			implied, _ := report.FormatOf(strings.TrimPrefix(filepath.Ext(path), ".")) // any other extension implies none
			if implied.Name == "" && path == "" && c.json {
				implied.Name = "json"
			}
			if format, err = report.FormatOf(cmp.Or(name, implied.Name, "md")); err != nil {
				return flagError(err)
			}
			return nil
		},
	}
	cmd.RunE = c.onRecord(func(ctx context.Context, record record) error {
		r, err := record.Report(ctx)
		if err != nil {
			return err
		}
		if path == "" || path == "-" {
			c.out.write(string(format.Render(r)), nil)
			c.reported = true
		} else {
			if err := writeReport(r, format, path); err != nil {
				return err
			}
			if c.json {
				c.report(r)
			}
			c.err.line("Wrote %s: %s.", path, report.Tally(append(r.Findings, r.Dismissed...)))
		}
		if n := len(r.NotCovered); n > 0 && (path != "" || failOn != "") {
			c.err.line("%s", c.err.paint(yellow, "The report lists %s as not covered.", count(n, "item")))
		}
		return failOn.check(r.Findings)
	})
	cmd.Flags().StringVar(&name, "format", "", "`FORMAT`: md, html, sarif or json (default that of the output's extension, else md)")
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE`, not to stdout")
	failOn.flag(cmd)
	return cmd
}

func writeReport(r *report.Report, format report.Format, path string) error {
	return disk.Write(path, func(w io.Writer) error {
		_, err := w.Write(format.Render(r))
		return err
	})
}

// threshold is --fail-on. It is read with the flags, so that a misspelt one starts no run.
type threshold string

func (t *threshold) flag(cmd *cobra.Command) {
	cmd.Flags().Var(t, "fail-on", "exit with 1 if a finding that is not dismissed has this `SEVERITY` or a higher one: "+strings.Join(finding.Severities(), ", "))
}

func (t *threshold) String() string { return string(*t) }

func (*threshold) Type() string { return "severity" }

func (t *threshold) Set(typed string) error {
	severity, err := finding.Severity(typed)
	if *t = threshold(severity); err != nil {
		return flagError(err)
	}
	return nil
}

func (t *threshold) check(findings []audit.Finding) error {
	if *t == "" {
		return nil
	}
	return report.Gate(findings, string(*t))
}

// flagError keeps the way out, which an error about the command line would lose.
func flagError(err error) error { return errors.New(fault.From(err).Text()) }
