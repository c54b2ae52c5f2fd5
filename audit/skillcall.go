package audit

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// Narrowing is the tools that a session had from one event on.
type Narrowing struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	event.ToolsNarrowed
}

// SkillCall is one attempt to load or read a skill, or its withdrawal.
type SkillCall struct {
	Seq        uint64    `json:"seq"`
	Time       time.Time `json:"time"`
	Name       string    `json:"name"`
	Outcome    Outcome   `json:"outcome"`
	Code       string    `json:"code,omitempty"`
	Revision   string    `json:"revision,omitempty"`
	Invocation string    `json:"invocation"`
	// Operator is set if an operator's message led to the load.
	Operator   bool   `json:"operator,omitempty"`
	RequiredBy string `json:"requiredBy,omitempty"`
	// Resource, Query and Page say what the call read, besides the instructions.
	Resource     string             `json:"resource,omitempty"`
	Query        string             `json:"query,omitempty"`
	Page         int                `json:"page,omitempty"`
	Dependencies []event.Dependency `json:"dependencies,omitempty"`
	Warnings     []string           `json:"warnings,omitempty"`
	Reason       string             `json:"reason,omitempty"` // for a withdrawal
	// Legacy names the older program's tool that made the call.
	Legacy string `json:"legacy,omitempty"`
}

// How says in a few words how the skill was asked for, and what of it. It is empty for a model's plain call.
func (c SkillCall) How() string {
	var facts []string
	switch c.Invocation {
	case event.InvokedBySelection, event.InvokedBySlash, event.InvokedByMention:
		who := "a model"
		if c.Operator {
			who = "an operator"
		}
		facts = append(facts, "activated by "+who+" ("+c.Invocation+")")
	case event.InvokedAsDependency:
		facts = append(facts, "needed by "+cmp.Or(c.RequiredBy, "another skill"))
	}
	if c.Resource != "" {
		facts = append(facts, "file "+c.Resource)
	}
	if c.Query != "" {
		facts = append(facts, "search for "+c.Query)
	}
	if c.Page > 1 {
		facts = append(facts, fmt.Sprint("page ", c.Page))
	}
	for _, d := range c.Dependencies {
		facts = append(facts, d.Type+" "+d.Value+" "+d.Status)
	}
	if c.Reason != "" {
		facts = append(facts, c.Reason)
	}
	return strings.Join(facts, ", ")
}

// Outcome is what came of a SkillCall.
type Outcome string

// The outcomes. Searched is for a legacy search, whose Name is its query.
const (
	Unanswered Outcome = "unanswered"
	Loaded     Outcome = "loaded"
	Repeated   Outcome = "repeated"
	LoadFailed Outcome = "failed"
	Searched   Outcome = "searched"
	Read       Outcome = "read" // a file, a search or a later page of a skill that was loaded before
	Withdrawn  Outcome = "withdrawn"
	Reinstated Outcome = "reinstated"
)
