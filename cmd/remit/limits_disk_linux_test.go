package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
)

func TestJustPastEachLimitOfTheDisk(t *testing.T) {
	doctest.Limits{"Free space, for `remit doctor`": {Try: freeSpaceOf}}.Test(t)
}

func freeSpaceOf(t *testing.T, n int) doctest.Step {
	disk, u := t.TempDir(), player(t)
	err := syscall.Mount("tmpfs", disk, "tmpfs", 0, fmt.Sprint("size=", n-n%os.Getpagesize()))
	if errors.Is(err, syscall.EPERM) {
		t.Skip("only root can mount a small disk")
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	u.home = filepath.Join(disk, "home")
	return u.typing("doctor")
}
