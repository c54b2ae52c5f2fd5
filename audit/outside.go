package audit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// maxCommandChars is as much of a brokered call as a view keeps. Its event has the rest.
const maxCommandChars = 300

// BrokeredCall is one use of an integration.
type BrokeredCall struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	event.Brokered
	Command string `json:"command"`
	Refused string `json:"refused,omitempty"` // why it was not run
	// Status is unset if it was refused, is under way, or was cut off by a crash.
	Status *int   `json:"status,omitempty"`
	Code   string `json:"code,omitempty"`
}

// Outcome says in a few words what came of the call.
func (c BrokeredCall) Outcome() string {
	switch {
	case c.Refused != "":
		return "refused: " + c.Refused
	case c.Status == nil:
		return "outcome unknown"
	}
	return cmp.Or(c.Code, "exit status "+strconv.Itoa(*c.Status))
}

// CommandLine is the start of a call, with each argument told from the next.
func CommandLine(d event.IntegrationCall) string {
	words := []string{d.Integration}
	for _, arg := range d.Args {
		if quoted := strconv.Quote(arg); arg == "" || strings.Contains(arg, " ") || len(quoted) != len(arg)+2 {
			arg = quoted
		}
		words = append(words, arg)
	}
	line := []rune(strings.Join(words, " "))
	if len(line) > maxCommandChars {
		line = append(line[:maxCommandChars], '…')
	}
	return string(line)
}

func (a *Activity) applyOutside(e event.Event, data event.Data) {
	switch d := data.(type) {
	case event.SecretBound:
		for _, b := range d.Bindings {
			if !slices.Contains(a.Secrets, b) {
				a.Secrets = append(a.Secrets, b)
			}
		}
	case event.ServerChanged:
		a.ServerChanges = append(a.ServerChanges, d)
	case event.IntegrationCall:
		a.BrokeredCalls = append(a.BrokeredCalls, BrokeredCall{Seq: e.Seq, Time: e.Time, Brokered: d.Brokered, Command: CommandLine(d), Refused: d.Refused})
	case event.IntegrationEnded:
		for i, c := range slices.Backward(a.BrokeredCalls) {
			if c.Brokered == d.Brokered {
				a.BrokeredCalls[i].Status, a.BrokeredCalls[i].Code = &d.Status, d.Code
				break
			}
		}
	}
}
