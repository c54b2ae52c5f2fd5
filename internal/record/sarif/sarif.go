// Package sarif is the part of SARIF 2.1.0 that Remit writes, for the review of
// a skill and for the report of a run.
package sarif

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// The objects of the standard, under its names.
type (
	// Log is a whole file.
	Log struct {
		Schema  string `json:"$schema"`
		Version string `json:"version"`
		Runs    []*Run `json:"runs"`
	}
	// Run is one use of Remit.
	Run struct {
		Tool struct {
			Driver struct {
				Name  string `json:"name"`
				Rules []Rule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations [1]Invocation `json:"invocations"`
		Results     []Result      `json:"results"`
		ColumnKind  string        `json:"columnKind"` // the standard demands it even where no region has a column
		Properties  any           `json:"properties,omitempty"`
	}
	// Rule is a kind of Result.
	Rule struct {
		ID               string         `json:"id"`
		Name             string         `json:"name,omitempty"`
		ShortDescription *Text          `json:"shortDescription,omitempty"`
		FullDescription  *Text          `json:"fullDescription,omitempty"`
		Help             *Text          `json:"help,omitempty"`
		HelpURI          string         `json:"helpUri,omitempty"`
		Properties       map[string]any `json:"properties,omitempty"`
	}
	// Invocation says whether the results are complete, and why not.
	Invocation struct {
		ExecutionSuccessful bool     `json:"executionSuccessful"`
		Notifications       []Notice `json:"toolExecutionNotifications,omitempty"`
	}
	// Notice is a notification, and the like part of a Result.
	Notice struct {
		Level     string     `json:"level"`
		Message   Text       `json:"message"`
		Locations []Location `json:"locations,omitempty"`
	}
	// Result is a finding.
	Result struct {
		RuleID    string `json:"ruleId"`
		RuleIndex int    `json:"ruleIndex"`
		Notice
		Fingerprints  map[string]string `json:"partialFingerprints,omitempty"`
		BaselineState string            `json:"baselineState,omitempty"`
		Suppressions  []Suppression     `json:"suppressions,omitzero"`
		Properties    any               `json:"properties"`
	}
	// Suppression sets a Result aside.
	Suppression struct {
		Kind          string `json:"kind"`
		Status        string `json:"status"`
		Justification string `json:"justification,omitempty"`
	}
	// Location is a place in a file or at an address.
	Location struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region *Region `json:"region,omitempty"`
		} `json:"physicalLocation"`
	}
	// Region is a line.
	Region struct {
		StartLine   int   `json:"startLine"`
		StartColumn int   `json:"startColumn,omitempty"`
		EndLine     int   `json:"endLine,omitempty"`
		EndColumn   int   `json:"endColumn,omitempty"`
		Snippet     *Text `json:"snippet,omitempty"`
	}
	// Text is plain text.
	Text struct {
		Text string `json:"text"`
	}
)

// New returns a log, and its one run, which is successful and has no results.
func New() (Log, *Run) {
	run := &Run{Results: []Result{}, ColumnKind: "unicodeCodePoints"}
	run.Tool.Driver.Name, run.Tool.Driver.Rules = "remit", []Rule{}
	run.Invocations[0].ExecutionSuccessful = true
	return Log{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []*Run{run}}, run
}

// Add adds a result, and its rule at the first use.
func (run *Run) Add(rule Rule, result Result) {
	rules := &run.Tool.Driver.Rules
	result.RuleID, result.RuleIndex = rule.ID, slices.IndexFunc(*rules, func(r Rule) bool { return r.ID == rule.ID })
	if result.RuleIndex < 0 {
		result.RuleIndex, *rules = len(*rules), append(*rules, rule)
	}
	run.Results = append(run.Results, result)
}

// Notify adds a notification. An error makes the run unsuccessful.
func (run *Run) Notify(n Notice) {
	invocation := &run.Invocations[0]
	invocation.Notifications = append(invocation.Notifications, n)
	invocation.ExecutionSuccessful = invocation.ExecutionSuccessful && n.Level != "error"
}

// Message escapes what SARIF would read as a link or a placeholder.
func Message(text string) Text {
	return Text{strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace(strings.TrimSpace(text))}
}

// InFile is a line of a file or, with 0, all of it.
func InFile(file string, line int, snippet string) []Location {
	uri := url.URL{Path: file}
	if path.IsAbs(file) {
		uri.Scheme = "file"
	}
	at := make([]Location, 1)
	at[0].Physical.Artifact.URI = uri.String()
	if line > 0 {
		at[0].Physical.Region = &Region{StartLine: line}
		if snippet != "" {
			at[0].Physical.Region.Snippet = &Text{snippet}
		}
	}
	return at
}
