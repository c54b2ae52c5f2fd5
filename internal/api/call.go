package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

// call is one request, and the way to answer it.
type call struct {
	ctx    context.Context
	w      *recorder
	r      *http.Request
	caller access.Identity
	// home has the runs that the caller may see, and needs is the right to one that the route takes.
	home  app.Caller
	needs app.Right
	// library is set for the routes that are personal.
	library *app.Library
	status  int // of success
	// bad is the first parameter that could not be read.
	bad error
	// stale is why the catalog is not the latest.
	stale error
}

func (c *call) path(name string) string  { return c.r.PathValue(name) }
func (c *call) query(name string) string { return c.r.URL.Query().Get(name) }

func invalid(format string, args ...any) *fault.Error {
	return fault.New("request_invalid", format, args...)
}

// number returns a parameter from least to most, or else sets bad.
func (c *call) number(name string, fallback, least, most int) int {
	given := cmp.Or(c.path(name), c.query(name))
	n, err := strconv.Atoi(given)
	if given != "" && (err != nil || n < least || n > most) && c.bad == nil {
		c.bad = invalid("%s is %q", name, given).WithHint("give a whole number from %d to %d", least, most)
	}
	if err != nil {
		return fallback
	}
	return n
}

// flag returns a parameter that is true or false, or else sets bad.
func (c *call) flag(name string) bool {
	on, err := strconv.ParseBool(cmp.Or(c.query(name), "false"))
	if err != nil && c.bad == nil {
		c.bad = invalid("%s is %q", name, c.query(name)).WithHint("give true or false")
	}
	return on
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
	if err != nil {
		return invalid("the body cannot be read: %s", strings.TrimPrefix(err.Error(), "json: ")).WithHint("%s/openapi.json has its fields", prefix)
	}
	return nil
}

func unreadable(err error) error {
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.New("body_too_large", "the body is larger than %d bytes", large.Limit)
	} else if err != nil {
		return invalid("the body did not arrive: %w", err)
	}
	return nil
}

// withUpload saves the body as a file, under the name that the caller gives it.
func withUpload[Out any](c *call, fallback string, use func(file string) (Out, error)) (out Out, err error) {
	name := cmp.Or(c.query("name"), fallback)
	if c.bad != nil || !filepath.IsLocal(name) || name != filepath.Base(name) || name == "." || len(name) > 255 || strings.ContainsRune(name, 0) {
		return out, cmp.Or[error](c.bad, invalid("name is %q", name).WithHint("give a file's name, with no folder"))
	}
	err = withFile(name, func(file string) error {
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
		if out, err = use(file); err != nil {
			f := fault.From(err) // the caller knows the file by its name alone
			f.Message, f.Hint = strings.ReplaceAll(f.Message, file, name), strings.ReplaceAll(f.Hint, file, name)
			return f
		}
		return nil
	})
	return out, err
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

// next links to the page that starts after the given place.
func (c *call) next(after string) {
	query := c.r.URL.Query()
	query.Set("after", after)
	c.w.Header().Set("Link", fmt.Sprintf(`<%s?%s>; rel="next"`, c.r.URL.EscapedPath(), query.Encode()))
}

func (c *call) send(status int, body any) error {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(cmp.Or(status, http.StatusOK))
	_, err := c.w.Write(append(event.Marshal(body), '\n'))
	return err
}

// download sends content that a model or a stranger wrote, in a form that no browser shows.
func (c *call) download(media, name string, content io.ReadSeeker) error {
	c.w.Header().Set("Content-Type", media)
	c.w.Header().Set("Content-Disposition", cmp.Or(mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}), "attachment"))
	http.ServeContent(c.w, c.r, "", time.Time{}, content)
	return nil
}

// downloadMade makes a file whole before any of it is sent, so that a failure is an error and not a short file.
func (c *call) downloadMade(media, name string, write func(file string) error) error {
	return withFile(name, func(file string) error {
		if err := write(file); err != nil {
			return err
		}
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		defer f.Close()
		return c.download(media, name, f)
	})
}
