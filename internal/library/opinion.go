package library

import (
	"context"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill/review"
	"github.com/remit/remit/internal/skill/scan"
)

// consult gets the opinion that was asked for, and fails if that holds the skill harmful.
// It does not hold the library's lock, and asks nothing about a skill that would be refused anyway.
func (l *Library) consult(ctx context.Context, v *vetted, opts InstallOptions) (*review.Opinion, error) {
	if opts.Consult == nil {
		return nil, nil
	}
	c, err := l.Load(ctx)
	if err != nil {
		return nil, err
	}
	if _, _, err := l.admit(c, *v, opts); err != nil {
		return nil, err
	}
	b, err := v.Read()
	if err != nil {
		return nil, err
	}
	var report review.Report
	if err := opts.Consult(ctx, b, &report); err != nil {
		return nil, err
	} else if report.Opinion == nil {
		return nil, fault.New("review_incomplete", "%q is not installed, for want of %s", v.Name, strings.Join(report.NotAssessed, "; ")).
			WithOption("ask again, ask another model, or install without {}", "opinion")
	}
	v.scan.Incomplete = append(v.scan.Incomplete, report.NotAssessed...)
	grave := slices.DeleteFunc(report.Opinion.Findings(), func(f scan.Finding) bool { return !f.Severity.AtLeast(scan.High) })
	if len(grave) == 0 || slices.Contains(opts.Waive, v.Revision) {
		return report.Opinion, nil
	}
	return nil, fault.New(codeBlocked, "%s judges %q harmful: %s%w", report.Opinion.Model, v.Name, report.Opinion.Summary, blocking(v.Name, grave)).
		WithOption("a model can be wrong: install it without asking for an opinion, or as an admin accept this one revision with {}", "waive", v.Revision)
}
