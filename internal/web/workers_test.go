package web

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/natstest"
)

func TestAHomeThatIsNoClusterSaysHowToGetWorkers(t *testing.T) {
	review(t).open(access.Viewer, "/workers").says(".empty", "remit worker --nats")
}

func TestWorkThatNoWorkerCanTakeSaysWhyUntilOneComes(t *testing.T) {
	nats := natstest.Start(t)
	r := newRigOf(t, &app.Cluster{URL: nats.URL(), Node: app.Node{Name: "office"}}, "none", modeltest.Play{"Look.": {say("Seen.")}})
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
		left <- app.Work(ctx, app.Options{
			Getenv: func(name string) string { return env[name] }, Models: func(model.Settings) (model.Client, error) { return r, nil },
			Cluster: &app.Cluster{URL: nats.URL(), Node: app.Node{Name: "probe", Labels: []string{"dmz"}}},
		}, app.Settings{Sandbox: "none", Workers: 2}, func(app.Node) {})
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
