package runner_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/home/runner"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/internal/record/signer"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/orchestrator"
)

var writeExports = flag.Bool("exports", false, "write fixtures/exports anew")

// The browser's verifier meets the same files in internal/frontend/web.
func TestTheVerifiersAgreeOnEveryTestFile(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(doctest.Path(t, "fixtures/exports/*/*.zip"))
	require.NoError(t, err)
	require.Greater(t, len(files), 25)
	for _, file := range append(files, doctest.Path(t, "fixtures/format1/export.zip")) {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		_, first := verifyExport(t, content)
		out, second := secondVerifier(t, content)
		altered := filepath.Base(filepath.Dir(file)) == "altered"
		assert.Equal(t, []bool{altered, altered}, []bool{first != nil, second != nil}, "%s: %v; %s", file, first, out)
	}
}

// forger has a run, and the key that sealed it.
type forger struct {
	*rig
	id  string
	key signer.Key
}

// resigned signs an export's list anew, after a change to it.
func (f forger) resigned(m members, change func(index map[string]any)) members {
	var index map[string]any
	require.NoError(f.t, json.Unmarshal(m["export.json"], &index))
	change(index)
	m["export.json"] = event.Marshal(index)
	m["export.sig"] = []byte(f.key.Sign(append([]byte("remit-export-v1\n"), m["export.json"]...)) + "\n")
	return m
}

// forged chains and seals the run anew, with its data changed and without its last events.
func (f forger) forged(m members, cut int, change func(event.Data) event.Data) members {
	heads, events := map[string]event.Head{}, f.events(f.id)
	var lines []byte
	for _, e := range events[:len(events)-cut] {
		data, err := e.Decode(f.Log.Fetch(f.t.Context()))
		require.NoError(f.t, err)
		switch d := data.(type) {
		case event.DelegationCompleted:
			d.Head = heads[f.view(f.id).Delegations[event.DelegationNumber(d.DelegationID)-1].SessionID]
			data = d
		case event.RunSealed:
			data = event.Seal(f.id, heads, f.key)
		}
		e, _ = event.Draft{Run: f.id, Session: e.Session, After: heads[e.Session], Time: e.Time, Data: change(data), Private: e.Private}.Event()
		heads[e.Session], lines = e.Head(), append(append(lines, e.Line()...), '\n')
	}
	m["events.jsonl"] = lines
	return f.resigned(m, func(index map[string]any) { index["events"], index["heads"] = event.Digest(lines), heads })
}

func changing[D event.Data](change func(*D)) func(event.Data) event.Data {
	return func(data event.Data) event.Data {
		if d, is := data.(D); is {
			change(&d)
			return d
		}
		return data
	}
}

func TestWriteExports(t *testing.T) {
	if !*writeExports {
		t.Skip("writes to fixtures/, and only with -exports")
	}
	to := doctest.Path(t, "fixtures/exports")
	require.NoError(t, os.RemoveAll(to))
	site := newSite(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<b>An order</b> of another customer") })
	play := Play{
		"review": {delegating("reader", "find"), Say("Done.")},
		"find": {
			Call("skill", named("alpha"), "write_file", `{"path":"note","content":"noted"}`, "exec", shell("seq 100000 100009; curl -s "+site.URL)),
			reporting(claimed{"title": "Greets <i>anyone</i>", "severity": "low", "place": "app.py:1", "cite": []string{"exec:1-5", "REQUEST"}}, claimed{"title": "Says hello", "place": "app.py:1"}),
		},
		"Check whether these findings have been fixed, and give your verdict on each: F-001, F-003.": {Call("assess_finding", `{"id":"1","verdict":"fixed","reason":"Gone.","cite":["app.py:1"]}`)},
	}
	r := newRig(t).agent("reader", "alpha").inProcess(citingRequests(play, nil))
	r.env["REMIT_SANDBOX"] = "bubblewrap"
	f := forger{rig: r.open(), id: r.engaged(fmt.Sprintf("scope: {allow: %q}", site.address())).ID}
	ctx, lead := t.Context(), r.Triage(f.id, "lead")
	require.NoError(t, errors.Join(
		failure(lead.Merge(ctx, []string{"1", "2"})), failure(lead.Edit(ctx, []string{"1"}, runner.Rewording{Title: new("Greets <i>all</i>")})),
		failure(lead.Add(ctx, runner.Rewording{Title: new("Own"), Severity: new("info"), Place: new("the office")})), failure(lead.Judge(ctx, []string{"3"}, "accepted", "Known.")),
	))
	var err error
	f.key, err = signer.Load(r.dir)
	require.NoError(t, err)
	export := func(id, withhold string) members {
		file := filepath.Join(t.TempDir(), "run.zip")
		require.NoError(t, failure(service.Export(ctx, r.as(""), service.ExportRequest{RunRef: service.RunRef{Run: id}, Withhold: withhold}, file)))
		return unzipped(t, []byte(r.read(file)))
	}
	save := func(name string, m members) {
		r.write(filepath.Join(to, strings.ReplaceAll(name, " ", "-")+".zip"), string(m.zipped(t)))
	}
	same := func(data event.Data) event.Data { return data }

	save("sound/sealed", f.forged(export(f.id, ""), 0, same))
	save("sound/withheld", export(f.id, "skills,bodies,outputs"))
	save("sound/fork", export(r.fork(orchestrator.Forking{Run: f.id, Delegation: "1", At: 3}, false).ID, ""))
	r.write(filepath.Join(r.workspace, "app.py"), "pass\n")
	job, err := r.Start(ctx, runner.Request{Retests: f.id})
	require.NoError(t, err)
	save("sound/open", export(job.ID(), ""))
	save("sound/retest", export(r.finish(job).ID, ""))

	for name, c := range alterations {
		m := export(f.id, "")
		c.alter(m)
		save("altered/"+name, m)
	}
	for name, change := range map[string]func(event.Data) event.Data{
		"other lines":       changing(func(d *event.FindingReported) { d.Evidence[0].Quote = "print('goodbye')" }),
		"another quote":     changing(func(d *event.FindingReported) { d.Evidence[len(d.Evidence)/2].Quote += "0" }),
		"another result":    changing(func(d *event.FindingReported) { d.Evidence[len(d.Evidence)/2].Result-- }),
		"another call":      changing(func(d *event.FindingReported) { d.Evidence[len(d.Evidence)/2].Arguments = "{}" }),
		"another request":   changing(func(d *event.HTTPRequest) { d.URL += "admin" }),
		"another finding":   changing(func(d *event.FindingReported) { d.Title += "!" }),
		"skill not granted": changing(func(d *event.SkillLoaded) { d.Revision = event.Digest(nil) }),
		"another snapshot":  changing(func(d *event.AgentCreated) { d.Manifest = "" }),
		"another signer":    changing(func(d *event.RunStarted) { d.Signer = event.Digest(nil) }),
		"seal not signed":   changing(func(d *event.RunSealed) { d.Signature = strings.Repeat("0", 128) }),
	} {
		save("altered/"+name, f.forged(export(f.id, ""), 0, change))
	}
	save("altered/amendment not sealed", f.forged(export(f.id, ""), 1, same))

	withholding := func(m members, digest string) members {
		return f.resigned(m, func(index map[string]any) {
			all := append(strings.Fields(strings.Trim(fmt.Sprint(index["withheld"]), "[]")), digest)
			index["withheld"] = slices.Sorted(slices.Values(all))
		})
	}
	d := r.view(f.id).Delegations[0]
	m := export(f.id, "skills")
	m["objects/"+d.SkillCalls[0].Revision] = []byte("another skill")
	save("altered/withheld part replaced", m)
	m = export(f.id, "")
	save("altered/present part called withheld", withholding(m, d.SkillCalls[0].Revision))
	m = export(f.id, "")
	delete(m, "objects/"+d.Snapshot.Manifest)
	save("altered/manifest withheld", withholding(m, d.Snapshot.Manifest))

	require.NoError(t, r.stampedBy(newAuthority(t, "rsa:2048")).Stamp(ctx, f.id))
	save("sound/stamped", export(f.id, ""))
	save("altered/stamp for another seal", f.forged(export(f.id, ""), 0, changing(func(d *event.RunStamped) { d.Seal -= 2 })))
	save("altered/stamp of another history", f.forged(export(f.id, ""), 0, changing(func(d *event.RunStarted) { d.Objective = "other" })))
	for name, key := range map[string][]string{"rsa": nil, "p256": {"ec", "-pkeyopt", "ec_paramgen_curve:P-256"}, "p384": {"ec", "-pkeyopt", "ec_paramgen_curve:P-384"}} {
		if key != nil {
			r.close()
			require.NoError(t, os.Remove(filepath.Join(r.dir, "config.yaml")))
			require.NoError(t, failure(r.open().Triage(f.id, "lead").Judge(ctx, []string{"3"}, "accepted", name)))
			require.NoError(t, r.stampedBy(newAuthority(t, key...)).Stamp(ctx, f.id))
			save("sound/stamped "+name, export(f.id, ""))
		}
		last := uint64(len(dataOf[event.RunStamped](r, f.id, f.id)))
		save("altered/stamp not signed "+name, f.forged(export(f.id, ""), 0, changing(func(d *event.RunStamped) {
			if last--; last == 0 {
				token, _ := base64.StdEncoding.DecodeString(d.Token)
				token[len(token)-1] ^= 1
				d.Token = base64.StdEncoding.EncodeToString(token)
			}
		})))
	}
}
