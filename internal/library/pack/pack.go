// Package pack is the format of a pack: a named and versioned set of skills.
//
// A pack is a folder, or a ZIP file of one, with pack.json and skills/<name>/.
// pack.json lists each skill's revision. Its digest is the SHA-256, in hex, of
// the line "remit-pack-v1\n" and then, for each skill in the order of names:
//
//	NAME SP REVISION LF
package pack

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// The entries of a pack's folder, and the limit of the first.
const (
	File         = "pack.json"
	SkillsFolder = "skills"
	MaxFileBytes = 16 << 20
)

const schemaVersion = 1

// Manifest is pack.json.
type Manifest struct {
	SchemaVersion int               `json:"schemaVersion"`
	Name          string            `json:"name"`
	Version       string            `json:"version"`
	Description   string            `json:"description,omitempty"`
	Digest        string            `json:"digest"`
	Skills        map[string]string `json:"skills"` // revisions by name
}

// Seal returns m with those skills and their digest.
func (m Manifest) Seal(revisions map[string]string) Manifest {
	h := sha256.New()
	fmt.Fprint(h, "remit-pack-v1\n")
	for _, name := range slices.Sorted(maps.Keys(revisions)) {
		fmt.Fprintf(h, "%s %s\n", name, revisions[name])
	}
	m.SchemaVersion, m.Skills, m.Digest = schemaVersion, revisions, hex.EncodeToString(h.Sum(nil))
	return m
}

// Parse reads a pack.json. One that an author wrote by hand may have only a name and a version.
func Parse(data []byte) (Manifest, error) {
	var m Manifest
	text, _ := textfile.Decode(data)
	if err := json.Unmarshal([]byte(text), &m); err != nil {
		return Manifest{}, invalid("%s cannot be read: %v", File, err)
	}
	if m.SchemaVersion > schemaVersion {
		return Manifest{}, fault.New("format_too_new", "the pack has format %d, and this release reads up to %d", m.SchemaVersion, schemaVersion).WithHint("upgrade Remit")
	}
	for name, revision := range m.Skills {
		if !skill.ValidName(name) || !skill.ValidRevision(revision) {
			return Manifest{}, invalid("%s lists %.60q, which is not a skill's name with a revision", File, name)
		}
	}
	if (m.Digest != "" || len(m.Skills) > 0) && m.Seal(m.Skills).Digest != m.Digest {
		return Manifest{}, invalid("the digest in %s is not that of the skills that it lists", File)
	}
	return m, nil
}

func invalid(format string, args ...any) error {
	return fault.New("pack_invalid", format, args...).WithHint("get the pack again, or build it anew with: remit packs build")
}

// Check fails unless the pack has a usable name and version.
func (m Manifest) Check() error {
	const versionCharacters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.+-_"
	switch {
	case !skill.ValidName(m.Name):
		return fault.New("pack_invalid", "%.60q cannot be a pack's name", m.Name).WithOption("give one in kebab-case with {}", "name")
	case m.Version == "" || len(m.Version) > 64 || strings.Trim(m.Version, versionCharacters) != "":
		return fault.New("pack_invalid", "%.70q cannot be a pack's version", m.Version).WithOption("give one with {}, such as 1.0.0", "version")
	}
	return nil
}

// Alone returns the pack's files without its skills.
func (m Manifest) Alone() bundle.Bundle {
	content, _ := json.MarshalIndent(m, "", "  ") // it holds only text and a number
	return bundle.Bundle{{Path: File, Content: append(content, '\n')}}
}

// Files yields all that the pack holds. It has one skill in memory at a time.
func (m Manifest) Files(read func(name string) (bundle.Bundle, error)) iter.Seq2[bundle.File, error] {
	return func(yield func(bundle.File, error) bool) {
		if !yield(m.Alone()[0], nil) {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(m.Skills)) {
			b, err := read(name)
			if err != nil {
				yield(bundle.File{}, err)
				return
			}
			for _, f := range b {
				if f.Path = SkillsFolder + "/" + name + "/" + f.Path; !yield(f, nil) {
					return
				}
			}
		}
	}
}

// WriteZip archives files. The same files give the same bytes.
func WriteZip(w io.Writer, files iter.Seq2[bundle.File, error]) error {
	archive := zip.NewWriter(w)
	for f, err := range files {
		if err != nil {
			return err
		}
		header := &zip.FileHeader{Name: f.Path, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
		if header.SetMode(0o644); f.Executable {
			header.SetMode(0o755)
		}
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := member.Write(f.Content); err != nil {
			return err
		}
	}
	return archive.Close()
}
