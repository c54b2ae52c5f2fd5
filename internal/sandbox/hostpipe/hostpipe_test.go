package hostpipe

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func open(t *testing.T) (dir string, shut func()) {
	dir = t.TempDir() + "/pipe"
	shut, err := Open(t.Context(), dir, map[string]Service{"upper": func(_ context.Context, s *Stream) {
		text, _ := io.ReadAll(s)
		_, _ = s.Write(bytes.ToUpper(text))
	}})
	require.NoError(t, err)
	t.Cleanup(shut)
	return dir, shut
}

func ask(t *testing.T, dir, service, text string) string {
	s, err := Dial(dir, service)
	if !assert.NoError(t, err) {
		return ""
	}
	defer s.Close()
	_, _ = io.WriteString(s, text)
	_ = s.CloseWrite()
	answer, err := io.ReadAll(s)
	assert.NoError(t, err)
	return string(answer)
}

func TestMoreCallersThanAreServedAtOnce(t *testing.T) {
	dir, _ := open(t)
	var callers sync.WaitGroup
	for i := range 2 * MaxStreams {
		callers.Go(func() { assert.Equal(t, strings.Repeat("A", 600*i), ask(t, dir, "upper", strings.Repeat("a", 600*i))) })
	}
	callers.Wait()
	assert.Empty(t, ask(t, dir, "no such service", "a"))
	left, _ := os.ReadDir(dir)
	assert.Len(t, left, 1)
}

func TestOnlyPipesInTheFolderAreOpened(t *testing.T) {
	dir, _ := open(t)
	folder, err := os.Open(dir)
	require.NoError(t, err)
	defer folder.Close()
	outside := t.TempDir() + "/pipe"
	require.NoError(t, unix.Mkfifo(outside, 0o600))
	require.NoError(t, os.Symlink(outside, dir+"/link"))
	require.NoError(t, os.WriteFile(dir+"/file", nil, 0o600))
	for _, name := range []string{"link", "file"} {
		_, err := openPipe(folder, name, unix.O_RDONLY)
		assert.Error(t, err, name)
	}

	require.NoError(t, ring(dir, strings.Repeat("x", ringBytes)))
	assert.Equal(t, "STILL OPEN", ask(t, dir, "upper", "still open"))
}

func TestShuttingEndsTheStreams(t *testing.T) {
	dir, shut := open(t)
	s, err := Dial(dir, "upper")
	require.NoError(t, err)
	defer s.Close()
	shut()
	_, err = s.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
	_, err = Dial(dir, "upper")
	assert.Error(t, err)
}
