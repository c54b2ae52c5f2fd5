// Package skill owns what a skill is: its name, the files of its bundle, and
// the meaning of its SKILL.md and of the agents/openai.yaml beside it.
//
// Skills are written for many tools, so Load reads what the author meant and
// leaves a Diagnostic wherever it had to guess. It refuses only a skill with no
// usable name or description, or one past a limit. A policy that it cannot read
// is taken as the stricter one. Load does no I/O: a bundle has one meaning, in
// the library and in a snapshot.
package skill

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/skill/bundle"
)

const fileName = "SKILL.md"

// MaxFileBytes is the size of the largest SKILL.md that is read.
const MaxFileBytes = 1 << 20

// Document is a SKILL.md, understood.
type Document struct {
	Name        string
	Description string
	// Body is the text after the frontmatter's closing line, in UTF-8 with "\n" line ends.
	Body         string
	License      string
	ArgumentHint string
	// AllowedTools is nil when the skill sets no limit, and empty when it allows
	// nothing. Portable names are mapped to Remit's.
	AllowedTools []string
	// InactiveTools are the entries of allowed-tools that have arguments. They allow nothing.
	InactiveTools   []string
	RequiredSecrets []Secret
	// SecretsAutonomous says that the secrets may be bound when a model, not an operator, loads the skill.
	SecretsAutonomous bool
	// ExplicitOnly says that the skill is for an operator to activate, not for a model to choose.
	ExplicitOnly bool
	Interface    Interface
	Dependencies Dependencies
	// Metadata holds the texts below the key "metadata". The items of a list are joined with commas.
	Metadata map[string]string
	// Extra holds the other keys, each with its value's YAML as it was written.
	Extra       map[string]string
	Diagnostics []Diagnostic
}

// Load reads the SKILL.md of b. The skill is named after folder, less a trailing
// ".skill", if the file gives no usable name.
//
// The error has the code skill_invalid. With it comes a Document that holds the
// diagnostics, and the name if there is one.
func Load(b bundle.Bundle, folder string) (Document, error) {
	l := loader{doc: Document{SecretsAutonomous: true}}
	l.warnOfNested(b)
	fields, read := l.readFile(b)
	l.setName(fields["name"], strings.TrimSuffix(folder, ".skill"), read)
	if read {
		l.setDescription(fields["description"])
		l.setOptional(fields)
		l.readSidecar(b, fields["disable-model-invocation"])
	}
	slices.SortStableFunc(l.doc.Diagnostics, func(a, b Diagnostic) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line)
	})
	for _, d := range l.doc.Diagnostics {
		if d.Severity == SeverityError {
			return l.doc, d.refusal()
		}
	}
	return l.doc, nil
}

// loader fills a Document.
type loader struct {
	doc  Document
	file string // SKILL.md, as the bundle spells it
}

// readFile sets the body and returns the frontmatter, or reports why it cannot.
func (l *loader) readFile(b bundle.Bundle) (map[string]field, bool) {
	file, ok := FileOf(b)
	l.file = cmp.Or(file.Path, fileName)
	switch {
	case !ok:
		l.fail("skill_file_missing", 1, "the folder has no SKILL.md; add one")
		return nil, false
	case len(file.Content) > MaxFileBytes:
		l.fail("skill_file_too_large", 1, "the file is larger than 1 MiB; move reference material to other files of the folder")
		return nil, false
	}
	text, badLine := textfile.Decode(file.Content)
	if badLine > 0 {
		l.warn("skill_encoding", badLine, "this line is not UTF-8 text, so some of it may be misread; save the file as UTF-8")
	}
	front, firstLine, ok := l.split(text)
	if !ok {
		return nil, false
	}
	return l.parseFields(front, firstLine)
}

func (l *loader) warnOfNested(b bundle.Bundle) {
	for _, f := range b {
		if dir, name := path.Split(f.Path); dir != "" && IsSkillFile(name) {
			l.doc.Diagnostics = append(l.doc.Diagnostics, Diagnostic{
				Code: "skill_nested", Severity: SeverityWarning, File: f.Path, Line: 1,
				Message: "this is a file of the outer skill, not a skill; to use it as one, add its folder to \"skills.roots\" in config.yaml",
			})
		}
	}
}

func (l *loader) setName(f field, folder string, read bool) {
	written := f.text()
	name, aliased := Canonical(written)
	if ValidName(name) {
		l.doc.Name = name
		if aliased {
			l.warn(CodeNameAliased, f.line, "%q is the old name of %q, which is used in its place", written, name)
		} else if folder, _ := Canonical(folder); folder != name {
			l.warn("skill_name_differs", f.line, "the skill is named %q, not %q as its folder is", name, folder)
		}
		return
	}
	if fallback, _ := Canonical(folder); ValidName(fallback) {
		l.doc.Name = fallback
	}
	code, cause := "skill_name_invalid", "the name "+format.Quote(written)+" is not kebab-case"
	if written == "" {
		code, cause = "skill_name_missing", "the skill has no name"
	} else if len(written) > maxNameBytes {
		cause = "the name " + format.Quote(written) + " is too long"
	}
	switch {
	case !read:
	case f.broken != nil:
		l.fail("skill_yaml_invalid", f.broken.Line, "%s; %s", f.broken.Cause, f.broken.Hint)
	case l.doc.Name != "":
		l.warn(code, f.line, "%s, so the folder's name %q is used", cause, l.doc.Name)
	default:
		l.fail(code, f.line, "%s, and the folder's name cannot stand in; write \"name: %s\"", cause, cmp.Or(kebab(written), kebab(folder), "my-skill"))
	}
}

func (l *loader) setDescription(f field) {
	l.doc.Description = l.prose(f)
	switch {
	case f.broken != nil:
		l.fail("skill_yaml_invalid", f.broken.Line, "%s; %s", f.broken.Cause, f.broken.Hint)
	case l.doc.Description == "":
		l.fail("skill_description_missing", f.line, `the skill has no description, by which a model would choose it; add "description: " and say when to use it`)
	case f.isCollection():
		l.warn("skill_yaml_recovered", f.line, "YAML does not read the description as text, so it is taken as written; put it in quotes")
	}
}
