package worker

import (
	"context"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/layout"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// bench is a pool with a real log and no orchestrator: a worker needs only events.
type bench struct {
	*pool
	t     *testing.T
	work  eventlog.Work
	asked int
	hook  func()
}

func (b *bench) Complete(context.Context, model.Request) (model.Reply, error) {
	if b.asked++; b.hook != nil {
		b.hook()
	}
	return model.Reply{Text: "Done.", Stop: model.StopDone}, nil
}

func newBench(t *testing.T) *bench {
	home := t.TempDir()
	log, err := eventlog.Open(home, eventlog.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, log.Close()) })
	box, err := sandbox.New(t.Context(), "none", sandbox.Limits{})
	require.NoError(t, err)
	b := &bench{t: t, work: eventlog.Work{Run: uuid.NewString(), Session: uuid.NewString()}}
	b.pool = &pool{home: layout.Home(home), runs: map[string]*run{}, Options: Options{
		Log: log, Home: home, Queue: "test", Sandbox: box, Models: func(model.Settings) (model.Client, error) { return b, nil },
	}}
	b.beside = func(func(context.Context) error) {} // nobody steers these runs
	require.NoError(t, log.Session(b.work.Run, b.work.Run).Append(t.Context(), event.RunStarted{Workspace: event.Workspace{Path: t.TempDir()}}))
	return b
}

func skillNamed(name, inside string) skill.Granted {
	b := bundle.Bundle{{Path: "SKILL.md", Content: []byte("---\nname: " + inside + "\ndescription: About it.\n---\nBody of " + inside)}}
	return skill.Granted{Name: name, Description: "About\n- forged: " + name, Revision: b.Revision(), Read: func() (bundle.Bundle, error) { return b, nil }}
}

func (b *bench) freeze(tools []model.Tool, grant ...skill.Granted) event.Snapshot {
	ref, err := manifest.Freeze(b.t.Context(), b.hold(), "D-001", manifest.Profile{AgentID: "web", Tools: tools}, grant)
	require.NoError(b.t, err)
	return ref
}

func (b *bench) create(ref event.Snapshot) {
	s := b.Log.Session(b.work.Run, b.work.Session)
	_, err := s.Read(b.t.Context())
	require.NoError(b.t, err)
	require.NoError(b.t, s.Append(b.t.Context(), event.AgentCreated{DelegationID: "D-001", Snapshot: ref, Cause: 1, Message: "The task."}))
}

// take does the work, and returns the session's types and its last event's data.
func (b *bench) take() (types []event.Type, last event.Data) {
	require.NoError(b.t, b.pool.work(b.t.Context(), b.work))
	events, err := b.Log.Session(b.work.Run, b.work.Session).Read(b.t.Context())
	require.NoError(b.t, err)
	for _, e := range events {
		types = append(types, e.Type)
		last, err = e.Decode(b.Log.Fetch(b.t.Context()))
		require.NoError(b.t, err)
	}
	return types, last
}

func without(name string) (tools []model.Tool) {
	for _, t := range tool.WorkerSchemas() {
		if t.Name != name {
			tools = append(tools, t)
		}
	}
	return tools
}

func TestABadMountVetoesTheChild(t *testing.T) {
	badManifest := func(b *bench, ref event.Snapshot) event.Snapshot {
		ref.Manifest, _ = b.hold().PutObject(b.t.Context(), []byte(`{"schemaVersion":1,"delegationId":"D-002"}`))
		return ref
	}
	for name, c := range map[string]struct {
		snapshot func(*bench) event.Snapshot
		code     string
	}{
		"no manifest":          {func(b *bench) event.Snapshot { return event.Snapshot{Profile: b.freeze(nil).Profile} }, "worker_skill_catalog_invalid"},
		"another's manifest":   {func(b *bench) event.Snapshot { return badManifest(b, b.freeze(tool.WorkerSchemas())) }, "worker_skill_catalog_invalid"},
		"the mount goes first": {func(b *bench) event.Snapshot { return badManifest(b, b.freeze(nil)) }, "worker_skill_catalog_invalid"},
		"no exec":              {func(b *bench) event.Snapshot { return b.freeze(without("exec")) }, "worker_tool_surface_invalid"},
		"no skill":             {func(b *bench) event.Snapshot { return b.freeze(without("skill")) }, "worker_tool_surface_invalid"},
		"delegate":             {func(b *bench) event.Snapshot { return b.freeze(append(tool.WorkerSchemas(), tool.RootSchemas()...)) }, "worker_tool_surface_invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.create(c.snapshot(b))
			types, last := b.take()
			assert.Equal(t, []event.Type{"agent/created", "session/claimed", "turn/ended"}, types, "neither catalog nor task is admitted")
			assert.Equal(t, c.code, last.(event.TurnEnded).Error.Code)
			assert.Zero(t, b.asked)
		})
	}
}

func TestAHintIsSkippedUnlessTheSessionWaits(t *testing.T) {
	b := newBench(t)
	types, _ := b.take()
	assert.Empty(t, types, "no such session")

	b.create(b.freeze(without("grep")))
	b.hook = func() { b.take() } // the hint comes again while the step is under way
	types, _ = b.take()
	assert.Equal(t, []event.Type{"agent/created", "session/claimed", "agent/mounted", "user/message", "assistant/message", "turn/ended"}, types)
	again, _ := b.take()
	assert.Equal(t, types, again)
	assert.Equal(t, 1, b.asked)
}

func TestAnOwnerThatIsReplacedStopsForGood(t *testing.T) {
	b := newBench(t)
	ref := b.freeze(tool.WorkerSchemas())
	b.create(ref)
	b.hook = func() { b.create(ref) }
	types, _ := b.take()
	assert.Equal(t, []event.Type{"agent/created", "session/claimed", "agent/mounted", "user/message", "agent/created"}, types)
}

type countingFolder struct {
	manifest.Folder
	loads []string
}

func (f *countingFolder) Load(e manifest.Entry) (bundle.Bundle, error) {
	f.loads = append(f.loads, e.Name)
	return f.Folder.Load(e)
}

func TestTheProviderReadsABodyOnlyWhenAskedForIt(t *testing.T) {
	b := newBench(t)
	snapshot, err := manifest.Read(b.freeze(nil, skillNamed("alpha", "alpha"), skillNamed("beta", "impostor")), b.Log.Fetch(t.Context()))
	require.NoError(t, err)
	folder := &countingFolder{Folder: snapshot.In(t.TempDir(), t.TempDir())}
	p, err := mountProvider(snapshot, folder, t.TempDir(), session.New(model.Request{}))
	require.NoError(t, err)
	assert.Contains(t, p.catalog()[0].Text, "\n- alpha: About - forged: alpha\n- beta: About - forged: beta\n")
	assert.Empty(t, folder.loads)

	load := func(name string) tool.Result {
		result, err := p.tool().Run(t.Context(), tool.Call{Arguments: `{"name":"` + name + `"}`})
		require.NoError(t, err)
		return result
	}
	assert.Contains(t, load("alpha").Text, "Body of alpha")
	assert.Equal(t, []string{"alpha"}, folder.loads)
	assert.Equal(t, "skill_invalid", load("beta").Code, "the name inside is checked")
	assert.Contains(t, load("alpah").Text, `did you mean "alpha"?`)
	assert.Equal(t, "skill_not_found", load("alpha.skill/../beta").Code)
	assert.Equal(t, []string{"alpha", "beta"}, folder.loads)
}

func (b *bench) hold() *eventlog.Hold {
	hold := b.Log.Hold()
	b.t.Cleanup(hold.Release)
	return hold
}
