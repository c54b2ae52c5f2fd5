package engagement

import (
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress"
)

// Narrowing reads what an operator takes from a scope. until is a date and time
// in the scope's zone, a length of time from now, or "now".
func Narrowing(of *event.Scope, deny []string, until, perSecond string, now time.Time) (n event.ScopeNarrowed, err error) {
	for _, typed := range deny {
		entry, err := egress.Denied(typed)
		if err != nil {
			return n, err
		}
		n.Deny = append(n.Deny, entry)
	}
	if perSecond != "" {
		if err := (*rate)(&n.Rate).UnmarshalText([]byte(perSecond)); err != nil {
			return n, fault.New("scope_invalid", "the rate %v", err).WithHint("%s", fault.From(err).Hint)
		}
	}
	if wait, ok := yamlfile.ParseDuration(until); ok || strings.EqualFold(until, "now") {
		n.Until = now.Add(wait).UTC().Truncate(time.Millisecond)
	} else if zone, _ := egress.Zone(of.Window.Zone); of.Window.Zone != "" {
		n.Until, err = moment(until, zone, true)
	} else if n.Until, err = moment(until, nil, true); err != nil {
		err = fault.From(err).WithHint("write it like 30m, now or 2027-03-04T18:00+01:00")
	}
	if !n.Until.IsZero() && n.Until.Before(now) { // the record must not say that earlier connections were outside it
		n.Until = now.UTC().Truncate(time.Millisecond)
	}
	switch narrowed := of.Narrowed(n); {
	case err != nil:
	case len(deny) == 0 && until+perSecond == "":
		err = fault.New("usage", "nothing is taken from the scope").WithHint("give an entry to deny, an earlier end or a lower rate")
	case (n.Rate > 0 && narrowed.Rate != n.Rate) || (!n.Until.IsZero() && !narrowed.Window.Until.Equal(n.Until)):
		err = fault.New("scope_invalid", "a scope can only be narrowed").WithHint("for a later end or a higher rate, start a new run")
	}
	return n, err
}

// IdleEntries warns of each that excludes nothing which the scope allows, as one with a mistyped port does.
func IdleEntries(of *event.Scope, deny []string) (warnings []*fault.Error) {
	for _, entry := range deny {
		if !egress.Overlaps(entry, of.Allow) {
			warnings = append(warnings, fault.New("scope_unchanged", "%s takes nothing from the scope, which allows %.300s", entry, strings.Join(of.Allow, ", ")).
				WithHint("check its host and its port"))
		}
	}
	return warnings
}
