// Package compare puts two runs side by side, from their records alone.
package compare

import (
	"context"
	"slices"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/coverage"
	"github.com/remit/remit/manifest"
)

// Comparison has the first run's side first.
type Comparison struct {
	Sides [2]Side `json:"sides"`
	// Pairs are the agents that did the same job: a fork and what it came from, or else those of one name, in order.
	Pairs []Pair `json:"pairs"`
}

// Side is a run or, beside its fork, one delegation of it.
type Side struct {
	Run        string       `json:"run"`
	Delegation string       `json:"delegation,omitempty"`
	Status     audit.Status `json:"status"`
	Scripted   bool         `json:"scripted,omitempty"`
	Models     []string     `json:"models"`
	Skills     []string     `json:"loadedSkills"`
	Findings   []Finding    `json:"findings"`
	Coverage   string       `json:"coverage"`
	// OnlyRead are the files that it read, and the other did not.
	OnlyRead []string    `json:"onlyRead"`
	Usage    audit.Usage `json:"usage"`
	WorkedMS int64       `json:"workedMs"`
	// Inherited counts the requests that a fork took from its parent, which are not in its usage or its time.
	Inherited int    `json:"inheritedRequests,omitempty"`
	Result    string `json:"result"`
}

// Finding is one, and whether the other side has its fingerprint.
type Finding struct {
	ID string `json:"id"`
	event.Claim
	Shared bool `json:"shared"`
}

// Pair is two sessions. One name is "" if that run has no match.
type Pair struct {
	Agent string    `json:"agentId"`
	Names [2]string `json:"names"`
	// Snapshot has the task, each part of the profile, and each file of a skill, where they differ.
	Snapshot []manifest.FileDrift `json:"snapshot"`
	Parting  *Parting             `json:"parting,omitempty"`
}

// Parting is the first step at which two sessions differ.
type Parting struct {
	Request int `json:"request"` // from 1
	// In is "reply" if the models did other things, and "result" if the same calls gave other results.
	In    string    `json:"in"`
	Texts [2]string `json:"texts"`
	Seqs  [2]uint64 `json:"seqs"` // 0 where a session had ended
}

type read struct {
	*audit.Run
	fetch    event.Fetch
	steps    map[string][]step // by session
	requests map[string]int    // likewise
	events   []decoded         // that coverage needs
	only     *audit.Delegation
}

type decoded struct {
	event.Event
	data event.Data
}

// Runs compares two records. One that is damaged gives an error.
func Runs(ctx context.Context, first, second audit.Record) (*Comparison, error) {
	var both [2]*read
	for i, record := range []audit.Record{first, second} {
		record = audit.Public(record, false)
		r := &read{steps: map[string][]step{}, requests: map[string]int{}, fetch: func(digest string) ([]byte, error) { return record.Object(ctx, digest) }}
		var err error
		if r.Run, _, err = audit.Examine(ctx, record, r.take); err != nil {
			return nil, err
		}
		both[i] = r
	}
	for i, r := range both {
		if other := both[1-i]; r.Fork != nil && r.Fork.Run == other.ID {
			other.only, _ = other.Delegation(r.Fork.Delegation) // an imported fork may name any
		}
	}
	c := &Comparison{Pairs: []Pair{}}
	var files [2][]string
	var found [2][]audit.Finding
	for i, r := range both {
		covered, err := r.coverage()
		if err != nil {
			return nil, err
		}
		c.Sides[i], files[i] = r.side(covered), slices.Sorted(slices.Values(slices.Concat(covered.Read, covered.Partly)))
		found[i] = slices.DeleteFunc(slices.Clone(r.Findings), func(f audit.Finding) bool {
			return r.only != nil && !f.From(r.only.ID) || r.Fork != nil && f.Origin != ""
		})
	}
	for i := range both {
		c.Sides[i].OnlyRead = slices.DeleteFunc(append([]string{}, files[i]...), func(path string) bool { _, has := slices.BinarySearch(files[1-i], path); return has })
		others := map[string]int{}
		for _, f := range found[1-i] {
			others[f.Fingerprint]++
		}
		for _, f := range found[i] {
			others[f.Fingerprint]--
			c.Sides[i].Findings = append(c.Sides[i].Findings, Finding{f.ID, f.Claim, others[f.Fingerprint] >= 0})
		}
	}
	for _, match := range matches(both[0].agents(), both[1].agents()) {
		pair, err := pairOf(both, match)
		if err != nil {
			return nil, err
		}
		c.Pairs = append(c.Pairs, pair)
	}
	return c, nil
}

func (r *read) coverage() (coverage.Coverage, error) {
	fold := coverage.New(r.fetch)
	for _, e := range r.events {
		if r.only == nil || e.Session == r.ID || e.Session == r.only.SessionID {
			fold.Take(e.Event, e.data)
		}
	}
	return fold.Coverage()
}

func (r *read) agents() []audit.Delegation {
	if r.only != nil {
		return []audit.Delegation{*r.only}
	} else if r.Root == nil {
		return r.Delegations
	}
	root := audit.Delegation{ID: "root", AgentID: "root", Task: r.Objective, Activity: *r.Root}
	if started, is := r.events[0].data.(event.RunStarted); is {
		root.Snapshot.Profile = started.RootProfile
	}
	return append([]audit.Delegation{root}, r.Delegations...)
}

func (r *read) side(covered coverage.Coverage) Side {
	s := Side{Run: r.ID, Status: r.Status, Scripted: r.Scripted, Models: []string{}, Skills: []string{}, Findings: []Finding{}, Coverage: covered.Sum(), Usage: r.Usage, WorkedMS: r.WorkedMS, Result: r.Result}
	if d := r.only; d != nil {
		s.Delegation, s.Status, s.Usage, s.WorkedMS, s.Result = d.ID, d.Status, d.Usage, d.WorkedMS, d.Result
	} else if r.Fork != nil && len(r.Delegations) > 0 {
		s.Inherited, s.WorkedMS = r.Fork.At-1, r.Delegations[0].WorkedMS
	}
	for _, d := range r.agents() {
		if s.Skills = append(s.Skills, d.LoadedSkills...); d.Model != "" {
			s.Models = append(s.Models, unscripted(d.Model))
		}
	}
	slices.Sort(s.Skills)
	slices.Sort(s.Models)
	s.Skills, s.Models = slices.Compact(s.Skills), slices.Compact(s.Models)
	return s
}

// matches pairs the agents of one name in order, and two that are alone whatever their names.
func matches(first, second []audit.Delegation) (all [][2]audit.Delegation) {
	if len(first) == 1 && len(second) == 1 {
		return [][2]audit.Delegation{{first[0], second[0]}}
	}
	second = slices.Clone(second)
	for _, d := range first {
		match := [2]audit.Delegation{d}
		if i := slices.IndexFunc(second, func(o audit.Delegation) bool { return o.AgentID == d.AgentID }); i >= 0 {
			match[1] = second[i]
			second = slices.Delete(second, i, i+1)
		}
		all = append(all, match)
	}
	for _, d := range second {
		all = append(all, [2]audit.Delegation{{}, d})
	}
	return all
}
