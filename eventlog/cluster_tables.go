package eventlog

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// deletedHeader marks the message that ends a key's value, so that followers hear of that too.
const deletedHeader = "Remit-Deleted"

// mirror is this process's copy of a cluster's tables.
type mirror struct {
	reading sync.Mutex
	after   uint64

	mu   sync.RWMutex
	rows map[string]map[string]row
}

type row struct {
	value []byte
	seq   uint64
}

func (m *mirror) row(table, key string) row {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.rows[table][key]
}

func (m *mirror) take(msg *message) {
	table, encoded, _ := strings.Cut(strings.TrimPrefix(msg.subject, tablePrefix), ".")
	key, _ := base64.RawURLEncoding.DecodeString(encoded) // what is not Remit's is never asked for
	r := row{seq: msg.seq}
	if msg.header.Get(deletedHeader) == "" {
		r.value = append([]byte{}, msg.data...)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rows == nil {
		m.rows = map[string]map[string]row{}
	}
	if m.rows[table] == nil {
		m.rows[table] = map[string]row{}
	}
	if m.rows[table][string(key)].seq < r.seq {
		m.rows[table][string(key)] = r
	}
}

// objects lists those that the rows keep from erasure.
func (m *mirror) objects() (digests []string) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, rows := range m.rows {
		for _, r := range rows {
			var names struct{ Objects []string }
			_ = json.Unmarshal(r.value, &names) // any other value names none
			digests = append(digests, names.Objects...)
		}
	}
	return digests
}

func (c *Cluster) refresh(ctx context.Context) error {
	m := &c.tables
	m.reading.Lock()
	after := m.after
	m.reading.Unlock()
	err := c.scan(ctx, tableStream, "", after, func(msg *message) error {
		m.take(msg)
		after = msg.seq
		return nil
	})
	m.reading.Lock()
	defer m.reading.Unlock()
	m.after = max(m.after, after)
	return err
}

func (c *Cluster) followTables(ctx context.Context) {
	for ctx.Err() == nil {
		_ = c.log.watch(ctx, changedPrefix+">", nil, 0, func() error { return c.refresh(ctx) }) // the heartbeat tells of an outage
		_ = pause(ctx, time.Second)
	}
}

func (c *Cluster) table(name string) Table { return streamTable{c, name} }

// streamTable has a subject for each key.
type streamTable struct {
	*Cluster
	name string
}

func (t streamTable) Get(key string) ([]byte, error) {
	return bytes.Clone(t.tables.row(t.name, key).value), nil
}

func (t streamTable) Keys() (keys []string, _ error) {
	t.tables.mu.RLock()
	defer t.tables.mu.RUnlock()
	for key, r := range t.tables.rows[t.name] {
		if r.value != nil {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys, nil
}

func (t streamTable) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	subject := tablePrefix + t.name + "." + base64.RawURLEncoding.EncodeToString([]byte(key))
	for conflicts := 0; ; conflicts++ {
		var old row
		if last, err := t.askLeader(ctx, tableStream, query{LastFor: subject}); err != nil {
			return err
		} else if last != nil {
			t.tables.take(last)
			old = t.tables.row(t.name, key)
		}
		value, err := change(bytes.Clone(old.value))
		if err != nil || unchanged(old.value, value) {
			return err
		}
		msg := &nats.Msg{Subject: subject, Data: value, Header: nats.Header{}}
		if value == nil {
			msg.Header.Set(deletedHeader, "true")
		}
		seq, err := t.log.put(ctx, tableStream, msg, old.seq)
		if err == nil {
			t.tables.take(&message{seq: seq, subject: subject, header: msg.Header, data: value})
		}
		if !errors.Is(err, ErrConflict) || conflicts == 100 {
			return err
		}
	}
}
