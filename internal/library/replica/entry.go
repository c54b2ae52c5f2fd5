package replica

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// What one entry may hold.
const (
	maxEntryBytes = 1 << 30
	maxEntryFiles = 1_000_000
)

// entry is the key of one part of the library that a cluster shares. It is a path from
// the home or, for an item of a list in the settings, "config.yaml/LIST/ITEM".
type entry string

type entryKind int

const (
	noEntry entryKind = iota
	treeEntry
	fileEntry
	itemEntry
)

// sharedLists are those of the settings that say nothing of one machine.
func sharedLists(settings config.Library) map[string][]string {
	return map[string][]string{config.KeyDisabledSkills: settings.DisabledSkills, config.KeyWaivers: settings.Waivers, config.KeyDisabledPacks: settings.DisabledPacks}
}

func (e entry) kind() entryKind {
	parts := strings.Split(string(e), "/")
	name := parts[len(parts)-1]
	if !fs.ValidPath(string(e)) || skill.Ignored(name) || strings.HasPrefix(name, store.StagingPrefix) {
		return noEntry
	}
	if _, listed := sharedLists(config.Library{})[parts[min(1, len(parts)-1)]]; len(parts) == 3 && parts[0] == config.File && listed {
		return itemEntry
	}
	personal := len(parts) > 2 && parts[0] == store.Users
	if personal {
		parts = parts[2:]
	}
	switch {
	case personal && len(parts) == 1 && name == config.File:
		return fileEntry
	case len(parts) != 2:
	case parts[0] == store.Skills, parts[0] == store.Packs && !personal:
		return treeEntry
	case parts[0] == store.Agents && store.IsAgentFile(name):
		return fileEntry
	}
	return noEntry
}

func (e entry) item() (list, value string) {
	return path.Base(path.Dir(string(e))), path.Base(string(e))
}

func (r *Replica) path(e entry) string { return filepath.Join(r.Home, string(e)) }

// container is the folder or the file whose absence says nothing of whether the entry is wanted.
func (r *Replica) container(e entry) string {
	if e.kind() == itemEntry {
		return filepath.Join(r.Home, config.File)
	}
	return filepath.Dir(r.path(e))
}

// onDisk lists the entries that the home may have.
func (r *Replica) onDisk() (entries []entry) {
	folders := []string{store.Skills, store.Packs, store.Agents}
	users, _ := os.ReadDir(filepath.Join(r.Home, store.Users)) // what cannot be listed is not found, and so is not shared
	for _, user := range users {
		own := path.Join(store.Users, user.Name())
		folders = append(folders, own, path.Join(own, store.Skills), path.Join(own, store.Agents))
	}
	for _, folder := range folders {
		found, _ := os.ReadDir(filepath.Join(r.Home, folder))
		for _, f := range found {
			entries = append(entries, entry(path.Join(folder, f.Name())))
		}
	}
	settings, _ := config.Load(r.Home)
	for list, items := range sharedLists(settings.Library) {
		for _, item := range items {
			entries = append(entries, entry(config.File+"/"+list+"/"+item))
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.kind() == noEntry })
}

// content is an entry as the disk has it.
type content struct {
	bytes []byte // nil if there is no such entry
	// more is set if its folder also holds what is not shared, such as a repository.
	more bool
}

func (r *Replica) read(e entry) (c content, err error) {
	file := r.path(e)
	info, err := os.Stat(file)
	switch user, personal := strings.CutPrefix(string(e), store.Users+"/"); {
	case errors.Is(err, fs.ErrNotExist) && !disk.IsLink(file):
		return c, nil
	case err != nil:
		return c, err
	case personal && disk.Resolved(file) != filepath.Join(disk.Resolved(filepath.Join(r.Home, store.Users)), user):
		return c, errors.New("a user's files cannot be links")
	case e.kind() == fileEntry:
		data, err := yamlfile.ReadFile(file)
		return content{bytes: append([]byte{}, data...)}, err
	case !info.IsDir():
		return content{more: true}, nil
	}
	b, err := bundle.ReadDir(file, bundle.Options{MaxBytes: maxEntryBytes, MaxFiles: maxEntryFiles, Ignore: func(_ string, f fs.DirEntry) bool {
		c.more = c.more || skill.Ignored(f.Name())
		return skill.Ignored(f.Name()) || strings.HasPrefix(f.Name(), store.StagingPrefix)
	}})
	if len(b) > 0 {
		c.bytes = b.Encode()
	}
	return c, err
}

// write makes the disk have that content, or no such entry.
func (r *Replica) write(files store.Files, e entry, data []byte) error {
	switch list, value := e.item(); {
	case e.kind() == itemEntry:
		_, err := store.EditList(files, config.File, list, value, data != nil, func(other string) bool {
			other, _ = skill.Canonical(strings.TrimSpace(other))
			return other == value
		})
		return err
	case data == nil:
		if _, err := os.Lstat(r.path(e)); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return files.Remove(string(e))
	case e.kind() == fileEntry:
		return files.WriteFile(string(e), data)
	}
	b, err := bundle.Decode(data)
	if err != nil {
		return err
	}
	return files.WriteTree(string(e), store.Tree(b))
}
