package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// partsOf gives the objects of an event that an export can be without, and their kinds. A manifest's bundles are such too.
func partsOf(e event.Event, data event.Data) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		add := func(kind string, digests ...string) {
			for _, digest := range digests {
				if digest != "" && kind != "" && slices.Contains(e.Objects, digest) {
					yield(digest, kind) // no caller stops
				}
			}
		}
		if len(e.Objects) == 0 {
			return
		}
		switch d := data.(type) {
		case event.ToolResult:
			add(cmp.Or(d.Apart, map[bool]string{true: event.Outputs}[d.Output != ""]), textDigest(d.Text), d.Output)
		case event.UserMessage:
			if d.Source.Kind == event.SourceSkill {
				add(event.Skills, textDigest(d.Text))
			}
		case event.HTTPRequest:
			add(event.Bodies, d.Body.Digest)
		case event.HTTPResponse, event.SocketMessage:
			add(event.Bodies, event.Named(data)...)
		case event.OutputSaved, event.TurnEnded, event.DelegationCompleted, event.DelegationFailed, event.DelegationCancelled:
			add(event.Outputs, event.Named(data)...)
		case event.RunStarted:
			if d.Fork != nil {
				add(event.Outputs, slices.Collect(maps.Values(d.Fork.Deliveries))...)
			}
		}
	}
}

func textDigest(text string) string {
	return strings.TrimSuffix(strings.TrimPrefix(event.Reference(text), "[withheld:"), "]")
}

// Kinds reads a list of what is to be withheld.
func Kinds(typed string) (kinds []string, _ error) {
	known := []string{event.Skills, event.Bodies, event.Outputs}
	for kind := range strings.FieldsFuncSeq(strings.ToLower(typed), func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(known, kind) {
			return nil, fault.New("usage", "%.40q cannot be withheld", kind).WithHint("give any of %s", strings.Join(known, ","))
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// Quote is an event that has a passage of a withheld object.
type Quote struct {
	Session string     `json:"session"` // a delegation, "root" or "control"
	Seq     uint64     `json:"seq"`
	Type    event.Type `json:"type"`
	Kind    string     `json:"kind"`
}

type withholding struct {
	Record
	digests map[string]bool
}

func (w withholding) Object(ctx context.Context, digest string) ([]byte, error) {
	if w.digests[digest] {
		return nil, eventlog.ErrWithheld
	}
	return w.Record.Object(ctx, digest)
}

// Events fails for a run that has gained a part since it was looked through.
func (w withholding) Events(ctx context.Context, each func(event.Event) error) error {
	return w.Record.Events(ctx, func(e event.Event) error {
		for _, digest := range e.Objects {
			if _, seen := w.digests[digest]; !seen {
				return fault.New("run_busy", "run %.8s went on while it was looked through", e.Run).WithHint("let it finish, and export it then")
			}
		}
		return each(e)
	})
}

// Withhold returns a record without the objects of those kinds, nor any other that quotes one. It also lists the events that do.
func Withhold(ctx context.Context, record Record, kinds []string) (Record, []Quote, error) {
	if len(kinds) == 0 {
		return record, nil, nil
	}
	w, fetch := withholding{record, map[string]bool{}}, fetchFrom(ctx, record)
	var events []event.Event
	texts, public := map[string]bool{}, []string{} // the objects that are the texts of results, and the descriptions of skills
	text := func(e event.Event, text string) {
		if len(e.Objects) > 0 && slices.Contains(e.Objects, textDigest(text)) {
			texts[textDigest(text)] = true
		}
	}
	run, v, err := Examine(ctx, record, func(e event.Event, data event.Data) {
		events = append(events, e)
		for _, digest := range e.Objects {
			w.digests[digest] = false
		}
		switch d := data.(type) {
		case event.ToolResult:
			text(e, d.Text)
		case event.UserMessage:
			if d.Source.Kind == event.SourceSkill {
				text(e, d.Text)
			}
		case event.DelegationFrozen:
			if snapshot, err := manifest.Read(d.Snapshot, fetch); err == nil { // which has been verified
				for _, entry := range snapshot.Manifest.Skills {
					public = append(public, entry.Name+": "+strings.Join(strings.Fields(entry.Description), " "))
				}
			}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	known := &passages{starts: map[uint64]string{}}
	for digest, kind := range v.kinds {
		if slices.Contains(kinds, kind) {
			if w.digests[digest] = true; !texts[digest] { // a result has other words too, such as Remit's own
				err = cmp.Or(err, contents(digest, fetch, func(content []byte) { known.add(content, kind) }))
			}
		}
	}
	for _, text := range public {
		known.forget([]byte(text))
	}
	for _, digest := range slices.AppendSeq(slices.Collect(maps.Keys(v.kinds)), maps.Keys(texts)) {
		if !w.digests[digest] {
			err = cmp.Or(err, contents(digest, fetch, func(content []byte) { w.digests[digest] = w.digests[digest] || known.in(content) != "" }))
		}
	}
	if err != nil {
		return nil, nil, err
	}
	quotes, err := quoting(run, events, known, fetchFrom(ctx, w))
	return w, quotes, err
}

// contents passes on an object or, if it is a folder, each of its files.
func contents(digest string, fetch event.Fetch, each func([]byte)) error {
	content, err := fetch(digest)
	if errors.Is(err, eventlog.ErrWithheld) {
		return nil
	}
	changes, other := bundle.DecodeChanges(content)
	if other != nil {
		each(content)
	}
	for _, f := range changes.Files {
		each(f.Content)
	}
	return err
}

func quoting(run *Run, events []event.Event, known *passages, fetch event.Fetch) (all []Quote, _ error) {
	names := map[string]string{run.ID: "control"}
	for _, d := range run.Delegations {
		names[d.SessionID] = d.ID
	}
	for _, e := range events {
		data, err := e.Whole(fetch)
		if err != nil {
			return nil, err
		}
		if kind := known.inJSON(data); kind != "" {
			all = append(all, Quote{cmp.Or(names[e.Session], "root"), e.Seq, e.Type, kind})
		}
	}
	return all, nil
}

// inJSON looks in each string, and in each that is JSON itself, as a call's arguments are.
func (p *passages) inJSON(data []byte) (kind string) {
	event.MapStrings(data, func(token []byte) []byte {
		var text string
		if kind == "" && len(token) > minShort && json.Unmarshal(token, &text) == nil {
			if kind = p.in([]byte(text)); kind == "" && bytes.HasPrefix(token, []byte(`"{`)) && json.Valid([]byte(text)) {
				kind = p.inJSON([]byte(text))
			}
		}
		return nil
	})
	return kind
}
