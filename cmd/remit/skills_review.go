package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/skill/review"
	"github.com/remit/remit/internal/skill/scan"
)

type reviewFlags struct {
	format, failOn, model     string
	failOnIncomplete, opinion bool
}

func (c *cli) skillsReview() *cobra.Command {
	var f reviewFlags
	cmd := &cobra.Command{
		Use:   "review [TARGET...]",
		Short: "Scan skills, and report what to know before trusting them",
		Long:  "The scan is offline, and gives the same findings for the same revision.\n\n" + targetsHelp,
		Example: "  remit skills review ./download.skill\n  remit skills review ./skills --format sarif --fail-on high --fail-on-incomplete\n" +
			"  remit skills review ./download.skill --model anthropic/MODEL",
		Args: operands,
	}
	cmd.RunE = c.mayUseLibrary(func(ctx context.Context, open libraryOpener, args []string) error {
		floor, err := f.check(c.json, cmd.Flags().Changed("format"))
		if err != nil {
			return err
		}
		reports, err := c.reviewAll(ctx, open, args, f)
		if err != nil {
			return err
		}
		var text strings.Builder
		if err := review.Render(&text, f.format, reports); err != nil {
			return err
		}
		c.out.write(text.String(), nil)
		c.reported = true
		return f.verdict(reports, floor)
	})
	cmd.Flags().StringVar(&f.format, "format", "md", "`FORMAT` of the report: md, json or sarif")
	cmd.Flags().StringVar(&f.failOn, "fail-on", "critical", "fail at this `SEVERITY` or a graver one: critical, high, medium, low, info or never")
	cmd.Flags().BoolVar(&f.failOnIncomplete, "fail-on-incomplete", false, "fail if some part of a skill was not assessed")
	cmd.Flags().BoolVar(&f.opinion, "second-opinion", false, "also send a redacted copy of each skill to the model of runs, and report its opinion")
	cmd.Flags().StringVar(&f.model, "model", "", "take a second opinion from `PROVIDER/NAME`")
	return cmd
}

// check returns the severity to fail at, or none.
func (f *reviewFlags) check(json, formatGiven bool) (scan.Severity, error) {
	switch {
	case !slices.Contains([]string{"md", "json", "sarif"}, f.format):
		return "", fault.New("usage", "there is no format %q", f.format).WithHint("choose md, json or sarif")
	case json && f.format == "md" && formatGiven:
		return "", fault.New("usage", "--json and --format md ask for different things").WithHint("leave out one of the two")
	case json && f.format == "md":
		f.format = "json"
	}
	if f.failOn == "never" {
		return "", nil
	}
	floor, err := scan.ParseSeverity(f.failOn)
	if err != nil {
		return "", fault.New("usage", "--fail-on cannot be %q", f.failOn).WithHint("choose critical, high, medium, low, info or never")
	}
	return floor, nil
}

func (c *cli) reviewAll(ctx context.Context, open libraryOpener, targets []string, f reviewFlags) (reports []review.Report, err error) {
	consult := func(examiner, *app.Skill, *review.Report) error { return nil }
	if f.opinion || f.model != "" {
		client, settings, err := app.Reviewer(c.options, f.model)
		if err != nil {
			return nil, err
		}
		consult = func(by examiner, s *app.Skill, report *review.Report) error {
			if report.Revision == "" {
				return nil // there is nothing to send, and the report says why
			}
			b, err := by.Read(s)
			if err != nil {
				return err
			}
			return review.SecondOpinion(ctx, client, settings, b, report)
		}
	}
	err = c.eachTarget(ctx, open, targets, func(by examiner, s *app.Skill) error {
		report, err := by.Review(ctx, s)
		if err != nil {
			return err
		}
		reports = append(reports, report)
		return consult(by, s, &reports[len(reports)-1])
	})
	return reports, err
}

func (f *reviewFlags) verdict(reports []review.Report, floor scan.Severity) error {
	failed, incomplete := 0, 0
	for _, r := range reports {
		if floor != "" && r.Fails(floor) {
			failed++
		}
		if r.Incomplete() {
			incomplete++
		}
	}
	switch {
	case failed > 0:
		return fault.New("review_failed", "%d of %s failed the review at %s", failed, count(len(reports), "skill"), string(floor)).WithHint("the report gives a remedy for each finding")
	case incomplete > 0 && f.failOnIncomplete:
		return fault.New("review_incomplete", "%d of %s could not be assessed in full", incomplete, count(len(reports), "skill")).WithHint("the report says what was left out")
	}
	return nil
}
