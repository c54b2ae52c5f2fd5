package worker

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/worker/internal/hosttool"
)

// maxFindings bounds the reports of one session.
const maxFindings = 200

// findings are a turn's tools for them. Those that record are Resumable: what they point at is then stored, and they find their own earlier work.
type findings struct {
	*turn
	host hosttool.Host
}

func (f findings) tools() []tool.Tool {
	return []tool.Tool{
		tool.New(tool.ReportFinding, tool.Resumable, f.report), tool.New(tool.NoteCoverage, tool.None, noteCoverage),
		tool.New(tool.Findings, tool.Resumable, f.list), tool.New(tool.AssessFinding, tool.Resumable, f.assess), tool.New(tool.WriteSummary, tool.None, writeSummary),
	}
}

type findingArguments struct {
	Title    string   `json:"title"`
	Severity string   `json:"severity"`
	Place    string   `json:"place"`
	Cite     []string `json:"cite"`
	Detail   string   `json:"detail"`
	Impact   string   `json:"impact"`
	Steps    []string `json:"steps"`
	Remedy   string   `json:"remedy"`
	CWE      string   `json:"cwe"`
	OWASP    string   `json:"owasp"`
	CVSS     string   `json:"cvss"`
	Evidence string   `json:"evidence"` // a quote
}

func (f findings) report(ctx context.Context, call tool.Call, args findingArguments) (tool.Result, error) {
	return f.once(ctx, call, func(reports int) (event.Data, error) {
		w, err := finding.Tidy(event.Wording{
			Claim:  event.Claim{Title: args.Title, Severity: args.Severity, Place: args.Place, CWE: args.CWE, Remedy: args.Remedy},
			Detail: args.Detail, Particulars: event.Particulars{Impact: args.Impact, Steps: numbered(args.Steps), CVSS: args.CVSS, OWASP: args.OWASP},
		})
		switch {
		case err != nil:
			return nil, err
		case w.Remedy == "":
			return nil, tool.Invalid(`argument "remedy" is required`)
		case reports >= maxFindings:
			return nil, fault.New("finding_limit_exceeded", "you have reported %d findings, which is the most", reports).WithHint("sum up the rest in your final reply")
		}
		c := f.citer(ctx, w)
		evidence, err := c.gather(args.Cite, f.vault.Conceal(args.Evidence))
		if err == nil && len(evidence) == 0 {
			err = c.nothingCited()
		}
		return event.FindingReported{
			Claim: w.Claim, Detail: w.Detail, Particulars: w.Particulars, Fingerprint: finding.Fingerprint(w, evidence), Call: call.Seq, Evidence: evidence,
		}, err
	})
}

var stepNumber = regexp.MustCompile(`^\s*\d+[.)]\s+`)

func numbered(steps []string) string {
	if len(steps) == 1 {
		return steps[0]
	}
	var text strings.Builder
	for i, step := range steps {
		fmt.Fprintf(&text, "%d. %s\n", i+1, stepNumber.ReplaceAllString(step, ""))
	}
	return text.String()
}

// unreadable is trouble with the log, which stops the session. Any other error is for the model.
type unreadable struct{ error }

// once stores what build returns, unless the call has done so before, and answers from the log.
func (f findings) once(ctx context.Context, call tool.Call, build func(reports int) (event.Data, error)) (result tool.Result, err error) {
	b, reports := f.shared.book, 0
	answer := func() error {
		s := b.of(f.work.Session)
		if reports = s.reports; s.calls[call.Seq].data != nil {
			result.Text = receipt(b.findings.Entry(s.calls[call.Seq].id), s.calls[call.Seq].data)
		}
		return nil
	}
	if err := b.current(ctx, answer); err != nil || result.Text != "" {
		return result, err
	}
	data, err := build(reports)
	if trouble, is := err.(unreadable); is { //nolint:errorlint // it is never wrapped
		return result, trouble.error
	} else if err != nil {
		return tool.Failure(err), context.Cause(ctx)
	}
	if _, err := call.Append(data); err != nil {
		return result, err
	}
	err = b.current(ctx, answer)
	return result, err
}

// receipt shows the agent each file's lines, so that it sees if they are not those that it meant.
func receipt(about *finding.Entry, data event.Data) string {
	text, cited := "Your verdict on "+about.ID+" is recorded.", []event.Evidence(nil)
	switch d := data.(type) {
	case event.FindingAssessed:
		cited = d.Evidence
	case event.FindingReported:
		if text, cited = "Recorded as "+about.ID+".", d.Evidence; about.Score != nil {
			text += fmt.Sprintf(" Its CVSS score is %.1f, which is %s.", *about.Score, finding.Rating(*about.Score))
		}
		if len(about.Duplicates) > 0 {
			text += " It may repeat " + strings.Join(about.Duplicates, " or ") + "; an operator decides that."
		}
	}
	for _, e := range finding.Attributed(cited, "", event.Event{}) {
		switch e.Kind {
		case event.InFile:
			text += "\nEvidence: " + e.Label() + "\n" + e.Quote
		case event.InRequest:
			text += "\nEvidence: " + e.Label() + ", " + e.Quote
		default:
			text += "\nEvidence: a result of " + e.Tool + "\n" + shorten(e.Quote, 300)
		}
	}
	return text
}

type coverageArguments struct {
	Checked []string `json:"checked"`
	Skipped []string `json:"skipped"`
	Leads   []string `json:"leads"`
}

const maxCoverageNotes, maxNoteChars = 100, 1000

func noteCoverage(_ context.Context, _ tool.Call, args coverageArguments) (result tool.Result, _ error) {
	for i, lines := range [][]string{args.Checked, args.Skipped, args.Leads} {
		for _, line := range lines {
			if err := finding.Bounded("line", line, maxNoteChars); err != nil {
				return tool.Failure(err), nil
			} else if line = strings.TrimSpace(line); line != "" {
				result.Events = append(result.Events, event.CoverageNoted{Status: []string{"checked", "skipped", "lead"}[i], What: line})
			}
		}
	}
	if n := len(result.Events); n == 0 || n > maxCoverageNotes {
		return tool.Failure(tool.Invalid("give from 1 to %d lines", maxCoverageNotes)), nil
	}
	result.Text = "Noted."
	return result, nil
}
