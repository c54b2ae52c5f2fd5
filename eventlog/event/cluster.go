package event

import (
	"fmt"
	"strings"
)

// CheckLabel fails for what cannot be a worker's label.
func CheckLabel(label string) error {
	if label == "" || len(label) > 63 || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_.=") != "" {
		return fmt.Errorf(`the label %.80q is not up to 63 small letters, digits and "-_.="`, label)
	}
	return nil
}

// The events that only work on a cluster has.

// SessionReleased ends its writer's claim in the middle of a turn, so that another worker goes on with it.
type SessionReleased struct{ Failure }

// Type implements Data.
func (SessionReleased) Type() Type { return "session/released" }
func init()                        { register[SessionReleased](Milestone) }

// DelegationWaiting says why no worker has taken a delegation or, with no Reason, that one now can.
type DelegationWaiting struct {
	DelegationID string `json:"delegationId" mask:"no"`
	Reason       string `json:"reason,omitempty"`
}

// Type implements Data.
func (DelegationWaiting) Type() Type { return "delegation/waiting" }
func init()                          { register[DelegationWaiting](Control) }

// RunWaiting says why no server can go on with a run whose own has gone. It holds until run/resumed.
type RunWaiting struct{ Failure }

// Type implements Data.
func (RunWaiting) Type() Type { return "run/waiting" }
func init()                   { register[RunWaiting](Control, Outside) }

// What a delegation may need of a worker besides labels, from which the colon sets them apart.
const (
	NeedsScope       = "sandbox:scope"
	NeedsContainer   = "sandbox:container"
	NeedsSystem      = "sandbox:system" // commands that run on the worker's own programs
	NeedsModel       = "model:"         // and the provider
	NeedsServer      = "mcp:"           // and its name
	NeedsIntegration = "integration:"   // and its name
)
