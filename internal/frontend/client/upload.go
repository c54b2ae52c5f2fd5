package client

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/pack"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// Limits on a folder that is sent. The server has its own, for a skill and for a pack.
const (
	maxFolderBytes = 1 << 30
	maxFolderFiles = 200_000
)

// open gives an archive as it is, and a folder of skills as an archive of its name.
func open(u *service.Upload) (content io.ReadCloser, name string, err error) {
	path := u.Path
	if u.Skills && skill.IsSkillFile(filepath.Base(path)) {
		path = filepath.Dir(path)
	}
	switch info, err := os.Stat(u.Path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, "", fault.New("file_not_found", "%s does not exist", u.Path)
	case err != nil:
		return nil, "", fault.New("path_unreadable", "%w", err).WithHint("name one that you can read")
	case !info.IsDir() && path == u.Path:
		content, err = os.Open(path)
		return content, filepath.Base(path), err
	case !u.Skills:
		return nil, "", service.Unsupported("the folder "+path, "name one file, or "+service.OnTheServer)
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, "", err
	}
	archive, err := zipped(path)
	return io.NopCloser(archive), filepath.Base(path) + ".zip", err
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
	return &content, pack.WriteZip(&content, store.Tree(files))
}
