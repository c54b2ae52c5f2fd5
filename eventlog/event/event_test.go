package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	run     = "11111111-1111-4111-8111-111111111111"
	session = "22222222-2222-4222-8222-222222222222"
)

var noon = time.Date(2026, time.January, 2, 13, 0, 0, 123456789, time.FixedZone("", 3600))

func fetchFrom(objects map[string][]byte) Fetch {
	return func(digest string) ([]byte, error) {
		if content, ok := objects[digest]; ok {
			return content, nil
		}
		return nil, fmt.Errorf("no object %s", digest)
	}
}

// The hash is what sha256sum prints for the line up to `,"hash"`.
func TestStoredForm(t *testing.T) {
	e, objects := New(run, session, Head{}, noon, ToolCall{CallID: "c", Name: "exec", Arguments: `{"a":"<é>"}`})
	hashed := `{"v":1,"run":"` + run + `","session":"` + session + `","seq":1,"time":"2026-01-02T12:00:00.123Z","type":"tool/call",` +
		`"data":{"callId":"c","name":"exec","arguments":"{\"a\":\"<é>\"}"},"prev":""`
	assert.Equal(t, hashed+`,"hash":"077e19c6547cf9df8f6fb506bff04b9b55386e76ff8307c2bfb4fe0278780190"}`, string(e.Line()))
	assert.Empty(t, objects)

	e.Cursor = Cursor{Commit: 7, Index: 2}
	printed, err := e.MarshalJSON()
	require.NoError(t, err)
	assert.True(t, bytes.HasSuffix(printed, []byte(e.Hash+`","cursor":"7-2"}`)))
}

func TestEveryChangedByteIsNoticed(t *testing.T) {
	e, _ := New(run, session, Head{}, noon, UserMessage{Text: "hello"})
	for i := range e.Line() {
		for bit := range 8 {
			line := bytes.Clone(e.Line())
			line[i] ^= 1 << bit
			_, err := Parse(line)
			require.Error(t, err, "bit %d of byte %d", bit, i)
		}
		_, err := Parse(e.Line()[:i])
		require.Error(t, err)
	}
}

func TestChain(t *testing.T) {
	first, _ := New(run, session, Head{}, noon, RunInterrupted{})
	second, _ := New(run, session, first.Head(), noon, RunInterrupted{})
	other, _ := New(run, session, Head{}, noon.Add(time.Second), RunInterrupted{})
	assert.NoError(t, second.Follows(first.Head()))
	assert.ErrorContains(t, second.Follows(Head{}), "missing")
	assert.ErrorContains(t, first.Follows(first.Head()), "in its place")
	assert.ErrorContains(t, second.Follows(other.Head()), "not chained")
}

func TestLargeFieldsComeBackWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", `"`, `\`, "é", "\n", "\x00", `{"$text":"`, "\u2028"}
	text := func() string {
		var unit strings.Builder
		for range 1 + random.IntN(5) {
			unit.WriteString(pieces[random.IntN(len(pieces))])
		}
		return strings.Repeat(unit.String(), []int{10, 60_000, 60_000, 70_000}[random.IntN(4)]/(len(Marshal(unit.String()))-2))
	}
	spilled := map[string]int{}
	for range 25 {
		data := AssistantMessage{Text: text()}
		for range random.IntN(14) {
			data.Calls = append(data.Calls, Call{Arguments: text()})
		}
		made, objects := New(run, session, Head{}, noon, data)
		require.Less(t, len(made.Line()), maxInlineData+4096)
		e, err := Parse(made.Line())
		require.NoError(t, err)
		require.Len(t, e.Objects, len(objects))
		got, err := e.Decode(fetchFrom(objects))
		require.NoError(t, err)
		require.True(t, assert.ObjectsAreEqual(data, got))
		spilled[string(e.Data[:7])] += len(objects)
	}
	assert.Positive(t, spilled[`{"$data`])
	assert.Positive(t, spilled[`{"text"`])
}

func TestTextByReferenceStaysOutOfTheEvent(t *testing.T) {
	made, objects := New(run, session, Head{}, noon, ToolResult{Text: "a short body", Apart: Skills})
	assert.NotContains(t, string(made.Line()), "short body")
	e, err := Parse(made.Line())
	require.NoError(t, err)
	data, err := e.Decode(fetchFrom(objects))
	require.NoError(t, err)
	assert.Equal(t, ToolResult{Text: "a short body", Apart: Skills}, data)
}

func TestDecode(t *testing.T) {
	data, err := Event{Type: "from/the-future", Data: json.RawMessage(`{}`)}.Decode(nil)
	assert.NoError(t, err)
	assert.Nil(t, data)
	_, err = Event{Type: "tool/call", Data: json.RawMessage(`{"name":7}`)}.Decode(nil)
	assert.ErrorIs(t, err, ErrMalformed)

	digest := strings.Repeat("a", 64)
	bomb := Event{Type: "turn/ended", Objects: []string{digest}, Data: bytes.Repeat(reference("text", digest), 3000)}
	_, err = bomb.Decode(fetchFrom(map[string][]byte{digest: make([]byte, 100_000)}))
	assert.ErrorContains(t, err, "expands")
}

func TestNamesHaveOneSpelling(t *testing.T) {
	assert.Equal(t, 2, DelegationNumber("D-002"))
	assert.Equal(t, 1234, DelegationNumber("D-1234"))
	for _, id := range []string{"D-2", "D-0002", "002", "D-000", "D--01", "D-+01", "../D-001", ""} {
		assert.Zero(t, DelegationNumber(id), id)
	}
	assert.True(t, IsID(run))
	for _, id := range []string{strings.Replace(run, "1", "A", 1), strings.Replace(run, "1", ".", 1), run + "1", "*", ""} {
		assert.False(t, IsID(id), id)
	}
}
