package web

import (
	"bytes"
	"embed"
	"io/fs"
	"path"
	"sync"

	"github.com/remit/remit/eventlog/event"
)

//go:embed assets
var embedded embed.FS

const shell = "assets/index.html"

// types is fixed, since a machine's own table of types may be wrong for modules.
var types = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

type asset struct {
	content []byte
	etag    string
}

func newAsset(content []byte) asset {
	// A checkout may have other line ends, and a browser hashes inline text without them.
	content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	return asset{content, `"` + event.Digest(content)[:24] + `"`}
}

var assets = sync.OnceValues(func() (map[string]asset, error) {
	all := map[string]asset{}
	err := fs.WalkDir(embedded, "assets", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || types[path.Ext(name)] == "" {
			return err
		}
		content, err := embedded.ReadFile(name)
		all[name] = newAsset(content)
		return err
	})
	return all, err
})
