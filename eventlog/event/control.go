package event

import (
	"fmt"
	"maps"
	"slices"
)

// The events of a run's control session, whose id is the run's own.

// RunStarted is the first event of a run.
type RunStarted struct {
	Objective       string    `json:"objective"`
	Workspace       Workspace `json:"workspace,omitzero"`
	Model           string    `json:"model,omitempty" mask:"path"`
	ReasoningEffort string    `json:"reasoningEffort,omitempty" mask:"no"`
	Sandbox         string    `json:"sandbox,omitempty" mask:"no"`
	// A run has a root, or one Agent that gets the objective as its task, or a
	// Client (another program that plays the root), or Steps.
	RootSession string `json:"rootSession,omitempty" mask:"no"`
	RootProfile string `json:"rootProfile,omitempty" mask:"no"` // an object
	Agent       string `json:"agent,omitempty" mask:"no"`
	Client      string `json:"client,omitempty" mask:"no"`
	Steps       int    `json:"steps,omitempty"`            // how many delegations its workflow reserves
	Signer      string `json:"signer,omitempty" mask:"no"` // fingerprint of the key of the home that started it
	Release     string `json:"release,omitempty" mask:"no"`
	Server      string `json:"server,omitempty" mask:"no"` // the name of the one that carries it out, in a cluster
	Author
	// User is whose skills and credentials the run works with. It is "" for the shared ones alone.
	User string `json:"user,omitempty" mask:"no"`
	// Skills are activated for the task of the one Agent.
	Skills []string `json:"skills,omitempty" mask:"no"`
	// SkillIDs are those that were chosen in the place of granted skills of the same names.
	SkillIDs []string `json:"skillIds,omitempty" mask:"no"`
	// Secrets are the names of those that the caller supplied.
	Secrets []string `json:"secrets,omitempty" mask:"no"`
	// Request is the digest of a request that may be repeated, and must start no other run.
	Request string  `json:"request,omitempty" mask:"no"`
	Heading Heading `json:"heading,omitzero"`
	// Base is set when only changes are reviewed.
	Base *Base `json:"base,omitempty"`
	Fork *Fork `json:"fork,omitempty"`
	// Imported is set when another program did the work and Remit read its record.
	Imported *Origin `json:"imported,omitempty"`
}

// Type implements Data.
func (RunStarted) Type() Type { return "run/started" }
func init()                   { register[RunStarted](Control) }

// Workspace identifies the folder that a run was pointed at.
type Workspace struct {
	Path   string `json:"path" mask:"path"`
	Commit string `json:"commit,omitempty" mask:"no"`
	Tree   string `json:"tree,omitempty" mask:"no"`
	// Partial is set when the folder is too large for Tree to cover all of it.
	Partial bool   `json:"partial,omitempty"`
	Files   string `json:"files,omitempty" mask:"no"` // an object: its Listing
	// Uncommitted counts the files that differ from Commit. It is -1 if git could not tell.
	Uncommitted int `json:"uncommitted,omitempty"`
	// Copy is the object from which a cluster's workers make the folder. It is no part of an export.
	Copy string `json:"copy,omitempty" mask:"no"`
}

// Listing is what a workspace has to be covered.
type Listing struct {
	Files []string `json:"files"`
	// Operations are those of its OpenAPI descriptions, as "GET /users/{id}".
	Operations []string `json:"operations,omitempty"`
}

// Base is what a workspace has changed from.
type Base struct {
	Ref    string   `json:"ref"`
	Commit string   `json:"commit" mask:"no"` // the merge base
	Files  []string `json:"files"`
}

// WorkspaceChanged says, before a run finishes, that its files are no longer those that it began with.
type WorkspaceChanged struct {
	Tree string `json:"tree" mask:"no"`
}

// Type implements Data.
func (WorkspaceChanged) Type() Type { return "workspace/changed" }
func init()                         { register[WorkspaceChanged](Control) }

// Origin says what an imported run was made from.
type Origin struct {
	Format  string   `json:"format"`
	Digest  string   `json:"digest"`            // of the content that was read
	Partial bool     `json:"partial,omitempty"` // some of it could not be read
	Notes   []string `json:"notes,omitempty" mask:"own"`
}

// RunResumed reopens a run, in a new process.
type RunResumed struct {
	Workspace       Workspace `json:"workspace,omitzero"`
	Model           string    `json:"model,omitempty" mask:"path"`
	ReasoningEffort string    `json:"reasoningEffort,omitempty" mask:"no"`
	Sandbox         string    `json:"sandbox,omitempty" mask:"no"`
	Message         string    `json:"message,omitempty"`           // a new turn for the root
	Secrets         []string  `json:"secrets,omitempty" mask:"no"` // by name
	// For is the one delegation that the run was reopened for. A root that was stopped then stays so.
	For     string `json:"for,omitempty" mask:"no"`
	Signer  string `json:"signer,omitempty" mask:"no"`
	Release string `json:"release,omitempty" mask:"no"`
	// Server is set in a cluster, where the workers of the server before may still be at work.
	Server string `json:"server,omitempty" mask:"no"`
	// TakeOver is set if nobody asked: the server before had gone, or had failed.
	TakeOver bool   `json:"takeOver,omitempty"`
	User     string `json:"user,omitempty" mask:"no"`
	Author
}

// Type implements Data.
func (RunResumed) Type() Type { return "run/resumed" }
func init()                   { register[RunResumed](Control, WakesDriver) }

// RunInterrupted is a clean stop with work left. A killed run has no such event.
type RunInterrupted struct{}

// Type implements Data.
func (RunInterrupted) Type() Type { return "run/interrupted" }
func init()                       { register[RunInterrupted](Control) }

// RunCompleted ends a run with its result.
type RunCompleted struct {
	Result string `json:"result"`
}

// Type implements Data.
func (RunCompleted) Type() Type { return "run/completed" }
func init()                     { register[RunCompleted](Control) }

// RunFailed ends a run without a result.
type RunFailed struct{ Failure }

// Type implements Data.
func (RunFailed) Type() Type { return "run/failed" }
func init()                  { register[RunFailed](Control) }

// RunSealed signs a finished run.
type RunSealed struct {
	Heads     map[string]Head `json:"heads" mask:"no"`     // by session; the control session's is the event before this
	Key       string          `json:"key" mask:"no"`       // Ed25519, in hex
	Signature string          `json:"signature" mask:"no"` // over the seal's statement, in hex
}

// Type implements Data.
func (RunSealed) Type() Type { return "run/sealed" }
func init()                  { register[RunSealed](Control) }

// RunStamped is an authority's word that a seal existed by some time.
type RunStamped struct {
	Seal  uint64 `json:"seal"`            // its seq
	Token string `json:"token" mask:"no"` // of RFC 3161, in base64, for that event's hash
	Amender
}

// Type implements Data.
func (RunStamped) Type() Type { return "run/stamped" }
func init()                   { register[RunStamped](Control, Outside) }

// Signer is a private key.
type Signer interface {
	Public() string
	Sign(message []byte) string
}

// Seal signs the heads of a run's sessions.
func Seal(run string, heads map[string]Head, key Signer) RunSealed {
	seal := RunSealed{Heads: heads, Key: key.Public()}
	seal.Signature = key.Sign(seal.Statement(run))
	return seal
}

// Statement is the text that a seal signs: the line "remit-seal-v1 RUN", then
// the line "SESSION SEQ HASH" for each head, in the byte order of the sessions.
func (d RunSealed) Statement(run string) []byte {
	text := fmt.Appendf(nil, "remit-seal-v1 %s\n", run)
	for _, session := range slices.Sorted(maps.Keys(d.Heads)) {
		text = fmt.Appendf(text, "%s %d %s\n", session, d.Heads[session].Seq, d.Heads[session].Hash)
	}
	return text
}

// DelegationReserved names a delegation and its session before either exists.
type DelegationReserved struct {
	DelegationID string   `json:"delegationId" mask:"no"` // D-001, D-002, … in order
	AgentID      string   `json:"agentId" mask:"no"`
	SessionID    string   `json:"sessionId" mask:"no"`
	Task         string   `json:"task"`
	Skills       []string `json:"skills,omitempty" mask:"no"` // to activate
	Author
	Background bool   `json:"background,omitempty"` // the root did not wait for it
	Step       *Step  `json:"step,omitempty"`
	Parent     string `json:"parent,omitempty"` // the delegation that made it, in an imported run
}

// Type implements Data.
func (DelegationReserved) Type() Type { return "delegation/reserved" }
func init()                           { register[DelegationReserved](Control, WakesDriver) }

// Snapshot names what was frozen for a delegation. Both digests are objects,
// as is each revision in the manifest.
type Snapshot struct {
	Manifest string `json:"manifest,omitempty" mask:"no"` // an object
	Profile  string `json:"profile,omitempty" mask:"no"`  // an object
}

func (s Snapshot) objects() []string { return []string{s.Manifest, s.Profile} }

// DelegationFrozen fixes all that a delegation may use.
type DelegationFrozen struct {
	DelegationID string `json:"delegationId" mask:"no"`
	Snapshot
	Skills int      `json:"skills"` // how many were granted
	Notes  []string `json:"notes,omitempty" mask:"own"`
	// Labels are those that its worker must have.
	Labels []string `json:"labels,omitempty" mask:"no"`
	// Legacy is what an imported folder said of its own past.
	Legacy *LegacyState `json:"legacy,omitempty"`
}

// Type implements Data.
func (DelegationFrozen) Type() Type { return "delegation/frozen" }
func init()                         { register[DelegationFrozen](Control) }

// LegacyState is the record of loads that older programs kept beside a delegation.
type LegacyState struct {
	Loaded []string `json:"loaded,omitempty"`
	Files  string   `json:"files,omitempty"` // an object: a bundle of the files as they were
}

func (d DelegationFrozen) objects() []string {
	if d.Legacy == nil {
		return d.Snapshot.objects()
	}
	return append(d.Snapshot.objects(), d.Legacy.Files)
}

// DelegationActive says that a worker has admitted the task.
type DelegationActive struct {
	DelegationID string `json:"delegationId" mask:"no"`
}

// Type implements Data.
func (DelegationActive) Type() Type { return "delegation/active" }
func init()                         { register[DelegationActive](Control) }

// DelegationResumed reopens a delegation that had ended: with a Message for a
// new turn, and without one to try a turn again or to read its queued messages.
type DelegationResumed struct {
	DelegationID string `json:"delegationId" mask:"no"`
	Message      string `json:"message,omitempty"`
	Model        string `json:"model,omitempty" mask:"path"` // stands in for the frozen one from now on
	Author
}

// Type implements Data.
func (DelegationResumed) Type() Type { return "delegation/resumed" }
func init()                          { register[DelegationResumed](Control, WakesDriver) }

// Ending is what a delegation's last event keeps of its session.
type Ending struct {
	Head     Head    `json:"head,omitzero" mask:"no"`    // if it had a session
	Output   string  `json:"output,omitempty" mask:"no"` // an object: the bundle of /output
	Findings []Claim `json:"findings,omitempty"`         // as in TurnEnded
}

func (d Ending) objects() []string { return []string{d.Output} }

// DelegationCompleted ends a delegation with its result.
type DelegationCompleted struct {
	DelegationID string `json:"delegationId" mask:"no"`
	Result       string `json:"result"`
	Ending
}

// Type implements Data.
func (DelegationCompleted) Type() Type { return "delegation/completed" }
func init()                            { register[DelegationCompleted](Control) }

// DelegationFailed ends a delegation without a result.
type DelegationFailed struct {
	DelegationID       string `json:"delegationId" mask:"no"`
	AttemptedSessionID string `json:"attemptedSessionId" mask:"no"`
	Failure
	Ending
}

// Type implements Data.
func (DelegationFailed) Type() Type { return "delegation/failed" }
func init()                         { register[DelegationFailed](Control) }

func (d RunStarted) objects() []string {
	all := []string{d.RootProfile, d.Workspace.Files}
	if d.Fork != nil {
		all = slices.AppendSeq(all, maps.Values(d.Fork.Deliveries))
	}
	return all
}

func (d RunResumed) objects() []string { return []string{d.Workspace.Files} }
