package skill_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

func only(text string) bundle.Bundle { return bundle.Bundle{{Path: "SKILL.md", Content: []byte(text)}} }

// with loads the skill "tides", whose frontmatter goes on with lines from line 3.
func with(t *testing.T, lines string) skill.Document {
	t.Helper()
	doc, err := skill.Load(only("---\nname: tides\n"+lines+"\n---\nbody"), "tides")
	require.NoError(t, err, lines)
	return doc
}

// found lists diagnostics as "code:line".
func found(doc skill.Document) string {
	var out []string
	for _, d := range doc.Diagnostics {
		out = append(out, fmt.Sprintf("%s:%d", strings.TrimPrefix(d.Code, "skill_"), d.Line))
	}
	return strings.Join(out, " ")
}

func TestVariantsLoadLikeTheCleanFile(t *testing.T) {
	const body = "\n# 潮汐\n\n---\n  keep   this  \n\n"
	const clean = "---\nname: tides\ndescription: Reads tide tables.\n---\n" + body
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + crlf)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for name, b := range map[string]bundle.Bundle{
		"clean":           only(clean),
		"mark":            only("\uFEFF" + clean),
		"CRLF":            only(crlf),
		"UTF-16":          only(string(wide)),
		"blank lines":     only("\n \n" + clean),
		"trailing blanks": only(strings.Replace(clean, "---\n", "--- \t\n", 2)),
		"lower case":      {{Path: "skill.md", Content: []byte(clean)}},
		"both cases":      append(only(clean), bundle.File{Path: "skill.md"}),
	} {
		doc, err := skill.Load(b, "tides.skill")
		require.NoError(t, err, name)
		assert.Equal(t, skill.Document{Name: "tides", Description: "Reads tide tables.", Body: body, SecretsAutonomous: true}, doc, name)
	}
}

func TestDescriptions(t *testing.T) {
	chinese, english := strings.Repeat("潮", 900), strings.Repeat("tide ", 299)+"tides"
	for _, c := range []struct{ written, want, diagnostics string }{
		{"Use when: the sea is out", "Use when: the sea is out", "yaml_recovered:3"},
		{"Steps: 1) look,\n  2) note: depth # in m", "Steps: 1) look, 2) note: depth # in m", "yaml_recovered:3"},
		{"Charts at\nhttps://sea.example today", "Charts at https://sea.example today", "yaml_recovered:4"},
		{"Check buoy #12 first", "Check buoy #12 first", "yaml_comment:3"},
		{"Check buoy #12\n  and then: the rest", "Check buoy #12 and then: the rest", "yaml_recovered:4"},
		{"#1 for tides", "#1 for tides", "yaml_comment:3"},
		{"For C# and F#\n# a comment", "For C# and F#", ""},
		{`"Buoy #12: red" # a comment`, "Buoy #12: red", ""},
		{`"Say "ebb" twice"`, `Say "ebb" twice`, "yaml_recovered:3"},
		{`'The sailor's guide'`, `The sailor's guide`, "yaml_recovered:3"},
		{"[Beta] Reads tides", "[Beta] Reads tides", "yaml_recovered:3"},
		{"[tides, currents]", "[tides, currents]", "yaml_recovered:3"},
		{"**Always** check", "**Always** check", "yaml_recovered:3"},
		{">-\n  High water\n  and low # too.", "High water and low # too.", ""},
		{"|\n  High: water\n  ---\n  Low", "High: water\n---\nLow", ""},
		{">\nHigh water", "High water", "yaml_recovered:4"},
		{"\n  On the next\n  two lines", "On the next two lines", ""},
		{"caf\xe9", "caf\uFFFD", "encoding:3"},
		{"First\ndescription: Second", "Second", "key_repeated:4"},
		{chinese, chinese, ""},
		{english, english, ""},
	} {
		doc := with(t, "description: "+c.written+"\nlicense: MIT")
		assert.Equal(t, c.want, doc.Description)
		assert.Equal(t, c.diagnostics, found(doc), c.written)
		assert.Equal(t, "MIT", doc.License, c.written)
	}
}

func TestNames(t *testing.T) {
	for _, c := range []struct{ line, folder, want, diagnostics string }{
		{"name: tides # the id", "tides.skill", "tides", ""},
		{"name: 2048", "2048", "2048", ""},
		{"name: tides", "sea", "tides", "name_differs:2"},
		{"name:tides", "tides", "tides", "yaml_recovered:2"},
		{"", "sea.skill", "sea", "name_missing:1"},
		{"name:", "sea", "sea", "name_missing:2"},
		{"name: Tide Tables", "sea", "sea", "name_invalid:2"},
		{"name: tide_tables", "sea", "sea", "name_invalid:2"},
		{"name: security_reporter", "security_reporter", "security-reporter", "name_aliased:2"},
		{"", "hello_js_reverse_skill.skill", "hello-js-reverse", "name_missing:1"},
	} {
		b := only("---\n" + c.line + "\ndescription: d\n---\n")
		doc, err := skill.Load(b, c.folder)
		require.NoError(t, err, c.line)
		assert.Equal(t, c.want, doc.Name)
		assert.Equal(t, c.diagnostics, found(doc), c.line)

		frozen, err := skill.Load(b, doc.Name+".skill")
		require.NoError(t, err)
		assert.Equal(t, c.want, frozen.Name)
	}
}

func TestAllowedTools(t *testing.T) {
	both := []string{"read_file", "grep"}
	for _, c := range []struct {
		written           string
		allowed, inactive []string
		diagnostics       string
	}{
		{"Read Grep", both, nil, ""},
		{"Read, Grep,Read", both, nil, ""},
		{"\n  - Read\n  - Grep", both, nil, ""},
		{"[Read, 'Grep']", both, nil, ""},
		{"[Bash, Harbour MCP/depth]", []string{"exec", "Harbour MCP/depth"}, nil, ""},
		{"[Bash(git add, Write, git log), Read, Grep]", both, []string{"Bash(git add, Write, git log)"}, "tool_inactive:4"},
		{"Bash(git add, git log) Read Grep", both, []string{"Bash(git add, git log)"}, "tool_inactive:4"},
		{"[Bash(run: test), Read, Grep]", both, []string{"Bash(run: test)"}, "tool_inactive:4"},
		{`Bash(echo ") Write" \) Edit) Read Grep`, both, []string{`Bash(echo ") Write" \) Edit)`}, "tool_inactive:4"},
		{"Bash (git log) Read Grep", both, []string{"Bash (git log)"}, "tool_inactive:4"},
		{"Bash(git Write", []string{}, []string{"Bash(git Write"}, "tool_inactive:4"},
		{"", nil, nil, ""},
		{"[]", []string{}, nil, ""},
		{"[Read, Bash", []string{}, nil, "policy_unreadable:4"},
		{"{Bash: true}", []string{}, nil, "policy_unreadable:4"},
		{"Read\nAllowed_Tools: Bash", []string{}, nil, "key_repeated:5 policy_unreadable:5"},
	} {
		doc := with(t, "description: d\nallowed-tools: "+c.written)
		assert.Equal(t, c.allowed, doc.AllowedTools, c.written)
		assert.Equal(t, c.inactive, doc.InactiveTools, c.written)
		assert.Equal(t, c.diagnostics, found(doc), c.written)
	}
	swallowed := with(t, "description: d\n  allowed-tools: Read")
	assert.Equal(t, []string{}, swallowed.AllowedTools, "a policy lost to a slip of indentation must not mean no limit")
}

func TestOptionalKeys(t *testing.T) {
	doc := with(t, `description: d
license: Apache-2.0
argument-hint: [port]
required-secrets:
  - CHART_KEY
  - {name: RADIO_TOKEN, optional: "yes", why: calls}
  - CHART_KEY
  - key=hunter2
metadata:
  author: Ada
tags: [open`)
	assert.Equal(t, "Apache-2.0", doc.License)
	assert.Equal(t, "[port]", doc.ArgumentHint)
	assert.Equal(t, []skill.Secret{{Name: "CHART_KEY"}, {Name: "RADIO_TOKEN", Optional: true}}, doc.RequiredSecrets)
	assert.Equal(t, map[string]string{"metadata": "\n  author: Ada", "tags": "[open"}, doc.Extra)
	assert.Equal(t, "secret_invalid:6 field_invalid:13", found(doc))
	assert.NotContains(t, fmt.Sprint(doc.Diagnostics), "hunter2")

	assert.Equal(t, "[port] [day]", with(t, "description: d\nargument-hint: [port] [day]").ArgumentHint)
	assert.Len(t, with(t, "description: d\nrequired-secrets: A_KEY, B_KEY").RequiredSecrets, 2)
}

func TestAnUnreadableSecretsPolicyIsTheStricterOne(t *testing.T) {
	for written, want := range map[string]bool{`"true"`: true, "yes": true, "True": true, "no": false, `"false"`: false} {
		doc := with(t, "description: d\nsecrets-autonomous: "+written)
		assert.Equal(t, want, doc.SecretsAutonomous, written)
		assert.Empty(t, doc.Diagnostics, written)
	}
	for _, written := range []string{"", "sometimes", "[true]", `"true`} {
		doc := with(t, "description: d\nsecrets-autonomous: "+written)
		assert.False(t, doc.SecretsAutonomous, written)
		assert.Equal(t, "policy_unreadable:4", found(doc), written)
	}
}

func TestRefusals(t *testing.T) {
	const head = "---\nname: tides\ndescription: d\n"
	for _, c := range []struct{ text, diagnostics, message string }{
		{"", "frontmatter_missing:1", "SKILL.md:1: the file has no frontmatter"},
		{"\n# Tides\n", "frontmatter_missing:2", "SKILL.md:2: "},
		{head, "frontmatter_unclosed:1", "never closed"},
		{"---\nname: tides\n---\n", "description_missing:1", "no description"},
		{"---\nname: tides\ndescription: # later\n---\n", "description_missing:3", "no description"},
		{"\n---\nname: tides\ndescription: \"open\n---\n", "yaml_invalid:4", "SKILL.md:4: a quote is never closed"},
		{"---\nname: [tides\ndescription: d\n---\n", "yaml_invalid:2", "a [ is not closed"},
		{"---\n{{{\n---\n", "yaml_invalid:2", "SKILL.md:2: "},
		{"---\nname: Tide Tables!\ndescription: d\n---\n", "name_invalid:2", `write "name: tide-tables"`},
		{"---\ndescription: d\n---\n", "name_missing:1", `write "name: my-tides"`},
		{head + "a: &a [*a]\n---\n", "yaml_invalid:4", "nested"},
		{head + "a: " + strings.Repeat("[", 20_000) + "\n---\n", "yaml_invalid:4", "nested"},
		{head + strings.Repeat("a: b\n", 20_000) + "---\n", "frontmatter_too_large:1", "64 KiB"},
		{head + "---\n" + strings.Repeat("x", 1<<20), "file_too_large:1", "1 MiB"},
	} {
		doc, err := skill.Load(only(c.text), "My Tides")
		assert.Equal(t, "skill_invalid", fault.Code(err), c.diagnostics)
		assert.ErrorContains(t, err, c.message)
		assert.Contains(t, found(doc), c.diagnostics)
	}
	doc, err := skill.Load(nil, "tides")
	assert.ErrorContains(t, err, "no SKILL.md")
	assert.Equal(t, "tides", doc.Name, "an invalid skill can still be found by name")
}

func TestReadBundle(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{"SKILL.md", ".notes", "more/inner/SKILL.md", ".git/HEAD", "more/node_modules/x/SKILL.md", "more/.DS_Store"} {
		require.NoError(t, bundle.Bundle{{Path: path, Content: []byte("---\nname: tides\ndescription: d\n---\n")}}.Write(dir, 0o644))
	}
	b, err := skill.ReadBundle(dir, skill.MaxBundleBytes)
	require.NoError(t, err)
	var paths []string
	for _, f := range b {
		paths = append(paths, f.Path)
	}
	assert.Equal(t, []string{".notes", "SKILL.md", "more/inner/SKILL.md"}, paths)

	doc, err := skill.Load(b, "tides")
	require.NoError(t, err)
	require.Equal(t, "nested:1", found(doc))
	assert.Equal(t, "more/inner/SKILL.md", doc.Diagnostics[0].File)

	require.NoError(t, os.Truncate(filepath.Join(dir, ".notes"), skill.MaxBundleBytes))
	_, err = skill.ReadBundle(dir, skill.MaxBundleBytes)
	assert.Equal(t, "bundle_too_large", fault.Code(err))
}

func FuzzLoad(f *testing.F) {
	f.Add("name: a\ndescription: Use when: x #1\nallowed-tools: [Bash(a, b), Read]\nargument-hint: [f] [g]", "a.skill")
	f.Add("{name: B, description: &d \"x\", license: *d}", "b")
	f.Add("? name\n: c\ndescription: >-\n  x\u2028y\nrequired-secrets: [{name: K, optional: y}]\nsecrets-autonomous: no", "C")
	f.Add("description: d\nallowed-tools: Bash (\"a\\\u3000) Read\u3000Grep", "security_reporter")
	f.Fuzz(func(t *testing.T, front, folder string) {
		b := only("---\n" + front + "\n---\nbody")
		doc, err := skill.Load(b, folder)
		for _, d := range doc.Diagnostics {
			require.Positive(t, d.Line)
			require.True(t, utf8.ValidString(d.Message), d.Message)
		}
		if err != nil {
			require.Equal(t, "skill_invalid", fault.Code(err))
			return
		}
		require.True(t, skill.ValidName(doc.Name), doc.Name)
		require.NotEmpty(t, doc.Description)
		require.True(t, strings.HasSuffix(doc.Body, "body"))
		frozen, err := skill.Load(b, doc.Name+".skill")
		require.NoError(t, err)
		require.Equal(t, doc.Name, frozen.Name)
	})
}
