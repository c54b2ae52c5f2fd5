package bundle_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill/bundle"
)

const encoded = "remit-bundle-v1\n644 3 a b.md\x00x\x00y644 0 run.txt\x00755 4 run/go\x00true"

var roomy = bundle.Options{MaxBytes: 1 << 20, MaxFiles: 10}

// sample has "run.txt" before "run/go", as bytes sort and a walk does not.
func sample() bundle.Bundle {
	return bundle.Bundle{
		{Path: "a b.md", Content: []byte("x\x00y")},
		{Path: "run.txt", Content: []byte{}},
		{Path: "run/go", Executable: true, Content: []byte("true")},
	}
}

func written(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, sample().Write(dir, 0o644))
	return dir
}

func TestTheEncodingIsAsSpecified(t *testing.T) {
	assert.Equal(t, encoded, string(sample().Encode()))
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(encoded))), sample().Revision())
	decoded, err := bundle.Decode([]byte(encoded))
	require.NoError(t, err)
	assert.Equal(t, sample(), decoded)
}

func TestDecodeAcceptsOnlyWhatEncodeWrites(t *testing.T) {
	for _, files := range []string{
		"644 1 a", "644 0 a", "644 2 a\x00x", "644 1 a\x00xy", "644 -1 a\x00", "644 01 a\x00x", "600 0 a\x00",
		"644 0 \x00", "644 0 .\x00", "644 0 ../a\x00", "644 0 /a\x00", "644 0 a//b\x00", "644 0 \xff\x00",
		"644 0 b\x00644 0 a\x00", "644 0 a\x00644 0 a\x00", "644 0 a\x00644 0 a.b\x00644 0 a/b\x00",
	} {
		_, err := bundle.Decode([]byte("remit-bundle-v1\n" + files))
		assert.Equal(t, "bundle_invalid", fault.Code(err), "%q", files)
	}
	_, err := bundle.Decode([]byte("remit-bundle-v2\n"))
	assert.Equal(t, "bundle_invalid", fault.Code(err))
}

func TestReadReturnsWhatWasWritten(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(written(t), link))
	got, err := bundle.ReadDir(link, bundle.Options{MaxBytes: 7, MaxFiles: 3})
	require.NoError(t, err)
	assert.Equal(t, sample(), got)

	opts := roomy
	opts.Ignore = func(path string, _ fs.DirEntry) bool { return path == "run" }
	got, err = bundle.ReadDir(link, opts)
	require.NoError(t, err)
	assert.Equal(t, sample()[:2], got)
}

func TestReadRefusesOrSkips(t *testing.T) {
	plain := func(path string) error { return os.WriteFile(path, []byte("12"), 0o644) }
	for _, c := range []struct {
		code string
		opts bundle.Options
		add  func(path string) error
	}{
		{"bundle_symlink", roomy, func(path string) error { return os.Symlink("run.txt", path) }},
		{"bundle_special_file", roomy, func(path string) error { return syscall.Mkfifo(path, 0o644) }},
		{"bundle_too_large", bundle.Options{MaxBytes: 8, MaxFiles: 10}, plain},
		{"bundle_too_large", bundle.Options{MaxBytes: 100, MaxFiles: 3}, plain},
	} {
		dir := written(t)
		require.NoError(t, c.add(filepath.Join(dir, "z")))
		_, err := bundle.ReadDir(dir, c.opts)
		assert.Equal(t, c.code, fault.Code(err))

		skipped := map[string]string{}
		c.opts.Skip = func(path string, why error) { skipped[path] = fault.Code(why) }
		got, err := bundle.ReadDir(dir, c.opts)
		require.NoError(t, err)
		assert.Equal(t, sample(), got)
		assert.Equal(t, map[string]string{"z": c.code}, skipped)
	}
}

func TestWriteReplacesOnlyWhatDiffers(t *testing.T) {
	dir, outside := written(t), filepath.Join(t.TempDir(), "outside")
	same := filepath.Join(t.TempDir(), "same")
	require.NoError(t, os.Link(filepath.Join(dir, "run.txt"), same))
	require.NoError(t, os.WriteFile(outside, []byte("kept"), 0o644))
	require.NoError(t, os.Remove(filepath.Join(dir, "a b.md")))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "a b.md")))
	require.NoError(t, os.Chmod(filepath.Join(dir, "run/go"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "z"), nil, 0o644))

	require.NoError(t, sample().Write(dir, 0o644))

	got, err := bundle.ReadDir(dir, roomy)
	require.NoError(t, err)
	assert.Equal(t, append(sample(), bundle.File{Path: "z", Content: []byte{}}), got)
	content, err := os.ReadFile(outside)
	require.NoError(t, err)
	assert.Equal(t, "kept", string(content))
	before, err := os.Stat(same)
	require.NoError(t, err)
	after, err := os.Stat(filepath.Join(dir, "run.txt"))
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after))
}

func TestWriteFollowsNoLinkOutOfTheFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "run")))
	assert.Error(t, sample().Write(dir, 0o644))
	assert.NoFileExists(t, filepath.Join(outside, "go"))
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(encoded))
	f.Add([]byte("remit-bundle-v1\n644 0 a\x00644 0 a/../b\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := bundle.Decode(data)
		if err != nil {
			require.Equal(t, "bundle_invalid", fault.Code(err))
			return
		}
		require.Equal(t, data, b.Encode())
		for _, file := range b {
			require.True(t, filepath.IsLocal(file.Path), file.Path)
			_, found := b.Find(file.Path)
			require.True(t, found, file.Path)
		}
	})
}
