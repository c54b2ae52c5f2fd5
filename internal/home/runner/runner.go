// Package runner starts, resumes and steers the runs of an open home. It applies the
// order of settings: a request, then the process's own, the environment, and config.yaml.
package runner

import (
	"cmp"
	"strconv"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/orchestrator"
)

// Settings are a process's own. What is zero comes from the environment or from config.yaml.
type Settings struct {
	// Model and Workspace are those of a run that names none.
	Model, Workspace string
	Sandbox          string
	Workers          int
}

// Runner is safe for concurrent use.
type Runner struct {
	*app.App
	Settings
	workers placement
}

// New returns the runner of an open home.
func New(a *app.App, s Settings) *Runner {
	r := &Runner{App: a, Settings: s}
	if r.workers = (inProcess{r}); a.Log.Cluster != nil {
		r.workers = onCluster{r}
	}
	return r
}

// Choices are what a caller may choose both for a new run and for one that goes on.
type Choices struct {
	Model     string     `json:"model,omitempty" jsonschema_description:"PROVIDER/NAME. The default is the server's, or the run's."`
	Effort    string     `json:"effort,omitempty" jsonschema_description:"How much the models reason: none, minimal, low, medium, high, xhigh or max."`
	Workspace string     `json:"workspace,omitempty" jsonschema_description:"A folder on the server. A relative path is within the server's workspace."`
	Budget    []string   `json:"budget,omitempty" jsonschema_description:"Limits such as tokens=4M."`
	Secrets   secret.Set `json:"secrets,omitzero" jsonschema_description:"Values by name. They are kept in memory until the run has finished, and are never returned."`
	// By is the caller. A new run has that user's skills and credentials, beside the shared ones.
	By access.Identity `json:"-"`
}

// Request asks for a new run.
type Request struct {
	Objective  string   `json:"objective,omitempty"`
	Engagement string   `json:"engagement,omitempty" jsonschema_description:"The text of an engagement file, in place of the objective."`
	Agent      string   `json:"agent,omitempty" jsonschema_description:"Gets the objective as its task, with no root."`
	Skills     []string `json:"skills,omitempty" jsonschema_description:"Granted skills to activate for the agent. An id stands for that very skill, in the place of the granted one of its name."`
	Project    string   `json:"project,omitempty" jsonschema_description:"Groups one client's runs."`
	Base       string   `json:"base,omitempty" jsonschema_description:"A git ref. Only what has changed since the merge base with it is reviewed."`
	Choices
	// Fork is the delegation that the run starts from. Network confirms that it may have that run's scope.
	Fork    *orchestrator.Forking `json:"-"`
	Network bool                  `json:"-"`
	// Retests is the run whose findings are to be checked: those in Findings, or all that stand.
	Retests  string   `json:"-"`
	Findings []string `json:"-"`
	Key      string   `json:"-" header:"Idempotency-Key" doc:"A repeat with the same key and token starts nothing, and answers 200 with the first run."`
	// File is the engagement, once it has been read.
	File *engagement.Engagement `json:"-"`
	// Client names a program that plays the root, and Tasks are its first.
	Client string              `json:"-"`
	Tasks  []orchestrator.Task `json:"-"`
	// ID, if set, is the run's, and Digest stands for the request.
	ID, Digest string `json:"-"`

	demo bool // its workspace is the demo's
}

// Resumption says which run to go on with, and how.
type Resumption struct {
	Run        string   `json:"-" path:"id"`
	Delegation string   `json:"delegation,omitempty"`
	Message    string   `json:"message,omitempty"`
	Force      bool     `json:"force,omitempty" jsonschema_description:"Go on with a run that was imported or restored unfinished, though its original may have gone further."`
	Allow      []string `json:"allow,omitempty" jsonschema_description:"The MCP servers and integrations of this home that an imported run may use."`
	Choices
	Key string `json:"-" header:"Idempotency-Key" doc:"A repeat of the request with the same key and token does nothing."`
	// Tasks are further ones, for a run whose root is another program.
	Tasks []orchestrator.Task `json:"-"`
	// Via names the MCP client that sends the Message.
	Via string `json:"-"`
	// TakeOver is set by a server that goes on with another's run.
	TakeOver bool `json:"-"`
}

// UsualModel is that of a run that names none. It may be "".
func (a *Runner) UsualModel() string { return app.Anchor(cmp.Or(a.Model, a.DefaultModel())) }

// Owners says whose each run is.
func (a *Runner) Owners() sharing.Owners { return sharing.Owners{Log: a.Log} }

// MayDrive keeps a command from carrying out a cluster's run, which would stall when the command ends.
func (a *Runner) MayDrive() error {
	if a.Self.Role == eventlog.Command {
		return fault.New("server_required", "this home belongs to a cluster, whose runs are carried out by servers, and none is running here").
			WithHint(`start one with "remit serve", or name one with --server`)
	}
	return nil
}

const defaultWorkers = 8

// Slots is how many delegations this process takes at once.
func (a *Runner) Slots() (int, error) {
	if text := a.Getenv("REMIT_WORKERS"); a.Workers == 0 && text != "" {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return 0, fault.New("usage", "REMIT_WORKERS is %q", text).WithHint("set it to a number from 1 up")
		}
		return n, nil
	}
	return cmp.Or(a.Workers, a.Config.Workers, defaultWorkers), nil
}

// LibraryOf is the library as a user sees it from the usual workspace. "" is no user.
func (a *Runner) LibraryOf(user string) *library.Library { return a.LibraryFor(a.Workspace).For(user) }
