package store

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
)

// The entries of a home that the library owns, beside config.yaml.
const (
	Skills  = "skills"
	Agents  = "agents"
	Packs   = "packs"
	Plugins = "plugins"
	// Users has a folder for each user, with skills, agents and a list of disabled skills.
	Users = "users"
)

// At is the store of the files below root, whose changes take turns with all others of the home.
func At(root, home string) Disk { return Disk{Root: root, Lock: filepath.Join(home, "library.lock")} }

// IsAgentFile reports whether a file of that name in a folder of agents may be one.
func IsAgentFile(name string) bool {
	return !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".md"}, strings.ToLower(filepath.Ext(name)))
}

// EditList adds an entry unless the list has the same, or takes out all that are the same.
func EditList(files Files, file, key, entry string, listed bool, same func(string) bool) (changed bool, err error) {
	data, err := files.ReadFile(file)
	if err != nil {
		return false, err
	}
	edited, err := yamlfile.Remove(file, data, key, same)
	if present := !bytes.Equal(edited, data); err != nil || present == listed {
		return false, err
	}
	if listed {
		if edited, err = yamlfile.Append(file, data, key, entry); err != nil {
			return false, err
		}
	}
	return true, files.WriteFile(file, edited)
}
