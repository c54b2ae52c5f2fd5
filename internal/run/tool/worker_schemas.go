package tool

import (
	"encoding/json"

	"slices"

	"github.com/remit/remit/internal/model"
)

// A worker's tools that do not touch the host.
const (
	Skill         = "skill"
	DescribeSkill = "describe_skill"
	ReviewSkill   = "review_skill_package"
)

// WorkerSchemas describes every tool that a worker has.
func WorkerSchemas() []model.Tool {
	const page = `"page":{"type":"integer","description":"A later page of a long text."}`
	return append([]model.Tool{{
		Name: Skill,
		Description: "Load the instructions of a skill from your catalog. Do this before work that the skill's description covers. " +
			"Once it is loaded, its other files are under /skills/<name>. With resource or query, which load it too, read or search those files.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"name":{"type":"string","description":"The skill's name, exactly as the catalog gives it."},` +
			`"resource":{"type":"string","description":"A text file of the skill, such as references/notes.md."},` +
			`"query":{"type":"string","description":"Words to find in the skill's files. Not with resource."},` + page + `},"required":["name"]}`),
	}, {
		Name:        DescribeSkill,
		Description: "Find your skills and read their whole descriptions, without loading them. It reaches those that the catalog leaves out.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"query":{"type":"string","description":"Words about the work; or select:a,b for those names; or +prefix for every name that starts so."},` +
			page + `},"required":["query"]}`),
	}, {
		Name:        ReviewSkill,
		Description: "Scan a skill for danger and defects, without loading or running it. Give path or name.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"The folder with its SKILL.md, as the file tools name it."},` +
			`"name":{"type":"string","description":"One of your own skills."}}}`),
	}}, append(findingSchemas(), HostSchemas()...)...)
}

// WorkerNames lists the built-in tools that a worker can have.
func WorkerNames() (names []string) {
	for _, schema := range slices.Concat(WorkerSchemas(), NetworkSchemas(), ReviewerSchemas()) {
		names = append(names, schema.Name)
	}
	return names
}
