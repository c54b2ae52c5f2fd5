// Package signer owns a home's Ed25519 key, which signs seals and exports.
package signer

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

// File is where a home keeps its key, as PKCS #8 in PEM.
const File = "keys/signing.pem"

// Key is a private key.
type Key struct{ private ed25519.PrivateKey }

// Load returns the home's key, which it makes on first use.
func Load(home string) (Key, error) {
	path := filepath.Join(home, File)
	content, err := disk.ReadOrCreate(path, func() []byte {
		_ = Forget(home) // a fingerprint that stays is reported below
		return generate()
	})
	if err != nil {
		return Key{}, err
	}
	if k, ok := parse(content); ok {
		return k, k.check(home)
	}
	return Key{}, fault.New("key_invalid", "%s is not an Ed25519 private key", path).
		WithHint("put it back from a backup, or move it away to have a new key made, with a new fingerprint")
}

func parse(content []byte) (k Key, ok bool) {
	if block, _ := pem.Decode(content); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // judged by its type
		k.private, ok = parsed.(ed25519.PrivateKey)
	}
	return k, ok
}

// Was reports whether content is the key that the home has had.
func Was(home string, content []byte) bool {
	known, _ := os.ReadFile(filepath.Join(home, fingerprintFile)) // with none, it is not known to be
	k, ok := parse(content)
	return ok && strings.TrimSpace(string(known)) == k.Fingerprint()
}

// fingerprintFile is beside the key, since any 32 bytes are a key, and a changed one would just be another identity.
const fingerprintFile = "keys/signing.fingerprint"

func (k Key) check(home string) error {
	path := filepath.Join(home, fingerprintFile)
	known, err := disk.ReadOrCreate(path, func() []byte { return []byte(k.Fingerprint() + "\n") })
	if err == nil && strings.TrimSpace(string(known)) != k.Fingerprint() {
		return fault.New("key_invalid", "%s has changed: its fingerprint is %s, and was %.64s", filepath.Join(home, File), k.Fingerprint(), known).
			WithHint("put it back from a backup or, if you have replaced it on purpose, delete %s", path)
	}
	return err
}

// Forget lets the home take another key for its own.
func Forget(home string) error { return disk.Remove(filepath.Join(home, fingerprintFile)) }

func generate() []byte {
	_, private, _ := ed25519.GenerateKey(nil)      // the system's randomness cannot fail
	der, _ := x509.MarshalPKCS8PrivateKey(private) // nor can a key of a type that it knows
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

// Public is the public key in hex.
func (k Key) Public() string { return hex.EncodeToString(k.private[ed25519.SeedSize:]) }

// Fingerprint identifies the key.
func (k Key) Fingerprint() string { return Fingerprint(k.Public()) }

// Sign returns the signature of message in hex.
func (k Key) Sign(message []byte) string { return hex.EncodeToString(ed25519.Sign(k.private, message)) }

// Fingerprint is the SHA-256 of the 32 bytes of a public key, in hex.
func Fingerprint(public string) string {
	raw, _ := hex.DecodeString(public) // a key that is not hex verifies nothing
	return event.Digest(raw)
}

// Verify reports whether signature is that of message under the public key.
func Verify(public string, message []byte, signature string) bool {
	key, _ := hex.DecodeString(public)
	sig, _ := hex.DecodeString(signature)
	// Only one spelling is accepted, so that no changed byte goes unreported.
	return len(key) == ed25519.PublicKeySize && hex.EncodeToString(key) == public &&
		hex.EncodeToString(sig) == signature && ed25519.Verify(key, message, sig)
}
