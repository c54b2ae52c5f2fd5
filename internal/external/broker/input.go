package broker

import (
	"fmt"
	"io"
	"sync"

	"github.com/remit/remit/internal/secret"
)

const maxRecordedInput = 64 << 10

// keptInput passes a call's input on as it comes, since a caller may never end
// it, and keeps the masked start for the record.
type keptInput struct {
	in io.Reader

	mu     sync.Mutex
	masker io.WriteCloser
	start  head
}

func keep(in io.Reader, masks secret.Set) *keptInput {
	k := &keptInput{in: in}
	k.masker = masks.Writer(&k.start)
	return k
}

func (k *keptInput) Read(p []byte) (int, error) {
	n, err := k.in.Read(p)
	k.mu.Lock()
	defer k.mu.Unlock()
	_, _ = k.masker.Write(p[:n]) // a head does not fail
	return n, err
}

func (k *keptInput) text() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	_ = k.masker.Close()
	if k.start.left > 0 {
		return fmt.Sprintf("%s\n[cut: %d more bytes]", k.start.kept, k.start.left)
	}
	return string(k.start.kept)
}

type head struct {
	kept []byte
	left int
}

func (h *head) Write(p []byte) (int, error) {
	n := min(len(p), maxRecordedInput-len(h.kept))
	h.kept, h.left = append(h.kept, p[:n]...), h.left+len(p)-n
	return len(p), nil
}
