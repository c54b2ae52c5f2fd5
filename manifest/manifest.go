// Package manifest freezes what a delegation may use, and gives it back.
//
// A snapshot is a manifest, a profile and a bundle for each granted skill, all
// stored as objects. It never changes and never refers to the library. Its
// folder on disk is derived, and is checked against the manifest at each load.
package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/skill"
)

const (
	schemaVersion = 1
	manifestFile  = "manifest.json"
	profileFile   = "agent-profile.json"
	bundleSuffix  = ".skill"
)

// ErrInvalid matches a manifest or a profile that cannot be mounted.
var ErrInvalid = fault.New("worker_skill_catalog_invalid", "the snapshot is invalid")

// Manifest is manifest.json. It holds no host path.
type Manifest struct {
	SchemaVersion int     `json:"schemaVersion"`
	DelegationID  string  `json:"delegationId"`
	AgentID       string  `json:"agentId"`
	Skills        []Entry `json:"skills"`
}

// Entry is one granted skill.
type Entry struct {
	Name           string `json:"name"`
	Description    string `json:"description"`
	Revision       string `json:"revision"`
	RelativeBundle string `json:"relativeBundle"`
	ExplicitOnly   bool   `json:"explicitOnly,omitempty"` // a model may not choose it
}

// Profile is agent-profile.json: an agent with everything resolved.
type Profile struct {
	SchemaVersion int            `json:"schemaVersion"`
	AgentID       string         `json:"agentId"`
	Description   string         `json:"description,omitempty"`
	Prompt        string         `json:"prompt"`
	Model         model.Settings `json:"model"`
	Tools         []model.Tool   `json:"tools"`
	// Withheld are the built-in tools that the agent's file takes away.
	Withheld []string `json:"withheldTools,omitempty"`
	// SkillUse is unset for the root, and in an imported profile, which takes the defaults.
	SkillUse skill.Rules `json:"skillUse,omitzero"`
	// SmallWindow is the window that the model was found to have, if the usual SkillUse would not fit it.
	SmallWindow int `json:"smallWindow,omitempty"`
	// Servers and Integrations are only named. How to reach them is read from the settings at each turn.
	Servers      []Server `json:"mcpServers,omitempty"`
	Integrations []string `json:"integrations,omitempty"`
	// Image is set if commands run in a container.
	Image event.Image `json:"image,omitzero"`
}

// Server is an MCP server, and which of a profile's tools are its.
type Server struct {
	Name  string   `json:"name"`
	Tools []string `json:"tools"`
	// Withheld are those of its tools that the agent's file takes away.
	Withheld []string `json:"withheldTools,omitempty"`
}

// Request is how each of the agent's requests starts.
func (p Profile) Request() model.Request {
	return model.Request{Agent: p.AgentID, Settings: p.Model, System: p.Prompt, Tools: p.Tools}
}

// Snapshot is a frozen delegation, read back.
type Snapshot struct {
	Manifest Manifest
	Profile  Profile

	fetch event.Fetch
	files map[string][]byte // the two JSON files, as they were stored
}

// Read fetches and checks the manifest and the profile. It reads no bundle.
func Read(ref event.Snapshot, fetch event.Fetch) (*Snapshot, error) {
	s := &Snapshot{fetch: fetch, files: map[string][]byte{}}
	var err error
	if s.files[manifestFile], err = fetchFile(manifestFile, ref.Manifest, fetch); err != nil {
		return nil, err
	}
	if err := parse(manifestFile, s.files[manifestFile], &s.Manifest); err != nil {
		return nil, err
	}
	if s.Profile, s.files[profileFile], err = readProfile(ref.Profile, fetch); err != nil {
		return nil, err
	}
	return s, s.Manifest.validate()
}

// ReadProfile fetches a profile alone, which is all that the root has.
func ReadProfile(digest string, fetch event.Fetch) (Profile, error) {
	p, _, err := readProfile(digest, fetch)
	return p, err
}

// recent is the profile that was last parsed. A run's delegations mostly share one.
var recent atomic.Pointer[parsedProfile]

type parsedProfile struct {
	content []byte
	Profile
}

func readProfile(digest string, fetch event.Fetch) (p Profile, content []byte, err error) {
	if content, err = fetchFile(profileFile, digest, fetch); err != nil {
		return p, nil, err
	}
	known := recent.Load()
	if known == nil || !bytes.Equal(known.content, content) {
		known = &parsedProfile{content: content}
		if err := parse(profileFile, content, &known.Profile); err != nil {
			return p, nil, err
		}
		if known.SchemaVersion != schemaVersion {
			return p, nil, invalid("%s has schema version %d, not %d", profileFile, known.SchemaVersion, schemaVersion)
		}
		for i, t := range known.Tools {
			known.Tools[i].Parameters = event.Marshal(t.Parameters) // without the file's indentation
		}
		recent.Store(known)
	}
	p = known.Profile
	p.Tools = slices.Clone(p.Tools)
	return p, known.content, nil // one copy for all who keep it
}

func fetchFile(name, digest string, fetch event.Fetch) ([]byte, error) {
	if digest == "" {
		return nil, invalid("the snapshot has no %s", name)
	}
	content, err := fetch(digest)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return content, nil
}

func parse[T any](name string, content []byte, into *T) error {
	if err := event.Unmarshal(content, into); err != nil {
		return invalid("%s cannot be read: %v", name, err)
	}
	return nil
}

func (m Manifest) validate() error {
	if m.SchemaVersion != schemaVersion {
		return invalid("%s has schema version %d, not %d", manifestFile, m.SchemaVersion, schemaVersion)
	}
	seen := map[string]bool{}
	for _, e := range m.Skills {
		switch {
		case !skill.ValidName(e.Name):
			return invalid("%s lists %q, which is not a skill's name", manifestFile, e.Name)
		case seen[e.Name]:
			return invalid("%s lists %q twice", manifestFile, e.Name)
		case e.RelativeBundle != e.Name+bundleSuffix:
			return invalid("%s keeps %q somewhere other than %s", manifestFile, e.Name, e.Name+bundleSuffix)
		case !event.IsDigest(e.Revision):
			return invalid("%s has no revision for %q", manifestFile, e.Name)
		}
		seen[e.Name] = true
	}
	return nil
}

func invalid(format string, args ...any) error { return fault.New(ErrInvalid.Code, format, args...) }

// encode is JSON that a person can read.
func encode(v any) []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, event.Marshal(v), "", "  ") // Marshal's output is valid
	return append(out.Bytes(), '\n')
}
