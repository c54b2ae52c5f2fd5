package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/review"
)

func lint(b bundle.Bundle, folder string) string {
	var found []string
	for _, d := range review.Lint(b, folder) {
		found = append(found, fmt.Sprintf("%s %s %d", d.Severity, d.Code, d.Line))
	}
	return strings.Join(found, ", ")
}

func TestLintOfTheFrontmatter(t *testing.T) {
	const named, valid = "name: notes\n", "name: notes\ndescription: Takes notes.\n"
	for front, want := range map[string]string{
		valid + "license: MIT\ncompatibility: Needs git\nmetadata: {version: '1'}\nallowed-tools: Read Grep\nrequired-secrets: [A]": "",

		named + "description: " + strings.Repeat("笔", 1024):  "",
		named + "description: " + strings.Repeat("笔", 1025):  "error skill_description_long 3",
		named + "description: Use when: asked":               "error skill_yaml_recovered 3",
		named + "description: Fixes #12":                     "warning skill_yaml_comment 3",
		named + "description: 12":                            "error skill_field_type 3",
		named:                                                "error skill_description_missing 1",
		"name: My Notes\ndescription: a":                     "error skill_name_invalid 2",
		"name: other\ndescription: a":                        "error skill_name_differs 2",
		"description: a":                                     "error skill_name_missing 1",
		"stray words\n" + valid:                              "error skill_yaml_invalid 1",
		valid + named:                                        "error skill_key_repeated 4",
		valid + "version: 2":                                 "warning skill_key_unknown 4",
		valid + "allowed_tools: Read":                        "warning skill_key_unknown 4",
		valid + "allowed-tools: [Read]":                      "warning skill_field_type 4",
		valid + "allowed-tools: Read, Grep":                  "warning skill_field_type 4",
		valid + "allowed-tools: Bash(git:*, jq:*) Read":      "warning skill_tool_inactive 4",
		valid + "metadata: {version: 1.0}":                   "warning skill_field_type 4",
		valid + "metadata: text":                             "error skill_field_type 4",
		valid + "metadata: {tags: [a]}":                      "warning skill_field_type 4",
		valid + "compatibility: " + strings.Repeat("a", 501): "error skill_field_type 4",
	} {
		assert.Equal(t, want, lint(only("---\n"+front+"\n---\nWrite.\n"), "notes"), front)
	}
}

func TestLintOfTheFiles(t *testing.T) {
	const good = header + "Write.\n"
	for want, b := range map[string]bundle.Bundle{
		"":                               only(strings.ReplaceAll(good, "\n", "\r\n")),
		"error skill_frontmatter_late 1": only("\uFEFF" + good),
		"warning skill_body_empty 1":     only(header),
		"warning skill_file_large 1":     only(good + strings.Repeat("a", 64<<10)),
		"error skill_file_name 1":        files(map[string]string{"skill.md": good}),
		"error skill_file_missing 1":     files(map[string]string{"README.md": good}),
		"warning skill_nested 1":         files(map[string]string{"SKILL.md": good, "inner/SKILL.md": good}),
	} {
		assert.Equal(t, want, lint(b, "notes"))
	}
	assert.Equal(t, "warning skill_name_differs 2", lint(only(good), "notes.skill"))
	assert.Empty(t, lint(only(header+strings.Repeat("a\n", 496)), "notes"))
	assert.Equal(t, "warning skill_file_long 1", lint(only(header+strings.Repeat("a\n", 497)), "notes"))
}

func TestLintLimitsANameTo64Characters(t *testing.T) {
	for size, want := range map[int]string{64: "", 65: "error skill_name_long 2"} {
		name := strings.Repeat("n", size)
		assert.Equal(t, want, lint(only("---\nname: "+name+"\ndescription: a\n---\nWrite."), name))
	}
}

func TestLintNamesTheKeyThatWasMeant(t *testing.T) {
	found := review.Lint(only("---\nname: notes\ndescription: a\nlicence: MIT\n---\nWrite."), "notes")
	assert.Contains(t, found[0].Message, `did you mean "license"?`)
}
