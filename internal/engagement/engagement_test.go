package engagement

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
)

const whole = `objective: Review the shop.
workspace: {path: ./shop, writable: true}
model: script/replies.yaml
scope:
  allow: ["HTTPS://Staging.Shop.Example/", 192.0.2.0/24]
  deny: admin.staging.shop.example.
  rate: 300 per minute
  window: {from: 2027-03-01, until: 5 March 2027, zone: Europe/Berlin, days: Fri-Mon, hours: 10pm to 6am}
budget: {tokens: 2M, requests: "1,000", cost: $12.50, time: 2 hours, delegations: 9, per_delegation: {tokens: 500k}, reserve: 25%, reserve_for: writer}
approvals:
  timeout: 10m
  require: [{tool: "*_file"}, {command: "curl  * -X POST"}]
steps:
  - {id: report, agent: reporting, task: Write., needs: code, after: [site]}
  - {id: code, agent: code-review, task: Read., skills: [injection-tracing]}
  - {id: site, agent: web, task: Look.}
`

func utc(text string) time.Time {
	moment, _ := time.Parse(time.RFC3339, text)
	return moment
}

func TestAWholeFile(t *testing.T) {
	e, err := Parse("e.yaml", "/job", []byte(whole))
	require.NoError(t, err)
	assert.Equal(t, &Engagement{
		File: "e.yaml", Objective: "Review the shop.", Workspace: "/job/shop", Model: "script//job/replies.yaml",
		Lines: map[string]int{"workspace": 2, "model": 3, "scope.window": 8, "approvals": 10},
		Rules: event.Rules{
			Writable: true,
			Scope: &event.Scope{
				Allow: []string{"staging.shop.example:443", "192.0.2.0/24"}, Deny: []string{"admin.staging.shop.example"}, Rate: 5,
				Window: event.Window{
					From: utc("2027-02-28T23:00:00Z"), Until: utc("2027-03-05T23:00:00Z"), Zone: "Europe/Berlin", Days: []string{"Fri", "Sat", "Sun", "Mon"}, Hours: "22:00-06:00",
				},
			},
			Budget: event.Budget{
				Limits: event.Limits{Tokens: 2e6, Requests: 1000, Cost: 12.5, TimeMS: 7.2e6, Delegations: 9}, PerDelegation: event.Limits{Tokens: 5e5}, Reserve: 0.25, ReserveFor: []string{"writer"},
			},
			Approvals: event.Approvals{TimeoutMS: 6e5, Require: []event.ApprovalRule{{Tool: "*_file"}, {Tool: "exec", Command: "curl * -X POST"}}},
		},
		Steps: []Step{
			{ID: "code", Agent: "code-review", Task: "Read.", Skills: []string{"injection-tracing"}, Line: 15},
			{ID: "site", Agent: "web", Task: "Look.", Line: 16},
			{ID: "report", Agent: "reporting", Task: "Write.", Needs: []string{"code"}, After: []string{"site"}, Line: 14},
		},
	}, e)

	again, err := Parse("e.yaml", "/job", []byte("\uFEFF"+strings.ReplaceAll(whole, "\n", "\r\n")))
	require.NoError(t, err)
	assert.Equal(t, e, again)
}

func TestWhatIsUnclearIsRefusedWithItsLine(t *testing.T) {
	const scoped = "scope:\n  allow: [a.example]\n"
	for text, want := range map[string]string{
		"budgte: {}": `e.yaml:2: .*"budgte".*did you mean "budget"`,
		"scope: {}":  `e.yaml:2: "scope" allows nothing`,
		"scope:\n  allow:\n  - a.example\n  - a.example/../app":               `e.yaml:5: "a.example/../app" cannot be read`,
		"scope: {allow: a.example, deny: targets.txt}":                        "deny_file",
		"scope: {allow_file: absent.txt}":                                     "absent.txt cannot be read",
		"scope: {allow: a.example, opaque: b.example}":                        "is not in the scope",
		"scope: {allow: a.example, headers: {Host: b}}":                       "belongs to each request",
		"scope: {allow: a.example, upstream: 'http://me:pw@proxy:1'}":         "has an account",
		"scope: {allow: a.example}\nsecrets: {PW: hunter22}":                  "--secret NAME",
		"scope: {allow: a.example}\nsecrets: {PW: {hosts: []}}":               "PW has no hosts",
		"scope: {allow: a.example}\nsecrets: {PW: {hosts: b.example}}":        "not in the scope",
		"scope:\n  allow:\n  - *.a.example":                                   `e.yaml:4: .*quot`,
		scoped + "  denny: [b]":                                               `e.yaml:4: .*did you mean "deny"`,
		scoped + "  rate: 0":                                                  `e.yaml:4: .*must be a rate`,
		scoped + "  window: {until: 2027-03-04}":                              `e.yaml:4: .*whose time`,
		scoped + "  window: {hours: 09:00-17:00}":                             `e.yaml:4: .*whose time`,
		scoped + "  window: {until: 03/04/2027, zone: UTC}":                   `e.yaml:4: .*one meaning`,
		scoped + "  window: {hours: 9-5, zone: UTC}":                          `e.yaml:4: .*part of the day`,
		scoped + "  window: {days: [T], zone: UTC}":                           `e.yaml:4: .*day of the week`,
		scoped + "  window: {zone: Mars/Olympus}":                             `e.yaml:4: .*no time zone`,
		scoped + "  window: {from: 2027-03-05, until: 2027-03-04, zone: UTC}": `e.yaml:4: .*ends before`,
		"budget: {tokens: 0}":                                                 `above zero`, "budget: {tokens: 2.000}": `whole number`, "budget: {requests: -1}": `whole number`, "budget: {time: 30}": `length of time`,
		"budget: {cost: '1,5'}": `an amount`, "budget: {reserve: 10}": `a share`, "budget: {per_delegation: {delegations: 1}}": `"delegations"`,
		"approvals: [{tool: exce}]": `e.yaml:2: workers have no tool "exce"; write exec`, "approvals: [{command: 'rm .*'}]": `regular expression`,
		"approvals: [{tool: grep, command: x}]": `only exec`, "approvals: [{}]": `"tool: NAME"`,
		"approvals: [curl -X]": `e.yaml:2: a rule must say what it looks at; write "http: write"`, "approvals: [{http: POST}]": `"http: write" holds`,
		"approvals: [{http: write, tool: exec}]": `by itself`, "budget: {tokens: 2,000,000}": `leave the commas out`, "budget: {tokens: 2,500}": `leave the commas out`,
		"steps:\n- {id: a, agent: x}": `e.yaml:3: step "a" needs both`, "steps:\n- {agent: x, task: t}": `e.yaml:3: a step needs an "id"`,
		"steps:\n- {id: a, agent: x, task: t}\n- {id: a, agent: x, task: t}":                         `e.yaml:4: .*line 3 too`,
		"steps:\n- {id: code, agent: x, task: t}\n- {id: b, agent: x, task: t, needs: [cdoe]}":       `e.yaml:4: .*did you mean "code"`,
		"steps:\n- {id: a, agent: x, task: t, needs: [b]}\n- {id: b, agent: x, task: t, after: [a]}": `e.yaml:3: .*cycle: a → b → a`,
	} {
		_, err := Parse("e.yaml", "/", []byte("objective: x\n"+text+"\n"))
		if assert.Error(t, err, text) {
			assert.Regexp(t, want, fault.From(err).Text(), text)
		}
	}
	_, err := Parse("e.yaml", "/", nil)
	assert.ErrorContains(t, err, `"objective" is missing`)
}

func TestDatesTakeTheirUsualSpellings(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	for _, typed := range []string{
		"2027-03-04 18:00", "2027-3-4T18:00:00", "2027/03/04 6pm", "4 mar 2027 6:00 PM", "March 4, 2027 18:00",
		"2027-03-04T17:00:00Z", "2027-03-04t17:00:00.000z", "2027-03-04 17:00 UTC", "2027-03-04 12:00 -05:00", "2027-03-04T19:00+0200",
	} {
		got, err := moment(typed, berlin, true)
		require.NoError(t, err, typed)
		assert.Equal(t, utc("2027-03-04T17:00:00Z"), got, typed)
	}
}

func TestADateWithOneMeaningIsRead(t *testing.T) {
	for typed, want := range map[string]string{
		"25.03.2027": "2027-03-25T00", "25/3/2027 6pm": "2027-03-25T18", "03/25/2027": "2027-03-25T00", "25-03-2027, 18:00 +02:00": "2027-03-25T16",
		"4.4.2027": "2027-04-04T00", "2027.03.04": "2027-03-04T00", "20270304": "2027-03-04T00", "04-Mar-2027": "2027-03-04T00",
		"March 1st, 2027": "2027-03-01T00", "4. march 2027": "2027-03-04T00", "25. 3. 2027": "2027-03-25T00",
	} {
		got, err := moment(typed, time.UTC, false)
		require.NoError(t, err, typed)
		assert.Equal(t, utc(want+":00:00Z"), got, typed)
	}
	for typed, says := range map[string]string{
		"01/02/2027": "could be 1 February or 2 January; write 2027-02-01 or 2027-01-02", "1.2.2027 18:00": "could be 1 February or 2 January",
		"31.02.2027": "cannot be read as a date", "13/13/2027": "cannot be read", "0.5.2027": "cannot be read", "25.03.27": "cannot be read",
	} {
		_, err := moment(typed, time.UTC, false)
		require.Error(t, err, typed)
		assert.Contains(t, fault.From(err).Text(), says)
	}
}

func TestFixedWordsTakeAnyCase(t *testing.T) {
	for _, zone := range []string{"America/New_York", "UTC", "US/Eastern", "Etc/GMT+1", "America/Argentina/Buenos_Aires"} {
		for _, typed := range []string{strings.ToLower(zone), strings.ToUpper(zone)} {
			e, err := Parse("e.yaml", "/", []byte(`{objective: x, workspace: {writable: yES}, scope: {allow: a.example, window: {zone: `+typed+`}},
				approvals: [{tool: Write_File}, {tool: EXEC, command: rm}, {http: WRITE}, {tool: mcp__a__Close}]}`))
			require.NoError(t, err)
			assert.Equal(t, zone, e.Rules.Scope.Window.Zone)
			assert.True(t, e.Rules.Writable)
			assert.Equal(t, []event.ApprovalRule{{Tool: "write_file"}, {Tool: "exec", Command: "rm"}, {Tool: "*", HTTP: "write"}, {Tool: "mcp__a__Close"}}, e.Rules.Approvals.Require)
		}
	}
	budget, err := Amend(event.Budget{}, []string{"Tokens=4M"})
	require.NoError(t, err)
	assert.Equal(t, 4_000_000, budget.Tokens)
	now := utc("2027-03-04T12:00:00Z")
	n, err := Narrowing(&event.Scope{}, nil, "NOW", "", now)
	require.NoError(t, err)
	assert.Equal(t, now, n.Until)
}

func TestAmendingAndNarrowing(t *testing.T) {
	got, err := Amend(event.Budget{Limits: event.Limits{Tokens: 5, Requests: 7}}, []string{"tokens=4M", "per_delegation.time=1h"})
	require.NoError(t, err)
	assert.Equal(t, event.Budget{Limits: event.Limits{Tokens: 4e6, Requests: 7}, PerDelegation: event.Limits{TimeMS: 3.6e6}}, got)
	for _, change := range []string{"tokens", "tokns=1", "tokens=", "time=5"} {
		_, err = Amend(got, []string{change})
		assert.Equal(t, "usage", fault.Code(err), change)
	}

	now := utc("2027-03-04T12:00:00Z")
	of := &event.Scope{Rate: 5, Window: event.Window{Until: now.Add(time.Hour)}}
	n, err := Narrowing(of, []string{"https://Admin.Example"}, "30m", "1/s", now)
	require.NoError(t, err)
	assert.Equal(t, event.ScopeNarrowed{Deny: []string{"admin.example"}, Until: now.Add(30 * time.Minute), Rate: 1}, n)
	for _, wider := range [][2]string{{"2h", ""}, {"", "6/s"}, {"", ""}, {"2027-03-04", ""}} {
		_, err = Narrowing(of, nil, wider[0], wider[1], now)
		assert.Error(t, err, wider)
	}
}

func TestTheSchemaAndTheExamples(t *testing.T) {
	parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", parsed))
	schema, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	validate := func(text string) error {
		var document any
		require.NoError(t, yamlfile.Decode("e.yaml", []byte(text), &document))
		var value any
		require.NoError(t, json.Unmarshal(event.Marshal(document), &value))
		return schema.Validate(value)
	}
	assert.NoError(t, validate(whole))
	assert.Error(t, validate("objective: x\nscope: {allow: [a], denny: [b]}"))

	examples, err := filepath.Glob("../../examples/*.yaml")
	require.NoError(t, err)
	require.Len(t, examples, 3)
	for _, path := range examples {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.NoError(t, validate(string(text)), path)
		_, err = Load(path)
		assert.NoError(t, err)
	}

	for _, of := range []any{file{}, workspace{}, scope{}, window{}, spending{}, budget{}, approvals{}, rule{}, step{}} {
		for field := range reflect.TypeOf(of).Fields() {
			key := slices.DeleteFunc([]string{field.Tag.Get("yaml"), strings.ToLower(field.Name)}, func(s string) bool { return s == "" })[0]
			assert.True(t, key == ",inline" || strings.Contains(Schema, `"`+key+`": {`), "the schema lacks %q", key)
		}
	}
}

func TestAScopeIsReadFromFilesWithAllItsErrors(t *testing.T) {
	dir := t.TempDir()
	read := func(targets string) (*Engagement, error) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "targets.txt"), []byte(targets), 0o600))
		return Parse("e.yaml", dir, []byte("objective: x\nscope: {allow_file: targets.txt, deny: /reset}\nsecrets: {PW: {hosts: 'http://a.example'}, KEY: }"))
	}
	e, err := read("\ufeff# in scope\r\nhttps://a.example/* # the shop\r\n\r\n a.example:80 \r\n192.0.2.1-2\r\na.example:443")
	require.NoError(t, err)
	assert.Equal(t, &event.Scope{Allow: []string{"a.example:443", "a.example:80", "192.0.2.1-192.0.2.2"}, Deny: []string{"*/reset"}}, e.Rules.Scope)
	assert.Equal(t, []event.Login{{Name: "KEY"}, {Name: "PW", Hosts: []string{"http://a.example:80"}}}, e.Rules.Logins)
	_, err = Parse("e.yaml", t.TempDir(), []byte("objective: x\nscope: {allow_file: "+filepath.Join(dir, "targets.txt")+"}"))
	assert.ErrorContains(t, err, "escapes")
	_, err = read("All our apps\na.example\n*.com")
	assert.Regexp(t, `(?s)^2 entries.*targets.txt:1: .*targets.txt:3: `, err)
}
