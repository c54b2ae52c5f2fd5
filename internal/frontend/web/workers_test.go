package web

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/dev/natstest"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

func TestAHomeThatIsNoClusterSaysHowToGetWorkers(t *testing.T) {
	review(t).open(access.Viewer, "/workers").says(".empty", "remit worker --nats")
}

func TestWorkThatNoWorkerCanTakeSaysWhyUntilOneComes(t *testing.T) {
	nats := natstest.Start(t)
	r := newRigOf(t, &eventlog.ClusterOptions{URL: nats.URL(), Node: eventlog.Node{Name: "office"}}, "none", modeltest.Play{"Look.": {say("Seen.")}})
	r.write(filepath.Join(r.home, "agents", "inside.yaml"), "description: Works inside.\nlabels: [dmz]\n")
	held := r.hold("Look.", 0)
	id := r.start("Look.", "inside")
	p := r.open(access.Viewer, "/runs/"+id)
	p.says(".alerts", "1 delegation waits, since no worker has")
	p.click(".alerts a", "See the workers")
	p.shows("[data-node] b", "office")
	p.says(".callout", "durability_unknown")

	env := map[string]string{"REMIT_HOME": t.TempDir()}
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	left := make(chan error, 1)
	go func() {
		left <- host.Work(ctx, app.Options{
			Getenv: func(name string) string { return env[name] }, Models: func(model.Settings) (model.Client, error) { return r, nil },
			Cluster: &eventlog.ClusterOptions{URL: nats.URL(), Node: eventlog.Node{Name: "probe", Labels: []string{"dmz"}}},
		}, runner.Settings{Sandbox: "none", Workers: 2}, host.Duty{}, func(eventlog.Node) {})
	}()
	p.shows("[data-node=probe] :is(.tag, .load)", "dmz", "1 of 2")
	held.release()
	r.finish(id)
	leave()
	require.NoError(t, <-left)
	assert.NoDirExists(t, filepath.Join(env["REMIT_HOME"], "agents"), "a worker gets no library")
	p.shows("[data-node] b", "office")
	p.visit(r.url + "/runs/" + id + "/D-001")
	p.says(".facts", "Workerprobe")
}
