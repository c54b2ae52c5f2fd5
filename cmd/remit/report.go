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
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/record/report"
	"github.com/remit/remit/internal/service"
)

// reporting is what the flags of report ask for.
type reporting struct {
	*cli
	format, path, project, template, logo string
	chosen                                report.Format
	known                                 baseline
	failOn                                threshold
	internal, withCredentials             bool
}

func (c *cli) reportVerb() *cobra.Command {
	o := &reporting{cli: c}
	cmd := &cobra.Command{
		Use:   "report [RUN|FILE]",
		Short: "Write the report of a run or a project: findings, evidence, coverage and rules",
		Long: "The report is made from the run's record, which is verified first. An exported FILE needs no home.\n" +
			"It is the client's copy, without costs and notes, unless it is JSON or you pass --internal.",
		Example: "  remit report last -o report.html\n  remit report --project acme-2027 --logo firm.png -o acme.html\n" +
			"  remit report review.zip --format sarif --fail-on high > review.sarif",
		Args: arguments, PreRunE: o.check,
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.project != "" {
			return c.at(func(ctx context.Context, at service.Service, _ []string) error {
				r, err := service.ProjectReport(ctx, at, o.project, o.withCredentials)
				return o.write(ctx, at, r, err)
			})(cmd, args)
		}
		return c.onRecord(func(ctx context.Context, at service.Service, args []string) error {
			r, err := service.Report(ctx, at, args[0], o.withCredentials)
			return o.write(ctx, at, r, err)
		}, func(ctx context.Context, export *audit.Archive) error {
			r, err := report.Make(ctx, export)
			return c.with(func(at service.Service) error { return o.write(ctx, at, r, err) })
		})(cmd, args)
	}
	flags := cmd.Flags()
	flags.StringVar(&o.format, "format", "", "`FORMAT`: md, html, csv, sarif or json (default that of the output's extension, else md)")
	flags.VarP((*outputFile)(&o.path), "output", "o", "write to `FILE`, not to stdout")
	flags.StringVar(&o.project, "project", "", "report on all the runs of the project with this `NAME`")
	flags.StringVar(&o.template, "template", "", "lay it out by the Go template in this `FILE`")
	flags.StringVar(&o.logo, "logo", "", "an image `FILE` for the first page of the HTML")
	flags.BoolVar(&o.internal, "internal", false, "add costs, notes, and the dismissed findings whole")
	flags.BoolVar(&o.withCredentials, "with-credentials", false, "show the cookies and tokens that targets sent, for a RUN")
	o.known.flag(cmd)
	o.failOn.flag(cmd, never)
	cmd.AddCommand(c.editReport())
	return cmd
}

func (o *reporting) check(_ *cobra.Command, args []string) (err error) {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(o.path), "."))
	switch {
	case len(args) == 0 && o.project == "":
		return errors.New(`RUN|FILE is missing: the usage is "remit report RUN|FILE" or "remit report --project NAME"`)
	case len(args) > 0 && o.project != "":
		return errors.New("give a run or --project, not both")
	case sameFile(cmp.Or(args...), o.path):
		return fmt.Errorf("the report would replace the export that it is made from: name another file than %s", o.path)
	case sameFile(o.template, o.path):
		return fmt.Errorf("the report would replace its template: name another file than %s", o.path)
	case slices.Contains([]string{"pdf", "doc", "docx", "odt", "rtf", "xlsx", "zip"}, extension):
		return fmt.Errorf("a report cannot be written as .%s: use .md, .html, .csv, .sarif or .json; a browser prints the HTML as a PDF", extension)
	}
	implied, _ := report.FormatOf(extension) // any other extension implies none
	if strings.Contains(strings.ToLower(filepath.Base(o.template)), ".htm") {
		o.format = cmp.Or(o.format, "html")
	}
	if o.path == "" {
		if o.format, err = o.printedFormat(strings.ToLower(o.format)); err != nil {
			return err
		}
	}
	if o.chosen, err = report.FormatOf(cmp.Or(o.format, implied.Name, "md")); err != nil {
		return errors.New(fault.From(err).Text()) // which keeps the way out
	} else if o.logo != "" && o.chosen.Name != "html" {
		return errors.New("only the HTML report shows a logo: add --format html")
	}
	return nil
}

func (o *reporting) render(r *report.Report) ([]byte, error) {
	if r.Internal = o.internal; o.logo != "" {
		image, err := os.ReadFile(o.logo)
		if err != nil {
			return nil, fault.New("file_not_found", "the logo cannot be read: %w", err)
		} else if r.Logo, err = report.LogoOf(o.logo, image); err != nil {
			return nil, err
		}
	}
	if o.template == "" {
		return o.chosen.Render(r), nil
	}
	content, err := os.ReadFile(o.template)
	if err != nil {
		return nil, fault.New("file_not_found", "the template cannot be read: %w", err)
	}
	text, bad := textfile.Decode(content)
	if bad > 0 {
		return nil, fault.New("template_invalid", "%s:%d: the file is not UTF-8", o.template, bad).WithHint("save it as UTF-8")
	}
	return report.Template{Name: o.template, Text: strings.ReplaceAll(text, "\r\n", "\n"), HTML: o.chosen.Name == "html"}.Render(r)
}

func (o *reporting) write(ctx context.Context, at service.Service, r *report.Report, err error) error {
	if err = cmp.Or(err, o.known.read(ctx, at)); err != nil {
		return err
	}
	o.known.mark(r)
	document, err := o.render(r)
	switch {
	case err != nil:
		return err
	case o.path == "":
		o.Document(string(document))
	default:
		if err := writeFile(o.path, document); err != nil {
			return err
		} else if o.JSON {
			o.Report(r)
		}
		o.Err.Line("Wrote %s: %s.", o.path, report.Tally(append(r.Findings, r.Dismissed...)))
	}
	if n := len(r.NotCovered); n > 0 && (o.path != "" || o.failOn != never) {
		o.Notice("The report lists %s as not covered.", format.Count(n, "item"))
	}
	return o.failOn.check(r)
}

func (c *cli) editReport() *cobra.Command {
	var in service.CoverRequest
	cmd := &cobra.Command{
		Use:     "edit RUN",
		Short:   "Set a run's project, and its report's title, client and summary",
		Example: "  remit report edit last --client \"Acme Ltd\" --summary \"$(cat summary.md)\"",
		Args:    arguments,
		RunE: c.onRun(calling(c, service.EditReport, func(args []string) service.CoverRequest {
			in.Run = args[0]
			return in
		}, func(run *audit.Run) { c.Out.Line("The report of run %.8s is changed.", run.ID) })),
	}
	optional(cmd, &in.Project, "project", "the `NAME` that groups this client's runs")
	optional(cmd, &in.Title, "title", "the report's title, as `TEXT`")
	optional(cmd, &in.Client, "client", "the `NAME` of whom it is for")
	optional(cmd, &in.Summary, "summary", "the `TEXT` that opens it; an empty one gives the agents' back")
	return cmd
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, other := os.Stat(b)
	return err == nil && other == nil && os.SameFile(first, second)
}

func writeFile(path string, content []byte) error {
	return disk.Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
