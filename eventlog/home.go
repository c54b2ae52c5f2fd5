package eventlog

import (
	"crypto/rand"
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
const Format = 2

// home is the folder that holds the log.
type home string

func (h home) path(parts ...string) string {
	return filepath.Join(append([]string{string(h)}, parts...)...)
}

func (h home) store() string        { return h.path("log") }
func (h home) jetStream() string    { return h.path("log", "jetstream") }
func (h home) marks() string        { return h.path("log", "marks") }
func (h home) clusterMarks() string { return h.path("log", "cluster", "marks") }
func (h home) damaged() string      { return h.path("log", "damaged") }
func (h home) leases() string       { return h.path("tmp", "leases") }

// prepare makes the home ready and returns the socket's token. It refuses a
// format that it does not know before it writes anything.
func (h home) prepare(marks string) (token string, err error) {
	if err := h.checkFormat(); err != nil {
		return "", err
	}
	for _, dir := range []string{marks, h.leases(), h.holds(), h.path("keys")} {
		if err := disk.MkdirAll(dir); err != nil {
			return "", unusable(h, err)
		}
	}
	// A sticky folder, such as /tmp, belongs to everyone and is left as it is.
	if info, err := os.Stat(string(h)); err == nil && info.Mode()&fs.ModeSticky == 0 && info.Mode().Perm() != 0o700 {
		if err := os.Chmod(string(h), 0o700); err != nil {
			return "", unusable(h, err)
		}
	}
	secret, err := disk.ReadOrCreate(h.path("keys", "socket.token"), func() []byte { return []byte(rand.Text()) })
	if err != nil {
		return "", unusable(h, err)
	}
	return fmt.Sprintf("%x", secret), nil
}

// format returns 0 for a home that has none, or none that can be read.
func (h home) format() int {
	text, _ := os.ReadFile(h.path("log", "format"))
	n, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(n, 0)
}

func (h home) checkFormat() error {
	if n := h.format(); n > Format {
		return fault.New("format_too_new", "%s says format %d, and this release reads up to %d", h.path("log", "format"), n, Format).
			WithHint("upgrade Remit or, if no later release has used this home, put %d back in that file; nothing in the home was changed", Format)
	}
	return nil
}

// writeFormat shuts earlier releases out, which would not keep the second copy.
func (h home) writeFormat() error {
	if h.format() == Format {
		return nil
	}
	return disk.WriteFile(h.path("log", "format"), fmt.Appendf(nil, "%d\n", Format))
}

func unusable(h home, err error) error {
	return fault.New("home_unusable", "cannot use %s as the home: %w", h, err).
		WithHint("set REMIT_HOME to a folder that you can write")
}
