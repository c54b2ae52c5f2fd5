package event

// The events of an agent's session that concern secrets, MCP servers and integrations.

// SecretBound names the secrets that something gets or lacks, from the call that
// is under way on. It is stored before any of them is handed over.
type SecretBound struct {
	Call     uint64    `json:"call"` // seq of the tool/call
	Bindings []Binding `json:"secrets" mask:"no"`
}

// Type implements Data.
func (SecretBound) Type() Type { return "secret/bound" }
func init()                    { register[SecretBound]() }

// Why a secret that a skill declares is not given.
const (
	NotSupplied   = "not_supplied"
	NeedsOperator = "needs_operator"
)

// Binding is the name of a secret, and the one skill, server or integration that asks for it. With none, it is a login of the engagement.
type Binding struct {
	Name        string `json:"name" mask:"no"`
	Skill       string `json:"skill,omitempty"`
	Server      string `json:"server,omitempty" mask:"no"`
	Integration string `json:"integration,omitempty" mask:"no"`
	Withheld    string `json:"withheld,omitempty"` // "not_supplied" or "needs_operator", unless it is given
}

// ServerChanged says how an MCP server's tools differ from the frozen ones, by the names that the model knows.
type ServerChanged struct {
	Server  string   `json:"server" mask:"no"`
	Changed []string `json:"changed,omitempty"`
	Removed []string `json:"removed,omitempty"`
	Added   []string `json:"added,omitempty"`
}

// Type implements Data.
func (ServerChanged) Type() Type { return "mcp/changed" }
func init()                      { register[ServerChanged]() }

// ServerStarted says where an MCP server runs, before a turn's first call to it.
type ServerStarted struct {
	Server    string `json:"server" mask:"no"`
	Sandboxed bool   `json:"sandboxed"`
}

// Type implements Data.
func (ServerStarted) Type() Type { return "mcp/started" }
func init()                      { register[ServerStarted]() }

// Brokered identifies one use of an integration within its session.
type Brokered struct {
	Call        uint64 `json:"call"` // seq of the command's tool/call
	Integration string `json:"integration" mask:"no"`
	Number      int64  `json:"number"` // among that command's uses of it, from 1
}

// IntegrationCall is a command's use of an integration. It is on disk before the tool starts.
type IntegrationCall struct {
	Brokered
	Args    []string `json:"args"`
	Refused string   `json:"refused,omitempty"` // why it is not run
}

// Type implements Data.
func (IntegrationCall) Type() Type { return "integration/call" }
func init()                        { register[IntegrationCall]() }

// IntegrationEnded closes an IntegrationCall that was not refused.
type IntegrationEnded struct {
	Brokered
	Status int    `json:"status"`
	Code   string `json:"code,omitempty" mask:"no"` // set unless the tool ran to its end
	Input  string `json:"input,omitempty"`          // the start of what it was sent
}

// Type implements Data.
func (IntegrationEnded) Type() Type { return "integration/ended" }
func init()                         { register[IntegrationEnded]() }
