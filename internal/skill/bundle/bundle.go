// Package bundle is the one encoding of a folder of files. The SHA-256 of the
// encoding is the folder's revision, and so the name of its object in the log.
//
// The encoding is the line "remit-bundle-v1\n" and then, for each regular file
// in the byte order of its slash-separated path:
//
//	MODE SP SIZE SP PATH NUL CONTENT
//
// MODE is "755" if the owner may run the file and "644" otherwise, and SIZE is
// the length of CONTENT in decimal. Folders, owners and times are left out.
package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

const magic = "remit-bundle-v1\n"

// File is one file of a Bundle.
type File struct {
	Path       string
	Executable bool
	Content    []byte
}

// Bundle is a folder's files, in the byte order of their paths.
type Bundle []File

// Encode returns the bundle's encoding.
func (b Bundle) Encode() []byte {
	size := len(magic)
	for _, f := range b {
		size += len(f.Path) + len(f.Content) + 24
	}
	out := append(make([]byte, 0, size), magic...)
	for _, f := range b {
		out = append(f.appendHeader(out), f.Content...)
	}
	return out
}

// Revision is the SHA-256 of the bundle's encoding, in hex.
func (b Bundle) Revision() string {
	h := sha256.New()
	h.Write([]byte(magic))
	var header []byte
	for _, f := range b {
		header = f.appendHeader(header[:0])
		h.Write(header)
		h.Write(f.Content)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func (f File) appendHeader(out []byte) []byte {
	mode := "644"
	if f.Executable {
		mode = "755"
	}
	return fmt.Appendf(out, "%s %d %s\x00", mode, len(f.Content), f.Path)
}

// Find returns the file at path.
func (b Bundle) Find(path string) (File, bool) {
	i, ok := slices.BinarySearchFunc(b, path, func(f File, path string) int { return strings.Compare(f.Path, path) })
	if !ok {
		return File{}, false
	}
	return b[i], true
}

// Decode reads an encoding, whose bytes the files then share. It accepts only
// what Encode writes, so no path that it returns leaves the folder.
func Decode(data []byte) (Bundle, error) {
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		return nil, invalid("it does not start with %q", magic)
	}
	var b Bundle
	for len(rest) > 0 {
		header, body, _ := bytes.Cut(rest, []byte{0})
		fields := strings.SplitN(string(header[:min(len(header), 8192)]), " ", 3)
		if len(fields) != 3 {
			return nil, invalid("file %d has no header", len(b)+1)
		}
		size, err := strconv.Atoi(fields[1])
		if err != nil || size < 0 || size > len(body) {
			return nil, invalid("%q is cut short", fields[2])
		}
		f := File{Path: fields[2], Executable: fields[0] == "755", Content: body[:size:size]}
		if !bytes.HasPrefix(rest, f.appendHeader(nil)) {
			return nil, invalid("%q has a malformed header", f.Path)
		}
		if err := b.admits(f.Path); err != nil {
			return nil, err
		}
		b, rest = append(b, f), body[size:]
	}
	return b, nil
}

// Check fails unless b is what Decode could return: its paths are in order, and none leaves the folder.
func (b Bundle) Check() error {
	for i, f := range b {
		if err := b[:i].admits(f.Path); err != nil {
			return err
		}
	}
	return nil
}

// admits checks that path can follow the files of b.
func (b Bundle) admits(path string) error {
	if !fs.ValidPath(path) || path == "." || strings.ContainsRune(path, 0) {
		return invalid("the path %q leaves the folder", path)
	}
	if len(b) > 0 && path <= b[len(b)-1].Path {
		return invalid("%q is out of order", path)
	}
	for i, c := range path {
		if c != '/' {
			continue
		}
		if _, taken := b.Find(path[:i]); taken {
			return invalid("%q is both a file and a folder", path[:i])
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return fault.New("bundle_invalid", "not a bundle: "+format, args...)
}
