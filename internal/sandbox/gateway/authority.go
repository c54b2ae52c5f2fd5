package gateway

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"time"
)

// authority makes the certificates that the sandbox sees.
type authority struct {
	cert         *x509.Certificate
	key, leafKey *ecdsa.PrivateKey
}

func template(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name, Organization: []string{"Remit's gateway, not the target"}},
		NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(1, 0, 0), KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
	}
}

func newAuthority() (a *authority, err error) {
	a = &authority{}
	for _, key := range []**ecdsa.PrivateKey{&a.key, &a.leafKey} {
		if *key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, err
		}
	}
	cert := template("Remit " + rand.Text()[:8])
	cert.IsCA, cert.KeyUsage = true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, cert, cert, a.key.Public(), a.key)
	if err == nil {
		a.cert, err = x509.ParseCertificate(der)
	}
	return a, err
}

// issue signs only for a target that has verified. Any other gets one that signs itself.
func (a *authority) issue(host string, verified bool) (tls.Certificate, error) {
	leaf := template(fmt.Sprintf("%.64s", host))
	leaf.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if ip := net.ParseIP(host); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	} else {
		leaf.DNSNames = []string{host}
	}
	parent, key := a.cert, a.key
	if !verified {
		parent, key = leaf, a.leafKey
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, parent, a.leafKey.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}, err
}
