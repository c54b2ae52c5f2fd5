package runner_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

func TestARunGoesOnWithLooseArguments(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("reader", "alpha").inProcess(Play{
		"review": {Call("delegate", `{"tasks":"[{\"agent\":\"reader\",\"task\":\"read it\",\"priority\":1}]","background":"false"}`), Say("Done.")},
		"read it": {
			Call("skill", `{"name":["alpha"],"reason":"it fits"}`),
			Call("write_file", `{"path":"n","content":"one\ntwo\n"}`, "read_file", `{"path":"n","offset":"2"}`),
			Say("Read."),
		},
	}.Reply).open()
	run := r.run("review", "")
	r.sound(run.ID)
	assert.Regexp(t, `(?s)"result":"Read\.".*no argument "tasks\[\]\.priority"`, dataOf[event.ToolResult](r, run.ID, run.Root.SessionID)[0].Text)

	texts, codes := r.resultsOf(run)
	require.Equal(t, []string{"", "", ""}, codes)
	assert.Equal(t, "2\ttwo", texts[2])
	assert.Equal(t, "alpha", run.Delegations[0].SkillCalls[0].Name)
	loaded := dataOf[event.SkillLoaded](r, run.ID, run.Delegations[0].SessionID)[0]
	assert.True(t, strings.HasPrefix(texts[0][loaded.Bytes:], "\n[ignored: "), "the note is no part of the instructions")
}

func TestASkillsFileInUTF16IsText(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("reader", "alpha").bundled("alpha", "notes.txt", "\xff\xfeh\x00\xe9\x00").inProcess(Play{
		"read it": {Call("skill", named("alpha"), "skill", `{"name":"alpha","resource":"notes.txt"}`, "skill", `{"name":"alpha","query":"hé"}`), Say("Read.")},
	}.Reply).open()
	texts, _ := r.resultsOf(r.run("read it", "reader"))
	assert.Equal(t, []string{"hé", "notes.txt:1: hé\n"}, texts[1:])
}
