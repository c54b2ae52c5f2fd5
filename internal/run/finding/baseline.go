package finding

import (
	"cmp"
	"slices"
)

// What a finding is beside a baseline.
const (
	New   = "new"
	Known = "known"
)

// Mark says of each finding whether a baseline has it, at the same or a higher severity.
// One of the baseline stands for one finding, so a second flaw of the same look is new.
func Mark(all, baseline []Finding) {
	ranks := map[string][]int{}
	var take func([]Finding)
	take = func(some []Finding) {
		for _, f := range some {
			if take(f.Merged); f.Status != Fixed {
				key := cmp.Or(f.Fingerprint, Fingerprint(f.Wording, nil))
				ranks[key] = append(ranks[key], Rank(f.Severity))
			}
		}
	}
	take(baseline)
	known := func(f Finding) bool {
		for _, key := range []string{f.Fingerprint, Fingerprint(f.Wording, nil)} { // the second for a baseline that did not quote the line
			if has := ranks[key]; len(has) > 0 && slices.Min(has) <= Rank(f.Severity) {
				i := slices.Index(has, slices.Min(has))
				ranks[key] = slices.Delete(has, i, i+1)
				return true
			}
		}
		return false
	}
	for i, f := range all { // the most severe come first, and take the most severe
		if all[i].Baseline = New; known(f) {
			all[i].Baseline = Known
		}
	}
}
