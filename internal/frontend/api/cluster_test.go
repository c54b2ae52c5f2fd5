package api

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/dev/natstest"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

// join starts the rig's home again, as a server of a cluster.
func (r *rig) join(nats *natstest.Server, name string) *rig {
	if r.stop != nil {
		r.stop()
	}
	r.cluster = &eventlog.ClusterOptions{URL: nats.URL(), Node: eventlog.Node{Name: name}}
	r.start()
	return r
}

func (r *rig) emptyHome() *rig {
	return &rig{t: r.t, home: filepath.Join(r.t.TempDir(), "home"), workspace: r.workspace}
}

func (r *rig) options() app.Options {
	return app.Options{Getenv: func(name string) string { return map[string]string{"REMIT_HOME": r.home}[name] }}
}

func (r *rig) comesTo(line, want string) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		assert.Contains(c, string(r.do(line, "").body), want)
	}, time.Minute, 50*time.Millisecond)
}

func (r *rig) file(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.home, name))
	return string(content)
}

func TestEveryServerHasTheSameLibraryAndTokens(t *testing.T) {
	nats := natstest.Start(t)
	one := newRig(t)
	ann, bob := one.user("ann"), one.user("bob")
	one.equip(ann)
	one.write(filepath.Join(one.home, "config.yaml"), "integrations: {git: {env: {API_KEY: stays-in-its-home}}}\n")
	for _, dir := range []string{"integrations/git.home", "users/ann/integrations/git.home"} {
		one.write(filepath.Join(one.home, dir, "token"), "stays-in-its-home")
	}
	R := "/runs/" + one.atRest(one.begin(`{"objective":"review"}`, ann...)).ID
	two := one.join(nats, "one").emptyHome().join(nats, "two")

	two.must("GET "+R, "", ann...)
	assert.Equal(t, "404 run_not_found", two.do("GET "+R, "", bob...).refusal())
	assert.Equal(t, "404 skill_not_found", two.do("GET /skills/hidden-craft", "", bob...).refusal())
	run := two.atRest(two.begin(`{"objective":"read","agent":"hidden-hand"}`, ann...))
	assert.Equal(t, 2, run.Delegations[0].GrantedSkills)
	two.must("POST /runs/"+run.ID+"/shares", `{"user":"bob"}`, ann...)
	one.must("GET /runs/"+run.ID, "", bob...)

	// What one server has acknowledged, the other has at its next request.
	two.must("POST /packs?name=kit.zip", zipped(t, "pack.json", `{"name":"kit","version":"1.0.0"}`, "skills/packed/SKILL.md", skillText("packed")))
	one.must("POST /skills/packed/disable", "")
	assert.Contains(t, string(two.must("GET /skills/packed", "").body), `"status":"disabled"`)
	two.must("POST /skills/packed/enable", "")
	assert.Contains(t, string(one.must("GET /skills/packed", "").body), `"status":"active"`)
	var granting sync.WaitGroup
	for i, r := range []*rig{one, two, one, two} {
		granting.Go(func() {
			r.must("POST /skills/new", fmt.Sprintf(`{"name":"s%d"}`, i))
			r.must("POST /agents/reader/grant", fmt.Sprintf(`{"skills":["s%d"]}`, i))
		})
	}
	granting.Wait()
	assert.Len(t, decoded[library.AgentView](one, one.do("GET /agents/reader", "")).Grants, 5, "no grant is lost")
	library, err := app.OpenLibrary(two.options(), two.workspace)
	require.NoError(t, err)
	_, err = library.Remove(t.Context(), "s0")
	require.NoError(t, err)
	assert.Equal(t, "404 skill_not_found", one.do("GET /skills/s0", "").refusal(), "a command's change too")
	command := (&service.Home{Options: two.options()}).As(access.Local)
	_, err = service.RevokeToken.Call(t.Context(), command, service.TokenRef{Name: "bob"})
	require.NoError(t, errors.Join(err, command.Close()))
	assert.Equal(t, "401 unauthorized", one.do("GET /runs", "", bob...).refusal())

	two.write(filepath.Join(two.home, "agents", "by-hand.yaml"), "description: Written by hand.\n")
	require.NoError(t, os.RemoveAll(filepath.Join(two.home, "skills", "s1")))
	one.comesTo("GET /agents/by-hand", "Written by hand.")
	one.comesTo("GET /skills/s1", "skill_not_found")

	nodes := decoded[host.Nodes](one, one.do("GET /workers", "", ann...))
	assert.Len(t, nodes.Nodes, 2)
	assert.Len(t, nodes.Signers, 2)

	assert.NotContains(t, two.file("config.yaml"), "git")
	found := map[string]bool{}
	require.NoError(t, filepath.WalkDir(nats.Store(), func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		for _, text := range []string{"stays-in-its-home", "Written by hand."} {
			found[text] = found[text] || bytes.Contains(content, []byte(text))
		}
		return nil
	}))
	assert.Equal(t, map[string]bool{"stays-in-its-home": false, "Written by hand.": true}, found, "what JetStream holds")
}

func TestTheClusterWinsAConflictAndNothingIsLost(t *testing.T) {
	nats := natstest.Start(t)
	one := newRig(t)
	one.skill("beta")
	one.write(filepath.Join(one.home, "config.yaml"), "skills: {disabled: [beta]}\n")
	two := one.join(nats, "one").emptyHome()
	one.must("DELETE /runs/"+one.reviewed().ID, "") // which erases every object that nothing names
	two.skill("gamma")
	two.write(filepath.Join(two.home, "agents", "reader.yaml"), "description: The reader of two.\n")
	two.write(filepath.Join(two.home, "skills", "linked", "SKILL.md"), skillText("linked"))
	require.NoError(t, os.Symlink("SKILL.md", filepath.Join(two.home, "skills", "linked", "other.md")))
	two.join(nats, "two")
	one.must("GET /skills/gamma", "")
	assert.Equal(t, "404 skill_not_found", one.do("GET /skills/linked", "").refusal())
	assert.Equal(t, one.file("agents/reader.yaml"), two.file("agents/reader.yaml"))
	aside := func(name string) string {
		kept, _ := filepath.Glob(filepath.Join(two.home, "set-aside", "*", name))
		require.Len(t, kept, 1)
		return two.file(kept[0][len(two.home):])
	}
	assert.Contains(t, aside("agents/reader.yaml"), "The reader of two.")

	// While two is away, one removes what two edits.
	two.stop()
	one.must("DELETE /skills/gamma", "")
	two.write(filepath.Join(two.home, "skills", "gamma", "notes.md"), "Edited meanwhile.")
	two.write(filepath.Join(two.home, "skills", "alpha", "notes.md"), "Edited alone.")
	two.join(nats, "two")
	assert.Equal(t, "404 skill_not_found", two.do("GET /skills/gamma", "").refusal())
	assert.Equal(t, "Edited meanwhile.", aside("skills/gamma/notes.md"))
	assert.Contains(t, string(one.must("GET /skills/alpha", "").body), "notes.md")

	two.stop()
	assert.Contains(t, two.warnings.text.String(), "library_conflict")
	for _, name := range []string{"skills", "agents", "config.yaml"} {
		require.NoError(t, os.RemoveAll(filepath.Join(two.home, name)))
	}
	for _, r := range []*rig{two.join(nats, "two"), one} {
		r.must("GET /agents/reader", "")
		assert.Contains(t, string(r.must("GET /skills/beta", "").body), `"status":"disabled"`, "a wiped home deletes nothing")
	}

}
