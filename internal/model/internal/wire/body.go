package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
)

// Each request repeats the one before it, and the SDKs are slow to encode. So a
// body is put together from parts that they have encoded once.

// Body is a request, which an SDK takes for one of its own.
type Body struct {
	// Head is an object with every member but "messages".
	Head     Part
	Messages []Part // each an array with at least one
}

// Part is JSON that Make gives, and that depends on nothing but Key and its type.
type Part struct {
	Key  any
	Make func() any
}

// MarshalJSON implements json.Marshaler.
func (b Body) MarshalJSON() ([]byte, error) {
	head, err := b.Head.encode()
	if err != nil {
		return nil, err
	}
	parts, size := make([][]byte, len(b.Messages)), len(head)+len(`,"messages":[]`)
	for i, part := range b.Messages {
		if parts[i], err = part.encode(); err != nil {
			return nil, err
		}
		size += len(parts[i])
	}
	body := append(append(make([]byte, 0, size), head[:len(head)-1]...), `,"messages":[`...)
	for i, part := range parts {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, part[1:len(part)-1]...)
	}
	return append(body, "]}"...), nil
}

func (p Part) encode() ([]byte, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%T", p.Key)
	if json.NewEncoder(digest).Encode(p.Key) != nil { // a schema that is no JSON, which Make replaces
		return marshal(p.Make())
	}
	key := [sha256.Size]byte(digest.Sum(nil))
	if known := encoded.get(key); known != nil {
		return known, nil
	}
	made, err := marshal(p.Make())
	if err == nil {
		encoded.put(key, made)
	}
	return made, err
}

func marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.Clone(bytes.TrimSpace(out.Bytes())), err
}

// generation is how many bytes of parts are used before the parts that were not are forgotten.
const generation = 16 << 20

var encoded memo

type memo struct {
	mu         sync.Mutex
	young, old map[[sha256.Size]byte][]byte
	size       int // of young
}

func (m *memo) get(key [sha256.Size]byte) []byte {
	m.mu.Lock()
	young, old := m.young[key], m.old[key]
	m.mu.Unlock()
	if young != nil {
		return young
	}
	if old != nil {
		m.put(key, old)
	}
	return old
}

func (m *memo) put(key [sha256.Size]byte, part []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.young == nil || m.size > generation {
		m.young, m.old, m.size = map[[sha256.Size]byte][]byte{}, m.young, 0
	}
	m.young[key], m.size = part, m.size+len(key)+len(part)
}
