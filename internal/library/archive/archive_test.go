package archive_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/archive"
	"github.com/remit/remit/internal/skill/bundle"
)

var limits = archive.Limits{Bytes: 1 << 20, Entries: 50}

type entry struct {
	name, content string
	mode          fs.FileMode
}

func zipOf(tb testing.TB, entries ...entry) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name}
		if header.SetMode(e.mode | 0o644); e.content != "" {
			header.Method = zip.Deflate
		}
		member, err := w.CreateHeader(header)
		require.NoError(tb, err)
		_, err = member.Write([]byte(e.content))
		require.NoError(tb, err)
	}
	require.NoError(tb, w.Close())
	return out.Bytes()
}

func tarOf(tb testing.TB, entries ...entry) []byte {
	var out bytes.Buffer
	stream := gzip.NewWriter(&out)
	w := tar.NewWriter(stream)
	for _, e := range entries {
		kind := map[fs.FileMode]byte{0: tar.TypeReg, fs.ModeDir: tar.TypeDir, fs.ModeSymlink: tar.TypeSymlink, fs.ModeNamedPipe: tar.TypeFifo, fs.ModeIrregular: tar.TypeLink}
		require.NoError(tb, w.WriteHeader(&tar.Header{Name: e.name, Mode: int64(e.mode.Perm() | 0o644), Size: int64(len(e.content)), Typeflag: kind[e.mode.Type()]}))
		_, err := w.Write([]byte(e.content))
		require.NoError(tb, err)
	}
	require.NoError(tb, w.Close())
	require.NoError(tb, stream.Close())
	return out.Bytes()
}

// unpack returns what was written, and checks that nothing else was.
func unpack(t *testing.T, data []byte) (bundle.Bundle, error) {
	dir := t.TempDir()
	into := filepath.Join(dir, "into")
	require.NoError(t, os.Mkdir(into, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "archive"), data, 0o600))
	refusal := archive.Unpack(t.Context(), filepath.Join(dir, "archive"), into, limits)
	beside, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, beside, 2)
	written, err := bundle.ReadDir(into, bundle.Options{MaxBytes: limits.Bytes, MaxFiles: limits.Entries})
	require.NoError(t, err, "only regular files, within the limits")
	return written, refusal
}

func TestBothFormats(t *testing.T) {
	var many, deep []entry
	for i := range 51 {
		many = append(many, entry{name: fmt.Sprint(i)})
	}
	for i := range 3 {
		deep = append(deep, entry{name: fmt.Sprint(i) + strings.Repeat("/a", 25)})
	}
	for format, of := range map[string]func(testing.TB, ...entry) []byte{"zip": zipOf, "tar": tarOf} {
		t.Run(format, func(t *testing.T) {
			sound := of(t, entry{"./k/", "", fs.ModeDir}, entry{`k\SKILL.md`, "text", 0}, entry{"k/run", "true", 0o111},
				entry{"__MACOSX/k/._run", "", 0}, entry{"k/node_modules/.bin/x", "", fs.ModeSymlink})
			written, err := unpack(t, sound)
			require.NoError(t, err)
			assert.Equal(t, bundle.Bundle{{Path: "k/SKILL.md", Content: []byte("text")}, {Path: "k/run", Executable: true, Content: []byte("true")}}, written)
			_, err = unpack(t, sound[:len(sound)-6])
			assert.Equal(t, "archive_invalid", fault.Code(err))

			for code, cases := range map[string][][]entry{
				"archive_unsafe": {
					{{name: "../up"}}, {{name: "a/../../up"}}, {{name: `..\up`}}, {{name: "/top"}}, {{name: `C:\top`}}, {{name: "a\nb"}}, {{name: "\xff"}},
					{{name: strings.Repeat("a/", 40) + "a"}}, {{name: strings.Repeat("a", 300)}},
					{{name: "link", mode: fs.ModeSymlink}}, {{name: "pipe", mode: fs.ModeNamedPipe}},
					{{name: "twice"}, {name: "./twice"}}, {{name: "a"}, {name: "a/b"}}, {{name: "a/b"}, {name: "a"}},
				},
				"archive_too_large": {many, deep, {{name: "a", content: strings.Repeat("0", 600<<10)}, {name: "b", content: strings.Repeat("0", 600<<10)}}},
			} {
				for _, entries := range cases {
					_, err := unpack(t, of(t, entries...))
					assert.Equal(t, code, fault.Code(err), "%q: %v", entries[0].name, err)
				}
			}
		})
	}
}

func TestAHardLinkIsRefused(t *testing.T) {
	_, err := unpack(t, tarOf(t, entry{name: "link", mode: fs.ModeIrregular}))
	assert.Equal(t, "archive_unsafe", fault.Code(err))
}

func TestAZipThatUnderstatesItsSize(t *testing.T) {
	data := zipOf(t, entry{name: "a", content: strings.Repeat("0", 8<<20)})
	index := bytes.LastIndex(data, []byte("PK\x01\x02"))
	binary.LittleEndian.PutUint32(data[index+24:], 10)
	_, err := unpack(t, data)
	assert.Equal(t, "archive_invalid", fault.Code(err))
}

func TestAHugeIndexIsNotReadIntoMemory(t *testing.T) {
	data := zipOf(t, make([]entry, 20_000)...)
	require.Less(t, int64(len(data)), 2*limits.Bytes, "a larger file is refused before its index is read")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := unpack(t, data)
	runtime.ReadMemStats(&after)
	assert.ErrorContains(t, err, "more than 50 entries")
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2<<20))
}

func FuzzUnpack(f *testing.F) {
	for _, of := range []func(testing.TB, ...entry) []byte{zipOf, tarOf} {
		f.Add(of(f, entry{"k/SKILL.md", "text", 0}, entry{"k/../../up", "", 0}))
		f.Add(of(f, entry{"a", "text", 0o111}, entry{"b", "", fs.ModeSymlink}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := unpack(t, data); err != nil {
			assert.Regexp(t, "^archive_", fault.Code(err), err.Error())
		}
	})
}
