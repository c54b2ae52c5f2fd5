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

	"github.com/remit/remit/internal/disk"
	"github.com/remit/remit/internal/fault"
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
			if format, err = report.FormatOf(cmp.Or(name, implied.Name, "md")); err != nil {
				return errors.New(fault.From(err).Text()) // which keeps the way out
			}
			return nil
		},
	}
	cmd.RunE = c.onRecord(func(ctx context.Context, record record) error {
		r, err := record.Report(ctx)
		if err != nil {
			return err
		}
		if path == "" {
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
		if n := len(r.NotCovered); n > 0 && (path != "" || failOn != never) {
			c.err.line("%s", c.err.paint(yellow, "The report lists %s as not covered.", count(n, "item")))
		}
		return failOn.check(r.Findings)
	})
	cmd.Flags().StringVar(&name, "format", "", "`FORMAT`: md, html, sarif or json (default that of the output's extension, else md)")
	cmd.Flags().VarP((*outputFile)(&path), "output", "o", "write to `FILE`, not to stdout")
	failOn.flag(cmd, never)
	return cmd
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, other := os.Stat(b)
	return err == nil && other == nil && os.SameFile(first, second)
}

func writeReport(r *report.Report, format report.Format, path string) error {
	return disk.Write(path, func(w io.Writer) error {
		_, err := w.Write(format.Render(r))
		return err
	})
}
