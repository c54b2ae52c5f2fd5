package tool

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
)

type sample struct {
	Text    string            `json:"text,omitempty"`
	Offset  int               `json:"offset,omitempty"`
	Seconds float64           `json:"seconds,omitempty"`
	Flag    bool              `json:"flag,omitempty"`
	Content *Document         `json:"content,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Tasks   []struct {
		Skills []string `json:"skills"`
	} `json:"tasks,omitempty"`
}

// echoed is the result of a tool that answers with what it has read.
func echoed(t *testing.T, arguments string) Result {
	result, err := New("echo", None, func(_ context.Context, _ Call, args sample) (Result, error) {
		return Result{Text: string(event.Marshal(args))}, nil
	}).Run(t.Context(), Call{Arguments: arguments})
	require.NoError(t, err)
	return result
}

func TestAValueWithOneMeaningIsReadAsMeant(t *testing.T) {
	for sent, meant := range map[string]string{
		`{"offset":" 2","seconds":"1.5","flag":"True"}`:      `{"offset":2,"seconds":1.5,"flag":true}`,
		`{ "offset" : 2.0 , "flag" : 1 , "text" : 1.10 }`:    `{"text":"1.10","offset":2,"flag":true}`,
		`{"offset":"","flag":"None","tasks":"null"}`:         `{}`,
		`{"text":"null","content":null}`:                     `{"text":"null"}`,
		`{"text":"[1]","content":""}`:                        `{"text":"[1]","content":""}`,
		`{"text":[ "ls" ],"offset":[3]}`:                     `{"text":"ls","offset":3}`,
		`{"content":{"b": 1, "a": []}}`:                      `{"content":"{\"b\": 1, \"a\": []}"}`,
		`{"headers":"{\"X-Id\":7}"}`:                         `{"headers":{"X-Id":"7"}}`,
		`{"tasks":"\n[{\"skills\":\"[\\\"a\\\"]\"}, {}]\n"}`: `{"tasks":[{"skills":["a"]},{"skills":null}]}`,
		`{"tasks":{"skills":"a"}}`:                           `{"tasks":[{"skills":["a"]}]}`,
		`"{\"TEXT\":\"a\"}"`:                                 `{"text":"a"}`,
	} {
		assert.Equal(t, Result{Text: meant}, echoed(t, sent), sent)
	}
}

func TestAValueWithNoClearMeaningIsRefused(t *testing.T) {
	for sent, says := range map[string]string{
		`{"offset":"two"}`:      `"offset" must be a whole number`,
		`{"offset":2.5}`:        `"offset" must be a whole number`,
		`{"offset":1e30}`:       `"offset" must be a whole number`,
		`{"offset":[1,20]}`:     `"offset" must be a whole number`,
		`{"seconds":"NaN"}`:     `"seconds" must be a number`,
		`{"flag":2}`:            `"flag" must be true or false`,
		`{"text":["ls","-l"]}`:  `"text" must be a string`,
		`{"text":{"run":"ls"}}`: `"text" must be a string`,
		`{"tasks":"[{"}`:        `not valid JSON either`,
		`{"tasks":"review it"}`: `"tasks[]" must be an object`,
		`"review it"`:           `must be a JSON object`,
		`[{}]`:                  `must be a JSON object`,
		`{"text":"a`:            `cut short`,
		`{}{}`:                  `text follows`,
	} {
		result := echoed(t, sent)
		assert.Equal(t, "tool_arguments_invalid", result.Code, sent)
		assert.Contains(t, result.Text, says, sent)
	}
}

func TestAnUnknownArgumentIsNamed(t *testing.T) {
	result := echoed(t, `{"text":"a","file\npath":1,"recursive":true}`)
	assert.Equal(t, Result{Text: `{"text":"a"}` + "\n" +
		`[ignored: this tool has no argument "file\npath" or "recursive"; it has text, offset, seconds, flag, content, headers, tasks]`}, result)
	assert.JSONEq(t, `{"text":"a"}`, WithoutNote(result.Text))
	assert.Contains(t, echoed(t, `{"tasks":[{"model":"a"},{"model":"b"}]}`).Text, `no argument "tasks[].model"; it has skills]`)
	assert.Regexp(t, `(?s)^error .*"offset".*no argument "line"`, echoed(t, `{"offset":"x","line":1}`).Text)
}
