package dsh

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

const (
	head     = `{"type":"session","version":0,"id":"s","createdAt":5000,"delegationDepth":0}`
	start    = `{"type":"turn/start"}`
	prompt   = `{"type":"user/message","data":{"content":[{"type":"text","text":"count the boats"}],"source":{"kind":"user"}}}`
	answer   = `{"type":"assistant/message","data":{"message":{"content":[{"type":"text","text":"three"}]}}}`
	finished = `{"type":"turn/end","data":{"reason":{"kind":"completed"}}}`
)

func lines(rows ...string) []byte { return []byte(strings.Join(rows, "\n") + "\n") }

func call(id string) string {
	return fmt.Sprintf(`{"type":"tool/call","data":{"callId":%q,"name":"bash","arguments":"{cut"}}`, id)
}

func result(id, text string) string {
	return fmt.Sprintf(`{"type":"tool/result","data":{"message":{"content":[{"type":"tool-result","toolCallId":%q,"content":[{"type":"text","text":%q}]}]}}}`, id, text)
}

func frames(t testing.TB, batches ...[]byte) (all [][]byte) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderCRC(true), zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	for _, batch := range batches {
		all = append(all, encoder.EncodeAll(batch, nil))
	}
	return all
}

func read(t *testing.T, content []byte) *Session {
	t.Helper()
	log, err := Open(bytes.NewReader(content))
	require.NoError(t, err)
	s, err := log.Session()
	require.NoError(t, err)
	return s
}

func only[D event.Data](s *Session) (all []D) {
	for _, step := range s.Steps {
		if d, ok := step.Data.(D); ok {
			all = append(all, d)
		}
	}
	return all
}

func TestResultsPairWithTheirOwnCalls(t *testing.T) {
	s := read(t, lines(head,
		answer, call("x"), // never answered
		answer, call("x"), call("y"), call("x"),
		result("y", "of y"), result("x", "of the first x"), result("x", "of the second x"), result("z", "of nothing")))
	var pairs []uint64
	for _, r := range only[event.ToolResult](s) {
		pairs = append(pairs, r.Call)
	}
	assert.Equal(t, []uint64{5, 4, 6, 0}, pairs)
	assert.Equal(t, "{cut", only[event.ToolCall](s)[0].Arguments)
	assert.Equal(t, "turn_interrupted", s.Ending.Error.Code)
	assert.Empty(t, s.Damage)
}

func TestShapesOfAResult(t *testing.T) {
	for data, want := range map[string]event.ToolResult{
		`{"callId":"a","content":[{"type":"text","text":"t"},{"type":"image"}]}`:                                    {Text: "t\n[image content, not imported]"},
		`{"callId":"a","content":"t","error":null}`:                                                                 {Text: "t"},
		`{"callId":"a","isError":true}`:                                                                             {IsError: true, Code: "tool_failed"},
		`{"callId":"a","error":"boom"}`:                                                                             {IsError: true, Code: "tool_failed"},
		`{"message":{"content":[{"type":"tool-result","toolCallId":"a","isError":true}]}}`:                          {IsError: true, Code: "tool_failed"},
		`{"message":{"content":[{"type":"tool-result","toolCallId":"a"}]},"error":{"code":"TOOL_OUTCOME_UNKNOWN"}}`: {IsError: true, Code: "tool_outcome_unknown"},
	} {
		want.CallID, want.Call = "a", 1
		s := read(t, lines(head, call("a"), `{"type":"tool/result","data":`+data+`}`))
		assert.Equal(t, []event.ToolResult{want}, only[event.ToolResult](s), data)
	}
}

func TestOldAndNewRepliesAreAlike(t *testing.T) {
	const content = `"content":[{"type":"reasoning","text":"hm"},{"type":"text","text":"so"},{"type":"tool-call","id":"a","name":"ls","arguments":"{}"}]`
	const model, usage = `{"provider":"p","model":"m"}`, `"usage":{"inputTokens":7,"outputTokens":2,"cacheReadTokens":1}`
	s := read(t, lines(head,
		`{"type":"assistant/message","time":6000,"data":{"message":{`+content+`,"source":`+model+`},`+usage+`}}`,
		`{"type":"assistant/message","time":1e300,"data":{`+content+`,"provenance":`+model+`,`+usage+`}}`))
	want := Step{time.UnixMilli(6000).UTC(), event.AssistantMessage{
		Model: "p/m", Text: "so", Reasoning: []event.Reasoning{{Kind: "imported", Text: "hm"}},
		Calls: []event.Call{{ID: "a", Name: "ls", Arguments: "{}"}}, Usage: &event.Usage{Input: 7, Output: 2, CacheRead: 1},
	}}
	assert.Equal(t, []Step{want, want}, s.Steps[:2])
}

func TestReplacementsAndSeedsAreNotCountedAgain(t *testing.T) {
	s := read(t, lines(`{"type":"session","id":"fork","parentSession":"s","seedLength":6}`,
		`{"type":"text-chunks","seq0":0,"data":{"texts":["a","b","c"]}}`, call("parent's"), result("parent's", ""),
		`{"type":"session/end-seed","seq":5}`,
		`{"type":"tool-call-chunks","seq0":6,"data":{"args":["{","\"","}"]}}`,
		`{"type":"tool/call","seq":9,"data":{"callId":"own"}}`,
		`{"type":"tool/result","surfaceOp":"append","data":{"callId":"own"}}`,
		`{"type":"tool/result","surfaceOp":{"op":"replace","start":10,"end":10},"data":{"callId":"own","isError":true}}`,
		`{"type":"weather/report","data":7}`))
	assert.Empty(t, s.Damage)
	assert.Equal(t, []event.ToolCall{{CallID: "own"}}, only[event.ToolCall](s))
	assert.Equal(t, []event.ToolResult{{CallID: "own", Call: 1}}, only[event.ToolResult](s))
	assert.Contains(t, s.Notes, "rows that Remit has no event for: weather/report (1)")
}

func TestSkillsOutsideTheModelsCalls(t *testing.T) {
	s := read(t, lines(head,
		`{"type":"user/message","data":{"content":"list","source":{"kind":"skill-catalog","entries":[{"name":"tides","description":"When."}]}}}`,
		`{"type":"user/message","data":{"content":"Skills:\n- `+"`tides`"+`: When.\n","source":{"kind":"plugin","plugin":"dsh-tool-skill"}}}`,
		`{"type":"user/message","data":{"content":"body","source":{"kind":"skill-invocation","name":"tides"}}}`,
		`{"type":"tool/code-dispatch-start","data":{"parentCallId":"p","subCallId":"p:1","name":"skill","arguments":{"name":"knots"}}}`,
		`{"type":"tool/code-dispatch","data":{"parentCallId":"p","subCallId":"p:1","name":"skill","arguments":{"name":"knots"}}}`,
		`{"type":"tool/code-dispatch","data":{"name":"skill","arguments":{"name":"gone"},"isError":true}}`))
	offered := event.Source{Kind: event.SourceCatalog, Entries: []event.CatalogEntry{{Name: "tides", Description: "When."}}}
	assert.Equal(t, offered, only[event.UserMessage](s)[0].Source)
	assert.Equal(t, offered, only[event.UserMessage](s)[1].Source)
	assert.Equal(t, []event.SkillLoaded{{Name: "tides", Invocation: "user"}, {Name: "knots", Invocation: "code"}}, only[event.SkillLoaded](s))
	assert.Equal(t, []event.SkillLoadFailed{{Name: "gone", Code: "tool_failed", Invocation: "code"}}, only[event.SkillLoadFailed](s))
	assert.Equal(t, []dispatch{{ParentCallID: "p", CallID: "p:1", Name: "skill", Arguments: `{"name":"knots"}`}}, only[dispatch](s))
	assert.Empty(t, only[event.ToolCall](s))
}

func TestEndingsOfATurn(t *testing.T) {
	assert.Equal(t, event.TurnEnded{Result: "three"}, read(t, lines(head, start, prompt, answer, finished)).Ending)
	for data, code := range map[string]string{
		`{"reason":{"kind":"max-tokens"}}`:                      "turn_max_tokens",
		`{"reason":{"kind":"error","error":{"message":"401"}}}`: "turn_error",
		`{"error":"401"}`: "turn_error",
	} {
		ending := read(t, lines(head, start, answer, `{"type":"turn/end","data":`+data+`}`)).Ending
		require.NotNil(t, ending.Error, data)
		assert.Equal(t, code, ending.Error.Code)
	}
}

func TestDamageEndsTheUsableLog(t *testing.T) {
	sound := lines(head, start, call("kept"))
	for want, tail := range map[string][]byte{
		"line 4 is torn": []byte(call("lost")),
		"line 4 ends the usable log, since it is not JSON": lines("{", call("lost")),
		"the log is corrupt: line 4":                       lines("{", call("lost"), finished),
		"it has seq 3 where 2 is due":                      lines(`{"type":"tool/call","seq":3}`),
		"it is the header of another log":                  lines(head, call("lost")),
		"is an unexpected number":                          lines(`{"type":"tool/call","data":{"name":1}}`),
		"it is longer than 16 MiB":                         lines(call(strings.Repeat("x", maxLineBytes))),
		"more than 10000 items":                            lines(`{"type":"user/message","data":{"content":[` + strings.Repeat("{},", maxItems) + `{}]}}`),
	} {
		s := read(t, slices.Concat(sound, tail))
		require.Len(t, s.Damage, 1, want)
		assert.Contains(t, s.Damage[0], want)
		assert.Equal(t, strings.Contains(want, "corrupt"), strings.Contains(s.Damage[0], "corrupt"), want)
		assert.Len(t, only[event.ToolCall](s), 1, want)
	}
}

func TestWhatCannotBeReadAtAll(t *testing.T) {
	for content, code := range map[string]string{
		"":                                      "import_unrecognised",
		prompt + "\n":                           "import_unrecognised",
		head:                                    "import_invalid",
		`{"type":"session","id":1}` + "\n":      "import_invalid",
		`{"type":"session","version":1}` + "\n": "format_too_new",
		string(frames(t, lines(head))[0][:20]):  "import_invalid",
	} {
		_, err := Open(strings.NewReader(content))
		assert.Equal(t, code, fault.Code(err), "%q", content)
	}
}

func TestCompressionChangesNothing(t *testing.T) {
	batches := [][]byte{lines(head), lines(start, prompt), lines(result("a", strings.Repeat("z", 400_000)), answer, finished)}
	packed := frames(t, batches...)
	skippable := []byte("\x50\x2a\x4d\x18\x02\x00\x00\x00hi")
	plain, zipped := slices.Concat(batches...), slices.Concat(skippable, packed[0], packed[1], skippable, packed[2])
	assert.Equal(t, read(t, plain), read(t, zipped))
	log, err := Open(bytes.NewReader(zipped))
	require.NoError(t, err)
	assert.Equal(t, event.Digest(plain), log.Digest)
	assert.True(t, Sniff(bytes.NewReader(zipped)))
	assert.False(t, Sniff(bytes.NewReader(packed[1])))
}

func TestEveryCutAndFlipOfAFrameIsReportedOrHarmless(t *testing.T) {
	packed := frames(t, lines(head), lines(call("first")), lines(call("second"), result("second", "done")))
	before, last := slices.Concat(packed[:2]...), packed[2]
	whole := read(t, slices.Concat(before, last))
	for at := range last {
		if at > 0 {
			cut := read(t, slices.Concat(before, last[:at]))
			assert.Contains(t, cut.Damage, "zstd frame 3 is cut short", "cut at %d", at)
			assert.NotEmpty(t, only[event.ToolCall](cut))
		}
		flipped := bytes.Clone(last)
		flipped[at] ^= 0x10
		if s := read(t, slices.Concat(before, flipped)); len(s.Damage) == 0 {
			assert.Equal(t, whole, s, "flip at %d", at)
		} else {
			assert.Subset(t, whole.Steps, s.Steps, "flip at %d", at)
		}
	}
	assert.Equal(t, whole.Steps, read(t, slices.Concat(before, last[:len(last)-2])).Steps, "only the checksum is cut")
}

func TestAFrameOfManyBlocks(t *testing.T) {
	var rows []string
	for i := range 6000 {
		rows = append(rows, call(fmt.Sprint(i*7919)))
	}
	packed := frames(t, lines(head), lines(rows...))
	log := slices.Concat(packed...)
	kept := len(only[event.ToolCall](read(t, log[:len(log)-10])))
	assert.Greater(t, kept, 1000, "the blocks before a cut are kept")
	assert.Less(t, kept, len(rows))

	log[len(log)-1] ^= 1
	s := read(t, log)
	assert.Empty(t, s.Steps, "no block of a frame with a bad checksum is")
	assert.Contains(t, s.Damage[0], "corrupt")
}

func TestDecompressionIsBounded(t *testing.T) {
	megabyte := frames(t, make([]byte, 1<<20))[0]
	text, _, err := decompress(bytes.Repeat(megabyte, 10_000), 3<<20)
	assert.Equal(t, "import_too_large", fault.Code(err))
	assert.Len(t, text, 3<<20+1)
}

func FuzzLog(f *testing.F) {
	plain := lines(head, start, prompt, answer, call("a"), result("a", "r"), `{"type":"text-chunks","seq0":5,"data":{"texts":["a"]}}`, finished)
	f.Add(plain)
	f.Add(slices.Concat(frames(f, plain[:len(head)+1], plain[len(head)+1:])...))
	f.Fuzz(func(t *testing.T, content []byte) {
		log, err := Open(bytes.NewReader(content))
		if err != nil {
			require.NotEqual(t, "internal_error", fault.Code(err))
			return
		}
		s, err := log.Session()
		require.NoError(t, err)
		const id = "00000000-0000-0000-0000-000000000000"
		for i, step := range s.Steps {
			e, _ := event.New(id, id, event.Head{}, step.Time, step.Data)
			_, err := event.Parse(e.Line())
			require.NoError(t, err)
			if r, ok := step.Data.(event.ToolResult); ok && r.Call > 0 {
				require.LessOrEqual(t, r.Call, uint64(i))
				require.Equal(t, r.CallID, s.Steps[r.Call-1].Data.(event.ToolCall).CallID)
			}
		}
	})
}
