package event

// The events with which a session makes room in its model's context.

// Why a session is compacted.
const (
	NearWindow  = "window"       // it has come near a known context window
	ContextFull = "context-full" // the provider refused a request for its length
)

// Compacting says what a compaction will keep. Until it is done, the session's request is that for a summary of the rest.
type Compacting struct {
	Reason string `json:"reason"` // "window" or "context-full"
	// From is the seq of the first message of the recent ones that stay.
	From uint64   `json:"from"`
	Keep []uint64 `json:"keep,omitempty"` // earlier messages of a user that stay
	// Detach are skills of earlier turns for whose instructions there is no room. They stay loaded.
	Detach []string `json:"detach,omitempty"`
	// The most bytes of each result that stays (0 for no limit), of the text to summarise, and of the summary.
	Clip    int `json:"clip,omitempty"`
	Input   int `json:"input"`
	Summary int `json:"summary"`
	// Request and Usage are those of the request that was refused.
	Request string `json:"request,omitempty" mask:"no"`
	Usage   *Usage `json:"usage,omitempty"`
}

// Type implements Data.
func (Compacting) Type() Type { return "context/compacting" }
func init()                   { register[Compacting]() }

// Compacted puts a summary in the place of the messages that do not stay.
type Compacted struct {
	Summary string `json:"summary"`
	Request string `json:"request" mask:"no"`
	Usage   *Usage `json:"usage,omitempty"`
	// Outline is the code of why the model gave no summary. Summary then lists the calls that were made.
	Outline string `json:"outline,omitempty" mask:"no"`
}

// Type implements Data.
func (Compacted) Type() Type { return "context/compacted" }
func init()                  { register[Compacted]() }
