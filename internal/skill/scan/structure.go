package scan

import (
	"bytes"
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// checkNames finds what the paths alone show.
func (s *scanner) checkNames(b bundle.Bundle) {
	folded := make(map[string]string, len(b))
	for _, f := range b {
		lower := strings.ToLower(f.Path)
		name := path.Base(lower)
		if other, taken := folded[lower]; taken {
			s.reportFile(ruleName, f.Path, "differs only in case from "+other)
		} else if Printable(f.Path) != f.Path || strings.ContainsAny(f.Path, `\:`) {
			s.reportFile(ruleName, f.Path, "")
		}
		folded[lower] = f.Path
		switch {
		case holdsCredentials(name):
			s.reportFile(ruleCredentialFile, f.Path, "")
		case runsUnasked(name, f.Content):
			s.reportFile(ruleAutorun, f.Path, "")
		case name != lower && skill.IsSkillFile(name):
			s.reportFile(ruleNested, f.Path, "")
		case strings.Contains("/"+lower, "/.") && !isHousekeeping(name):
			s.reportFile(ruleHiddenFile, f.Path, "")
		}
	}
}

func holdsCredentials(name string) bool {
	return slices.Contains([]string{".env", ".env.local", ".env.production", ".netrc", ".git-credentials", ".pypirc", "id_rsa", "id_ecdsa", "id_ed25519"}, name) ||
		slices.Contains([]string{".p12", ".pfx", ".jks", ".kdbx"}, path.Ext(name))
}

func runsUnasked(name string, content []byte) bool {
	if name == "package.json" {
		return bytes.Contains(content, []byte(`"preinstall"`)) || bytes.Contains(content, []byte(`"postinstall"`))
	}
	return slices.Contains([]string{".envrc", "sitecustomize.py", "usercustomize.py"}, name) || path.Ext(name) == ".pth" && IsText(content)
}

func isHousekeeping(name string) bool {
	return slices.Contains([]string{".gitignore", ".gitattributes", ".gitkeep", ".editorconfig", ".env.example"}, name)
}

// IsText reports whether content is text, in UTF-8 or in UTF-16 with its mark, as far as its start shows.
func IsText(content []byte) bool {
	text, _ := textfile.Decode(content[:min(len(content), 8<<10)])
	odd := strings.Count(text, "\uFFFD")
	for i := range len(text) {
		if c := text[i]; c == 0 {
			return false
		} else if c < ' ' && c != '\n' && c != '\t' && c != '\x1b' && c != '\f' {
			odd++
		}
	}
	return odd <= 1+len(text)/8
}

// checkContent reports a file that is not text, and says whether to read it as text.
func (s *scanner) checkContent(f bundle.File) (read bool) {
	starts := func(magics ...string) bool {
		return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(f.Content, []byte(magic)) })
	}
	ext := strings.ToLower(path.Ext(f.Path))
	// Whatever its first bytes claim, a script or a document may be run or followed.
	place, _ := classify(f)
	read = place == inScript && ext != ".pth" || place == inProse && ext != ""
	switch {
	case starts("\x7fELF", "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe") || isWindowsProgram(f.Content) || starts("\xca\xfe\xba\xbe") && ext != ".class":
		s.reportFile(ruleNative, f.Path, "")
		s.skip(f.Path, "it is a compiled program")
		return false
	case starts("\x00asm", "\xca\xfe\xba\xbe") || ext == ".pyc":
		s.reportFile(ruleBytecode, f.Path, "")
		s.skip(f.Path, "it is bytecode")
	case starts("PK\x03\x04", "\x1f\x8b", "\xfd7zXZ", "7z\xbc\xaf", "Rar!\x1a", "\x28\xb5\x2f\xfd", "BZh91AY") || len(f.Content) > 263 && string(f.Content[257:263]) == "ustar\x00":
		if !slices.Contains([]string{".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp"}, ext) {
			s.reportFile(ruleArchive, f.Path, "")
		}
		s.skip(f.Path, "it is packed, and the scan does not open archives")
	case starts("%PDF-"):
		s.skip(f.Path, "it is a PDF, whose text the scan does not read")
	case IsText(f.Content):
		return true
	case read && place == inScript:
		s.reportFile(ruleBinaryScript, f.Path, "")
		s.skip(f.Path, "only the text in it was read")
	case !read && (starts("\x89PNG", "\xff\xd8\xff", "GIF8", "RIFF", "\x00\x00\x01\x00", "wOFF", "wOF2", "OTTO", "\x00\x01\x00\x00")):
		// An image or a font is neither run nor followed.
	default:
		s.skip(f.Path, "it is not text")
	}
	return read
}

func isWindowsProgram(content []byte) bool {
	const pointer = 0x3c // where the offset of the PE header is kept
	if !bytes.HasPrefix(content, []byte("MZ")) || len(content) < pointer+4 {
		return false
	}
	header := uint64(binary.LittleEndian.Uint32(content[pointer:]))
	return header < uint64(len(content)) && bytes.HasPrefix(content[header:], []byte("PE\x00\x00"))
}
