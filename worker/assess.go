package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/run/coverage"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/tool"
)

// The tools of an agent that reviews findings.

type listArguments struct {
	IDs    []string `json:"ids"`
	Offset int      `json:"offset"`
}

const findingsOnPage = 100

func (f findings) list(ctx context.Context, _ tool.Call, args listArguments) (tool.Result, error) {
	var all []finding.Finding
	if err := f.shared.book.current(ctx, func() error { all = f.shared.book.findings.List(); return nil }); err != nil {
		return tool.Result{}, err
	}
	var text strings.Builder
	for i, id := range args.IDs {
		one := finding.Find(all, id)
		if one == nil {
			return tool.Failure(noFinding(id)), nil
		} else if text.Len() > maxResultChars {
			text.WriteString("[cut: ask again for " + strings.Join(args.IDs[i:], ", ") + "]")
			break
		}
		text.WriteString(one.Text() + "\n\n")
	}
	if len(args.IDs) > 0 {
		return tool.Result{Text: strings.TrimSpace(text.String())}, nil
	}
	start := min(max(args.Offset, 0), len(all))
	fmt.Fprintf(&text, "The run has %s.\n", format.Count(len(all), "finding"))
	for _, one := range all[start:min(len(all), start+findingsOnPage)] {
		text.WriteString(one.Line() + "\n")
	}
	if len(all) > start+findingsOnPage {
		fmt.Fprintf(&text, "[cut: go on with offset %d]", start+findingsOnPage)
		return tool.Result{Text: text.String()}, nil
	}
	log := f.pool.Log
	fold := coverage.New(log.Fetch(ctx))
	if _, err := log.Scan(ctx, f.work.Run, 0, func(c eventlog.Commit) error { return c.Decode(coverage.Concerns, log.Fetch(ctx), fold.Take) }); err != nil {
		return tool.Result{}, err
	}
	covered, err := fold.Coverage()
	return tool.Result{Text: text.String() + "\n" + covered.Brief("")}, err
}

func noFinding(id string) error {
	return fault.New("finding_not_found", "the run has no finding %.40q", id).WithHint("findings lists them")
}

type assessArguments struct {
	ID          string   `json:"id"`
	Verdict     string   `json:"verdict"`
	Reason      string   `json:"reason"`
	Cite        []string `json:"cite"`
	Severity    string   `json:"severity"`
	DuplicateOf string   `json:"duplicate_of"`
}

func (f findings) assess(ctx context.Context, call tool.Call, args assessArguments) (tool.Result, error) {
	return f.once(ctx, call, func(int) (_ event.Data, err error) {
		d := event.FindingAssessed{
			FindingID: finding.ID(args.ID), Verdict: strings.ToLower(strings.TrimSpace(args.Verdict)), Reason: strings.TrimSpace(args.Reason),
			DuplicateOf: finding.ID(args.DuplicateOf), Call: call.Seq,
		}
		if args.Severity != "" {
			d.Severity, err = finding.Severity(args.Severity)
		}
		if !slices.Contains([]string{finding.Holds, finding.Refuted, finding.Unsure, finding.Fixed}, d.Verdict) || d.Reason == "" {
			return nil, tool.Invalid(`give a "reason", and a "verdict" of holds, refuted, unsure or fixed`)
		} else if err := cmp.Or(err, finding.Bounded("reason", d.Reason, 2000)); err != nil {
			return nil, err
		}
		b := f.shared.book
		b.mu.Lock()
		entry, other, earlierTree := b.findings.Entry(d.FindingID), b.findings.Entry(d.DuplicateOf), b.findings.EarlierTree
		about := cmp.Or(entry, &finding.Entry{}).Finding
		b.mu.Unlock()
		if entry == nil {
			return nil, noFinding(args.ID)
		} else if d.DuplicateOf != "" && (other == nil || other == entry) {
			return nil, noFinding(args.DuplicateOf)
		}
		// Its place is not cited, since the lines may have moved.
		if d.Evidence, err = f.citer(ctx, event.Wording{Claim: event.Claim{CWE: about.CWE}}).gather(args.Cite, ""); err != nil {
			return nil, err
		}
		return d, fresh(d, about.Retest != "", about.Place, earlierTree != "" && earlierTree == f.shared.opening().Workspace.Tree)
	})
}

// fresh refuses a retest's verdict that rests on nothing new.
func fresh(d event.FindingAssessed, retested bool, place string, sameFiles bool) error {
	at, requested := finding.Locate(place), slices.ContainsFunc(d.Evidence, func(e event.Evidence) bool { return e.Kind == event.InRequest })
	missing := func(what string) error {
		return fault.New("evidence_missing", "%s", what).WithHint(`point at it with "cite", or say unsure`)
	}
	switch {
	case d.Verdict == finding.Fixed && !retested:
		return tool.Invalid("only a finding of an earlier run can be fixed").WithHint("say refuted if it is no flaw")
	case !retested || d.Verdict == finding.Unsure:
		return nil
	case len(d.Evidence) == 0:
		return missing("a retest's verdict needs evidence from now")
	case d.Verdict == finding.Fixed && at.Path != "" && !requested:
		return missing("a flaw of a running target is fixed only if a request shows that")
	case d.Verdict == finding.Fixed && at.Line > 0 && sameFiles && !requested:
		return fault.New("evidence_missing", "no file has changed since the flaw was found, so it cannot have been fixed").WithHint("say holds, refuted or unsure")
	}
	return nil
}

func writeSummary(_ context.Context, _ tool.Call, args event.ReportDrafted) (tool.Result, error) {
	if args.Summary = strings.TrimSpace(args.Summary); args.Summary == "" {
		return tool.Failure(tool.Invalid(`argument "summary" is required`)), nil
	} else if err := finding.Bounded("summary", args.Summary, finding.MaxSummary); err != nil {
		return tool.Failure(err), nil
	}
	return tool.Result{Text: "Saved. It opens the report, unless an operator rewrites it.", Events: []event.Data{args}}, nil
}
