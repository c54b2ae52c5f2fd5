package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/layout"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/worker"
)

// The library, as commands see it.
type (
	// Library is the skills and agents of a home.
	Library = library.Library
	// Catalog is a Library at one moment.
	Catalog = library.Catalog
	// Skill is one skill of a Catalog.
	Skill = library.Skill
	// SkillStatus says whether a skill, a pack, a plugin or an agent is in use.
	SkillStatus = library.Status
	// SkillDetail is a skill with what its files say.
	SkillDetail = library.Detail
	// SkillHit is a result of a search.
	SkillHit = library.Hit
	// SkillMatch is a line of a skill that a search found.
	SkillMatch = library.Match
	// Diagnostic is something to know about a skill.
	Diagnostic = library.Diagnostic
	// AgentView is an agent with the state of its grant.
	AgentView = library.AgentView
	// GrantRef names a skill or a pack.
	GrantRef = library.Ref
	// GrantChange is what a grant or a revocation did.
	GrantChange = library.GrantChange
	// LibraryChange is what came of turning something on or off, or of removing it.
	LibraryChange = library.Change
	// LibraryNotice says that the library has changed.
	LibraryNotice = library.Notice
	// InstallOptions say what an install may override.
	InstallOptions = library.InstallOptions
	// Installed is a skill that has been put in the home.
	Installed = library.Installed
	// Pack is an installed pack.
	Pack = library.Pack
	// Plugin is a linked plugin.
	Plugin = library.Plugin
	// PackOptions say how to build or install a pack.
	PackOptions = library.PackOptions
	// PackResult is a pack that has been built or installed.
	PackResult = library.PackResult
)

// The statuses and notices that commands tell apart.
const (
	SkillActive   = library.Active
	SkillInvalid  = library.Invalid
	SkillMissing  = library.Missing
	NoticeListed  = library.NoticeListed
	NoticeChanged = library.NoticeChanged
)

// MaxSkillMatches is the most lines that a search in one skill gives.
const MaxSkillMatches = library.MaxMatches

// OpenLibrary returns the home's library as it is seen from a workspace. It opens the log
// only for a change to the library of a cluster.
func OpenLibrary(opts Options, workspace string) (*Library, error) {
	getenv := opts.getenv()
	home, err := opts.Home()
	if err != nil {
		return nil, err
	}
	dir, err := workspaceFolder(workspace)
	if err != nil {
		return nil, err
	}
	place := libraryAt(home, dir, getenv)
	if InCluster(opts) {
		place.Store = visitingStore{opts}
	}
	return library.Open(place), nil
}

func workspaceFolder(workspace string) (string, error) {
	dir, err := filepath.Abs(cmp.Or(workspace, "."))
	if info, absent := os.Stat(dir); err != nil || absent != nil || !info.IsDir() {
		return "", fault.New("workspace_not_found", "the workspace %s is not a folder", cmp.Or(workspace, ".")).WithHint("name a folder with --workspace")
	}
	return dir, nil
}

// ExamineSkills calls use with a catalog of just the folder or archive at path. It needs no home.
func ExamineSkills(ctx context.Context, path string, use func(*Catalog) error) error {
	return library.Examine(ctx, path, use)
}

// BuildPack writes the skills at from as a pack, and returns the file's name. It needs no home.
func BuildPack(ctx context.Context, from, out string, opts PackOptions) (PackResult, string, error) {
	return library.BuildPack(ctx, from, out, opts)
}

func libraryAt(home, workspace string, getenv func(string) string) library.Options {
	opts := library.Options{Home: home, Workspace: workspace, Cache: layout.Home(home).Cache("library")}
	if user := getenv("HOME"); filepath.IsAbs(user) {
		opts.UserHome = filepath.Clean(user)
	}
	return opts
}

// libraryFor returns the library as a run in that workspace sees it.
func (a *App) libraryFor(workspace string) *library.Library {
	place := libraryAt(a.home, workspace, a.opts.Getenv)
	place.Replica = a.replica()
	return library.Open(place)
}

// LibraryOf is the library as a user sees it from the host's workspace. "" is no user.
func (h *Host) LibraryOf(user string) *Library { return h.app.libraryFor(h.Workspace()).For(user) }

// directory gives workers the MCP servers and integrations of today, and nothing else of the library.
// They are each machine's own, so it takes nothing from a cluster.
func (a *App) directory(ctx context.Context, workspace string) (worker.Directory, error) {
	if a.isDemo(workspace) {
		return a.builtinLibrary().Load(ctx)
	}
	return library.Open(libraryAt(a.home, workspace, a.opts.Getenv)).Load(ctx)
}

// builtinLibrary has the presets and nothing of the user's.
func (a *App) builtinLibrary() *library.Library {
	return library.Open(library.Options{Home: a.demoFolder()})
}

// libraryOfRun keeps the user's agents out of the demo: its script is written
// for the built-in ones, and an override might name a real model.
func (a *App) libraryOfRun(workspace, user string) *library.Library {
	if a.isDemo(workspace) {
		return a.builtinLibrary()
	}
	return a.libraryFor(workspace).For(user)
}
