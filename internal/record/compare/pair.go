package compare

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/run/coverage"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// step is a reply or a result. Replies that make the same calls are the same step, whatever they say besides.
type step struct {
	request  int
	seq      uint64
	in, text string
	same     string
}

// ids differ between runs by the order of the work alone.
var ids = regexp.MustCompile(`\b[DF]-\d{3,}(:\d+)?|\[(path|credential):[0-9a-f]{12}\]`)

func (r *read) take(e event.Event, data event.Data) {
	if coverage.Concerns(e.Type) {
		r.events = append(r.events, decoded{e, data})
	}
	s := step{seq: e.Seq}
	if _, _, asked := event.Spent(data); asked {
		r.requests[e.Session]++
	}
	switch d := data.(type) {
	case event.AssistantMessage:
		var calls []string
		for _, c := range d.Calls {
			calls = append(calls, c.Name+" "+c.Arguments)
		}
		s.in, s.text = "reply", cmp.Or(strings.Join(calls, "\n"), d.Text)
	case event.ToolResult:
		s.in, s.text = "result", d.Text
	default:
		return
	}
	s.request, s.same, s.text = r.requests[e.Session], event.Reference(ids.ReplaceAllString(s.text, "")), format.Shorten(s.text, 2000)
	r.steps[e.Session] = append(r.steps[e.Session], s)
}

func pairOf(both [2]*read, match [2]audit.Delegation) (Pair, error) {
	p := Pair{Agent: cmp.Or(match[0].AgentID, match[1].AgentID), Names: [2]string{match[0].ID, match[1].ID}, Snapshot: []manifest.FileDrift{}}
	if p.Names[0] == "" || p.Names[1] == "" {
		return p, nil
	}
	first, err := filesOf(match[0], both[0].fetch)
	second, other := filesOf(match[1], both[1].fetch)
	p.Snapshot = append(p.Snapshot, manifest.Diff("first", first, "second", second)...)
	a, b := both[0].steps[match[0].SessionID], both[1].steps[match[1].SessionID]
	for len(a) > 0 && len(b) > 0 && a[0].same == b[0].same {
		a, b = a[1:], b[1:]
	}
	if len(a)+len(b) > 0 {
		x, y := append(a, step{})[0], append(b, step{})[0]
		p.Parting = &Parting{cmp.Or(x.request, y.request), cmp.Or(x.in, y.in), [2]string{x.text, y.text}, [2]uint64{x.seq, y.seq}}
	}
	return p, cmp.Or(err, other)
}

func unscripted(model string) string {
	if strings.HasPrefix(model, "script/") { // the rest is a path
		return "script"
	}
	return model
}

// filesOf is a snapshot as one folder.
func filesOf(d audit.Delegation, fetch event.Fetch) (files bundle.Bundle, err error) {
	add := func(path, text string) { files = append(files, bundle.File{Path: path, Content: []byte(text + "\n")}) }
	defer func() { slices.SortFunc(files, func(a, b bundle.File) int { return strings.Compare(a.Path, b.Path) }) }()
	if add("task", d.Task); d.Snapshot.Profile == "" {
		return files, nil
	}
	p, err := manifest.ReadProfile(d.Snapshot.Profile, fetch)
	if p.Model.Provider == "script" {
		p.Model.Name = ""
	}
	var tools []string
	for _, t := range p.Tools {
		tools = append(tools, t.Name+": "+t.Description+"\n  "+string(t.Parameters))
	}
	add("prompt", p.Prompt)
	add("model", string(event.Marshal(p.Model)))
	add("tools", strings.Join(tools, "\n"))
	add("skill_use", string(event.Marshal(p.SkillUse)))
	if err != nil || d.Snapshot.Manifest == "" {
		return files, err
	}
	snapshot, err := manifest.Read(d.Snapshot, fetch)
	if err != nil {
		return files, err
	}
	for _, e := range snapshot.Manifest.Skills {
		own, err := bundle.Load(e.Revision, fetch)
		if errors.Is(err, event.ErrWithheld) {
			add("skills/"+e.Name, "withheld, of revision "+e.Revision)
		} else if err != nil {
			return files, err
		}
		for _, f := range own {
			f.Path = "skills/" + e.Name + "/" + f.Path
			files = append(files, f)
		}
	}
	return files, nil
}
