package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/service"
)

// call is one request, and the way to answer it.
type call struct {
	ctx    context.Context
	w      *recorder
	r      *http.Request
	caller access.Identity
	// service is the home as the caller has it.
	service *service.Local
}

// bind fills in a request from the path, the query, the headers and the body.
func (c *call) bind(op *service.Op, in any) error {
	for _, p := range op.Params(in) {
		given := map[string]func(string) string{"path": c.r.PathValue, "query": c.r.URL.Query().Get, "header": c.r.Header.Get}[p.In]
		if given == nil {
			continue
		}
		if text := cmp.Or(given(p.Name), p.Tag.Get("default")); text != "" {
			if err := set(p, text); err != nil {
				return err
			}
		}
	}
	if op.HasBody() {
		return c.decode(in)
	}
	return nil
}

func set(p service.Param, text string) error {
	refusal := service.Invalid("%s is %q", p.Name, text)
	switch p.Value.Kind() {
	case reflect.Int:
		least, _ := strconv.Atoi(p.Tag.Get("min"))
		most, _ := strconv.Atoi(cmp.Or(p.Tag.Get("max"), strconv.Itoa(math.MaxInt32)))
		n, err := strconv.Atoi(text)
		if p.Value.SetInt(int64(n)); err != nil || n < least || n > most {
			return refusal.WithHint("give a whole number from %d to %d", least, most)
		}
	case reflect.Bool:
		on, err := strconv.ParseBool(text)
		if p.Value.SetBool(on); err != nil {
			return refusal.WithHint("give true or false")
		}
	case reflect.Slice:
		p.Value.Set(reflect.ValueOf(strings.FieldsFunc(text, func(r rune) bool { return r == ',' })))
	default:
		p.Value.SetString(text)
	}
	return nil
}

// decode reads a JSON object, whatever its Content-Type says. An empty body is {}.
func (c *call) decode(into any) error {
	body, err := io.ReadAll(c.r.Body)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return unreadable(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(into); err == nil && decoder.More() {
		err = errors.New("text follows the object")
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:] // the rest may name Go's embedded types
		err = fmt.Errorf("%s cannot be a JSON %s: give %s", cmp.Or(field, "it"), mistyped.Value, fault.JSONKind(mistyped.Type))
	}
	if _, coded := errors.AsType[*fault.Error](err); coded {
		return err
	} else if err != nil {
		return service.Invalid("the body cannot be read: %s", strings.TrimPrefix(err.Error(), "json: ")).WithHint("%s/openapi.json has its fields", prefix)
	}
	return nil
}

func unreadable(err error) error {
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.New("body_too_large", "the body is larger than %d bytes", large.Limit)
	} else if err != nil {
		return service.Invalid("the body did not arrive: %w", err)
	}
	return nil
}

// withUpload saves the body as a file, under the name that the caller gives it.
func (c *call) withUpload(u *service.Upload, fallback string, use func() error) error {
	name := cmp.Or(u.Name, fallback)
	if !filepath.IsLocal(name) || name != filepath.Base(name) || name == "." || len(name) > 255 || strings.ContainsRune(name, 0) {
		return service.Invalid("name is %q", name).WithHint("give a file's name, with no folder")
	}
	return withFile(name, func(file string) error {
		f, err := os.Create(file)
		if err != nil {
			return err
		}
		defer f.Close()
		if _, err := io.Copy(f, c.r.Body); err != nil {
			if _, local := errors.AsType[*os.PathError](err); local {
				return err
			}
			return unreadable(err)
		}
		u.Path = file
		if err := use(); err != nil {
			f := fault.From(err) // the caller knows the file by its name alone
			f.Message, f.Hint = strings.ReplaceAll(f.Message, file, name), strings.ReplaceAll(f.Hint, file, name)
			return f
		}
		return nil
	})
}

// withFile lends use a path in a folder of its own.
func withFile(name string, use func(file string) error) error {
	dir, err := os.MkdirTemp("", "remit-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it is in the system's temporary folder
	return use(filepath.Join(dir, name))
}

func (c *call) page(p *service.Page) {
	if query := c.r.URL.Query(); p.Next != "" {
		query.Set("after", p.Next)
		c.w.Header().Set("Link", fmt.Sprintf(`<%s?%s>; rel="next"`, c.r.URL.EscapedPath(), query.Encode()))
	}
	if p.Total != nil {
		c.w.Header().Set("X-Total-Count", strconv.Itoa(*p.Total))
	}
}

func (c *call) send(status int, body any) error {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_, err := c.w.Write(append(event.Marshal(body), '\n'))
	return err
}

// download sends content that a model or a stranger wrote, in a form that no browser shows. It makes
// the file whole before any of it is sent, so that a failure is an error and not a short file.
func (c *call) download(f *service.File) error {
	send := func(content io.ReadSeeker, err error) error {
		if err == nil {
			c.w.Header().Set("Content-Type", f.Media)
			c.w.Header().Set("Content-Disposition", cmp.Or(mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(f.Name)}), "attachment"))
			http.ServeContent(c.w, c.r, "", time.Time{}, content)
		}
		return err
	}
	if f.Media != "application/zip" { // which alone may not fit in memory
		var content bytes.Buffer
		err := f.Write(&content)
		return send(bytes.NewReader(content.Bytes()), err)
	}
	return withFile(f.Name, func(file string) error {
		spool, err := os.Create(file)
		if err != nil {
			return err
		}
		defer spool.Close()
		return send(spool, f.Write(spool))
	})
}
