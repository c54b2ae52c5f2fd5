package service

import (
	"cmp"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

// Param is a field of a request that does not travel in its body.
type Param struct {
	In, Name string // In is path, query, header or local
	Tag      reflect.StructTag
	Value    reflect.Value
}

// Params lists those of the request that in points to.
func (op *Op) Params(in any) (all []Param) {
	request := reflect.ValueOf(in).Elem()
	for _, f := range reflect.VisibleFields(request.Type()) {
		for _, where := range []string{"path", "query", "header", "local"} {
			for name := range strings.FieldsSeq(f.Tag.Get(where)) {
				if where != "path" || strings.Contains(strings.ReplaceAll(op.Path, "...", ""), "{"+name+"}") { // routes may share a request
					all = append(all, Param{where, name, f.Tag, request.FieldByIndex(f.Index)})
				}
			}
		}
	}
	return all
}

// HasBody reports whether the request has fields that travel as JSON.
func (op *Op) HasBody() bool {
	return slices.ContainsFunc(reflect.VisibleFields(op.In), func(f reflect.StructField) bool { return cmp.Or(f.Tag.Get("json"), "-") != "-" })
}

// Upload is a file that a request brings.
type Upload struct {
	// Path is where it is on this machine.
	Path string `json:"-"`
	Name string `json:"-" query:"name" doc:"The file's name."`
	// Skills is set if a folder can stand for it, as an archive of its skills.
	Skills bool `json:"-"`
}

// Uploader is a request that may bring one.
type Uploader interface{ Uploaded() *Upload }

// Uploaded implements Uploader.
func (u *Upload) Uploaded() *Upload { return u }

// File is a result that is not JSON. It is made, or fetched, when it is written.
type File struct {
	Name, Media string
	Write       func(io.Writer) error
}

// Downloader is a result that is one.
type Downloader interface{ Download() *File }

// Download implements Downloader.
func (f *File) Download() *File { return f }

// Save writes the file to path, whole or not at all.
func (f *File) Save(path string) error { return disk.Write(path, f.Write) }

const octetStream, zipFile = "application/octet-stream", "application/zip"

func fileOf(media, name string, content []byte) File {
	return File{name, media, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}}
}

// Target is the server that a request is about to be sent to.
type Target struct {
	// Shared is set if it has this machine's files, though not its current folder.
	Shared bool
	// Model is the caller's for a new run that names none.
	Model string
}

// Sendable is a request that names something of the caller's machine, and must be put in the server's terms.
type Sendable interface{ SendTo(Target) error }

// Unsupported is the error for what cannot be handed to a server.
func Unsupported(what, hint string) error {
	return fault.New("server_unsupported", "%s cannot be handed to a server", what).WithHint("%s", hint)
}

// OnTheServer is the way out of most of those.
const OnTheServer = "run the command on the server's machine, without --server"
