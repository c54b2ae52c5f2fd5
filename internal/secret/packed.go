package secret

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const (
	maxUnpacked = 1 << 30
	maxNesting  = 4
)

// PackedWith reports whether content is an archive or is compressed, and has a part for which holds is true.
func PackedWith(content []byte, holds func(text string) bool) bool {
	return packedWith(bytes.NewReader(content), func(part io.Reader) bool {
		text, _ := io.ReadAll(io.LimitReader(part, 64<<20)) // what cannot be unpacked gives nothing away
		return holds(string(text))
	})
}

// packedWith takes what is too large or too deep to look through as holding it.
func packedWith(file io.Reader, holds func(part io.Reader) bool) bool {
	room := int64(maxUnpacked)
	var search func(r io.Reader, depth int) bool
	search = func(r io.Reader, depth int) bool {
		bounded := &io.LimitedReader{R: r, N: room}
		in := bufio.NewReader(bounded)
		found, packed := depth > maxNesting, false
		if !found {
			packed = parts(in, func(part io.Reader) bool {
				found = search(part, depth+1)
				return !found
			})
		}
		if !packed && depth > 0 && !found {
			found, room = holds(in), bounded.N
		}
		return found || bounded.N <= 0
	}
	return search(file, 0)
}

// parts passes on what a file holds for as long as each wants more, and reports whether the file is packed.
func parts(in *bufio.Reader, each func(io.Reader) bool) (packed bool) {
	start, _ := in.Peek(512) // a short file has what it has
	starts := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch {
	case starts("\x1f\x8b\x08"):
		if r, err := gzip.NewReader(in); err == nil {
			each(r)
		}
	case starts("BZh") && len(start) > 9 && string(start[4:10]) == "1AY&SY":
		each(bzip2.NewReader(in))
	case starts("\xfd7zXZ"):
		if r, err := xz.NewReader(in); err == nil {
			each(r)
		}
	case starts("\x28\xb5\x2f\xfd"):
		if r, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1)); err == nil {
			defer r.Close()
			each(r)
		}
	case starts("PK\x03\x04"):
		content, _ := io.ReadAll(io.LimitReader(in, 256<<20))
		archive, _ := zip.NewReader(bytes.NewReader(content), int64(len(content)))
		for i := 0; archive != nil && i < len(archive.File); i++ {
			if member, err := archive.File[i].Open(); err == nil && !each(member) {
				break
			}
		}
	case len(start) > 262 && string(start[257:262]) == "ustar":
		for archive := tar.NewReader(in); ; {
			if _, err := archive.Next(); err != nil || !each(archive) {
				break
			}
		}
	default:
		return false
	}
	return true
}
