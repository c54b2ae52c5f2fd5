package web

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/skill/bundle"
)

// saved is what an offline page carries: the API's answers about one run, by
// their routes. It has nothing of today's library, which is no part of the run.
type saved struct {
	Run     string            `json:"run"`
	SavedAt time.Time         `json:"savedAt"`
	Release string            `json:"release"`
	Cut     []string          `json:"cut,omitempty"` // what is left out
	Entries []json.RawMessage `json:"entries"`
	Answers map[string]any    `json:"answers"`
	// Files gives the digest of each file, so that Contents holds a skill once, however many were granted it.
	Files    map[string]string `json:"files"`
	Contents map[string][]byte `json:"contents"`

	app  *app.App
	left int // bytes of the budget
}

type savedFile struct {
	Path       string `json:"path"`
	Size       int    `json:"size"`
	Executable bool   `json:"executable"`
}

// save spends the budget on what a reader wants most. The delegations and their
// outputs may each take a quarter, so that half is left for the transcript.
func save(ctx context.Context, a *app.App, id string, budget int) (*saved, error) {
	run, err := a.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	proof, err := audit.Verify(ctx, a.Record(id))
	if err != nil {
		return nil, err
	}
	s := &saved{
		Run: id, SavedAt: time.Now().UTC(), Release: app.Release(), Entries: []json.RawMessage{},
		Answers: map[string]any{"/runs/" + id: run, "/runs/" + id + "/verify": proof},
		Files:   map[string]string{}, Contents: map[string][]byte{}, app: a, left: budget / 4,
	}
	dossiers, err := s.delegations(ctx, run)
	if err != nil {
		return nil, err
	}
	s.left += budget / 4
	if err := s.outputs(ctx, dossiers); err != nil {
		return nil, err
	}
	s.left += budget / 2
	if err := s.transcript(ctx); err != nil {
		return nil, err
	}
	return s, s.skills(dossiers)
}

func (s *saved) afford(bytes int) bool {
	if bytes > s.left {
		return false
	}
	s.left -= bytes
	return true
}

// encode returns value as the page will hold it, or nil if there is no room.
func (s *saved) encode(value any) json.RawMessage {
	if data, err := json.Marshal(value); err == nil && s.afford(len(data)) {
		return data
	}
	return nil
}

func (s *saved) answer(route string, value any) bool {
	data := s.encode(value)
	if data != nil {
		s.Answers[route] = data
	}
	return data != nil
}

// bundle adds the files that fit, and returns how many did not.
func (s *saved) bundle(route string, files bundle.Bundle) (missing int) {
	for _, f := range files {
		digest := event.Digest(f.Content)
		cost := len(route) + len(f.Path) + 2*len(digest)
		if _, held := s.Contents[digest]; !held {
			cost += len(f.Content) * 4 / 3
		}
		if s.afford(cost) {
			s.Files[route+"/"+f.Path], s.Contents[digest] = digest, append([]byte{}, f.Content...)
		} else {
			missing++
		}
	}
	return missing
}

func (s *saved) leftOut(missing int, one, many string) {
	if missing == 1 {
		s.Cut = append(s.Cut, one)
	} else if missing > 1 {
		s.Cut = append(s.Cut, fmt.Sprintf(many, missing))
	}
}

func (s *saved) route(d *audit.Dossier) string {
	return "/runs/" + s.Run + "/delegations/" + d.Delegation.ID
}

func (s *saved) delegations(ctx context.Context, run *audit.Run) (kept []*audit.Dossier, err error) {
	for _, d := range run.Delegations {
		dossier, err := run.Dossier(d.ID, s.app.Log.Fetch(ctx))
		if err != nil {
			return nil, err
		}
		if s.answer(s.route(dossier), dossier) {
			kept = append(kept, dossier)
		}
	}
	s.leftOut(len(run.Delegations)-len(kept), "the details of one delegation", "the details of %d delegations")
	return kept, nil
}

func (s *saved) outputs(ctx context.Context, dossiers []*audit.Dossier) error {
	missing := 0
	for _, d := range dossiers {
		if d.Delegation.Output.Bundle == "" {
			continue
		}
		files, err := s.app.Output(ctx, s.Run, d.Delegation.ID)
		if err != nil {
			return err
		}
		missing += s.bundle(s.route(d)+"/output", files)
	}
	s.leftOut(missing, "one output file", "%d output files")
	return nil
}

// transcript keeps the run's first events, so that each session is whole as far as it goes.
func (s *saved) transcript(ctx context.Context) error {
	for {
		page, err := s.app.Transcript(ctx, s.Run, index.Page{From: len(s.Entries) + 1, Limit: 500})
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			data := s.encode(entry)
			if data == nil {
				s.leftOut(page.Total-len(s.Entries), "the transcript's last event", "the transcript's last %d events")
				return nil
			}
			s.Entries = append(s.Entries, data)
		}
		if len(page.Entries) == 0 || len(s.Entries) >= page.Total {
			return nil
		}
	}
}

// skills keeps the frozen files of the skills that were loaded, and then of the rest.
func (s *saved) skills(dossiers []*audit.Dossier) error {
	missing := 0
	for _, loaded := range []bool{true, false} {
		for _, d := range dossiers {
			if d.Manifest == nil {
				continue
			}
			for _, granted := range d.Manifest.Skills {
				if slices.Contains(d.Delegation.LoadedSkills, granted.Name) != loaded {
					continue
				}
				if whole, err := s.skill(d, granted.Name); err != nil {
					return err
				} else if !whole {
					missing++
				}
			}
		}
	}
	s.leftOut(missing, "frozen files of one granted skill", "frozen files of %d granted skills")
	return nil
}

func (s *saved) skill(d *audit.Dossier, name string) (whole bool, err error) {
	route := s.route(d) + "/skills/" + name
	if !s.afford(len(route)) {
		return false, nil
	}
	files, err := d.Skill(name)
	if err != nil {
		return false, err
	}
	var list []savedFile
	for _, f := range files {
		list = append(list, savedFile{f.Path, len(f.Content), f.Executable})
	}
	return s.answer(route, map[string][]savedFile{"files": list}) && s.bundle(route, files) == 0, nil
}
