package engagement

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress"
)

type window struct {
	From, Until, Zone, Hours yamlfile.Located[string]
	Days                     list[yamlfile.Located[string]]
}

func (w window) event(file string, line int) (out event.Window, err error) {
	var zone *time.Location
	if w.Zone.Value != "" {
		if zone, err = zoneNamed(w.Zone.Value); err != nil {
			return out, at(file, w.Zone.Line, err)
		}
		out.Zone = zone.String()
	} else if w.Hours.Value != "" || len(w.Days) > 0 {
		return out, at(file, line, errNoZone)
	}
	if out.From, err = moment(w.From.Value, zone, false); err != nil {
		return out, at(file, w.From.Line, err)
	}
	if out.Until, err = moment(w.Until.Value, zone, true); err != nil {
		return out, at(file, w.Until.Line, err)
	}
	if !out.Until.IsZero() && !out.Until.After(out.From) {
		return out, at(file, w.Until.Line, fault.New("scope_invalid", "the window ends before it begins"))
	}
	for _, typed := range w.Days {
		named, err := days(typed.Value)
		if err != nil {
			return out, at(file, typed.Line, err)
		}
		out.Days = append(out.Days, named...)
	}
	out.Hours, err = hours(w.Hours.Value)
	return out, at(file, w.Hours.Line, err)
}

var errNoZone = fault.New("scope_invalid", "the window does not say whose time it is in").WithHint(`add "zone", such as Europe/Berlin or UTC`)

// No layout has day and month both as numbers in front. yearFirst turns those round.
var (
	dates   = []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2-Jan-2006", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
	clocks  = []string{"15:04:05", "15:04", "3:04PM", "3:04 PM", "3PM", "3 PM"}
	offsets = []string{"Z07:00", " Z07:00", "Z0700", " Z0700"}
	isoT    = regexp.MustCompile(`(\d)T(\d)`)
	ordinal = regexp.MustCompile(`\b(\d{1,2})(?:ST|ND|RD|TH|\.) `)
	numeric = regexp.MustCompile(`^(\d{1,2})[./ -](\d{1,2})[./ -](\d{4})\b`)
)

// yearFirst rewrites 25.03.2027 or 3/25/2027, where only one of the two numbers can be the month.
func yearFirst(text string) (string, error) {
	m := numeric.FindStringSubmatch(text)
	if m == nil {
		return text, nil
	}
	day, _ := strconv.Atoi(m[1])
	month, _ := strconv.Atoi(m[2])
	if month > 12 {
		day, month = month, day
	}
	if day <= 12 && day != month && day*month > 0 {
		return "", fault.New("scope_invalid", "%q is not a date that has one meaning: it could be %d %s or %d %s", m[0], day, time.Month(month), month, time.Month(day)).
			WithHint("write %s-%02d-%02d or %[1]s-%02[3]d-%02[2]d", m[3], month, day)
	}
	return fmt.Sprintf("%s-%d-%d%s", m[3], month, day, text[len(m[0]):]), nil
}

// zoneNamed finds a zone whatever its letter case. The database has no index, so each part of
// the name is tried as it mostly writes them: Europe/Berlin, US/Eastern, Etc/UTC, CET.
func zoneNamed(typed string) (*time.Location, error) {
	area, city, _ := strings.Cut(typed, "/")
	title := func(name string) string {
		return wordStart.ReplaceAllStringFunc(strings.ToLower(name), strings.ToUpper)
	}
	for _, name := range []string{typed, title(typed), strings.ToUpper(typed), strings.ToUpper(area) + "/" + title(city), title(area) + "/" + strings.ToUpper(city)} {
		if zone, err := egress.Zone(name); err == nil {
			return zone, nil
		}
	}
	return egress.Zone(typed)
}

var wordStart = regexp.MustCompile(`(^|[/_-])[a-z]`)

// moment reads a date with or without a time. A date alone that ends something includes that day.
func moment(typed string, zone *time.Location, ends bool) (time.Time, error) {
	text := strings.Join(strings.Fields(strings.ReplaceAll(strings.ToUpper(typed), ",", " ")), " ")
	if text == "" {
		return time.Time{}, nil
	}
	text = strings.NewReplacer(" UTC", "Z", " GMT", "Z").Replace(isoT.ReplaceAllString(text, "$1 $2"))
	text, err := yearFirst(ordinal.ReplaceAllString(text, "$1 "))
	if err != nil {
		return time.Time{}, err
	}
	local := func(layout string) (time.Time, bool) {
		t, err := time.ParseInLocation(layout, text, cmp.Or(zone, time.UTC))
		return t, err == nil
	}
	inZone := func(t time.Time) (time.Time, error) {
		if zone == nil {
			return t, errNoZone
		}
		return t.UTC(), nil
	}
	for _, date := range dates {
		if t, ok := local(date); ok && ends {
			return inZone(t.AddDate(0, 0, 1))
		} else if ok {
			return inZone(t)
		}
		for _, clock := range clocks {
			if t, ok := local(date + " " + clock); ok {
				return inZone(t)
			}
			for _, offset := range offsets {
				if t, ok := local(date + " " + clock + offset); ok {
					return t.UTC(), nil
				}
			}
		}
	}
	return time.Time{}, fault.New("scope_invalid", "%.60q cannot be read as a date", typed).WithHint("write it like 2027-03-04, 2027-03-04 18:00 or 4 March 2027 6pm")
}

var through = regexp.MustCompile(`\s*(?:-|–|\bto\b)\s*`)

// days reads "Mon", "mon-fri" or "Saturday, Sunday".
func days(typed string) (all []string, err error) {
	week := []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
	for part := range strings.SplitSeq(strings.ToLower(typed), ",") {
		var ends []int
		for _, name := range through.Split(strings.TrimSpace(part), 2) {
			ends = append(ends, slices.IndexFunc(week, func(day string) bool { return len(name) >= 2 && strings.HasPrefix(day, name) }))
		}
		if slices.Contains(ends, -1) {
			return nil, fault.New("scope_invalid", "%.60q is not a day of the week", typed).WithHint("write it like Mon-Fri or [Sat, Sun]")
		}
		for i := ends[0]; ; i = (i + 1) % len(week) {
			if all = append(all, strings.ToUpper(week[i][:1])+week[i][1:3]); i == ends[len(ends)-1] {
				break
			}
		}
	}
	return all, nil
}

// hours reads "09:00-17:00" or "10pm to 6am". It refuses "9-5", which could be eight hours or twenty.
func hours(typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	var ends []string
	for _, text := range through.Split(strings.ToLower(strings.TrimSpace(typed)), 2) {
		for _, clock := range clocks[1:] {
			if t, err := time.Parse(clock, strings.ToUpper(strings.Replace(text, "24:00", "00:00", 1))); err == nil {
				ends = append(ends, t.Format("15:04"))
				break
			}
		}
	}
	if len(ends) != 2 || ends[0] == ends[1] {
		return "", fault.New("scope_invalid", "%.60q is not a part of the day", typed).WithHint(`write it like "09:00-17:00" or 10pm-6am, or leave it out for the whole day`)
	}
	return ends[0] + "-" + ends[1], nil
}
