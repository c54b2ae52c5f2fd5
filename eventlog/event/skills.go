package event

// The events that say what became of skills in an agent's session.

// How a load was asked for.
const (
	InvokedByModel      = "model"      // the skill tool
	InvokedBySelection  = "selection"  // a task's "skills"
	InvokedBySlash      = "slash"      // "/name" at the start of a message
	InvokedByMention    = "mention"    // "$name" in a message
	InvokedAsDependency = "dependency" // another skill needs it
)

// Activation ties a load to the message that asked for it. It is zero for what a model chose to load.
type Activation struct {
	Cause uint64 `json:"cause,omitempty"` // seq of the control event with the message
	// Operator is set if no model wrote the message.
	Operator bool `json:"operator,omitempty"`
}

// SkillLoaded says that a skill's instructions entered the conversation. They
// are in the next tool/result or user/message, after those of earlier loads.
type SkillLoaded struct {
	Name       string `json:"name" mask:"no"`
	Revision   string `json:"revision" mask:"no"`
	Invocation string `json:"invocation" mask:"no"` // "model", "selection", "slash", "mention" or "dependency"
	Activation
	RequiredBy string `json:"requiredBy,omitempty" mask:"no"`
	// Again is set for the activation of a skill whose instructions are there already.
	Again bool `json:"again,omitempty"`
	Bytes int  `json:"bytes,omitempty"` // of the instructions; 0 is all of that text
	Chars int  `json:"chars,omitempty"` // what they take of the turn's budget
	Pages int  `json:"pages,omitempty"` // set if they are only the first page
	// AllowedTools are the frozen tools that the skill allows. It is absent (nil) if the skill narrows nothing.
	AllowedTools []string     `json:"allowedTools,omitzero" mask:"no"`
	Secrets      []Secret     `json:"requiredSecrets,omitempty" mask:"no"`
	Autonomous   bool         `json:"secretsAutonomous,omitempty"` // set only with Secrets
	Dependencies []Dependency `json:"dependencies,omitempty"`
	Warnings     []string     `json:"warnings,omitempty"`
}

// Type implements Data.
func (SkillLoaded) Type() Type { return "skill/loaded" }
func init()                    { register[SkillLoaded]() }

// Secret is the name of a variable that a skill asks for.
type Secret struct {
	Name     string `json:"name" mask:"no"`
	Optional bool   `json:"optional,omitempty"`
}

// The states of a Dependency.
const (
	Ready       = "ready"
	Unavailable = "unavailable" // the delegation does not have it
	Blocked     = "blocked"     // it has it but may not use it, or the type is unknown
)

// Dependency is something that a skill needs, and whether it can have it.
type Dependency struct {
	Type   string `json:"type"`
	Value  string `json:"value"`
	Status string `json:"status" mask:"no"` // "ready", "unavailable" or "blocked"
	Reason string `json:"reason,omitempty"`
}

// SkillLoadFailed says that a skill's instructions were asked for and refused.
type SkillLoadFailed struct {
	Name       string `json:"name" mask:"no"`
	Code       string `json:"code" mask:"no"`
	Invocation string `json:"invocation" mask:"no"`
	Activation
	Dependencies []Dependency `json:"dependencies,omitempty"`
}

// Type implements Data.
func (SkillLoadFailed) Type() Type { return "skill/load-failed" }
func init()                        { register[SkillLoadFailed]() }

// SkillRead says that the next tool/result holds text from a skill's files.
type SkillRead struct {
	Name     string `json:"name" mask:"no"`
	Revision string `json:"revision" mask:"no"`
	Resource string `json:"resource,omitempty"`
	Query    string `json:"query,omitempty"`
	Page     int    `json:"page,omitempty"`
}

// Type implements Data.
func (SkillRead) Type() Type { return "skill/read" }
func init()                  { register[SkillRead]() }

// SkillWithdrawn takes a granted skill's text out of the conversation, and keeps it from being loaded.
type SkillWithdrawn struct {
	Name     string `json:"name" mask:"no"`
	Revision string `json:"revision" mask:"no"`
	Reason   string `json:"reason,omitempty"`
	Actor    string `json:"actor,omitempty" mask:"no"`
}

// Type implements Data.
func (SkillWithdrawn) Type() Type { return "skill/withdrawn" }
func init()                       { register[SkillWithdrawn]() }

// SkillReinstated lets a withdrawn skill be loaded again.
type SkillReinstated struct {
	Name     string `json:"name" mask:"no"`
	Revision string `json:"revision" mask:"no"`
}

// Type implements Data.
func (SkillReinstated) Type() Type { return "skill/reinstated" }
func init()                        { register[SkillReinstated]() }

// ToolsNarrowed leaves the session just these of its frozen tools, to be offered and to be run.
type ToolsNarrowed struct {
	Tools  []string `json:"tools" mask:"no"`
	Skills []string `json:"skills" mask:"no"` // those whose lists decide it
}

// Type implements Data.
func (ToolsNarrowed) Type() Type { return "tools/narrowed" }
func init()                      { register[ToolsNarrowed]() }
