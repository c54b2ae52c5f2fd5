package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/withdrawal"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/manifest"
	"github.com/remit/remit/worker/internal/hosttool"
)

var errToolSurface = fault.New("worker_tool_surface_invalid", "the worker's tools are incomplete")

// turn is one claimed session, from its mount to the end of its turn. A first
// turn, a recovery and a cold resume all go this one way.
type turn struct {
	pool    *pool
	work    eventlog.Work
	journal *eventlog.Session
	history []event.Event // ends with agent/created
	outside *outside      // once it is mounted
	hold    *eventlog.Hold
	shared  *run
	secrets secret.Set // that the caller supplied, and Remit's own
	masks   secret.Set // those, and the workspace's credentials
	scoped  bool
	vault   *eventlog.Vault
	visit   *visit // in a cluster
}

func (t *turn) run(ctx context.Context) error {
	// The session's next turn may begin before this folder has gone.
	scratch := filepath.Join(t.shared.deliveries.scratch, t.work.Session+"-"+strconv.Itoa(len(t.history)))
	defer func() { _, _ = disk.RemoveAll(scratch), disk.RemoveAll(scratch+skillsSuffix) }() // the pool sweeps again, and reports, when it stops
	t.hold = t.pool.Log.Hold()
	defer t.hold.Release()

	driver, err := t.mount(ctx, scratch)
	if t.outside != nil {
		defer t.outside.close()
	}
	if errors.Is(err, manifest.ErrInvalid) || errors.Is(err, errToolSurface) || fault.Code(err) == "tools_invalid" {
		return t.journal.Append(ctx, event.TurnEnded{Error: session.Failure(err)})
	} else if err != nil {
		return err
	}
	return t.shared.drive(ctx, driver)
}

func (t *turn) mount(ctx context.Context, scratch string) (*session.Driver, error) {
	fetch := t.pool.Log.Fetch(ctx)
	data, err := eventlog.Decode(t.history[len(t.history)-1], fetch)
	if err != nil {
		return nil, err
	}
	created, _ := data.(event.AgentCreated)
	snapshot, err := manifest.Read(created.Snapshot, fetch)
	if err != nil {
		return nil, err
	}
	id := created.DelegationID
	if event.DelegationNumber(id) == 0 || snapshot.Manifest.DelegationID != id {
		return nil, fault.New(manifest.ErrInvalid.Code, "the manifest is that of %q, not of %q", snapshot.Manifest.DelegationID, id)
	}
	state, before, err := t.fold(snapshot.Profile, fetch)
	if err != nil {
		return nil, err
	}
	run := t.shared
	mounts, frozen, err := t.mounts(ctx, snapshot, scratch)
	if err != nil {
		return nil, err
	}
	t.vault = t.pool.Log.Vault(t.work.Run)
	inWorkspace := t.chooseMasks(mounts.Workspace)
	out, err := t.openOutput(ctx, before, mounts.Output, mounts.Scratch)
	if err != nil {
		return nil, err
	}
	folder := snapshot.In(frozen, t.pool.home.Cache("bundles"))
	skills, err := mountProvider(snapshot, folder, mounts.Skills, state)
	if err != nil {
		return nil, err
	}
	box, err := t.pool.Sandbox.In(ctx, snapshot.Profile.Image.Digest)
	if err != nil {
		return nil, err
	}
	t.outside, skills.mask = t.reach(ctx, id, box, snapshot.Profile, mounts), t.secrets.Mask
	onHost := run.keepCurrent(t.work.Run, append(withScratch(t.outside.hostTools(inWorkspace), mounts.Scratch), reviewTool(skills, mounts, t.storeMasked)))
	tools, err := surface(snapshot.Profile.Tools, snapshot.Profile.Withheld, slices.Concat(onHost, []tool.Tool{skills.tool(), skills.describeTool(), requestsTool(t.pool.Log, t.work.Run)},
		findings{t, hosttool.Host{Sandbox: box, Mounts: mounts, Secrets: t.masks, InWorkspace: inWorkspace}}.tools(), t.outside.serverTools()))
	if err != nil {
		return nil, err
	}
	tools = out.recorded(t.keepingIssued(t.outside.network.attending(tools)))
	skills.withdrawals = withdrawal.In(t.pool.Log)
	if i := slices.Index(tool.Names(tools), tool.Exec); i >= 0 { // without it, no program is looked for
		skills.exec = tools[i]
	}
	driver := &session.Driver{State: state, Journal: t.journal, Models: t.pool.Models, Tools: tools, Skills: skills}
	driver.Output = func(ctx context.Context) (event.Output, error) { return out.end(ctx, driver.Record) }
	driver.Record(event.AgentMounted{Skills: len(snapshot.Manifest.Skills), Tools: tool.Names(tools)})
	withdrawn, err := skills.Review() // so that the catalog leaves them out
	driver.Record(withdrawn...)
	if driver.Briefing = skills.catalog(); created.Notice != "" {
		driver.Briefing = append(driver.Briefing, event.UserMessage{Source: event.Source{Kind: event.SourceNotice}, Text: created.Notice})
	}
	if run.govern(driver, t.work); t.visit != nil {
		t.visit.equip(driver)
	}
	return driver, err
}

func (t *turn) fold(profile manifest.Profile, fetch event.Fetch) (*session.State, earlierOutput, error) {
	state, before := session.New(profile.Request()), earlierOutput{}
	for _, e := range t.history {
		data, err := eventlog.Decode(e, fetch)
		if err != nil {
			return nil, before, err
		}
		state.Apply(e.Seq, data)
		before.apply(data)
	}
	t.history = nil
	return state, before, nil
}

// mounts also returns the folder for the snapshot.
func (t *turn) mounts(ctx context.Context, snapshot *manifest.Snapshot, scratch string) (m sandbox.Mounts, frozen string, err error) {
	run, id := t.shared, snapshot.Manifest.DelegationID
	if err := cmp.Or(run.deliveries.prepare(), run.catchUp(ctx)); err != nil {
		return m, "", err
	}
	workspace := run.opening().Workspace
	rules, _ := run.inForce()
	m = sandbox.Mounts{
		Workspace: workspace.Path, WorkspaceWritable: rules.Writable, Output: t.pool.home.Output(t.work.Run, id), Delegations: run.deliveries.dir(),
		Skills: scratch + skillsSuffix, Scratch: filepath.Join(scratch, "private"),
		Hidden: append([]string{t.pool.Home}, t.pool.Hidden...), Tools: slices.Concat(rules.Tools, t.pool.Tools),
	}
	if err := sandbox.CheckTools(m.Tools, t.pool.Home, t.pool.Hidden); err != nil {
		return m, "", err
	}
	if err := os.MkdirAll(m.Skills, 0o700); err != nil {
		return m, "", fmt.Errorf("prepare the sandbox: %w", err)
	}
	if t.visit == nil {
		if r := run.repository(workspace.Path); r != nil && r.Outside() && t.pool.Sandbox.Kind() != sandbox.None {
			m.Repository = r
		}
		return m, t.pool.home.Snapshot(t.work.Run, id), nil
	}
	m.Output, m.WorkspaceWritable = filepath.Join(scratch, "output"), false
	m.Workspace, err = t.visit.fetch(ctx, workspace, snapshot)
	return m, filepath.Join(scratch, "snapshot"), err
}

// Making a folder and deleting it costs more than a step, so a turn that runs no command has only that of its skills.
const skillsSuffix = "-skills"

// withScratch makes exec make its private folder.
func withScratch(tools []tool.Tool, dir string) []tool.Tool {
	for i, t := range tools {
		if t.Name == tool.Exec {
			tools[i].Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
				if err := os.MkdirAll(dir, 0o700); err != nil {
					return tool.Result{}, fmt.Errorf("prepare the sandbox: %w", err)
				}
				return t.Run(ctx, call)
			}
		}
	}
	return tools
}

// surface returns the tools that were frozen for the delegation. A worker must
// have skill, and exec unless that is withheld, and must be able to run all that its model is offered.
func surface(frozen []model.Tool, withheld []string, available []tool.Tool) ([]tool.Tool, error) {
	var tools []tool.Tool
	for _, schema := range frozen {
		i := slices.IndexFunc(available, func(t tool.Tool) bool { return t.Name == schema.Name })
		if i < 0 {
			return nil, fault.New(errToolSurface.Code, "the snapshot offers the tool %q, which this worker does not have", schema.Name).
				WithHint("resume with the release of Remit that started the run, or a later one")
		}
		tools = append(tools, available[i])
	}
	for _, name := range []string{tool.Exec, tool.Skill} {
		if !slices.Contains(tool.Names(tools), name) && (name != tool.Exec || !slices.Contains(withheld, name)) {
			return nil, fault.New(errToolSurface.Code, "the snapshot lacks the tool %q, which every worker needs", name)
		}
	}
	return tools, nil
}
