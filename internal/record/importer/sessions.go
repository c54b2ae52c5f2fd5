package importer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/importer/dsh"
)

const (
	formatHarness = "deepseek-harness"
	// maxRunBytes bounds the logs of one run, which is built in memory.
	maxRunBytes = 512 << 20
)

// logFile is a session log of which only the header is kept, so that a folder
// takes the memory of one run at a time.
type logFile struct {
	source string
	open   func() (fs.File, error)

	dsh.Header
	identity string
	modified time.Time
	children []*logFile
}

func (f *logFile) read() (*dsh.Log, error) {
	file, err := f.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	f.modified = modified(info.ModTime())
	return dsh.Open(file)
}

// identity tells a log from a longer one that decompresses only as far.
func identity(log *dsh.Log) string {
	if log.Cut {
		return log.Digest + " cut"
	}
	return log.Digest
}

// sessions imports each top-level session, with its subagents, as a run.
func (im *importer) sessions(ctx context.Context, files []*logFile) error {
	var readable []*logFile
	for _, f := range files {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if log, err := f.read(); err != nil {
			im.refuse(f.source, err)
		} else {
			f.Header, f.identity = log.Header, identity(log)
			readable = append(readable, f)
		}
	}
	for _, family := range families(readable, func(w error) { im.Warnings = append(im.Warnings, w) }) {
		d, err := draftFamily(family)
		if err := im.keep(ctx, family[0].source, d, err); err != nil {
			return err
		}
	}
	return nil
}

func draftFamily(family []member) (*draft, error) {
	origin := &event.Origin{Format: formatHarness}
	d := &draft{started: event.RunStarted{Imported: origin}, began: cmp.Or(family[0].Created, family[0].modified), objects: objects{}}
	var content []byte
	var damage, notes []string
	size, steps := 0, 0
	for i, m := range family {
		log, s, err := m.session()
		if err != nil && i > 0 {
			return nil, fmt.Errorf("its subagent %s: %w", m.source, err)
		} else if err != nil {
			return nil, err
		}
		if size, steps = size+log.Size, steps+len(s.Steps); size > maxRunBytes || steps > dsh.MaxSteps {
			return nil, fault.New("import_too_large", "with its subagents, the session has more than %d MiB or %d messages and calls", maxRunBytes>>20, dsh.MaxSteps).
				WithHint("import the files one at a time")
		}
		id := event.DelegationID(i + 1)
		content = fmt.Appendf(content, "%s %s %s\n", id, m.parent, identity(log))
		damage = append(damage, prefixed(id, s.Damage...)...)
		notes = append(notes, prefixed(id, append([]string{describe(log.Header, m.parent != "")}, s.Notes...)...)...)
		d.delegations = append(d.delegations, delegation{
			agent: agentOf(log.Header), task: s.Task, parent: m.parent, began: log.Created, steps: s.Steps, ending: s.Ending,
		})
		if i == 0 {
			d.started.Objective, d.started.Model = cmp.Or(s.Task, "An imported session with no prompt"), s.Model
		}
	}
	origin.Digest, origin.Partial, origin.Notes = event.Digest(content), len(damage) > 0, bounded(append(damage, notes...))
	return d, nil
}

// session reads the file again. It may have grown, but must be the same session.
func (f *logFile) session() (*dsh.Log, *dsh.Session, error) {
	log, err := f.read()
	if err != nil {
		return nil, nil, err
	}
	if log.ID != f.ID || log.Parent != f.Parent {
		return nil, nil, fault.New("import_unreadable", "the file was replaced while it was being read").WithHint("import it again")
	}
	s, err := log.Session()
	return log, s, err
}

func agentOf(h dsh.Header) string {
	if h.Subagent {
		return cmp.Or(short(h.Preset), "subagent")
	}
	return cmp.Or(short(h.Preset), "main")
}

// describe keeps the harness's ids and folder as text, which nothing acts on.
func describe(h dsh.Header, linked bool) string {
	text := fmt.Sprintf("session %q", short(h.ID))
	if h.Folder != "" {
		text += fmt.Sprintf(" in %q", short(h.Folder))
	}
	switch {
	case linked || h.Parent == "":
		return text
	case h.Subagent:
		return text + fmt.Sprintf(", a subagent of %q, which is not in this run", short(h.Parent))
	}
	return text + fmt.Sprintf(", a fork of %q", short(h.Parent))
}

func short(text string) string { return fmt.Sprintf("%.200s", text) }

func prefixed(prefix string, notes ...string) []string {
	out := make([]string, len(notes))
	for i, note := range notes {
		out[i] = prefix + ": " + note
	}
	return out
}
