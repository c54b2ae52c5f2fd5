package web

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func ask(method, path, etag string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, nil)
	r.Header.Set("If-None-Match", etag)
	Handler().ServeHTTP(w, r)
	return w
}

func TestHandler(t *testing.T) {
	for _, c := range []struct {
		method, path string
		status       int
		media        string
	}{
		{"GET", "/", 200, "text/html"},
		{"GET", "/runs/last/D-001", 200, "text/html"},
		{"GET", "/library/skills/a.js", 200, "text/html"},
		{"GET", "/elsewhere", 404, "text/html"},
		{"GET", "/assets/app.js", 200, "text/javascript"},
		{"HEAD", "/assets/style.css", 200, "text/css"},
		{"GET", "/assets/js", 404, "text/plain"},
		{"GET", "/assets/../web.go", 404, "text/plain"},
		{"POST", "/", 405, "text/plain"},
	} {
		w := ask(c.method, c.path, "")
		assert.Equal(t, c.status, w.Code, c.path)
		assert.Contains(t, w.Header().Get("Content-Type"), c.media, c.path)
		csp := w.Header().Get("Content-Security-Policy")
		for _, rule := range []string{"default-src 'none'", "script-src 'self';", "style-src 'self';", "frame-ancestors 'none'", "require-trusted-types-for 'script'"} {
			assert.Contains(t, csp, rule, c.path)
		}
		if c.status == http.StatusOK {
			assert.Equal(t, http.StatusNotModified, ask(c.method, c.path, w.Header().Get("ETag")).Code, c.path)
			assert.Equal(t, http.StatusOK, ask(c.method, c.path, `"older"`).Code, c.path)
		}
	}
}
