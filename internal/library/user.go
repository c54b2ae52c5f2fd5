package library

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/model"
)

// For returns the library as a user sees it: their own skills and agents over the shared
// ones. Its changes to skills and agents reach only the user's files. "" is no user.
func (l *Library) For(user string) *Library {
	other := *l
	other.user = user
	return &other
}

// layer is the files that a Library changes: the shared ones, or one user's.
type layer struct{ user string }

// own is the path, from the home, of one of the layer's files.
func (l layer) own(names ...string) string {
	if l.user == "" {
		return path.Join(names...)
	}
	return path.Join(store.Users, l.user, path.Join(names...))
}

func (l layer) origin() origin {
	if l.user == "" {
		return fromHome
	}
	return fromOwn
}

// userRules keep links inside the user's folder, which may not be a link itself.
func (l *Library) userRules() folderRules {
	return folderRules{boundary: filepath.Join(disk.Resolved(l.inHome(store.Users)), l.user)}
}

func (l *Library) readUserFile(name string) ([]byte, error) {
	file := l.inHome(name)
	if target, err := filepath.EvalSymlinks(file); err == nil && !l.userRules().admits(target) {
		return nil, fault.New("user_file_invalid", "%s leads out of the user's folder", name).WithHint("put a copy in the link's place")
	}
	return yamlfile.ReadFile(file)
}

// userSettings returns the skills that the user has turned off, which is all that they can set.
func (l *Library) userSettings() ([]string, error) {
	if l.user == "" {
		return nil, nil
	}
	if !filepath.IsLocal(l.user) || l.user != filepath.Base(l.user) || l.user == "." {
		return nil, fault.New("user_not_found", "%.80q is not a user's name", l.user)
	}
	data, err := l.readUserFile(l.own(config.File))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fault.From(err)
	}
	return config.ParseDisabled(l.own(config.File), data)
}

func (l *Library) userAgents() (agentFolder, error) {
	if l.user == "" {
		return agentFolder{}, nil
	}
	folder := l.own(store.Agents)
	entries, err := listAgentFiles(l.inHome(folder))
	files := readAgents(folder, entries, func(name string) ([]byte, error) { return l.readUserFile(path.Join(folder, name)) })
	for _, set := range []map[string]*agentFile{files.markdown, files.yaml} {
		for _, f := range set {
			f.err = cmp.Or(f.err, f.confined())
		}
	}
	return files, err
}

// confined refuses what would give a user's agent more than an operator has.
func (f *agentFile) confined() *fault.Error {
	const hint = `extend a shared agent that has it, or ask an admin`
	switch m, err := model.Parse(f.Model.Value); {
	case len(f.Servers) > 0:
		return f.invalid(f.Servers[0].Line, "a user's agent cannot name an MCP server").WithHint(hint)
	case len(f.Integrations) > 0:
		return f.invalid(f.Integrations[0].Line, "a user's agent cannot name an integration").WithHint(hint)
	case err == nil && m.Provider == "script":
		return f.invalid(f.Model.Line, "a user's agent cannot name a script as its model").WithHint(hint)
	}
	return nil
}

// UserStamp changes whenever the user's own files do. It opens none of them.
func (l *Library) UserStamp() (sum uint64) {
	if l.user == "" {
		return 0
	}
	dir := l.inHome(l.own())
	entries, _ := os.ReadDir(dir) // no folder is a state too
	for _, entry := range entries {
		if name := entry.Name(); name == store.Skills || name == store.Agents || name == config.File {
			sum ^= store.StampOf(dir, []fs.DirEntry{entry}).Sum
		}
	}
	return sum
}
