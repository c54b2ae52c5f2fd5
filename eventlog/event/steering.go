package event

// The events with which a root or an operator steers a run. They go into the
// control session, and the owner of each session acts on them from there.

// Cancelled is the code of a turn that ended because it was told to.
const Cancelled = "cancelled"

// Author says who asked for something. It is empty for a command on the home's own machine.
type Author struct {
	Actor string `json:"actor,omitempty" mask:"no"` // the name of a token
	Call  uint64 `json:"call,omitempty"`            // seq of the root's tool/call
	Via   string `json:"via,omitempty"`             // an MCP client, whose words may be its model's
	// Key is the digest of a request that may be repeated, and must then do nothing.
	Key string `json:"key,omitempty" mask:"no"`
}

// Asker returns a, for each event that has one.
func (a Author) Asker() Author { return a }

// Amendment is an event that may follow a seal, and is then followed by a new one.
type Amendment interface {
	Data
	// SealedBy is the fingerprint of the key of that seal, if it is not the one before.
	SealedBy() string
}

// SealedBy implements Amendment.
func (d ScopeNarrowed) SealedBy() string { return d.Signer }

// DelegationMessage queues a message for a delegation that is at work.
type DelegationMessage struct {
	DelegationID string `json:"delegationId" mask:"no"`
	Text         string `json:"text"`
	Author
}

// Type implements Data.
func (DelegationMessage) Type() Type { return "delegation/message" }
func init()                          { register[DelegationMessage](Control, WakesDriver, WakesWorker) }

// CancelRequested asks for the end of a delegation's present turn.
type CancelRequested struct {
	DelegationID string `json:"delegationId" mask:"no"`
	// Failure, if set, is what the turn fails with: it is Remit that ends it.
	Failure *Failure `json:"failure,omitempty"`
	Author
}

// Type implements Data.
func (CancelRequested) Type() Type { return "delegation/cancel-requested" }
func init()                        { register[CancelRequested](Control, WakesDriver, WakesWorker, Outside) }

// StopRequested asks for the end of every turn of a run. It holds until the run has finished.
type StopRequested struct{ Author }

// Type implements Data.
func (StopRequested) Type() Type { return "run/stop-requested" }
func init()                      { register[StopRequested](Control, WakesDriver, WakesWorker, Outside) }

// DelegationCancelled ends a delegation that was told to end.
type DelegationCancelled struct {
	DelegationID string `json:"delegationId" mask:"no"`
	Ending
}

// Type implements Data.
func (DelegationCancelled) Type() Type { return "delegation/cancelled" }
func init()                            { register[DelegationCancelled](Control) }

// RunCancelled ends a run that was told to stop.
type RunCancelled struct{}

// Type implements Data.
func (RunCancelled) Type() Type { return "run/cancelled" }
func init()                     { register[RunCancelled](Control) }
