package tool

import (
	"encoding/json"

	"github.com/remit/remit/internal/model"
)

// The names of the tools with which a worker runs commands and handles files.
const (
	Exec       = "exec"
	ReadFile   = "read_file"
	WriteFile  = "write_file"
	StrReplace = "str_replace"
	Glob       = "glob"
	Grep       = "grep"
)

// HostSchemas describes those tools. The words hold for every kind of sandbox,
// since a delegation may be resumed under another.
func HostSchemas() []model.Tool {
	const ignored = `"include_ignored":{"type":"boolean","description":"Also search git-ignored files."}`
	return []model.Tool{{
		Name: Exec,
		Description: "Run a shell command (bash if installed) and get its output and exit status. " +
			"Name folders by these variables: " +
			"$WORKSPACE (the project; read-only unless you are told otherwise), " +
			"$OUTPUT (yours to write, and where each command starts), " +
			"$SKILLS/<name> (the files of skills that you have loaded), " +
			"$DELEGATIONS/<id> (what finished delegations left), and $TMPDIR (temporary files). " +
			"Each call is a new shell with no input, no network unless you are told of a scope, and background processes end with it. " +
			"Of long output you see only the start and the end, so filter it or send it to a file in $OUTPUT.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"command":{"type":"string","description":"For example: git -C \"$WORKSPACE\" log --oneline | head"},` +
			`"timeout_s":{"type":"number","description":"Seconds until it is killed. Usually 120."}` +
			`},"required":["command"]}`),
	}, {
		Name: ReadFile,
		Description: "Read a text file with line numbers, a page at a time, or list a folder. " +
			"The file tools take paths in /workspace, /output, /skills and /delegations.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"For example: /workspace/src/main.go"},` +
			`"offset":{"type":"integer","description":"The first line to show, counted from 1."},` +
			`"limit":{"type":"integer","description":"The most lines to show."}` +
			`},"required":["path"]}`),
	}, {
		Name: WriteFile,
		Description: "Create a file, or replace all of its content. Missing folders are created. " +
			"You can write in /output, and in /workspace only if you are told that it is writable.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"For example: /output/notes.md"},` +
			`"content":{"type":"string"}` +
			`},"required":["path","content"]}`),
	}, {
		Name: StrReplace,
		Description: "Replace one piece of text in a file that you can write. " +
			"The piece must occur exactly once, so include enough of the lines around it.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"For example: /output/notes.md"},` +
			`"old_str":{"type":"string","description":"The text as it is in the file, with its white space and without line numbers."},` +
			`"new_str":{"type":"string","description":"The text to put in its place. Empty deletes it."}` +
			`},"required":["path","old_str","new_str"]}`),
	}, {
		Name: Glob,
		Description: "List the files whose paths match a pattern. * matches within one name, ** any number of folders, " +
			"and {a,b} either.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"pattern":{"type":"string","description":"Relative to path. For example: **/*.{js,ts}"},` +
			`"path":{"type":"string","description":"The folder to search. /workspace if left out."},` + ignored +
			`},"required":["pattern"]}`),
	}, {
		Name:        Grep,
		Description: "Find the lines that match a regular expression, as path:line:text. Skips .git, links and binary files.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"pattern":{"type":"string","description":"In RE2 syntax: no look-around."},` +
			`"path":{"type":"string","description":"The folder or file to search. /workspace if left out."},` +
			`"glob":{"type":"string","description":"Only such files, as *.py or src/**/*.py."},` +
			`"ignore_case":{"type":"boolean"},` +
			`"context":{"type":"integer","description":"Lines to show around each match."},` +
			`"count":{"type":"boolean","description":"Only count the matches in each file."},` + ignored +
			`},"required":["pattern"]}`),
	}}
}

// These are offered only in a run with a scope.
const (
	WebFetch = "web_fetch"
	Requests = "requests"
)

// NetworkSchemas describe them.
func NetworkSchemas() []model.Tool {
	return []model.Tool{{
		Name: WebFetch,
		Description: "Send one HTTP request to a host in the scope, and return the status, the headers and the body. Redirects are followed and shown. " +
			"Cookies are kept until your turn ends. Write ${NAME} for a login's secret, as it is, wherever its value belongs.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"url":{"type":"string"},` +
			`"method":{"type":"string","description":"The default is GET."},` +
			`"headers":{"type":"object","additionalProperties":{"type":"string"}},"body":{"type":"string"},` +
			`"session":{"type":"string","description":"Names a cookie jar. Use one for each account, and a new name to have no cookies."}},"required":["url"]}`),
	}, {
		Name:        Requests,
		Description: "Search the HTTP requests that this run's agents and their commands have made, or read one with its response. Nothing is sent.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"id":{"type":"string","description":"The one to read, such as D-001:17."},` +
			`"url":{"type":"string","description":"Text in the URL."},"method":{"type":"string"},` +
			`"status":{"type":"string","description":"Such as 403, 5xx or refused."},"delegation":{"type":"string"},` +
			`"text":{"type":"string","description":"Text in a header or a body."},"offset":{"type":"integer","description":"Rows or characters to skip."}}}`),
	}}
}
