// Package relay carries a request's secrets from the server that holds them to
// another node of its cluster, by plain request and reply, so they never enter JetStream.
//
// Each node names a public key in its lease. The holder encrypts to that key (HPKE
// with X25519, HKDF-SHA256 and ChaCha20-Poly1305), and only for a live server, or
// for the worker that the log shows to have claimed a session of the run.
package relay

import (
	"context"
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/json"
	"errors"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/secret"
)

// maxBytes leaves room for the encryption in the 1 MiB that any NATS server accepts.
const maxBytes = 960 << 10

// Key is a node's own, and lasts as long as its process.
type Key struct{ private hpke.PrivateKey }

func kem() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

// NewKey makes a key.
func NewKey() Key {
	private, _ := kem().GenerateKey() // the system's randomness cannot fail
	return Key{private}
}

// Public is what the node puts in its lease.
func (k Key) Public() []byte { return k.private.PublicKey().Bytes() }

type question struct {
	Node    string `json:"node"`
	Session string `json:"session,omitempty"` // that a worker has claimed
}

func service(run string) string { return "secrets." + run }

// purpose binds a reply to the question that it answers.
func purpose(run string, q question) []byte {
	return event.Marshal([]string{"remit-secrets-v1", run, q.Node, q.Session})
}

// Hold answers for a run's secrets until ctx ends. One that may not have them gets an empty reply.
func Hold(ctx context.Context, log *eventlog.Log, run string, secrets secret.Set) error {
	return log.Answer(ctx, service(run), func(encoded []byte) []byte {
		var q question
		if json.Unmarshal(encoded, &q) != nil {
			return nil
		}
		node, err := log.Cluster.Find(ctx, q.Node)
		if err != nil || node == nil || (node.Role != eventlog.Server && !owns(ctx, log, run, q)) {
			return nil
		}
		recipient, err := kem().NewPublicKey(node.Recipient)
		if err != nil {
			return nil
		}
		sealed, _ := hpke.Seal(recipient, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), purpose(run, q), pack(secrets)) // nil if it fails
		return sealed
	})
}

func owns(ctx context.Context, log *eventlog.Log, run string, q question) bool {
	if !event.IsID(q.Session) {
		return false
	}
	events, err := log.Session(run, q.Session).Read(ctx)
	if err != nil || len(events) == 0 {
		return false
	}
	data, _ := events[len(events)-1].Decode(log.Fetch(ctx)) // what cannot be read is no claim
	claim, _ := data.(event.SessionClaimed)
	return claim.Owner == q.Node
}

// Fetch asks for a run's secrets: as a worker, just after its claim of session, or as a server, with none.
func (k Key) Fetch(ctx context.Context, log *eventlog.Log, t *eventlog.Tenure, run, session string) (secret.Set, error) {
	q := question{Node: t.ID(), Session: session}
	sealed, err := log.Cluster.AskOnce(ctx, service(run), event.Marshal(q))
	if err != nil && !errors.Is(err, eventlog.ErrUnanswered) {
		return secret.Set{}, err
	}
	plain, err := hpke.Open(k.private, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), purpose(run, q), sealed)
	if err != nil {
		return secret.Set{}, fault.New("secret_required", "no server gives this node the secrets of run %.8s", run)
	}
	return unpack(plain)
}

// pack parts the secrets with NUL, which none can hold.
func pack(secrets secret.Set) []byte {
	return []byte(strings.Join(secrets.Environ(secrets.Names()), "\x00"))
}

func unpack(plain []byte) (secret.Set, error) {
	values := map[string]string{}
	for pair := range strings.SplitSeq(string(plain), "\x00") {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return secret.New(values)
}

// Check refuses secrets that one reply could not carry.
func Check(secrets secret.Set) error {
	if size := len(pack(secrets)); size > maxBytes {
		return fault.New("secret_invalid", "the secrets have %d bytes together with their names, and a cluster carries up to %d", size, maxBytes).WithHint("pass fewer")
	}
	return nil
}
