package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/model"
)

func TestTurnsLoseNothing(t *testing.T) {
	turns := Turns([]model.Message{
		{Role: model.RoleTool, Text: "stray"},
		{Role: model.RoleAssistant, Calls: []model.Call{{Name: "web.get"}, {ID: "call00001"}}},
		{Role: model.RoleUser, Text: "early"},
		{Role: model.RoleTool, Text: "page"},
	}, NewNames([]model.Tool{{Name: "web_get"}}), Plain)
	require.Len(t, turns, 2)
	assert.Contains(t, turns[0].Texts[0], "stray")
	assert.Equal(t, []model.Call{
		{ID: "call00001", Name: "web_get_2", Arguments: "{}"},
		{ID: "call00002", Name: "unnamed", Arguments: "{}"},
	}, turns[0].Reply.Calls)
	assert.Equal(t, Turn{Texts: []string{"early"}, Results: []model.Message{
		{Role: model.RoleTool, CallID: "call00001", Text: "page"},
		{Role: model.RoleTool, CallID: "call00002", Text: noResult, IsError: true},
	}}, turns[1])
}

func TestObjectMendsOnlyHalfSurrogates(t *testing.T) {
	const given, want = `{"a": "\ud83d\ude00 \uD83D \\ud83d \u00e9"}`, `{"a": "\ud83d\ude00 \ufffd \\ud83d \u00e9"}`
	assert.Equal(t, want, objectOr(given, "{}")) //nolint:testifylint // as decoded JSON, the two are equal already
}
