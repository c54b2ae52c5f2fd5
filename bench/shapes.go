package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/skill"
)

// shape is the size of a skill's bundle.
type shape struct{ files, bytes, largest, executables int }

// readShapes leaves out the bundles that a library would refuse for their size.
func readShapes(path string) (shapes []shape, err error) {
	if path == "" {
		return nil, errors.New("freeze needs a file of bundle shapes; name one with -shapes, or name other measures")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		var s shape
		_, numbers, _ := strings.Cut(line, "\t")
		if _, err := fmt.Sscan(numbers, &s.files, &s.bytes, &s.largest, &s.executables); err != nil || s.files < 1 || s.largest < 0 || s.largest > s.bytes {
			return nil, fmt.Errorf("%s:%d is not a name, files, bytes, largest file and executables", path, i+2)
		}
		if s.bytes < skill.MaxBundleBytes && s.files <= skill.MaxBundleFiles {
			shapes = append(shapes, s)
		}
	}
	if len(shapes) == 0 {
		return nil, fmt.Errorf("%s has no shape that a library would take", path)
	}
	return shapes, nil
}

// writeSkills puts n skills in the trial's home, with shapes from all over the list, and grants them.
func writeSkills(dir string, shapes []shape, n int) error {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("skill-", i)
		if err := shapes[i*len(shapes)/n].write(filepath.Join(homeIn(dir), "skills", names[i])); err != nil {
			return err
		}
	}
	return grant(dir, names)
}

// write makes SKILL.md and, beside the largest file, files of one size in two folders.
func (s shape) write(dir string) error {
	for i := range s.files {
		size := s.largest
		if i < s.files-1 {
			size = (s.bytes - s.largest) / (s.files - 1)
		}
		path, perm, head := fmt.Sprintf("references/%d.md", i), os.FileMode(0o644), ""
		if i == 0 {
			path, head = "SKILL.md", fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n", filepath.Base(dir), words(200))
		} else if i <= s.executables {
			path, perm = fmt.Sprintf("scripts/%d.sh", i), 0o755
		}
		if err := writeFile(filepath.Join(dir, path), head+words(size-len(head)), perm); err != nil {
			return err
		}
	}
	return nil
}

func words(size int) string {
	text := make([]byte, max(size, 1))
	for i := range text {
		if text[i] = byte('a' + rand.IntN(26)); i%8 == 6 {
			text[i] = ' '
		}
	}
	return string(text)
}
