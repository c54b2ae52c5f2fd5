// Package web is the browser UI: the bundle of src, embedded in the
// binary. Its pages hold no data and talk to the HTTP API, so they need no
// token to be fetched. WriteTrace puts the same code and one run in one file.
package web

import (
	"bytes"
	"net/http"
	"path"
	"strings"
	"time"
)

// policy lets a page run only the embedded files. With no Trusted Types policy
// allowed, the browser itself refuses to turn a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the assets under /assets/, and the app's shell at every other path.
func Handler() http.Handler { return http.HandlerFunc(serve) }

func serve(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-cache")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		h.Set("Allow", "GET, HEAD")
		http.Error(w, "pages can only be read", http.StatusMethodNotAllowed)
		return
	}
	files, err := assets()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	name := strings.TrimPrefix(r.URL.Path, "/")
	section, _, _ := strings.Cut(name, "/")
	switch section {
	case "assets":
	case "", "runs", "library", "workers":
		name = shell
	default:
		// The shell explains a wrong address better than a line of text does.
		h.Set("Content-Type", types[".html"])
		w.WriteHeader(http.StatusNotFound)
		_, _ = w.Write(files[shell].content)
		return
	}
	file, ok := files[name]
	if !ok {
		http.NotFound(w, r)
		return
	}
	h.Set("Content-Type", types[path.Ext(name)])
	h.Set("ETag", file.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file.content))
}
