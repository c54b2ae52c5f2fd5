package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

const (
	maxLegacyProfileBytes = 1 << 20
	// legacyAgent is the id of an agent whose folder gives none.
	legacyAgent = "legacy"
)

// legacyProfiles are where a profile is looked for, in order.
var legacyProfiles = []string{profileFile, "snapshot/" + profileFile, "input/" + profileFile}

// legacyProfile is an older agent-profile.json, under each name that a field may have.
type legacyProfile struct {
	DelegationID, AgentID, ID, Name    legacyText
	Description, Task                  legacyText
	Prompt, SystemPrompt, Instructions legacyText
	Model                              legacyModel
	AllowedSkillIDs, Skills            []legacyGrant

	content []byte // nil if the folder has no profile
}

// ReadFirst returns the first of the files that an older program's folder has, and its name, or nil.
func ReadFirst(folder fs.FS, limit int, names ...string) (content []byte, name string, err error) {
	for _, name := range names {
		file, err := folder.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, name, err
		}
		if content, err = io.ReadAll(io.LimitReader(file, int64(limit)+1)); len(content) > limit {
			err = fault.New("import_too_large", "%s is larger than %d MiB", name, limit>>20)
		}
		return content, name, errors.Join(err, file.Close())
	}
	return nil, "", nil
}

func readLegacyProfile(folder fs.FS) (p legacyProfile, err error) {
	var name string
	if p.content, name, err = ReadFirst(folder, maxLegacyProfileBytes, legacyProfiles...); err != nil || p.content == nil {
		return p, err
	}
	err = json.Unmarshal(bytes.TrimPrefix(p.content, []byte("\ufeff")), &p)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s is an unexpected %s", cmp.Or(wrong.Field, "its content"), wrong.Value)
	}
	if err != nil {
		return p, fault.New("import_invalid", "%s cannot be read: %v", name, err).WithHint("mend it in a copy of the folder")
	}
	return p, nil
}

func (p legacyProfile) describe() Legacy {
	return Legacy{
		DelegationID: fmt.Sprintf("%.128s", p.DelegationID), AgentID: fmt.Sprintf("%.128s", cmp.Or(p.AgentID, p.ID, p.Name, legacyAgent)),
		Description: string(p.Description), Prompt: string(cmp.Or(p.Prompt, p.SystemPrompt, p.Instructions)), Model: string(p.Model), Task: string(p.Task),
	}
}

// grant prefers allowedSkillIds, which was resolved and frozen, even if it is empty.
func (p legacyProfile) grant() (grant []legacyGrant, stated bool) {
	if p.AllowedSkillIDs != nil {
		return p.AllowedSkillIDs, true
	}
	return p.Skills, p.Skills != nil
}

// legacyText is a string. Any other value is as good as absent.
type legacyText string

func (t *legacyText) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*t = legacyText(strings.TrimSpace(text))
	}
	return nil
}

// legacyModel is PROVIDER/NAME, or an object with both.
type legacyModel string

func (m *legacyModel) UnmarshalJSON(data []byte) error {
	var parts struct{ Provider, Name, Model, ID legacyText }
	if json.Unmarshal(data, &parts) != nil {
		return (*legacyText)(m).UnmarshalJSON(data)
	}
	*m = legacyModel(strings.Trim(string(parts.Provider+"/"+cmp.Or(parts.Name, parts.Model, parts.ID)), "/"))
	return nil
}

// legacyGrant is a skill's id, or {type, id}. Any other value keeps its JSON as
// its id, so that a note can show it.
type legacyGrant struct{ kind, id string }

func (g *legacyGrant) UnmarshalJSON(data []byte) error {
	var fields struct{ Type, ID, Name legacyText }
	if json.Unmarshal(data, &g.id) != nil {
		_ = json.Unmarshal(data, &fields) // judged by what it gave
		g.kind, g.id = string(fields.Type), string(cmp.Or(fields.ID, fields.Name, legacyText(data)))
	}
	return nil
}
