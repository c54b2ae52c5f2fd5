package mcpclient

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/remit/remit/internal/secret"
)

// maxBannerLines tells a program that is no server, and would print for ever, from one with a long start.
const maxBannerLines = 10_000

// messages reads a server's standard output without its banners and log lines, at which the SDK would give up.
type messages struct {
	io.Closer
	lines *bufio.Reader
	ready []byte
	begun bool // a message has come

	mu     sync.Mutex
	masked io.WriteCloser // into strays
	strays tail
}

func newMessages(output io.ReadCloser, secrets secret.Set) *messages {
	m := &messages{Closer: output, lines: bufio.NewReader(output)}
	m.masked = secrets.Writer(&m.strays)
	return m
}

func (m *messages) Read(p []byte) (int, error) {
	for passed := 0; len(m.ready) == 0; passed++ {
		if !m.begun && passed > maxBannerLines {
			return 0, fmt.Errorf("more than %d lines of invalid output came before any message", maxBannerLines)
		}
		line, err := m.lines.ReadBytes('\n')
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); isMessage(line) {
			m.ready, m.begun = append(append(m.ready, line...), '\n'), true
			break
		} else if len(line) > 0 {
			m.mu.Lock()
			_, _ = fmt.Fprintf(m.masked, "%s\n", line) // a tail does not fail
			m.mu.Unlock()
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, m.ready)
	m.ready = m.ready[n:]
	return n, nil
}

// isMessage also takes a batch, and a message that is broken, for the SDK to say how.
func isMessage(line []byte) bool {
	type envelope struct{ JSONRPC string }
	var one envelope
	var batch []envelope
	return bytes.HasPrefix(line, []byte(`{"jsonrpc"`)) || (json.Unmarshal(line, &one) == nil && one.JSONRPC != "") ||
		(json.Unmarshal(line, &batch) == nil && len(batch) > 0 && batch[0].JSONRPC != "")
}

// passedOver is for an error, once the link is closed, since a program that is no server often says so.
func (m *messages) passedOver() string {
	if m == nil {
		return ""
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _ = m.masked.Close(); len(m.strays) == 0 { // a tail does not fail
		return ""
	}
	return "; besides messages, it printed: " + brief(string(m.strays))
}
