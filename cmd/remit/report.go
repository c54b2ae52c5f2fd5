package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/record/report"
	"github.com/remit/remit/internal/service"
)

func (c *cli) reportVerb() *cobra.Command {
	var name, path string
	var chosen report.Format
	var failOn threshold
	var withCredentials bool
	cmd := &cobra.Command{
		Use:   "report RUN|FILE",
		Short: "Write a run's report: findings, evidence, rules, and what was not covered",
		Long:  "The report is made from the run's record, which is verified first. An exported FILE needs no home.",
		Example: "  remit report last -o report.html\n" +
			"  remit report review.zip --format sarif --fail-on high > review.sarif",
		Args: arguments,
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			if sameFile(args[0], path) {
				return fmt.Errorf("the report would replace the export that it is made from: name another file than %s", path)
			}
			extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
			if slices.Contains([]string{"pdf", "doc", "docx", "odt", "rtf", "csv", "xlsx", "zip"}, extension) {
				return fmt.Errorf("a report cannot be written as .%s: use .md, .html, .sarif or .json; a browser prints the HTML as a PDF", extension)
			}
			implied, _ := report.FormatOf(extension) // any other extension implies none
			if path == "" {
				if name, err = c.printedFormat(strings.ToLower(name)); err != nil {
					return err
				}
			}
			if chosen, err = report.FormatOf(cmp.Or(name, implied.Name, "md")); err != nil {
				return errors.New(fault.From(err).Text()) // which keeps the way out
			}
			return nil
		},
	}
	write := func(r *report.Report, err error) error {
		if err != nil {
			return err
		}
		if path == "" {
			c.Document(string(chosen.Render(r)))
		} else {
			if err := writeReport(r, chosen, path); err != nil {
				return err
			}
			if c.JSON {
				c.Report(r)
			}
			c.Err.Line("Wrote %s: %s.", path, report.Tally(append(r.Findings, r.Dismissed...)))
		}
		if n := len(r.NotCovered); n > 0 && (path != "" || failOn != never) {
			c.Notice("The report lists %s as not covered.", format.Count(n, "item"))
		}
		return failOn.check(r.Findings)
	}
	cmd.RunE = c.onRecord(func(ctx context.Context, at service.Service, args []string) error {
		return write(service.Report(ctx, at, args[0], withCredentials))
	},
		func(ctx context.Context, export *audit.Archive) error { return write(report.Make(ctx, export)) })
	cmd.Flags().StringVar(&name, "format", "", "`FORMAT`: md, html, sarif or json (default that of the output's extension, else md)")
	cmd.Flags().VarP((*outputFile)(&path), "output", "o", "write to `FILE`, not to stdout")
	cmd.Flags().BoolVar(&withCredentials, "with-credentials", false, "show the cookies and tokens that targets sent, for a RUN")
	failOn.flag(cmd, never)
	return cmd
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, other := os.Stat(b)
	return err == nil && other == nil && os.SameFile(first, second)
}

func writeReport(r *report.Report, chosen report.Format, path string) error {
	return disk.Write(path, func(w io.Writer) error {
		_, err := w.Write(chosen.Render(r))
		return err
	})
}
