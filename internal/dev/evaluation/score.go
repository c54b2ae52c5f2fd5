package main

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/run/finding"
)

// slack is how many lines a finding may be off by.
const slack = 2

var pathIn = regexp.MustCompile(`^(?:[A-Z]+ +)?(?:https?://[^/]*)?(.*)`)

type key struct {
	Skills        map[string][]string
	Flaws, Decoys []answer
}

type answer struct {
	ID     string
	CWEs   []int
	Places []struct {
		File, Text string
		Path       string // on the running service
		line       int
	}
}

// loadKey reads the key, and finds the line of each of its places.
func loadKey(sample fs.FS, name string) (k key, err error) {
	data, err := fs.ReadFile(sample, name)
	if err == nil {
		err = yamlfile.Decode(name, data, &k)
	}
	if err != nil {
		return k, err
	}
	for _, a := range slices.Concat(k.Flaws, k.Decoys) {
		for i, p := range a.Places {
			if p.Path != "" {
				continue
			}
			source, err := fs.ReadFile(sample, "project/"+p.File)
			if err != nil || !strings.Contains(string(source), p.Text) {
				return k, fmt.Errorf("key.yaml: %s: %s does not have %q", a.ID, p.File, p.Text)
			}
			before, _, _ := strings.Cut(string(source), p.Text)
			a.Places[i].line = strings.Count(before, "\n") + 1
		}
	}
	return k, nil
}

// fits reports whether f is of the answer's kind, and near one of its places. With no CWE it must name the very line.
func (a answer) fits(f audit.Finding) bool {
	near := slack
	if f.CWE == "" {
		near = 0
	} else if !slices.ContainsFunc(a.CWEs, func(n int) bool { return f.CWE == fmt.Sprint("CWE-", n) }) {
		return false
	}
	at := finding.Locate(f.Place)
	file, line := at.Where, at.Line
	for _, p := range a.Places {
		if p.Path != "" && strings.HasPrefix(pathIn.FindStringSubmatch(f.Place)[1], p.Path) {
			return true
		} else if p.File == file && line > 0 && max(line-p.line, p.line-line) <= near {
			return true
		}
	}
	return false
}

// score holds names, so that a reader can check each count.
type score struct {
	loaded, notLoaded, otherSkills []string
	found, missed                  []string
	// A finding on a decoy is false. One that the key does not list may be false, or a flaw that nobody planted.
	onDecoys, unlisted []string
	unfinished         []string
}

func (k key) score(run *audit.Run) (s score) {
	for _, d := range run.Delegations {
		for _, name := range k.Skills[d.AgentID] {
			if slices.Contains(d.LoadedSkills, name) {
				s.loaded = append(s.loaded, d.AgentID+": "+name)
			} else {
				s.notLoaded = append(s.notLoaded, d.AgentID+": "+name)
			}
		}
		for _, name := range d.LoadedSkills {
			if !slices.Contains(k.Skills[d.AgentID], name) {
				s.otherSkills = append(s.otherSkills, d.AgentID+": "+name)
			}
		}
		if d.Error != nil {
			s.unfinished = append(s.unfinished, fmt.Sprintf("%s: %s (%s)", d.AgentID, d.Error.Message, d.Error.Code))
		} else if d.Status != audit.Completed {
			s.unfinished = append(s.unfinished, fmt.Sprintf("%s: %s", d.AgentID, d.Status))
		}
	}
	for _, flaw := range k.Flaws {
		if slices.ContainsFunc(run.Findings, flaw.fits) {
			s.found = append(s.found, flaw.ID)
		} else {
			s.missed = append(s.missed, flaw.ID)
		}
	}
	for _, f := range run.Findings {
		fits, name := func(a answer) bool { return a.fits(f) }, fmt.Sprintf("%s %s (%s)", f.ID, f.Title, f.Place)
		switch {
		case slices.ContainsFunc(k.Flaws, fits):
		case slices.ContainsFunc(k.Decoys, fits):
			s.onDecoys = append(s.onDecoys, name)
		default:
			s.unlisted = append(s.unlisted, name)
		}
	}
	return s
}

func (s score) String() string {
	var out strings.Builder
	part := func(head, label string, names []string) {
		out.WriteString(head)
		for _, name := range names {
			fmt.Fprintf(&out, "  %s %s\n", label, format.Neutral(name))
		}
	}
	part(fmt.Sprintf("Skills loaded    %d of %d expected\n", len(s.loaded), len(s.loaded)+len(s.notLoaded)), "not loaded", s.notLoaded)
	part("", "also loaded", s.otherSkills)
	part(fmt.Sprintf("Flaws found      %d of %d planted\n", len(s.found), len(s.found)+len(s.missed)), "missed", s.missed)
	part(fmt.Sprintf("False findings   %d on code that the key calls safe\n", len(s.onDecoys)), "false", s.onDecoys)
	part(fmt.Sprintf("Not in the key   %d, false or not planted: judge them yourself\n", len(s.unlisted)), "unlisted", s.unlisted)
	return out.String()
}
