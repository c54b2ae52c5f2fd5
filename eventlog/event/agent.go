package event

// The events of an agent's session.

// AgentCreated opens a session for one owner to claim. It is the first event,
// and comes again at each resume, which also shuts out the previous owner.
type AgentCreated struct {
	AgentID      string `json:"agentId" mask:"no"`
	DelegationID string `json:"delegationId,omitempty" mask:"no"` // empty for the root
	Snapshot
	// Cause is the seq of the control event that asked for this turn. Only a
	// new Cause brings a Message, so a message is admitted once.
	Cause   uint64 `json:"cause"`
	Message string `json:"message,omitempty"`
	// Skills are to be activated ahead of the Message. Operator is set if no model had a hand in either.
	Skills   []string `json:"skills,omitempty" mask:"no"`
	Operator bool     `json:"operator,omitempty"`
	// Notice is what the steps before it left. Unlike a Message, it activates no skill.
	Notice string `json:"notice,omitempty"`
	// Model stands in for the frozen one, on an operator's word.
	Model   string       `json:"model,omitempty" mask:"path"`
	Options ModelOptions `json:"options,omitzero"`
	// Inherited is set in the first event of a fork: the events up to that seq are copies of what its parent did.
	Inherited uint64 `json:"inherited,omitempty"`
}

// Type implements Data.
func (AgentCreated) Type() Type { return "agent/created" }
func init()                     { register[AgentCreated](Milestone) }

// SessionClaimed makes its writer the session's only one.
type SessionClaimed struct {
	Owner   string `json:"owner" mask:"no"` // in a cluster, the id of a lease
	Sandbox string `json:"sandbox,omitempty" mask:"no"`
	Worker  string `json:"worker,omitempty" mask:"no"` // its name, in a cluster
}

// Type implements Data.
func (SessionClaimed) Type() Type { return "session/claimed" }
func init()                       { register[SessionClaimed](Milestone) }

// AgentMounted says that the owner has checked the snapshot and the tools.
type AgentMounted struct {
	Skills int      `json:"skills"`
	Tools  []string `json:"tools" mask:"no"`
}

// Type implements Data.
func (AgentMounted) Type() Type { return "agent/mounted" }
func init()                     { register[AgentMounted](Milestone) }

// The kinds of UserMessage.
const (
	SourceTask    = "task"          // the first message: an objective or a delegated task
	SourceUser    = "user"          // a later message, from an operator or the root
	SourceCatalog = "skill-catalog" // the granted skills
	SourceSkill   = "skill"         // the instructions of activated skills
	SourceNotice  = "notice"        // Remit's own words
)

// UserMessage is text that the model is given.
type UserMessage struct {
	Source Source `json:"source"`
	Text   string `json:"text"`
	Apart  string `json:"apart,omitempty" mask:"no"` // as in tool/result
}

// Type implements Data.
func (UserMessage) Type() Type { return "user/message" }
func init()                    { register[UserMessage]() }

func (d UserMessage) byReference() string {
	if d.Source.Kind == SourceSkill {
		return d.Text
	}
	return ""
}

// Source says where a UserMessage came from.
type Source struct {
	Kind    string         `json:"kind" mask:"no"`    // "task", "user", "skill-catalog", "skill" for activated instructions, or "notice"
	Entries []CatalogEntry `json:"entries,omitempty"` // of a catalog
	// Cause is the seq of the control event that queued the message.
	Cause uint64 `json:"cause,omitempty"`
	// Operator is set if no model wrote that queued message.
	Operator bool `json:"operator,omitempty"`
}

// CatalogEntry is all that a model knows of a skill before loading it.
type CatalogEntry struct {
	Name        string `json:"name" mask:"no"`
	Description string `json:"description"`
}

// AssistantMessage is a model's whole reply.
type AssistantMessage struct {
	Request   string      `json:"request,omitempty" mask:"no"` // the digest of the request that it answers; no object
	Model     string      `json:"model,omitempty" mask:"path"`
	Text      string      `json:"text"`
	Reasoning []Reasoning `json:"reasoning,omitempty"`
	Calls     []Call      `json:"calls,omitempty"`
	Stop      string      `json:"stop,omitempty" mask:"no"`
	Usage     *Usage      `json:"usage,omitempty"` // absent when the server reported none
}

// Type implements Data.
func (AssistantMessage) Type() Type { return "assistant/message" }
func init()                         { register[AssistantMessage]() }

// Call is a tool call as the model sent it.
type Call struct {
	ID        string `json:"callId" mask:"no"`
	Name      string `json:"name" mask:"no"`
	Arguments string `json:"arguments"`
	Extra     string `json:"extra,omitempty"`
}

// Reasoning is a part of a reply that goes back to its provider unchanged.
type Reasoning struct {
	Kind      string `json:"kind" mask:"no"`
	Text      string `json:"text"`
	Signature string `json:"signature,omitempty" mask:"no"`
	Position  int    `json:"position,omitempty"`
}

// Usage counts tokens. The four counts do not overlap.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cacheRead,omitempty"`
	CacheWrite int `json:"cacheWrite,omitempty"`
}

// ModelRetry is a request that failed and will be sent again.
type ModelRetry struct {
	Request string `json:"request" mask:"no"`
	Attempt int    `json:"attempt"`
	Failure
	WaitMS int64  `json:"waitMs"`
	Usage  *Usage `json:"usage,omitempty"`
}

// Type implements Data.
func (ModelRetry) Type() Type { return "model/retry" }
func init()                   { register[ModelRetry]() }

// ToolCall is the start of a call. For a tool with effects it is on disk first.
type ToolCall struct {
	CallID    string `json:"callId" mask:"no"`
	Name      string `json:"name" mask:"no"`
	Arguments string `json:"arguments"` // the raw string
}

// Type implements Data.
func (ToolCall) Type() Type { return "tool/call" }
func init()                 { register[ToolCall]() }

// ToolResult answers a ToolCall.
type ToolResult struct {
	CallID string `json:"callId" mask:"no"`
	// Call is the seq of that tool/call, since a model may use an id twice.
	// It is 0 in an imported log that has a result with no call.
	Call    uint64 `json:"call"`
	IsError bool   `json:"isError"`
	Code    string `json:"code,omitempty" mask:"no"`
	Text    string `json:"text"`
	Output  string `json:"output,omitempty" mask:"no"` // an object: a command's raw output, when Text shows only part
	Seen    *Seen  `json:"seen,omitempty"`
	// Apart is "skills", "bodies" or "outputs" if Text is an object whatever its size, so that an export can be without it.
	Apart string `json:"apart,omitempty" mask:"no"`
}

// Seen is what a file tool has read or searched of the workspace.
type Seen struct {
	Path string `json:"path"`
	// From and To are the lines that were read, and End is set if the file has no more. A search has none.
	From int  `json:"from,omitempty"`
	To   int  `json:"to,omitempty"`
	End  bool `json:"end,omitempty"`
	// Glob chose the files of a search, by their paths in the workspace, and Except are what it left out.
	Glob   string   `json:"glob,omitempty"`
	Except []string `json:"except,omitempty"`
}

// Type implements Data.
func (ToolResult) Type() Type { return "tool/result" }
func init()                   { register[ToolResult]() }

func (d ToolResult) objects() []string { return []string{d.Output} }

func (d ToolResult) byReference() string {
	if d.Apart != "" {
		return d.Text
	}
	return ""
}

// TurnEnded closes a turn, with a Result or an Error.
type TurnEnded struct {
	Result string   `json:"result,omitempty"`
	Error  *Failure `json:"error,omitempty"`
	// Request and Usage are set when the turn ended because a request failed.
	Request string `json:"request,omitempty" mask:"no"`
	Usage   *Usage `json:"usage,omitempty"`
	Output  Output `json:"output,omitzero"`
	// Heard is the source.cause of the last queued message that the session has admitted.
	Heard uint64 `json:"heard,omitempty"`
	// Findings are all that the session has reported.
	Findings []Claim `json:"findings,omitempty"`
}

// Type implements Data.
func (TurnEnded) Type() Type { return "turn/ended" }
func init()                  { register[TurnEnded](Milestone) }

// OutputSaved is /output after a call that changed it.
type OutputSaved struct {
	Bundle  string   `json:"bundle,omitempty" mask:"no"` // an object: the folder
	Changed []string `json:"changed,omitempty"`          // the files that are new or other
	Removed []string `json:"removed,omitempty"`
	Skipped []string `json:"skipped,omitempty"` // why each of the rest was not stored
	Partial bool     `json:"partial,omitempty"` // in format 1: the bundle has only some of the files
}

// Type implements Data.
func (OutputSaved) Type() Type { return "output/saved" }
func init()                    { register[OutputSaved]() }

func (d OutputSaved) objects() []string { return []string{d.Bundle} }

// Output is what a turn left in /output.
type Output struct {
	Bundle  string   `json:"bundle,omitempty" mask:"no"` // an object
	Files   []string `json:"files,omitempty"`
	Skipped []string `json:"skipped,omitempty"` // why each of the rest was not stored
	// OnDisk is set if no worker had the turn when it ended, so that its folder may have more.
	OnDisk bool `json:"onDisk,omitempty"`
}

func (d TurnEnded) objects() []string { return []string{d.Output.Bundle} }
