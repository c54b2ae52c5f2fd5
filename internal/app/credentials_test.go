package app

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/fault"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fileWith(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// operated returns the settings of a NATS server that trusts an operator, and how to make the credentials of a user of its account.
func operated() (config string, credentials func(issuer nkeys.KeyPair) []byte, account nkeys.KeyPair) {
	operator, system, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	claims := jwt.NewAccountClaims(must(account.PublicKey()))
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	config = fmt.Sprintf("operator: %q\nsystem_account: %q\nresolver: MEMORY\nresolver_preload: {%[2]q: %q, %q: %q}",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		must(system.PublicKey()), must(jwt.NewAccountClaims(must(system.PublicKey())).Encode(operator)),
		claims.Subject, must(claims.Encode(operator)))
	return config, func(issuer nkeys.KeyPair) []byte {
		user := must(nkeys.CreateUser())
		return must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(issuer)), must(user.Seed())))
	}, account
}

// selfSigned writes a certificate that is its own authority, and is good for a client and for 127.0.0.1.
func selfSigned(t *testing.T) (cert, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	return fileWith(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))})),
		fileWith(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))
}

func TestClusterTakesEachKindOfCredentials(t *testing.T) {
	t.Parallel()
	user := must(nkeys.CreateUser())
	operator, credentials, account := operated()
	cert, key := selfSigned(t)
	otherCert, otherKey := selfSigned(t)
	for name, c := range map[string]struct {
		config       string
		right, wrong Cluster
	}{
		"a seed": {
			fmt.Sprintf("authorization { users: [{nkey: %q}] }", must(user.PublicKey())),
			Cluster{Credentials: fileWith(t, must(user.Seed()))}, Cluster{Credentials: fileWith(t, must(must(nkeys.CreateUser()).Seed()))},
		},
		"a JWT": {operator, Cluster{Credentials: fileWith(t, credentials(account))}, Cluster{Credentials: fileWith(t, credentials(must(nkeys.CreateAccount())))}},
		"a certificate": {
			fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true }", cert, key),
			Cluster{CA: cert, Cert: cert, Key: key}, Cluster{CA: cert, Cert: otherCert, Key: otherKey},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, Play{"work": {Say("Done.")}}, c.config)
			with := func(name string, given Cluster) *member {
				m := f.member(name)
				has := m.options.Cluster
				if has.Credentials, has.CA, has.Cert, has.Key = given.Credentials, given.CA, given.Cert, given.Key; given.CA != "" {
					has.URL = strings.Replace(has.URL, "nats://", "tls://", 1)
				}
				return m
			}
			stranger := with("stranger", c.wrong)
			stranger.options.Cluster.Wait = nil
			_, err := Open(stranger.options)
			assert.Equal(t, "nats_refused", fault.Code(err), err)

			s := with("s", c.right).serving()
			with("w", c.right).working(Settings{})
			assert.Equal(t, "Done.", s.atRest(s.engage(oneStep)).Result)
		})
	}
}
