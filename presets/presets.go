// Package presets holds what is built into Remit: the prompts of the root and of
// every worker, the agents, and their skills.
//
// The agents and skills have the same form as a user's, and load without a
// diagnostic. No prompt, description or skill names another skill, so a model
// learns of a skill only from its own catalog.
package presets

import (
	"embed"
	"io/fs"
	"strings"
)

var (
	//go:embed prompts/root.md
	rootPrompt string
	//go:embed prompts/worker.md
	workerPrompt string
	//go:embed agents skills
	files embed.FS
)

// The built-in security skills are a pack, with this name and version.
const (
	PackName    = "builtin"
	PackVersion = "1.0.0"
)

// SkillAuthor is the agent that writes a skill, with the skill SkillCreator. No root is offered it.
const (
	SkillAuthor  = "skill-author"
	SkillCreator = "skill-creator"
)

// InPack reports whether a built-in skill is in the pack. Those for writing
// skills are not: other tools ship skills of the same names, which must be able
// to shadow them.
func InPack(name string) bool { return name != SkillCreator && name != "skill-reviewer" }

// RootPrompt is the root's system prompt, up to the list of agents.
func RootPrompt() string { return strings.TrimSpace(rootPrompt) }

// WorkerPrompt is the start of every worker's system prompt, before its agent's own.
func WorkerPrompt() string { return strings.TrimSpace(workerPrompt) }

// Agents holds one <id>.yaml for each built-in agent.
func Agents() fs.FS { return folder("agents") }

// Skills holds one folder for each built-in skill.
func Skills() fs.FS { return folder("skills") }

func folder(name string) fs.FS {
	sub, err := fs.Sub(files, name)
	if err != nil {
		panic(err) // only for a malformed name
	}
	return sub
}
