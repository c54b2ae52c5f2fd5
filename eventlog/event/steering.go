package event

// The events with which a root or an operator steers a run. They go into the
// control session, and the owner of each session acts on them from there.

// Cancelled is the code of a turn that ended because it was told to.
const Cancelled = "cancelled"

// Author says who asked for something. It is empty for a command on the home's own machine.
type Author struct {
	Actor string `json:"actor,omitempty"` // the name of a token
	Call  uint64 `json:"call,omitempty"`  // seq of the root's tool/call
	Via   string `json:"via,omitempty"`   // an MCP client, whose words may be its model's
}

// FromOutside reports whether an operator can add such an event to a run that no
// process works on, so that its time says nothing of how long the work went on.
func FromOutside(data Data) bool {
	switch data.(type) {
	case ApprovalDecided, ScopeNarrowed, CancelRequested, StopRequested, FindingJudged, RunWaiting:
		return true
	}
	return false
}

// DelegationMessage queues a message for a delegation that is at work.
type DelegationMessage struct {
	DelegationID string `json:"delegationId"`
	Text         string `json:"text"`
	Author
}

// CancelRequested asks for the end of a delegation's present turn.
type CancelRequested struct {
	DelegationID string `json:"delegationId"`
	// Failure, if set, is what the turn fails with: it is Remit that ends it.
	Failure *Failure `json:"failure,omitempty"`
	Author
}

// StopRequested asks for the end of every turn of a run. It holds until the run comes to rest.
type StopRequested struct{ Author }

// DelegationCancelled ends a delegation that was told to end.
type DelegationCancelled struct {
	DelegationID string `json:"delegationId"`
	Ending
}

// RunCancelled ends a run that was told to stop.
type RunCancelled struct{}

// Type implements Data.
func (DelegationMessage) Type() Type { return "delegation/message" }

// Type implements Data.
func (CancelRequested) Type() Type { return "delegation/cancel-requested" }

// Type implements Data.
func (StopRequested) Type() Type { return "run/stop-requested" }

// Type implements Data.
func (DelegationCancelled) Type() Type { return "delegation/cancelled" }

// Type implements Data.
func (RunCancelled) Type() Type { return "run/cancelled" }
