package runner_test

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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/dev/natstest"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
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
	seeded, seed := natstest.SeedUser()
	_, otherSeed := natstest.SeedUser()
	operated, credentials := natstest.JWTUser()
	_, otherCredentials := natstest.JWTUser()
	cert, key := selfSigned(t)
	otherCert, otherKey := selfSigned(t)
	for name, c := range map[string]struct {
		config       string
		right, wrong eventlog.ClusterOptions
	}{
		"a seed": {seeded, eventlog.ClusterOptions{Credentials: fileWith(t, seed)}, eventlog.ClusterOptions{Credentials: fileWith(t, otherSeed)}},
		"a JWT":  {operated, eventlog.ClusterOptions{Credentials: fileWith(t, credentials)}, eventlog.ClusterOptions{Credentials: fileWith(t, otherCredentials)}},
		"a certificate": {
			fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true }", cert, key),
			eventlog.ClusterOptions{CA: cert, Cert: cert, Key: key}, eventlog.ClusterOptions{CA: cert, Cert: otherCert, Key: otherKey},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, Play{"work": {Say("Done.")}}, c.config)
			with := func(name string, given eventlog.ClusterOptions) *member {
				m := f.member(name)
				has := m.options.Cluster
				if has.Credentials, has.CA, has.Cert, has.Key = given.Credentials, given.CA, given.Cert, given.Key; given.CA != "" {
					has.URL = strings.Replace(has.URL, "nats://", "tls://", 1)
				}
				return m
			}
			stranger := with("stranger", c.wrong)
			stranger.options.Cluster.Wait = nil
			_, err := app.Open(stranger.options)
			assert.Equal(t, "nats_refused", fault.Code(err), err)

			s := with("s", c.right).serving()
			with("w", c.right).working(host.Duty{})
			assert.Equal(t, "Done.", s.atRest(s.engage(oneStep)).Result)
		})
	}
}
