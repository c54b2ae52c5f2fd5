package report

import (
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/traffic"
)

// Traffic sums up the HTTP requests, as proof that the rules held.
type Traffic struct {
	Sent    int            `json:"sent"`
	Refused int            `json:"refused"`
	Methods map[string]int `json:"methods"` // of those that were sent
	// Busiest is the most that were sent in any one second.
	Busiest int       `json:"busiestSecond"`
	First   time.Time `json:"first,omitzero"`
	Last    time.Time `json:"last,omitzero"`
}

func trafficOf(sent *traffic.Record) (t Traffic) {
	all, _ := sent.Find(traffic.Filter{}, nil) // which only a filter can make fail
	var second []time.Time
	for _, x := range all {
		if x.Request.Refused != nil {
			t.Refused++
			continue
		} else if t.Sent++; t.Sent == 1 {
			t.First, t.Methods = x.Time, map[string]int{}
		}
		for second = append(second, x.Time); x.Time.Sub(second[0]) >= time.Second; {
			second = second[1:]
		}
		t.Last, t.Busiest = x.Time, max(t.Busiest, len(second))
		t.Methods[x.Request.Method]++
	}
	return t
}

const maxShown = 3000 // characters of a request, and of its response

// showExchanges gives each cited request its text, and that of its response.
func showExchanges(findings []audit.Finding, sent *traffic.Record, fetch event.Fetch) error {
	for _, f := range flat(findings) {
		all := [][]audit.Evidence{f.Evidence}
		for _, a := range f.Assessments {
			all = append(all, a.Evidence)
		}
		for _, some := range all {
			for i, e := range some {
				if e.Kind != event.InRequest {
					continue
				}
				x, err := sent.One(e.Request)
				var whole traffic.Whole
				if err == nil {
					whole, err = x.Read(fetch)
				}
				if err != nil {
					return err
				}
				some[i].Sent, some[i].Received = head(whole.Sent), head(whole.Received)
			}
		}
	}
	return nil
}

func head(text string) string {
	if runes := []rune(text); len(runes) > maxShown {
		return string(runes[:maxShown]) + "\n[cut: the run's export has all of it]"
	}
	return strings.TrimRight(text, "\n")
}
