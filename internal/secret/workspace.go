package secret

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/remit/remit/internal/base/textfile"
)

// Workspace is the credentials of a folder: the values in its credential files, and whatever has a known shape.
// A marker such as [secret:github-pat:40] gives the kind and the length of each. The folder is read when they are first needed.
type Workspace struct {
	dir    string
	values func() []form
	shaped func() map[string]bool
}

// InWorkspace returns those of dir.
func InWorkspace(dir string) *Workspace {
	return &Workspace{
		dir: dir,
		values: sync.OnceValue(func() (forms []form) {
			seen := map[string]bool{}
			eachFile(dir, credentialFile.MatchString, func(text []byte) {
				valuesIn(text, func(kind, value string) {
					if !seen[value] && len(seen) < maxFound && len(value) <= maxBytes {
						seen[value], forms = true, append(forms, formsOf(labelOf(kind, len(value)), value)...)
					}
				})
			})
			return forms
		}),
		shaped: sync.OnceValue(func() map[string]bool {
			found := map[string]bool{}
			eachFile(dir, nil, func(text []byte) {
				shaped(text, func(start, end int, _ string) { found[string(text[start:end])] = true })
			})
			return found
		}),
	}
}

func labelOf(kind string, size int) string { return fmt.Sprintf("%s:%d", kind, size) }

// Masking returns s with the workspace's credentials masked too. With anyShape, so is one of a known shape that the folder does not have.
func (w *Workspace) Masking(s Set, anyShape bool) Set {
	return Set{sync.OnceValue(func() *contents {
		c := *s.contents()
		c.forms, c.shapes = slices.Concat(c.forms, w.values()), func(value []byte) bool { return anyShape || w.shaped()[string(value)] }
		c.workspace, c.anyShape = w.dir, anyShape
		return c.set().contents()
	})}
}

const (
	maxFound     = 5000
	maxFileBytes = 4 << 20
)

var credentialFile = regexp.MustCompile(`(?i)(^|/)(` + strings.Join([]string{
	`\.env(rc|[._-][^/]*)?`, `[^/]*\.env`, `\.dev\.vars`, `\.git/(.*/)?config`, `\.git-credentials`, `[._]netrc`, `\.npmrc`, `\.yarnrc(\.yml)?`, `\.pypirc`, `\.pgpass`, `\.my\.cnf`, `\.s3cfg`,
	`\.dockercfg`, `\.docker/config\.json`, `\.kube/config`, `kubeconfig`, `auth\.json`, `master\.key`, `[^/]*\.tfvars`, `[^/]*\.tfstate`,
	`\.?(secrets?|credentials)(\.(json|ya?ml|toml|ini|properties|txt))?`, `id_(rsa|dsa|ecdsa|ed25519)`, `[^/]*\.(pem|key)`,
}, "|") + `)$`)

var exampleFile = regexp.MustCompile(`(?i)[._-](example|sample|template|dist|tpl)(\.|$)`)

// eachFile passes on the text of the regular files whose paths are wanted, or with nil of all but git's.
func eachFile(dir string, wanted func(path string) bool, take func(text []byte)) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return // nor can a tool read it
	}
	defer root.Close()
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error { // likewise
		base, inGit := path.Base(name), strings.Contains("/"+name, "/.git/")
		switch {
		case err != nil:
			return nil
		case entry.IsDir() && (base == "node_modules" || inGit && (base == "objects" || base == "refs" || base == "logs")):
			return fs.SkipDir
		case !entry.Type().IsRegular(), wanted == nil && inGit, wanted != nil && (!mayHold(base) || !wanted(name) || exampleFile.MatchString(base)):
			return nil
		}
		if file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			defer file.Close()
			text, _ := io.ReadAll(io.LimitReader(textfile.Reader(file), maxFileBytes))
			take(text)
		}
		return nil
	})
}

// mayHold spares most source files the pattern.
func mayHold(base string) bool {
	return !slices.Contains([]string{".go", ".js", ".ts", ".tsx", ".jsx", ".py", ".java", ".c", ".h", ".rs", ".rb", ".php", ".md", ".html", ".css"}, path.Ext(base))
}

var (
	setting    = regexp.MustCompile(`(?m)([A-Za-z_][\w.-]*)["']?[ \t]*[=:][ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'{\[#][^\r\n]*))`)
	netrc      = regexp.MustCompile(`(?m)(?:^|\s)password\s+([^\s=:]\S*)`)
	pgpass     = regexp.MustCompile(`(?m)^[^:\s]+:(?:\d+|\*):[^:\s]+:[^:\s]+:(\S+)`)
	userInfo   = regexp.MustCompile(`://(?:[^\s:/@]*:([^\s/]+)|([^\s:/@]{20,}))@`)
	authHeader = regexp.MustCompile(`(?i)authorization["']?:\s*["']?(basic|bearer|token) +([\w.+/~=-]{8,})`)
	bareValue  = regexp.MustCompile(`^[\w+/=-]{24,}\s*$`)
)

// valuesIn passes on the credentials of a credential file, each with a word for its kind.
func valuesIn(text []byte, take func(kind, value string)) {
	strong := func(kind, value string) {
		if !Weak(value) {
			take(kind, value)
		}
	}
	shaped(text, func(start, end int, kind string) {
		if end-start >= minShape {
			take(kind, string(text[start:end]))
		}
	})
	for _, m := range setting.FindAllSubmatch(text, -1) {
		bare, _, _ := bytes.Cut(m[4], []byte(" #"))
		if name, value := string(m[1]), string(m[2])+string(m[3])+strings.TrimSpace(string(bare)); IsCredential(name, value) && !strings.Contains(value, "-----BEGIN") {
			take(strings.ToLower(name[:min(len(name), 40)]), value)
		}
	}
	for _, m := range slices.Concat(netrc.FindAllSubmatch(text, -1), pgpass.FindAllSubmatch(text, -1), userInfo.FindAllSubmatch(text, -1)) {
		value := string(bytes.Join(m[1:], nil))
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		strong("password", value)
	}
	for _, m := range authHeader.FindAllSubmatch(text, -1) {
		strong("authorization", string(m[2]))
		if pair, err := base64.StdEncoding.DecodeString(string(m[2])); err == nil && strings.EqualFold(string(m[1]), "basic") {
			_, password, _ := strings.Cut(string(pair), ":")
			strong("password", password)
		}
	}
	if bareValue.Match(text) {
		strong("key", string(bytes.TrimSpace(text)))
	}
}
