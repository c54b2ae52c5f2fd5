package modeltest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/golang-jwt/jwt/v5"
)

const (
	googleProject  = "modeltest"
	googleLocation = "global"
	invalidGrant   = "invalid_grant"
)

var accountKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("modeltest: %v", err))
	}
	return value
}

// writeAccount writes the file of a service account that gets its tokens at base.
func writeAccount(base string) string {
	file := must(os.CreateTemp("", "modeltest-account-*.json"))
	defer file.Close()
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(accountKey()))})
	must(file.WriteString(toJSON(object{
		"type": "service_account", "project_id": googleProject, "client_email": "account@modeltest.invalid",
		"private_key_id": "1", "private_key": string(key), "token_uri": base + "/token",
	})))
	return file.Name()
}

// fromAccount says whether the account signed a JWT that asks for Google Cloud.
func fromAccount(token string) bool {
	claims := jwt.MapClaims{}
	_, err := jwt.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return &accountKey().PublicKey, nil })
	return err == nil && among(fmt.Sprint(claims["scope"]), "https://www.googleapis.com/auth/cloud-platform")
}

func grantToken(x *exchange) (any, error) {
	form, err := url.ParseQuery(string(x.body))
	if err != nil || form.Get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" || !fromAccount(form.Get("assertion")) {
		return nil, failed(http.StatusBadRequest, invalidGrant, "Invalid JWT Signature.")
	}
	return object{"access_token": Key, "token_type": "Bearer", "expires_in": 3600}, nil
}

func vertexAdmits(x *exchange) error {
	parts := strings.Split(x.http.URL.Path, "/") // its route has them
	switch token, project, location := bearer(x.http), parts[3], parts[5]; {
	case token != Key && !fromAccount(token):
		return failed(http.StatusUnauthorized, "", "Request had invalid authentication credentials. Expected OAuth 2 access token, login cookie or other valid authentication credential.")
	case project != googleProject:
		return failed(http.StatusForbidden, "", "Permission denied on resource project %s.", project)
	case location != googleLocation:
		return x.missing.with("{model}", strings.Join(parts[2:], "/"))
	default:
		return nil
	}
}

// vertexName is the model in the path of a request to Claude.
func vertexName(r *http.Request) string {
	return strings.TrimSuffix(path.Base(r.URL.Path), ":streamRawPredict")
}
