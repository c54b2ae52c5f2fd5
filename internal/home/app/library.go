package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/layout"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/worker"
)

// OpenLibrary returns the home's library as it is seen from a workspace. It opens the log
// only for a change to the library of a cluster.
func OpenLibrary(opts Options, workspace string) (*library.Library, error) {
	getenv := opts.getenv()
	home, err := opts.Home()
	if err != nil {
		return nil, err
	}
	dir, err := WorkspaceFolder(workspace)
	if err != nil {
		return nil, err
	}
	where := libraryAt(home, dir, getenv)
	if InCluster(opts) {
		where.Store = visitingStore{opts}
	}
	return library.Open(where), nil
}

// WorkspaceFolder is the absolute path of a folder that exists. "" is the current one.
func WorkspaceFolder(workspace string) (string, error) {
	dir, err := filepath.Abs(cmp.Or(workspace, "."))
	if info, absent := os.Stat(dir); err != nil || absent != nil || !info.IsDir() {
		return "", fault.New("workspace_not_found", "the workspace %s is not a folder", cmp.Or(workspace, ".")).WithOption("name a folder with {}", "workspace")
	}
	return dir, nil
}

func libraryAt(home, workspace string, getenv func(string) string) library.Options {
	opts := library.Options{Home: home, Workspace: workspace, Cache: layout.Home(home).Cache("library")}
	if user := getenv("HOME"); filepath.IsAbs(user) {
		opts.UserHome = filepath.Clean(user)
	}
	return opts
}

// LibraryFor returns the library as a run in that workspace sees it.
func (a *App) LibraryFor(workspace string) *library.Library {
	where := libraryAt(a.Dir, workspace, a.Getenv)
	if r := a.Replica(); r != nil {
		where.Store, where.Pull = r, r.Pull
	}
	return library.Open(where)
}

// Directory gives workers the MCP servers and integrations of today, and nothing else of the library.
// They are each machine's own, so it takes nothing from a cluster.
func (a *App) Directory(ctx context.Context, workspace string) (worker.Directory, error) {
	if a.IsDemo(workspace) {
		return a.builtinLibrary().Load(ctx)
	}
	return library.Open(libraryAt(a.Dir, workspace, a.Getenv)).Load(ctx)
}

// builtinLibrary has the presets and nothing of the user's.
func (a *App) builtinLibrary() *library.Library {
	return library.Open(library.Options{Home: a.DemoFolder()})
}

// libraryOfRun keeps the user's agents out of the demo: its script is written
// for the built-in ones, and an override might name a real model.
func (a *App) libraryOfRun(workspace, user string) *library.Library {
	if a.IsDemo(workspace) {
		return a.builtinLibrary()
	}
	return a.LibraryFor(workspace).For(user)
}

// DemoFolder is where the demo is unpacked.
func (a *App) DemoFolder() string {
	home, err := filepath.EvalSymlinks(a.Dir)
	if err != nil {
		home = a.Dir
	}
	return layout.Home(home).Cache("demo")
}

// IsDemo reports whether a workspace is that of the demo.
func (a *App) IsDemo(workspace string) bool {
	return strings.HasPrefix(workspace, a.DemoFolder()+string(filepath.Separator))
}
