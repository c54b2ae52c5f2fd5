package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/internal/skill/review"
	"github.com/remit/remit/internal/skill/scan"
)

type reviewFlags struct {
	format, model    string
	failOn           threshold
	failOnIncomplete bool
}

func (c *cli) skillsReview() *cobra.Command {
	var f reviewFlags
	cmd := &cobra.Command{
		Use:   "review [TARGET...]",
		Short: "Scan skills, and report what to know before trusting them",
		Long:  "The scan is offline, and gives the same findings for the same revision.\n\n" + targetsHelp,
		Example: "  remit skills review ./download.skill\n  remit skills review ./skills --format sarif --fail-on high --fail-on-incomplete\n" +
			"  remit skills review ./download.skill --model anthropic/MODEL",
		Args: arguments,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if f.format = strings.ToLower(f.format); !slices.Contains([]string{"", "md", "sarif", "json"}, f.format) {
				return fmt.Errorf("%q is not a format of a review; use md, sarif or json", f.format)
			}
			f.format, err = c.printedFormat(f.format)
			return err
		},
	}
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		reports, err := c.reviewAll(ctx, at, args, f)
		if err != nil {
			return err
		}
		var text strings.Builder
		if err := review.Render(&text, f.format, reports); err != nil {
			return err
		}
		c.Document(text.String())
		return f.verdict(reports)
	})
	cmd.Flags().StringVar(&f.format, "format", "", "`FORMAT`: md, sarif or json (default md)")
	f.failOn.flag(cmd, "critical")
	cmd.Flags().BoolVar(&f.failOnIncomplete, "fail-on-incomplete", false, "exit with 1 if some part of a skill was not assessed")
	cmd.Flags().StringVar(&f.model, "model", "", "also send a redacted copy of each skill to `PROVIDER/NAME`, and report its opinion")
	return cmd
}

func (c *cli) reviewAll(ctx context.Context, at service.Service, targets []string, f reviewFlags) (reports []review.Report, err error) {
	consult := func(service.Service, *library.Skill, *review.Report) error { return nil }
	if f.model != "" {
		client, settings, err := app.Reviewer(c.home.Options, f.model)
		if err != nil {
			return nil, err
		}
		consult = func(by service.Service, s *library.Skill, report *review.Report) error {
			if report.Revision == "" {
				return nil // there is nothing to send, and the report says why
			}
			if by != nil && !isLocal(by) {
				return service.Unsupported("a second opinion", "name the skill's folder here, or "+service.OnTheServer)
			}
			b, err := s.Read()
			if err != nil {
				return err
			}
			return review.SecondOpinion(ctx, client, settings, b, report)
		}
	}
	err = c.eachTarget(ctx, at, targets, func(by service.Service, s *library.Skill) (err error) {
		var report review.Report
		if by == nil {
			report = s.Review()
		} else if report, err = service.ReviewSkill.Call(ctx, by, service.SkillRef{Skill: s.ID}); err != nil {
			return err
		}
		reports = append(reports, report)
		return consult(by, s, &reports[len(reports)-1])
	})
	return reports, err
}

func (f *reviewFlags) verdict(reports []review.Report) error {
	failed, incomplete := 0, 0
	for _, r := range reports {
		if f.failOn != never && r.Fails(scan.Severity(f.failOn)) {
			failed++
		}
		if r.Incomplete() {
			incomplete++
		}
	}
	switch {
	case failed > 0:
		return fault.New("review_failed", "%d of %s failed the review at %s", failed, format.Count(len(reports), "skill"), f.failOn).WithHint("the report gives a remedy for each finding")
	case incomplete > 0 && f.failOnIncomplete:
		return fault.New("review_incomplete", "%d of %s could not be assessed in full", incomplete, format.Count(len(reports), "skill")).WithHint("the report says what was left out")
	}
	return nil
}
