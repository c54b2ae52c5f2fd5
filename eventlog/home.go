package eventlog

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

// Format is the version of the stored format that this release writes.
const Format = 1

// home is the folder that holds the log.
type home string

func (h home) path(parts ...string) string {
	return filepath.Join(append([]string{string(h)}, parts...)...)
}

func (h home) store() string        { return h.path("log") }
func (h home) marks() string        { return h.path("log", "marks") }
func (h home) clusterMarks() string { return h.path("log", "cluster", "marks") }
func (h home) damaged() string      { return h.path("log", "damaged") }
func (h home) leases() string       { return h.path("tmp", "leases") }

// prepare makes the home ready and returns the socket's token. It refuses a
// format that it does not know before it writes anything.
func (h home) prepare(marks string) (token string, err error) {
	format := h.path("log", "format")
	if err := checkFormat(format); err != nil {
		return "", err
	}
	for _, dir := range []string{marks, h.leases(), h.holds(), h.path("keys")} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", unusable(h, err)
		}
	}
	// A sticky folder, such as /tmp, belongs to everyone and is left as it is.
	if info, err := os.Stat(string(h)); err == nil && info.Mode()&fs.ModeSticky == 0 && info.Mode().Perm() != 0o700 {
		if err := os.Chmod(string(h), 0o700); err != nil {
			return "", unusable(h, err)
		}
	}
	if _, err := disk.ReadOrCreate(format, func() []byte { return fmt.Appendf(nil, "%d\n", Format) }); err != nil {
		return "", unusable(h, err)
	}
	secret, err := disk.ReadOrCreate(h.path("keys", "socket.token"), func() []byte { return []byte(rand.Text()) })
	if err != nil {
		return "", unusable(h, err)
	}
	return fmt.Sprintf("%x", secret), nil
}

func checkFormat(path string) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return unusable(home(filepath.Dir(filepath.Dir(path))), err)
	}
	switch n, err := strconv.Atoi(strings.TrimSpace(string(text))); {
	case err != nil || n < 1:
		return fault.New(ErrCorrupt.Code, "%s does not hold a format version", path).
			WithHint("if this release wrote the home, put %d back in that file", Format)
	case n > Format:
		return fault.New("format_too_new", "%s says format %d, and this release reads up to %d", path, n, Format).
			WithHint("upgrade Remit; nothing in the home was changed")
	}
	return nil
}

func unusable(h home, err error) error {
	return fault.New("home_unusable", "cannot use %s as the home: %w", h, err).
		WithHint("set REMIT_HOME to a folder that you can write")
}
