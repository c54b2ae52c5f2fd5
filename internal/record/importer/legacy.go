package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/record/importer/dsh"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
	"github.com/remit/remit/presets"
)

const (
	maxOutputBytes = 64 << 20
	maxOutputFiles = 10_000
	maxTextBytes   = 16 << 20

	unknownTask = "An imported delegation, whose task was not recorded."
	handover    = "The work so far was done under another program. Its tools and its skill catalog are gone: use only those that you are offered now."
)

// legacyFolder is an older program's delegation, as far as it has been read.
type legacyFolder struct {
	fs.FS
	*manifest.Legacy
	objects objects
	content []byte // names all that was read, and so the run
	created time.Time
	history dsh.Session
}

// readLegacy drafts a run with one completed delegation, which can be resumed.
func readLegacy(ctx context.Context, folder fs.FS, name string) (*draft, error) {
	derived, err := manifest.DeriveLegacy(folder)
	if err != nil {
		return nil, err
	}
	f := &legacyFolder{FS: folder, Legacy: derived, objects: objects{}}
	f.identify("snapshot", derived.Digest)
	frozen := &event.DelegationFrozen{DelegationID: event.DelegationID(1), Skills: len(f.Grant)}
	if frozen.Snapshot, err = manifest.Freeze(ctx, f.objects, frozen.DelegationID, f.profile(), f.Grant); err != nil {
		return nil, err
	}
	if frozen.Legacy, err = f.readState(); err != nil {
		return nil, err
	}
	if err := f.readHistory(ctx); err != nil {
		return nil, err
	}
	d, err := f.delegation()
	if err != nil {
		return nil, err
	}
	info, err := fs.Stat(folder, ".")
	if err != nil {
		return nil, err
	}
	d.frozen, frozen.Notes = frozen, bounded(f.Notes)
	origin := &event.Origin{
		Format: fmt.Sprintf("legacy-v%d", f.Version), Digest: event.Digest(f.content), Partial: f.Partial,
		Notes: []string{fmt.Sprintf("%s was %q", frozen.DelegationID, cmp.Or(f.DelegationID, name))},
	}
	return &draft{
		started: event.RunStarted{Objective: d.task, Agent: f.AgentID, Imported: origin},
		began:   cmp.Or(f.created, modified(info.ModTime())), delegations: []delegation{d}, objects: f.objects,
	}, nil
}

func (f *legacyFolder) identify(part, digest string) {
	f.content = fmt.Appendf(f.content, "%s %s\n", part, digest)
}

func (f *legacyFolder) note(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

// lose notes something that the folder has and the run will not.
func (f *legacyFolder) lose(format string, args ...any) {
	f.Partial = true
	f.note(format, args...)
}

func (f *legacyFolder) profile() manifest.Profile {
	p := manifest.Profile{
		AgentID: f.AgentID, Description: f.Description, Tools: tool.WorkerSchemas(),
		Prompt: strings.TrimSpace(presets.WorkerPrompt() + "\n\n" + f.Prompt),
	}
	// A script's name is a path on this machine, which is not the folder's to choose.
	if settings, err := model.Parse(f.Model); err == nil && settings.Provider != "script" {
		p.Model = settings
	} else if f.Model != "" {
		f.note("the profile's model %q is not used, so a resume needs another", short(f.Model))
	}
	return p
}

// readHistory takes the folder's session log, if it has one.
func (f *legacyFolder) readHistory(ctx context.Context) error {
	names, err := f.logs(ctx)
	if err != nil || len(names) == 0 {
		return err
	}
	for _, other := range names[1:] {
		f.lose("%s was left out: a delegation has one session, and %s is taken for it", other, names[0])
	}
	log, err := (&logFile{open: func() (fs.File, error) { return f.Open(names[0]) }}).read()
	if err != nil {
		return fault.New(fault.Code(err), "%s: %w", names[0], err).WithHint("to import the delegation with no history, take that file out of a copy of the folder")
	}
	s, err := log.Session()
	if err != nil {
		return fmt.Errorf("%s: %w", names[0], err)
	}
	f.identify("session", identity(log))
	steps, mended := converse(s.Steps)
	f.history, f.created = *s, log.Created
	f.history.Steps = steps
	f.Partial = f.Partial || len(s.Damage) > 0
	if s.Ending.Error != nil {
		mended = append(mended, "its last turn did not complete: "+short(s.Ending.Error.Message))
	}
	f.Notes = append(f.Notes, prefixed("the session log", slices.Concat(s.Damage, s.Notes, mended)...)...)
	return nil
}

// logs lists the session logs in the folder itself and below session/ or
// sessions/, with those first that have the harness's own name for one.
func (f *legacyFolder) logs(ctx context.Context) ([]string, error) {
	entries, err := fs.ReadDir(f, ".")
	var names []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case (name == "session" || name == "sessions") && !entry.Type().IsRegular():
			below, failed := search(ctx, f, name, name, func(_ string, why error) { err = cmp.Or(err, why) })
			names, err = append(names, below.logs...), cmp.Or(err, failed)
		case !entry.IsDir() && (stockName(name) || sniff(f, name)):
			names = append(names, name)
		}
	}
	others := slices.DeleteFunc(slices.Clone(names), stockName)
	return append(slices.DeleteFunc(names, func(name string) bool { return !stockName(name) }), others...), err
}

func stockName(name string) bool { return strings.HasPrefix(path.Base(name), "session.jsonl") }

func (f *legacyFolder) delegation() (delegation, error) {
	task, err := f.text("task.md", "input/task.md")
	if err != nil {
		return delegation{}, err
	}
	result, err := f.text("result.md")
	if err != nil {
		return delegation{}, err
	}
	d := delegation{agent: f.AgentID, task: cmp.Or(task, f.Task, f.history.Task, unknownTask), steps: f.history.Steps}
	d.ending.Result = cmp.Or(result, f.history.Ending.Result)
	if d.ending.Output, err = f.readOutput(); err != nil {
		return delegation{}, err
	}

	// The last turn ends with the delegation's own ending, unless it failed.
	if n := len(d.steps); n > 0 {
		if ended, ok := d.steps[n-1].Data.(event.TurnEnded); ok && ended.Error == nil {
			d.steps = d.steps[:n-1]
		}
	}
	say := func(kind, text string) {
		d.steps = append(d.steps, dsh.Step{Data: event.UserMessage{Source: event.Source{Kind: kind}, Text: text}})
	}
	if !slices.ContainsFunc(d.steps, isTask) {
		say(event.SourceTask, d.task)
	}
	if result != "" && result != strings.TrimSpace(f.history.Ending.Result) {
		say(event.SourceNotice, handover+" The result that you gave was:\n\n"+result)
	} else {
		say(event.SourceNotice, handover)
	}
	d.steps = append(d.steps, dsh.Step{Data: d.ending})
	return d, nil
}

func isTask(step dsh.Step) bool {
	m, ok := step.Data.(event.UserMessage)
	return ok && m.Source.Kind == event.SourceTask
}

func (f *legacyFolder) text(names ...string) (string, error) {
	content, _, err := manifest.ReadFirst(f, maxTextBytes, names...)
	f.identify(names[0], event.Digest(content))
	return strings.TrimSpace(string(content)), err
}

func (f *legacyFolder) readOutput() (out event.Output, err error) {
	const dir = "output"
	if info, err := fs.Stat(f, dir); errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir()) {
		return out, nil
	}
	b, err := bundle.Read(sub(f.FS, dir), bundle.Options{MaxBytes: maxOutputBytes, MaxFiles: maxOutputFiles, Skip: func(name string, why error) {
		f.lose("%q was left out (%s)", path.Join(dir, name), fault.Code(why))
		f.identify("skipped", event.Digest([]byte(name)))
	}})
	if err != nil || len(b) == 0 {
		return out, err
	}
	for _, file := range b {
		out.Files = append(out.Files, file.Path)
	}
	out.Bundle = f.objects.put(b.Encode())
	f.identify(dir, out.Bundle)
	return out, nil
}
