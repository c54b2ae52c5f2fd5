package client

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// Limits on a folder that is sent. The server has its own, for a skill and for a pack.
const (
	maxFolderBytes = 1 << 30
	maxFolderFiles = 200_000
)

func installing(path string, opts app.InstallOptions) request {
	return post(path, nil).with("force", strconv.FormatBool(opts.Force), "waive", strings.Join(opts.Waive, ","))
}

// Install sends the skill at a path of this machine.
func (l Library) Install(ctx context.Context, from string, opts app.InstallOptions) (app.Installed, error) {
	return uploadSkills[app.Installed](ctx, l.c, installing("/skills", opts), from)
}

// InstallOutput installs the skill at path in a delegation's output.
func (l Library) InstallOutput(ctx context.Context, run, delegation, path string, opts app.InstallOptions) (app.Installed, error) {
	return ask[app.Installed](ctx, l.c, installing("/skills", opts).with("from", run+"/"+delegation, "path", path))
}

// InstallPack sends the skills at a path of this machine. To give them a name or a version, it builds the pack here.
func (l Library) InstallPack(ctx context.Context, from string, opts app.PackOptions) (out app.PackResult, err error) {
	var built app.PackResult
	if opts.Name+opts.Version != "" {
		dir, err := os.MkdirTemp("", "remit-")
		if err != nil {
			return out, err
		}
		defer func() { _ = os.RemoveAll(dir) }() // it is in the system's temporary folder
		opts.Repack = true
		if built, from, err = app.BuildPack(ctx, from, filepath.Join(dir, "pack.zip"), opts); err != nil {
			return out, err
		}
		opts.Digest = built.Digest // the one given has been checked, and also covers what was skipped
	}
	r := installing("/packs", opts.InstallOptions).with("digest", opts.Digest, "skip", strconv.FormatBool(opts.Skip))
	out, err = uploadSkills[app.PackResult](ctx, l.c, r, from)
	out.Skipped = append(built.Skipped, out.Skipped...)
	return out, err
}

// uploadSkills sends an archive as it is, and a folder as an archive of its name.
func uploadSkills[Out any](ctx context.Context, c *Client, r request, path string) (out Out, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return out, fault.New("file_not_found", "%s does not exist", path).WithHint("name a folder or an archive")
	case err != nil:
		return out, fault.New("path_unreadable", "%w", err).WithHint("name a folder or an archive that you can read")
	case info.IsDir():
	case skill.IsSkillFile(filepath.Base(path)):
		path = filepath.Dir(path)
	default:
		return upload[Out](ctx, c, r.with("name", filepath.Base(path)), path)
	}
	if path, err = filepath.Abs(path); err != nil {
		return out, err
	}
	if r.file, err = zipped(path); err != nil {
		return out, err
	}
	return ask[Out](ctx, c, r.with("name", filepath.Base(path)+".zip"))
}

func zipped(dir string) (*bytes.Buffer, error) {
	files, err := bundle.ReadDir(dir, bundle.Options{
		MaxBytes: maxFolderBytes, MaxFiles: maxFolderFiles,
		Ignore: func(_ string, entry fs.DirEntry) bool { return skill.Ignored(entry.Name()) },
	})
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.Path, Method: zip.Deflate}
		header.SetMode(map[bool]fs.FileMode{true: 0o755, false: 0o644}[f.Executable])
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(f.Content)
		}
		if err != nil {
			return nil, err
		}
	}
	return &content, archive.Close()
}
