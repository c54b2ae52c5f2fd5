package yamlfile

import (
	"regexp"
	"strings"
	"sync"
	"time"
)

var durationPart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*([0-9.]+)\s*([a-zµ]+)`)
})

var timeUnits = map[string]string{
	"sec": "s", "secs": "s", "second": "s", "seconds": "s",
	"min": "m", "mins": "m", "minute": "m", "minutes": "m",
	"hr": "h", "hrs": "h", "hour": "h", "hours": "h",
}

// ParseDuration reads "90s", "1h 30m" and "2 minutes". A number other than 0
// needs a unit, and nothing is negative.
func ParseDuration(text string) (time.Duration, bool) {
	rest, compact := strings.ToLower(strings.TrimSpace(text)), ""
	if rest == "0" {
		return 0, true
	}
	for rest != "" && len(compact) < 64 {
		part := durationPart().FindStringSubmatch(rest)
		if part == nil {
			return 0, false
		}
		unit := part[2]
		if short, ok := timeUnits[unit]; ok {
			unit = short
		}
		compact, rest = compact+part[1]+unit, rest[len(part[0]):]
	}
	d, err := time.ParseDuration(compact)
	return d, err == nil && rest == ""
}
