package sandbox

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
)

func TestASetUserIDBubblewrapKeepsTMPDIR(t *testing.T) {
	box, s := variant{kind: Bubblewrap}.open(t, Limits{}), newSite(t)
	// The wrapper does what the C library does to such a program.
	wrapper := s.root + "/bwrap"
	require.NoError(t, writeScript(wrapper, "#!/bin/sh\nunset TMPDIR\nexec "+quote(box.bwrap)+` "$@"`))
	box.bwrap = wrapper
	assert.Equal(t, "/tmp\n", s.succeeds(t, box, `echo "$TMPDIR"`))
}

func TestAnEnclosedProcessThatBubblewrapRefusesIsToldWhy(t *testing.T) {
	box, s := variant{kind: Bubblewrap}.open(t, Limits{}), newSite(t)
	run := func(arguments int) (Exit, error) {
		argv := append([]string{box.shell, "-c", "exit 1"}, slices.Repeat([]string{"a"}, arguments)...)
		return box.RunEnclosed(t.Context(), Process{Argv: argv, Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: &bytes.Buffer{}},
			Enclosure{Home: s.Output, Scratch: s.Scratch})
	}
	exit, err := run(8500)
	require.NoError(t, err, "status 1 is the program's own")
	assert.Equal(t, 1, exit.Status)

	_, err = run(9000)
	assert.Equal(t, "sandbox_failed", fault.Code(err))
	assert.ErrorContains(t, err, "maximum number of arguments")
}

func TestTheRemedyFitsWhyBubblewrapFailed(t *testing.T) {
	const denied = "bwrap: setting up uid map: Permission denied"
	for _, c := range []struct{ said, setting, value, want string }{
		{said: "bwrap: Unknown option --json-status-fd", want: "newer bubblewrap"},
		{said: "bwrap: setuid use of bubblewrap is not supported", want: "set-user-id"},
		{said: "bwrap: Can't mount proc on /newroot/proc: Operation not permitted", want: "/proc is masked"},
		{denied, "user/max_user_namespaces", "0", "user.max_user_namespaces"},
		{denied, "kernel/unprivileged_userns_clone", "0", "kernel.unprivileged_userns_clone"},
		{denied, "kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor profile"},
		{denied, "kernel/apparmor_restrict_unprivileged_userns", "0", "container's profile"},
	} {
		assert.Contains(t, bubblewrapRemedy(errors.New(c.said), fstest.MapFS{c.setting: {Data: []byte(c.value + "\n")}}), c.want)
	}
}

func TestAProbeNeedsNoTemporaryFolder(t *testing.T) {
	t.Setenv("TMPDIR", os.DevNull)
	variant{kind: Bubblewrap}.open(t, Limits{})
	variant{kind: Landlock}.open(t, Limits{})
}
