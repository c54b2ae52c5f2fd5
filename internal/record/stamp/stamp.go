// Package stamp gets and checks the time stamps of RFC 3161.
package stamp

import (
	"bytes"
	"context"
	"crypto"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/digitorus/pkcs7"
	"github.com/digitorus/timestamp"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
)

// Token is one that has been checked.
type Token struct {
	Time   time.Time
	Signer *x509.Certificate
	others []*x509.Certificate
}

// Check fails unless a token is for that SHA-256, in hex, and is signed by a certificate that it holds and that is for time stamps.
func Check(token []byte, digest string) (t Token, err error) {
	defer func() {
		if recover() != nil { // the token is a stranger's
			err = errors.New("it cannot be read")
		}
	}()
	stamp, err := timestamp.Parse(token)
	if err != nil {
		return t, err
	}
	signed, err := pkcs7.Parse(token)
	if err != nil {
		return t, err
	}
	switch t = (Token{stamp.Time, signed.GetOnlySigner(), stamp.Certificates}); {
	case t.Signer == nil || !slices.Contains(t.Signer.ExtKeyUsage, x509.ExtKeyUsageTimeStamping):
		return t, errors.New("it lacks its signer's certificate for time stamps")
	case stamp.HashAlgorithm != crypto.SHA256 || hex.EncodeToString(stamp.HashedMessage) != digest:
		return t, errors.New("it is for something else")
	}
	return t, nil
}

// Under fails unless the signer was, at the stamp's time, one of the certificates in a PEM file, or under one.
func (t Token) Under(file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return fault.New("file_not_found", "the authority's certificate cannot be read: %w", err)
	}
	text, _ := textfile.Decode(content)
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: t.Time, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping}}
	if !options.Roots.AppendCertsFromPEM([]byte(text)) {
		return fault.New("stamp_untrusted", "%s has no certificate in PEM", file).WithHint("convert it with: openssl x509 -inform der -in FILE")
	}
	for _, other := range t.others {
		options.Intermediates.AddCert(other)
	}
	if _, err := t.Signer.Verify(options); err != nil {
		return fault.New("stamp_untrusted", "the stamp is by %s, which is not under %s: %w", t.Signer.Subject, file, err)
	}
	return nil
}

const maxReply = 128 << 10

// Get asks an authority for a token. It is sent the digest, and nothing else.
func Get(ctx context.Context, authority, digest string) ([]byte, error) {
	sum, err := hex.DecodeString(digest)
	if err != nil {
		return nil, err
	}
	query, err := (&timestamp.Request{HashAlgorithm: crypto.SHA256, HashedMessage: sum, Certificates: true}).Marshal()
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, authority, bytes.NewReader(query))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/timestamp-query")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if err != nil || resp.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("it answered %s", resp.Status), err)
	}
	stamp, err := timestamp.ParseResponse(reply)
	if err != nil {
		return nil, fmt.Errorf("its answer is no stamp: %.200s", err.Error())
	}
	return stamp.RawToken, nil
}
