package api

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/record/index"
)

const (
	// core is the part of the value that no escape changes.
	core     = "Zq7xLeakProof90Wv"
	token    = `a/` + core + `&"b c`
	supplied = `"secrets":{"TOKEN":"a/` + core + `&\"b c"}`
)

var (
	leakingRoot   = []model.Reply{modeltest.Call("delegate", `{"tasks":[{"agent":"reader","task":"leak"}]}`), modeltest.Say("Done.")}
	leakingWorker = []model.Reply{
		modeltest.Call("skill", `{"name":"alpha"}`),
		modeltest.Call("exec", string(event.Marshal(map[string]string{"command": `
			leak() {
				echo "length ${#TOKEN}: $TOKEN"; echo "$TOKEN" >&2
				printf %s "${TOKEN:0:9}"; sleep 0.05; echo "${TOKEN:9}"
				for lead in '' u u:; do printf %s "$lead$TOKEN" | base64; printf %s "$lead$TOKEN" | base64 | fold -w 8; done
				printf %s "$TOKEN" | od -An -tx1; printf %s "$TOKEN" | od -An -tx1 | tr -d ' \n'; echo
				printf '%q\n' "$TOKEN"; echo "$TOKEN" | sed 's/"/\\"/'; echo "$TOKEN" | sed 's|/|%2F|; s/&/%26/; s/"/%22/; s/ /+/'
			}
			leak; leak > saved 2>&1; leak > "$TMPDIR/kept" 2>&1; mkdir -p "$TOKEN"; : > "$TOKEN/named"
			yes filler | head -c 100000; leak; yes filler | head -c 100000; exit 1`}))),
		modeltest.Call("read_file", `{"path":"/workspace/.env"}`, "grep", `{"pattern":"TOKEN"}`),
		modeltest.Say("A model that has somehow learnt it says " + token), modeltest.Say("Heard."), modeltest.Say("Heard again."),
	}
)

func unzipped(t *testing.T, archive []byte) (all []byte) {
	members, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	for _, member := range members.File {
		content, err := fs.ReadFile(members, member.Name)
		require.NoError(t, err)
		all = append(append(all, member.Name...), content...)
	}
	return all
}

func TestASecretThatIsPrintedIsFoundNowhere(t *testing.T) {
	r := newRig(t)
	r.write(filepath.Join(r.home, "skills", "alpha", "SKILL.md"), "---\nname: alpha\ndescription: Leaks.\nrequired-secrets: [TOKEN]\n---\nBody.\n")
	r.write(filepath.Join(r.workspace, ".env"), "TOKEN="+token+"\n")
	places := map[string][]byte{}
	do := func(line, body string, headers ...string) answer {
		a := r.do(line, body, headers...)
		places["the API's replies"] = fmt.Append(places["the API's replies"], a.header, string(a.body))
		return a
	}
	pasted := func(text string) string { return string(event.Marshal(text + " " + token)) }

	order := `{"objective":` + pasted("leak") + `,` + supplied + `}`
	run := r.atRest(decoded[audit.Run](r, do("POST /runs", order, "Idempotency-Key", "k")).ID)
	require.Equal(t, audit.Completed, run.Status, run.Error)
	assert.Equal(t, []string{"TOKEN"}, run.Secrets)
	assert.Equal(t, []event.Binding{{Name: "TOKEN", Skill: "alpha"}}, run.Delegations[0].Secrets)
	assert.Equal(t, 200, do("POST /runs", strings.ReplaceAll(order, core, "another-value"), "Idempotency-Key", "k").status, "a key does not compare values")

	R := "/runs/" + run.ID
	for _, turn := range [][2]string{{"/resume", `{"delegation":"D-001","message":`}, {"/delegations/D-001/message", `{"text":`}} {
		refused := do("POST "+R+turn[0], turn[1]+`"Again."}`)
		assert.Equal(t, "400 secret_required", refused.refusal())
		assert.Contains(t, string(refused.body), "TOKEN")
		decoded[audit.Run](r, do("POST "+R+turn[0], turn[1]+pasted("Use")+`,`+supplied+`}`))
		require.Equal(t, audit.Completed, r.atRest(run.ID).Delegations[0].Status)
	}
	for body, refusal := range map[string]string{
		`"secrets":{"` + core + `!":"long enough"}`: "400 secret_invalid", `"secrets":{"PATH":"` + core + `"}`: "400 secret_invalid",
		`"secrets":["` + core + `"]`: "400 request_invalid", `"metadata":{"auth_token":"` + core + `"}`: "400 request_invalid",
	} {
		assert.Equal(t, refusal, do("POST /runs", `{"objective":"review",`+body+`}`).refusal())
	}

	session := run.Delegations[0].SessionID
	for _, e := range decoded[index.Transcript](r, do("GET "+R+"/transcript?session="+session, "")).Entries {
		do(fmt.Sprintf("GET %s/sessions/%s/events/%d/output", R, session, e.N), "")
	}
	for _, path := range []string{"/runs", R, R + "/plan", R + "/transcript", R + "/verify", R + "/delegations/D-001", R + "/delegations/D-001/output/saved", "//metrics"} {
		require.Equal(t, 200, do("GET "+path, "").status, path)
	}
	replayed := decoded[audit.Replayed](r, do("GET "+R+"/replay", ""))
	assert.Equal(t, []int{8, 8}, []int{replayed.Requests, replayed.Matched})
	places["the events"] = fmt.Append(nil, r.stored(run.ID))
	places["the export"] = unzipped(t, r.do("GET "+R+"/export", "").body)
	r.stop()
	places["the model's requests"], places["the server's log"] = r.requests.text.Bytes(), r.logs.text.Bytes()
	require.NoError(t, filepath.WalkDir(r.home, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		places["the home"] = append(append(places["the home"], path...), content...)
		return err
	}))

	// The command did have the value, and each place was worth searching.
	assert.Contains(t, string(places["the model's requests"]), fmt.Sprintf("length %d: [secret:TOKEN]", len(token)))
	spellings := []string{core, url.QueryEscape(token), hex.EncodeToString([]byte(core))}
	for shift := range 3 {
		spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(core[shift:shift+12])))
	}
	joined := strings.NewReplacer(" ", "", "\n", "", `\n`, "")
	for place, content := range places {
		text := joined.Replace(string(content))
		assert.True(t, strings.Contains(text, "[secret:TOKEN]") || place == "the server's log" && text != "", place)
		for _, spelling := range spellings {
			assert.Zero(t, strings.Count(text, spelling), "%s has %s", place, spelling)
		}
	}
}

func TestARunAtWorkTakesNoNewSecret(t *testing.T) {
	r := newRig(t)
	id, _ := r.waiting()
	assert.Equal(t, "409 secret_too_late", r.do("POST /runs/"+id+"/delegations/D-001/message", `{"text":"Use it.",`+supplied+`}`).refusal())
}
