package smoke

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A server is a model server on loopback, with a log of what it was asked.
type server struct {
	logFile string
	stop    func()

	began   string                                // what it logs when it starts on a prompt
	cut     *regexp.Regexp                        // what it logs when it drops part of one
	prompts func(t *testing.T, log string) []seen // reads the log
}

// seen is a prompt as the server gave it to the model.
type seen struct {
	text   string
	tokens int
}

func freeAddress(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return l.Addr().String()
}

// start runs cmd until the test ends or stop is called, and waits for url to answer.
func (s *server) start(t *testing.T, cmd *exec.Cmd, url string) {
	t.Helper()
	s.logFile = filepath.Join(t.ArtifactDir(), filepath.Base(cmd.Path)+".log")
	log, err := os.Create(s.logFile)
	require.NoError(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	ended := background(t, cmd)
	s.stop = sync.OnceFunc(func() {
		// Ollama stops its runner at an interrupt, but not if it is killed.
		_ = cmd.Process.Signal(os.Interrupt)
		<-ended
	})
	t.Cleanup(s.stop)
	up := waitFor(ended, func() bool {
		resp, err := http.Get(url)
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
	require.True(t, up, "%s ended:\n%s", cmd.Path, s.log(t))
}

func (s *server) log(t *testing.T) string {
	t.Helper()
	return read(t, s.logFile)
}

// background starts cmd, and returns a channel that closes when it has ended.
func background(t *testing.T, cmd *exec.Cmd) <-chan struct{} {
	t.Helper()
	require.NoError(t, cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	return ended
}

// waitFor reports whether ready came true before a process ended.
func waitFor(ended <-chan struct{}, ready func() bool) bool {
	for !ready() {
		select {
		case <-ended:
			return false
		case <-time.After(50 * time.Millisecond):
		}
	}
	return true
}
