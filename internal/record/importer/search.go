package importer

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/record/importer/dsh"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/manifest"
)

// found is what a folder holds, in the byte order of each folder's names.
type found struct{ delegations, logs []string }

// search finds the sources below dir. A file is a log by its content, but one
// that is only named like a log is taken too, so that its damage is reported.
// dirName is what dir is called.
func search(ctx context.Context, tree fs.FS, dir, dirName string, refuse func(name string, why error)) (found, error) {
	var f found
	err := fs.WalkDir(tree, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == dir:
			return err
		case err != nil:
			refuse(name, err)
		case entry.Type() == fs.ModeSymlink && delegationName.MatchString(entry.Name()):
			refuse(name, errLink)
		case !entry.IsDir():
			if isLog(tree, name) {
				f.logs = append(f.logs, name)
			}
		case name != dir && skill.Ignored(entry.Name()):
			return fs.SkipDir
		case name == dir && isDelegation(sub(tree, name), dirName), name != dir && isDelegation(sub(tree, name), entry.Name()):
			f.delegations = append(f.delegations, name)
			return fs.SkipDir
		}
		return context.Cause(ctx)
	})
	return f, err
}

var delegationName = regexp.MustCompile(`^D-[0-9]{3,}$`)

// isDelegation is false for a folder of delegations, whatever else it holds.
func isDelegation(folder fs.FS, name string) bool {
	entries, _ := fs.ReadDir(folder, ".") // the walk reports a folder that cannot be listed
	has := func(match func(fs.DirEntry) bool) bool { return slices.ContainsFunc(entries, match) }
	if has(func(e fs.DirEntry) bool { return e.IsDir() && delegationName.MatchString(e.Name()) }) {
		return false
	}
	return delegationName.MatchString(name) || manifest.IsLegacy(folder) ||
		has(func(e fs.DirEntry) bool { return e.Name() == stateFile || e.Name() == loadedFile })
}

func isLog(tree fs.FS, name string) bool {
	if path.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".zstd"), ".zst")) == ".jsonl" {
		return !strings.HasPrefix(path.Base(name), "._") // which macOS writes beside a file
	}
	return sniff(tree, name)
}

func sniff(tree fs.FS, name string) bool {
	file, err := tree.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return dsh.Sniff(file)
}
