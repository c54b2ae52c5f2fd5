package runner

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/secret"
)

// Triage is one operator's work on the findings of a run, at work or finished. The latest word holds, and a repeat adds nothing.
type Triage struct {
	runner     *Runner
	run, actor string
	words      []func(signer string) event.Amendment
}

// Triage returns that of an actor.
func (a *Runner) Triage(run, actor string) Triage { return Triage{runner: a, run: run, actor: actor} }

func (t *Triage) say(word func(by event.Amender) event.Amendment) {
	actor := t.actor
	t.words = append(t.words, func(signer string) event.Amendment { return word(event.Amender{Actor: actor, Signer: signer}) })
}

// do records what decide says of the named findings, or with an error none of it. It returns the run as it then stands.
func (t *Triage) do(ctx context.Context, ids []string, decide func(*audit.Run, []audit.Finding) error) (*audit.Run, error) {
	run, err := t.runner.Look(ctx, t.run)
	if err != nil {
		return nil, err
	}
	named, err := run.Named(ids)
	if err == nil {
		err = decide(run, named)
	}
	if err != nil || len(t.words) == 0 {
		return run, err
	}
	o, err := t.runner.Orchestrator("", secret.Set{})
	if err == nil {
		err = o.Triage(ctx, t.run, t.words)
	}
	if err != nil {
		return nil, err
	}
	t.runner.StampSoon(t.run)
	return t.runner.Look(ctx, t.run)
}

const maxNote = 2000

// Judge gives findings a status.
func (t Triage) Judge(ctx context.Context, ids []string, status, note string) (*audit.Run, error) {
	if n := utf8.RuneCountInString(note); n > maxNote {
		return nil, fault.New("note_too_long", "the note has %d characters", n).WithHint("keep it to %d", maxNote)
	} else if !slices.Contains([]string{finding.Confirmed, finding.Dismissed, finding.Accepted, finding.Open}, status) {
		return nil, fault.New("usage", "%.40q is no judgement", status).WithHint("give confirmed, dismissed, accepted or open; only a retest finds a flaw fixed")
	}
	note = strings.TrimSpace(note)
	return t.do(ctx, ids, func(_ *audit.Run, named []audit.Finding) error {
		for _, f := range named {
			if pin := f.Pin(); f.Status != status || f.Note != note || f.Actor != t.actor {
				t.say(func(by event.Amender) event.Amendment {
					return event.FindingJudged{FindingID: f.ID, Status: status, Note: note, Actor: by.Actor, Title: pin.Title, Place: pin.Place, Signer: by.Signer}
				})
			}
		}
		return nil
	})
}

// Rewording has the words of a finding that are to change.
type Rewording struct {
	Title    *string `json:"title,omitempty"`
	Severity *string `json:"severity,omitempty" jsonschema_description:"Without it, a new vector decides."`
	CVSS     *string `json:"cvss,omitempty" jsonschema_description:"A vector of version 3.1 or 4.0."`
	Place    *string `json:"place,omitempty"`
	CWE      *string `json:"cwe,omitempty"`
	OWASP    *string `json:"owasp,omitempty"`
	Detail   *string `json:"detail,omitempty"`
	Impact   *string `json:"impact,omitempty"`
	Steps    *string `json:"steps,omitempty"`
	Remedy   *string `json:"remedy,omitempty"`
}

func (r Rewording) of(w event.Wording) (event.Wording, error) {
	if r == (Rewording{}) {
		return w, fault.New("usage", "nothing is said of the finding").WithOption("give its words with {} and the like", "title")
	} else if r.CVSS != nil && *r.CVSS != "" && *r.CVSS != w.CVSS {
		w.Severity = ""
	}
	replace(map[*string]*string{
		&w.Title: r.Title, &w.Severity: r.Severity, &w.CVSS: r.CVSS, &w.Place: r.Place, &w.CWE: r.CWE,
		&w.OWASP: r.OWASP, &w.Detail: r.Detail, &w.Impact: r.Impact, &w.Steps: r.Steps, &w.Remedy: r.Remedy,
	})
	for _, part := range [][2]string{{"title", w.Title}, {"severity", w.Severity + w.CVSS}, {"place", w.Place}} {
		if strings.TrimSpace(part[1]) == "" {
			return w, fault.New("usage", "a finding needs a %s", part[0]).WithOption("give it with {}", part[0])
		}
	}
	w, err := finding.Tidy(w)
	if fault.Code(err) == "tool_arguments_invalid" {
		f := fault.From(err)
		err = fault.New("usage", "%s", strings.Replace(f.Message, "argument ", "the ", 1)).WithHint("%s", f.Hint)
	}
	return w, err
}

func replace(fields map[*string]*string) {
	for field, now := range fields {
		*field = *cmp.Or(now, field)
	}
}

// Edit changes the words of findings. What an agent wrote stays in the record.
func (t Triage) Edit(ctx context.Context, ids []string, change Rewording) (*audit.Run, error) {
	return t.do(ctx, ids, func(_ *audit.Run, named []audit.Finding) error {
		for _, f := range named {
			if now, err := change.of(f.Wording); err != nil {
				return err
			} else if now != f.Wording {
				t.say(func(by event.Amender) event.Amendment {
					return event.FindingEdited{Pin: f.Pin(), Now: now, Amender: by}
				})
			}
		}
		return nil
	})
}

// Add records a person's own finding, and returns it.
func (t Triage) Add(ctx context.Context, words Rewording) (*audit.Finding, error) {
	w, err := words.of(event.Wording{})
	if err != nil {
		return nil, err
	}
	pin := event.Pin{Title: w.Title, Place: w.Place}
	same := func(f audit.Finding) bool {
		pin.FindingID = f.ID
		return f.Added && f.Pin() == pin && f.Detail == w.Detail && f.Severity == w.Severity
	}
	run, err := t.do(ctx, nil, func(run *audit.Run, _ []audit.Finding) error {
		if !slices.ContainsFunc(run.Findings, same) {
			t.say(func(by event.Amender) event.Amendment { return event.FindingAdded{Wording: w, Amender: by} })
		}
		return nil
	})
	if err != nil {
		return nil, err
	} else if i := slices.IndexFunc(run.Findings, same); i >= 0 {
		return &run.Findings[i], nil
	}
	return run.Finding(finding.ID(strconv.Itoa(run.LastFinding))) // a secret in it was masked
}

// Merge puts findings under the first of them.
func (t Triage) Merge(ctx context.Context, ids []string) (*audit.Run, error) {
	return t.do(ctx, ids, func(_ *audit.Run, named []audit.Finding) error {
		if len(named) < 2 {
			return fault.New("usage", "a merge needs two different findings").WithHint("name the one that is to stay, and then the others")
		}
		into := named[0]
		if into.Into != "" {
			return fault.New("finding_merged", "%s stands under %s", into.ID, into.Into).WithHint("merge into that one, or split it off first")
		}
		for _, f := range named[1:] {
			if f.Stands() && !into.Stands() {
				return fault.New("finding_merged", "%s is %s, which would hide %s", into.ID, into.Status, f.ID).WithHint("reopen it first, or judge the other")
			} else if f.Into != into.ID {
				t.say(func(by event.Amender) event.Amendment {
					return event.FindingMerged{Pin: f.Pin(), Into: into.ID, Amender: by}
				})
			}
		}
		return nil
	})
}

// Split makes each finding stand alone: it leaves the one that it is under, and those under it leave it.
func (t Triage) Split(ctx context.Context, ids []string) (*audit.Run, error) {
	return t.do(ctx, ids, func(_ *audit.Run, named []audit.Finding) error {
		for _, f := range named {
			for _, one := range append(f.Merged, f) {
				if one.Into != "" {
					t.say(func(by event.Amender) event.Amendment { return event.FindingMerged{Pin: one.Pin(), Amender: by} })
				}
			}
		}
		return nil
	})
}

// Cover has the parts of a report's first page that are to change.
type Cover struct {
	Project *string `json:"project,omitempty"`
	Title   *string `json:"title,omitempty"`
	Client  *string `json:"client,omitempty"`
	Summary *string `json:"summary,omitempty" jsonschema_description:"Empty gives the agents' summary back."`
}

// EditCover changes those.
func (t Triage) EditCover(ctx context.Context, c Cover) (*audit.Run, error) {
	return t.do(ctx, nil, func(run *audit.Run, _ []audit.Finding) (err error) {
		if c == (Cover{}) {
			return fault.New("usage", "nothing is to change").WithOption("give the words with {} and the like", "summary")
		}
		now := event.ReportEdited{Heading: run.Heading, Summary: run.Summary}
		replace(map[*string]*string{&now.Project: c.Project, &now.Title: c.Title, &now.Client: c.Client, &now.Summary: c.Summary})
		if now.Summary = strings.TrimSpace(now.Summary); utf8.RuneCountInString(now.Summary) > finding.MaxSummary {
			return fault.New("usage", "the summary has more than %d characters", finding.MaxSummary)
		}
		if now.Heading, err = engagement.TidyHeading(now.Heading); now.Heading != run.Heading || now.Summary != run.Summary {
			t.say(func(by event.Amender) event.Amendment { now.Amender = by; return now })
		}
		return err
	})
}
