package hosttool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/secret"
)

// maxEditBytes bounds a file that str_replace holds in memory.
const maxEditBytes = 8 << 20

type writeArguments struct {
	Path    string         `json:"path"`
	Content *tool.Document `json:"content"`
}

func (f files) write(_ context.Context, args writeArguments) (string, error) {
	if args.Content == nil {
		return "", missing("content")
	}
	if strings.HasSuffix(args.Path, "/") {
		return "", tool.Invalid(`argument "path" must name a file, so it cannot end in a slash`)
	}
	p, err := f.locate(args.Path)
	if err != nil {
		return "", err
	}
	defer p.Close()
	if err := p.checkWritable(); err != nil {
		return "", err
	}
	content, kept := string(*args.Content), ""
	if secret.Marker(content) != "" {
		old, _, _ := p.loadText() // a file that is not there has no value to keep
		seen := f.secrets(p).View(old)
		if content, err = seen.Edit(0, len(seen.Text), content, p.mount.Path == "/workspace"); err != nil {
			return "", err
		}
	}
	// read_file does not show a file's encoding, so a model cannot ask to keep it.
	start, _ := p.load(3) // save reports what matters
	if e := textfile.Encoding(start); e != encoding.Nop {
		content, _ = e.NewEncoder().String(strings.TrimPrefix(content, "\uFEFF")) // Unicode has every character
		kept = ", with the byte-order mark and the encoding that it had"
	}
	if err := f.save(p, content); err != nil {
		return "", err
	}
	return fmt.Sprintf("wrote %s to %s%s", count(len(content), "byte"), p, kept), nil
}

type replaceArguments struct {
	Path string  `json:"path"`
	Old  string  `json:"old_str"`
	New  *string `json:"new_str"`
}

func (f files) replace(_ context.Context, args replaceArguments) (string, error) {
	if args.Old == "" {
		return "", missing("old_str")
	}
	if args.New == nil {
		return "", missing("new_str")
	}
	found, err := f.find(args.Path)
	if err != nil {
		return "", err
	}
	defer found.close()
	p := found[0]
	if err := p.checkWritable(); err != nil {
		return "", err
	}
	content, e, err := p.loadText()
	if err != nil {
		return "", err
	}
	if !utf8.ValidString(content) && !isASCII(args.Old+*args.New) {
		return "", fault.New("file_binary", "%s is not UTF-8, so only ASCII can be replaced in it", p).WithHint("%s", convertHint(p))
	}

	seen := f.secrets(p).View(content) // so that what is searched for tells nothing of a secret
	old, replacement, content := args.Old, *args.New, seen.Text
	if !strings.Contains(content, old) && strings.Contains(content, "\r\n") {
		// read_file does not show how lines end.
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		old, replacement = crlf.Replace(old), crlf.Replace(replacement)
	}
	at := strings.Index(content, old)
	if at < 0 {
		return "", fault.New("text_not_found", "old_str does not occur in %s", p).
			WithHint("read the file, and copy the text with its white space and without line numbers")
	}
	lineAt := func(offset int) int { return 1 + strings.Count(content[:offset], "\n") }
	if again := strings.Index(content[at+1:], old); again >= 0 {
		return "", fault.New("text_ambiguous", "old_str occurs more than once in %s, first at lines %d and %d", p, lineAt(at), lineAt(at+1+again)).
			WithHint("include more of the text around it")
	}
	edited, err := seen.Edit(at, at+len(old), replacement, p.mount.Path == "/workspace")
	if err != nil {
		return "", err
	}
	edited, _ = e.NewEncoder().String(edited) // as in write
	if err := f.save(p, edited); err != nil {
		return "", err
	}
	return fmt.Sprintf("replaced the text at line %d of %s", lineAt(at), p), nil
}

func (p place) checkWritable() error {
	if p.mount.Writable {
		return nil
	}
	return fault.New("path_read_only", "%s is read-only", p.mount.Path).WithHint("write in /output")
}

// load reads the first bytes of a regular file.
func (p place) load(most int64) (string, error) {
	file, info, err := p.open()
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.IsDir() {
		return "", p.notRegular(info)
	}
	content, err := io.ReadAll(io.LimitReader(file, most))
	if err != nil {
		return "", p.explain(err)
	}
	return string(content), nil
}

// loadText returns a file's text, and an encoding that turns it into the very same bytes again.
func (p place) loadText() (string, encoding.Encoding, error) {
	raw, err := p.load(maxEditBytes + 1)
	if err != nil {
		return "", nil, err
	}
	if len(raw) > maxEditBytes {
		return "", nil, fault.New("file_too_large", "%s has more than the %d bytes that can be edited", p, maxEditBytes).WithHint("use exec")
	}
	e := textfile.Encoding(raw)
	text, _ := e.NewDecoder().String(raw) // what it cannot read shows in the comparison
	if again, _ := e.NewEncoder().String(text); again != raw {
		return "", nil, fault.New("file_binary", "%s is not all in the encoding that its byte-order mark names, so an edit would damage it", p).WithHint("use exec")
	}
	return text, e, nil
}

// convertHint names no encoding, since any would be a guess.
func convertHint(p place) string {
	return fmt.Sprintf(`find its encoding, then use exec: iconv -f ENCODING -t UTF-8 "$%s/%s"`, p.mount.Variable, printableName(p.name))
}

// save renames a new file into place. So a failure leaves the old content
// whole, and another name for the old file, perhaps in a read-only mount, keeps it.
func (f files) save(p place, content string) error {
	if int64(len(content)) > f.maxBytes {
		return fault.New("file_too_large", "%s would have %d bytes, and the limit is %d", p, len(content), f.maxBytes)
	}
	mode := fs.FileMode(0o644)
	switch info, err := p.root.Lstat(p.name); {
	case err == nil && !info.Mode().IsRegular():
		return p.notRegular(info)
	case err == nil:
		mode = info.Mode().Perm()
	case !errors.Is(err, fs.ErrNotExist):
		return p.explain(err)
	}
	folder := p.join("..")
	if err := p.root.MkdirAll(folder.name, 0o755); err != nil {
		return p.explain(err)
	}

	draft := folder.join(".remit-" + rand.Text()).name
	file, err := p.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return p.explain(err)
	}
	if _, err = file.WriteString(content); err == nil && p.mount.Variable != "OUTPUT" { // that is synced while it is stored
		err = file.Sync()
	}
	if err = errors.Join(err, file.Chmod(mode), file.Close()); err == nil {
		err = p.root.Rename(draft, p.name)
	}
	if err != nil {
		_ = p.root.Remove(draft)
		return p.explain(err)
	}
	return nil
}
