package egress

import (
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // a zone must mean the same on a machine with no database of them

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

type window struct {
	event.Window
	zone       *time.Location
	start, end int // minutes of the day; equal for all of it
}

func parseWindow(w event.Window) (window, error) {
	out := window{Window: w}
	var err error
	if out.zone, err = Zone(w.Zone); err != nil || w.Hours == "" {
		return out, err
	}
	var h1, m1, h2, m2 int
	if _, err := fmt.Sscanf(w.Hours, "%d:%d-%d:%d", &h1, &m1, &h2, &m2); err != nil {
		return out, fault.New("scope_invalid", "the hours %q cannot be read", w.Hours)
	}
	out.start, out.end = h1*60+m1, h2*60+m2
	return out, nil
}

// Zone reads a zone's name, such as Europe/Berlin, or an offset, such as +02:00. "" is UTC.
func Zone(name string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fault.New("scope_invalid", "there is no time zone %q", name).WithHint(`write it like Europe/Berlin, UTC or "+02:00"`)
	}
	return zone, nil
}

func (w window) open(now time.Time) bool {
	if now.Before(w.From) || (!w.Until.IsZero() && !now.Before(w.Until)) {
		return false
	}
	local := now.In(w.zone)
	minute, day := local.Hour()*60+local.Minute(), local.Weekday()
	switch {
	case w.start < w.end && (minute < w.start || minute >= w.end):
		return false
	case w.start > w.end && minute < w.end:
		day = (day + 6) % 7 // the night that began yesterday
	case w.start > w.end && minute < w.start:
		return false
	}
	return len(w.Days) == 0 || slices.Contains(w.Days, day.String()[:3])
}
