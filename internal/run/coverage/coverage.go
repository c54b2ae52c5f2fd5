// Package coverage works out, from a run's events, what was looked at and what was not. It does no I/O but to fetch objects.
package coverage

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/tool"
)

// Coverage is what the record shows.
type Coverage struct {
	// Known is false for a run whose record has no list of the workspace's files.
	Known bool `json:"known"`
	Files int  `json:"files"`
	// Read are the files of which read_file or cat showed every line, and Partly those of which it showed some. Unread are all the others.
	Read   []string `json:"read"`
	Partly []string `json:"partlyRead"`
	Unread []string `json:"unread"`
	// Searched are those of Unread that grep went through, or that a command named.
	Searched []string `json:"searched"`
	// Endpoints are those that were requested and, with no requests, the other operations of an OpenAPI description.
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	Notes     []Note     `json:"notes,omitempty"`
}

// Note is an agent's own word.
type Note struct {
	Delegation string `json:"delegation"`
	event.CoverageNoted
}

// Fold takes a run's events in log order.
type Fold struct {
	fetch       event.Fetch
	listing     string
	reads       map[string][]event.Seen
	searches    []event.Seen
	named       map[string]bool
	requests    map[request]int
	printing    map[spot][]string // the files that a command under way prints
	describing  map[spot]bool
	described   []string // the bodies of responses that may be descriptions
	notes       []Note
	delegations map[string]string
}

type spot struct {
	session string
	seq     uint64
}

// New returns the fold of no events.
func New(fetch event.Fetch) *Fold {
	return &Fold{
		fetch: fetch, reads: map[string][]event.Seen{}, named: map[string]bool{}, requests: map[request]int{},
		printing: map[spot][]string{}, describing: map[spot]bool{}, delegations: map[string]string{},
	}
}

// Concerns reports whether a Fold needs events of a type.
func Concerns(t event.Type) bool {
	family, _, _ := strings.Cut(string(t), "/")
	return slices.Contains([]string{"run", "delegation", "coverage", "tool", "http"}, family)
}

// Take folds in the next event.
func (f *Fold) Take(e event.Event, data event.Data) {
	switch d := data.(type) {
	case event.RunStarted:
		f.listing = d.Workspace.Files
	case event.RunResumed:
		if f.listing != "" && d.Workspace.Files != "" { // what a run of format 1 read before is unknown
			f.listing = d.Workspace.Files
		}
	case event.DelegationReserved:
		f.delegations[d.SessionID] = d.DelegationID
	case event.CoverageNoted:
		if note := (Note{f.delegations[e.Session], d}); !slices.Contains(f.notes, note) {
			f.notes = append(f.notes, note)
		}
	case event.ToolCall:
		if d.Name == tool.Exec {
			f.command(spot{e.Session, e.Seq}, d.Arguments)
		}
	case event.ToolResult:
		for _, path := range f.printing[spot{e.Session, d.Call}] {
			if !d.IsError && d.Output == "" { // the agent saw all of the output
				f.reads[path] = append(f.reads[path], event.Seen{From: 1, End: true})
			}
		}
		delete(f.printing, spot{e.Session, d.Call})
		if d.Seen != nil && d.Seen.From > 0 {
			f.reads[d.Seen.Path] = append(f.reads[d.Seen.Path], *d.Seen)
		} else if d.Seen != nil {
			f.search(*d.Seen)
		}
	case event.HTTPRequest:
		f.request(spot{e.Session, e.Seq}, d)
	case event.HTTPResponse:
		if f.describing[spot{e.Session, d.Request}] && d.Status == 200 && d.Body.Digest != "" && !slices.Contains(f.described, d.Body.Digest) {
			f.described = append(f.described, d.Body.Digest)
		}
	}
}

var (
	separator = regexp.MustCompile(`;|&&|\n`)
	plainCat  = regexp.MustCompile(`^\s*(cat|nl)\s[^|<>&()#\x60]*$`)
)

func (f *Fold) command(at spot, arguments string) {
	var args tool.ExecArguments
	_, _ = tool.Decode(arguments, &args)                                                              // what cannot be read names nothing
	grouped := strings.ContainsAny(args.Command, "(}\x60") && strings.ContainsAny(args.Command, "|>") // a part's output may then go elsewhere
	for _, part := range separator.Split(strings.NewReplacer(`"`, "", "'", "").Replace(args.Command), -1) {
		for word := range strings.FieldsFuncSeq(part, func(r rune) bool { return r <= ' ' || strings.ContainsRune("|&<>()", r) }) {
			word = finding.InWorkspace(word)
			if f.named[word] = true; !grouped && plainCat.MatchString(part) {
				f.printing[at] = append(f.printing[at], word)
			}
		}
	}
}

// Listing reads the object that a workspace names.
func Listing(digest string, fetch event.Fetch) (listing event.Listing, err error) {
	if digest == "" {
		return listing, nil
	}
	content, err := fetch(digest)
	if err == nil {
		err = json.Unmarshal(content, &listing)
	}
	return listing, err
}

// Coverage is that of the events so far.
func (f *Fold) Coverage() (Coverage, error) {
	listing, err := Listing(f.listing, f.fetch)
	c := Coverage{Known: f.listing != "", Files: len(listing.Files), Read: []string{}, Partly: []string{}, Unread: []string{}, Searched: []string{}, Notes: f.notes}
	searched := f.searched(listing.Files)
	for i, path := range listing.Files {
		switch reads := f.reads[path]; {
		case whole(reads):
			c.Read = append(c.Read, path)
		case len(reads) > 0:
			c.Partly = append(c.Partly, path)
		default:
			if c.Unread = append(c.Unread, path); searched[i] || f.named[path] {
				c.Searched = append(c.Searched, path)
			}
		}
	}
	c.Endpoints = f.endpoints(listing.Operations)
	return c, err
}
