package review

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// mentions maps each name of the bundle's files and folders to a file whose
// text uses it: "" if none does, and several if more do.
type mentions map[string]string

const several = "/"

func newMentions(b bundle.Bundle) mentions {
	m := mentions{}
	for _, f := range b {
		for _, name := range namesOf(f.Path) {
			m[name] = ""
		}
	}
	return m
}

// namesOf are the words by which a text may lead to a file: its name, its
// module's, and that of a folder above it, when the text names the folder alone.
func namesOf(file string) []string {
	parts := strings.Split(file, "/")
	name := parts[len(parts)-1]
	// In prose, only the last word of a name with spaces can be told.
	names := []string{name, name[strings.LastIndexFunc(name, func(r rune) bool { return r < unicode.MaxASCII && endsWord(r) })+1:]}
	if ext := path.Ext(name); slices.Contains([]string{".py", ".js", ".ts", ".mjs"}, ext) {
		names = append(names, strings.TrimSuffix(name, ext))
	}
	for _, folder := range parts[:len(parts)-1] {
		names = append(names, folder+"/")
	}
	return names
}

func endsWord(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-/", r)
}

func (m mentions) note(name, file string) {
	if by, known := m[name]; known && by == "" {
		m[name] = file
	} else if known && by != file {
		m[name] = several
	}
}

func (m mentions) read(file, text string) {
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		word = strings.TrimRight(word, ".")
		name := word[strings.LastIndexByte(strings.TrimSuffix(word, "/"), '/')+1:]
		m.note(name, file)
		// Chinese puts no space around a name, and an import joins modules with dots.
		m.note(strings.TrimFunc(name, func(r rune) bool { return r > unicode.MaxASCII }), file)
		m.note(name[strings.LastIndexByte(name, '.')+1:], file)
	}
}

// cover reports whether a file other than this one leads to it.
func (m mentions) cover(file string) bool {
	return slices.ContainsFunc(namesOf(file), func(name string) bool { return m[name] != "" && m[name] != file })
}

// needsNoMention knows the files that people and tools find by convention.
func needsNoMention(file string) bool {
	name := strings.ToLower(path.Base(file))
	stem, _, _ := strings.Cut(name, ".")
	return skill.IsSkillFile(name) || file == "agents/openai.yaml" || strings.HasPrefix(file, evalsFolder+"/") ||
		slices.Contains([]string{"", "license", "licence", "notice", "readme", "changelog", "__init__", "requirements", "package"}, stem)
}
