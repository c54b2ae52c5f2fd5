package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/orchestrator"
)

func (c client) addTools(server *mcp.Server) {
	add(c, server, access.Viewer, "list_agents", "List the agents that can be given tasks.", c.listAgents)
	add(c, server, access.Operator, "delegate", "Give tasks to agents. The tasks of one call run side by side. Unless in the background, "+
		"the call returns when all have ended, with each one's result. A later task of the same run can read what earlier ones left, under /delegations/<id>.", c.delegate)
	add(c, server, access.Viewer, "await", "Wait until a delegation, or every delegation of a run, has ended, and return the results.", c.await)
	add(c, server, access.Operator, "message", "Send a delegation a message. One that is at work reads it before its next step, and one that has ended gets a new turn. "+
		"The call returns at once; collect the answer with await.", c.message)
	add(c, server, access.Operator, "cancel", "End a delegation that is at work, and its commands. What it has written is kept.", c.cancel)
	add(c, server, access.Viewer, "read_audit", "Say which skills each delegation of a run was granted and which it loaded, and whether the record verifies.", c.readAudit)
	add(c, server, access.Viewer, "read_output", "Read a text file that a delegation left.", c.readOutput)
}

// add gives a tool its role, and its errors their codes.
func add[In, Out any](c client, server *mcp.Server, role access.Role, name, description string, work func(context.Context, *mcp.CallToolRequest, In) (Out, error)) {
	tool := &mcp.Tool{
		Name: name, Description: description, InputSchema: schemaOf[In](), OutputSchema: schemaOf[Out](),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: role == access.Viewer && name != "await"}, // which may resume a run
	}
	mcp.AddTool(server, tool, func(ctx context.Context, req *mcp.CallToolRequest, in In) (_ *mcp.CallToolResult, out Out, err error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.alive, cancel)()
		if err = c.caller.Require(role); err == nil {
			out, err = work(ctx, req, in)
		}
		if err != nil {
			f := fault.From(err)
			err = fmt.Errorf("error (%s): %s", f.Code, f.Text())
		}
		return nil, out, err
	})
}

type agent struct {
	ID          string `json:"id"`
	Description string `json:"description"`
}

type agentList struct {
	Agents    []agent `json:"agents"`
	Workspace string  `json:"workspace" jsonschema:"The folder that they read."`
}

func (c client) listAgents(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (agentList, error) {
	out := agentList{Agents: []agent{}, Workspace: c.home.Host.Workspace}
	catalog, err := c.home.Host.LibraryOf(c.caller.User).Load(ctx)
	if err != nil {
		return out, err
	}
	for _, a := range catalog.Agents() {
		out.Agents = append(out.Agents, agent{a.ID, a.Description})
	}
	return out, nil
}

type task struct {
	Agent  string   `json:"agent" jsonschema:"An id from list_agents."`
	Task   string   `json:"task" jsonschema:"All that the agent needs to know: it sees nothing of your conversation."`
	Skills []string `json:"skills,omitempty" jsonschema:"Skills of the agent's grant to load before it starts. This grants nothing."`
}

type delegateInput struct {
	Tasks      []task `json:"tasks"`
	Background bool   `json:"background,omitempty" jsonschema:"Return at once. Collect the results with await."`
	Run        string `json:"run,omitempty" jsonschema:"A run from an earlier call, to add the tasks to. Without it they start a new run."`
	Objective  string `json:"objective,omitempty" jsonschema:"What a new run is for, for its record. The default is the first task."`
	patience
}

func (c client) delegate(ctx context.Context, req *mcp.CallToolRequest, in delegateInput) (out report, err error) {
	if len(in.Tasks) == 0 {
		return out, fault.New("tool_arguments_invalid", `"tasks" is empty`).WithHint(`send {"tasks":[{"agent":"...","task":"..."}]}`)
	}
	tasks := make([]orchestrator.Task, len(in.Tasks))
	for i, t := range in.Tasks {
		tasks[i] = orchestrator.Task{Agent: t.Agent, Task: t.Task, Skills: t.Skills}
	}
	var work service.Work
	if in.Run == "" {
		work, err = service.StartRun.Call(ctx, c.service(), service.StartRequest{Request: runner.Request{Objective: cmp.Or(in.Objective, tasks[0].Task), Client: c.name(req), Tasks: tasks}})
		work.Addressed = firstIDs(len(tasks))
	} else {
		work, err = service.Message.Call(ctx, c.service(), service.MessageRequest{DelegationRef: service.DelegationRef{Run: in.Run}, Tasks: tasks})
	}
	if err != nil {
		return out, err
	}
	if c.last.Store(c.caller.Name, work.ID); in.Background {
		return reportOn(work.Run, work.Addressed)
	}
	return c.wait(ctx, req, work.ID, work.Addressed, in.patience)
}

type runInput struct {
	Run string `json:"run,omitempty" jsonschema:"The default is the run that you last delegated in."`
}

func (c client) ref(in runInput) (string, error) {
	if last, known := c.last.Load(c.caller.Name); in.Run == "" && known {
		return last.(string), nil
	} else if in.Run == "" {
		return "", fault.New("run_not_found", "you have not delegated since this server started").WithHint(`give "run"`)
	}
	return in.Run, nil
}

func (c client) run(ctx context.Context, in runInput) (*audit.Run, error) {
	ref, err := c.ref(in)
	if err != nil {
		return nil, err
	}
	return service.ShowRun.Call(ctx, c.service(), service.RunRef{Run: ref})
}

type awaitInput struct {
	runInput
	Delegation string `json:"delegation,omitempty" jsonschema:"Its id, such as D-001. The default is all of the run's."`
	patience
}

func (c client) await(ctx context.Context, req *mcp.CallToolRequest, in awaitInput) (report, error) {
	run, err := c.run(ctx, in.runInput)
	if err != nil {
		return report{}, err
	}
	// A client's own run is interrupted whenever the client restarts its server.
	if run.Status == audit.Interrupted && run.Client != "" && c.caller.Role.Covers(access.Operator) && c.service().Sharing().May(run.ID, sharing.MaySteer) == nil {
		if err := c.home.Host.TakeUp(ctx, c.caller, run); err != nil && fault.Code(err) != "run_busy" {
			return report{}, err
		}
	}
	return c.wait(ctx, req, run.ID, strings.Fields(in.Delegation), in.patience)
}

type delegationInput struct {
	runInput
	Delegation string `json:"delegation" jsonschema:"Its id, such as D-001."`
}

type messageInput struct {
	delegationInput
	Text string `json:"text"`
}

func (c client) message(ctx context.Context, req *mcp.CallToolRequest, in messageInput) (report, error) {
	ref, err := c.ref(in.runInput)
	if err != nil {
		return report{}, err
	}
	to := service.DelegationRef{Run: ref, Delegation: cmp.Or(in.Delegation, "none")}
	work, err := service.Message.Call(ctx, c.service(), service.MessageRequest{DelegationRef: to, Text: in.Text, Via: c.name(req)})
	if err != nil {
		return report{}, err
	}
	return reportOn(work.Run, work.Addressed)
}

func (c client) cancel(ctx context.Context, _ *mcp.CallToolRequest, in delegationInput) (report, error) {
	ref, err := c.ref(in.runInput)
	if err != nil {
		return report{}, err
	}
	run, err := service.Cancel.Call(ctx, c.service(), service.DelegationRef{Run: ref, Delegation: in.Delegation})
	if err != nil {
		return report{}, err
	}
	return reportOn(run, []string{in.Delegation})
}

type audited struct {
	Delegation   string   `json:"delegation"`
	Grant        []string `json:"grant" jsonschema:"The skills that it could load."`
	LoadedSkills []string `json:"loadedSkills"`
	ToolCalls    int      `json:"toolCalls"`
	FailedCalls  int      `json:"failedCalls"`
	Markdown     string   `json:"loadedSkillsMd" jsonschema:"Every attempt to load a skill, with its revision and outcome."`
}

type auditOutput struct {
	Run         string    `json:"run"`
	Status      string    `json:"status"`
	Scripted    bool      `json:"scripted,omitempty" jsonschema:"The replies came from a script, not from a model."`
	Verified    bool      `json:"verified"`
	Sealed      bool      `json:"sealed"`
	Signer      string    `json:"signer,omitempty"`
	Delegations []audited `json:"delegations"`
}

func (c client) readAudit(ctx context.Context, _ *mcp.CallToolRequest, in runInput) (out auditOutput, err error) {
	run, err := c.run(ctx, in)
	if err != nil {
		return out, err
	}
	v, err := service.VerifyRun.Call(ctx, c.service(), service.RunRef{Run: run.ID})
	if err != nil {
		return out, err
	}
	out.Status, out.Scripted, out.Verified, out.Sealed, out.Signer = string(run.Status), run.Scripted, v.OK, v.OK && !v.Open, v.Signer
	out.Run, out.Delegations = run.ID, []audited{}
	for _, d := range run.Delegations {
		dossier, err := run.Dossier(d.ID, c.home.Host.Log.Fetch(ctx))
		if err != nil {
			return out, err
		}
		one := audited{d.ID, []string{}, d.LoadedSkills, d.ToolCalls, d.FailedCalls, dossier.LoadedSkills}
		if dossier.Manifest != nil {
			for _, e := range dossier.Manifest.Skills {
				one.Grant = append(one.Grant, e.Name)
			}
		}
		out.Delegations = append(out.Delegations, one)
	}
	return out, nil
}

// outputPage is the most of a file, in bytes, that one call returns.
const outputPage = 64 << 10

type outputInput struct {
	delegationInput
	Path   string `json:"path" jsonschema:"One of its outputFiles."`
	Offset uint   `json:"offset,omitempty" jsonschema:"The nextOffset of an earlier call."`
}

type fileOutput struct {
	Text       string `json:"text"`
	NextOffset int    `json:"nextOffset,omitempty" jsonschema:"Set if the file goes on."`
}

func (c client) readOutput(ctx context.Context, _ *mcp.CallToolRequest, in outputInput) (out fileOutput, err error) {
	run, err := c.run(ctx, in.runInput)
	if err != nil {
		return out, err
	}
	files, err := run.Output(in.Delegation, c.home.Host.Log.Fetch(ctx))
	if err != nil {
		return out, err
	}
	i := slices.IndexFunc(files, func(f bundle.File) bool { return f.Path == strings.TrimPrefix(in.Path, "/output/") })
	if i < 0 {
		return out, fault.New("file_not_found", "%s left no file %q", in.Delegation, in.Path).WithHint("await lists its outputFiles")
	}
	content := files[i].Content
	if !utf8.Valid(content) {
		return out, fault.New("file_binary", "%q is not text", in.Path)
	}
	start := int(min(in.Offset, uint(len(content))))
	end := min(start+outputPage, len(content))
	for end < len(content) && !utf8.RuneStart(content[end]) {
		end--
	}
	if out.Text = string(content[start:end]); end < len(content) {
		out.NextOffset = end
	}
	return out, nil
}
