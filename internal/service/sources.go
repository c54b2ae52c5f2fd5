package service

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/base/fault"

	"github.com/remit/remit/internal/library"
)

// The verbs of packs, plugins and projects, which all users share.
var (
	ListPacks   = verb("listPacks", "GET /packs", viewer, "List the packs", (*Local).listPacks, personal)
	InstallPack = verb("installPack", "POST /packs", admin, "Scan a pack's archive and install it", inLibrary(installPack), offline, takes("upload.zip", maxUpload))
	EnablePack  = verb("enablePack", "POST /packs/{pack}/enable", admin, "Turn a pack on", setting((*library.Library).SetPack, true), offline)
	DisablePack = verb("disablePack", "POST /packs/{pack}/disable", admin, "Turn a pack off", setting((*library.Library).SetPack, false), offline)
	RemovePack  = verb("removePack", "DELETE /packs/{pack}", admin, "Remove a pack", removing((*library.Library).RemovePack), offline)

	ListPlugins   = verb("listPlugins", "GET /plugins", viewer, "List the plugins", (*Local).listPlugins, personal)
	LinkPlugin    = verb("linkPlugin", "POST /plugins", admin, "Scan a plugin's folder and link it", inLibrary(linkPlugin), offline)
	EnablePlugin  = verb("enablePlugin", "POST /plugins/{plugin}/enable", admin, "Turn a plugin on", setting((*library.Library).SetPlugin, true), offline)
	DisablePlugin = verb("disablePlugin", "POST /plugins/{plugin}/disable", admin, "Turn a plugin off", setting((*library.Library).SetPlugin, false), offline)
	RemovePlugin  = verb("removePlugin", "DELETE /plugins/{plugin}", admin, "Remove a plugin", removing((*library.Library).RemovePlugin), offline)

	ListTrusted = verb("listTrusted", "GET /trust", viewer, "List the trusted projects", inLibrary(listTrusted), offline)
	SetTrust    = verb("setTrust", "POST /trust", admin, "Trust a project's skills, or withdraw that trust", inLibrary(setTrust), offline)
)

func setting(set func(*library.Library, context.Context, string, bool) (library.Change, error), on bool) func(*Local, context.Context, Named) (library.Change, error) {
	return inLibrary(func(ctx context.Context, all *library.Library, in Named) (library.Change, error) {
		return set(all, ctx, in.Name, on)
	})
}

func removing(remove func(*library.Library, context.Context, string) (library.Change, error)) func(*Local, context.Context, Named) (library.Change, error) {
	return inLibrary(func(ctx context.Context, all *library.Library, in Named) (library.Change, error) {
		return remove(all, ctx, in.Name)
	})
}

// PackList has every pack.
type PackList struct {
	Packs    []*library.Pack `json:"packs"`
	Warnings []*fault.Error  `json:"warnings,omitempty" jsonschema_description:"Why the list is not the latest."`
}

func (l *Local) listPacks(ctx context.Context, _ None) (PackList, error) {
	catalog, err := l.load(ctx)
	if err != nil {
		return PackList{}, err
	}
	return PackList{catalog.Packs(), faults(l.stale)}, nil
}

// PackRequest brings a pack.
type PackRequest struct {
	Upload
	Overrides
	Digest  string `json:"-" query:"digest" doc:"The digest that the pack must have."`
	Skip    bool   `json:"-" query:"skip" doc:"Leave out the skills that cannot be accepted."`
	Rename  string `json:"-" query:"as" doc:"The pack's name. The default is that in pack.json, else the file's."`
	Version string `json:"-" query:"version" doc:"The pack's version. The default is that in pack.json, else 0.0.0."`
}

func installPack(ctx context.Context, all *library.Library, in PackRequest) (library.PackResult, error) {
	out, err := all.InstallPack(ctx, in.Path, library.PackOptions{InstallOptions: in.options(), Name: in.Rename, Version: in.Version, Digest: in.Digest, Skip: in.Skip})
	if f, is := errors.AsType[*fault.Error](err); is && f.Option != nil && f.Option.Name == "name" {
		f.Option.Name = "as" // in a request, "name" is the file's
	}
	return out, err
}

// AddPack installs the skills at a path of this machine. To give them a name or a version on a server, it builds the pack here.
func AddPack(ctx context.Context, s Service, from string, opts library.PackOptions) (out library.PackResult, err error) {
	var built library.PackResult
	if _, local := s.(*Local); !local && opts.Name+opts.Version != "" {
		dir, err := os.MkdirTemp("", "remit-")
		if err != nil {
			return out, err
		}
		defer func() { _ = os.RemoveAll(dir) }() // it is in the system's temporary folder
		opts.Repack = true
		if built, from, err = library.BuildPack(ctx, from, filepath.Join(dir, "pack.zip"), opts); err != nil {
			return out, err
		}
		opts.Digest = built.Digest // the one given has been checked, and also covers what was skipped
	}
	out, err = InstallPack.Call(ctx, s, PackRequest{Upload{Path: from, Skills: true}, Overrides{opts.Force, opts.Waive}, opts.Digest, opts.Skip, opts.Name, opts.Version})
	out.Skipped = append(built.Skipped, out.Skipped...)
	return out, err
}

// PluginList has every plugin.
type PluginList struct {
	Plugins  []library.Plugin `json:"plugins"`
	Warnings []*fault.Error   `json:"warnings,omitempty" jsonschema_description:"Why the list is not the latest."`
}

func (l *Local) listPlugins(ctx context.Context, _ None) (PluginList, error) {
	catalog, err := l.load(ctx)
	if err != nil {
		return PluginList{}, err
	}
	return PluginList{catalog.Plugins(), faults(l.stale)}, nil
}

// Folder is one of the machine that has the home.
type Folder struct {
	Path string `json:"path" jsonschema_description:"A folder on the server."`
}

// SendTo refuses a relative path, by which the caller would mean one folder and the server another.
func (in *Folder) SendTo(Target) error {
	if filepath.IsAbs(in.Path) {
		return nil
	}
	return Unsupported("the relative path "+in.Path, "give the absolute path of a folder on the server")
}

var errNoPath = Invalid(`"path" is missing`).WithHint("name a folder on the server")

// LinkRequest names a plugin's folder.
type LinkRequest struct {
	Folder
	Waive []string `json:"waive,omitempty"`
}

func linkPlugin(ctx context.Context, all *library.Library, in LinkRequest) (*library.Plugin, error) {
	if in.Path == "" {
		return nil, errNoPath
	}
	return all.LinkPlugin(ctx, in.Path, in.Waive)
}

// TrustList has the trusted projects.
type TrustList struct {
	Trusted []string `json:"trusted"`
}

func listTrusted(_ context.Context, all *library.Library, _ None) (out TrustList, err error) {
	out.Trusted, err = all.Trusted()
	return out, err
}

// TrustRequest names a project's folder.
type TrustRequest struct {
	Folder
	Revoke bool `json:"revoke,omitempty"`
}

func setTrust(ctx context.Context, all *library.Library, in TrustRequest) (library.Change, error) {
	if in.Path == "" {
		return library.Change{}, errNoPath
	}
	return all.SetTrust(ctx, in.Path, !in.Revoke)
}
