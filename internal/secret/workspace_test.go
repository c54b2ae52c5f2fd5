package secret

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These are made up, and are joined here so that no scanner takes this file for a leak.
var (
	strong  = "Vb8qLm2" + "Zr5xTk"
	token   = "ghp_" + "R7mK2xV9qL4tZ8bN3cW6yH1dF5gJ0sPaE2uQ"
	keyBody = strings.Repeat("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n", 3)
	pem     = "-----BEGIN " + "PRIVATE KEY-----\n" + keyBody + "-----END PRIVATE KEY-----\n"
)

func masking(t *testing.T, anyShape bool, files ...string) Set {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, files[i])), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600))
	}
	return InWorkspace(dir).Masking(Set{}, anyShape)
}

func TestTheValuesOfCredentialFilesAreMasked(t *testing.T) {
	for name, content := range map[string]string{
		".env":                    "\uFEFFexport DB_PASSWORD=" + strong + " # live\r\n",
		"api/.env.production":     `STRIPE_SECRET="` + strong + `"`,
		"deploy/prod.env":         "DATABASE_URL=postgres://shop:" + strong + "@db/shop",
		".git/config":             "url = https://ci:" + strong + "@git.example/a.git",
		".git/modules/lib/config": "extraheader = AUTHORIZATION: bearer " + strong,
		".npmrc":                  "//registry.example/:_authToken=" + strong,
		".netrc":                  "machine a.example login me password " + strong,
		".pgpass":                 "db:5432:shop:me:" + strong,
		".aws/credentials":        "aws_secret_access_key = " + strong,
		"config/secrets.yml":      "production:\n  secret_key_base: " + strong,
		"credentials.json":        `{"client_id": "x", "client_secret": "` + strong + `", "n": 1}`,
		"prod.tfvars":             `db_password = "` + strong + `"`,
	} {
		assert.Regexp(t, `^it is \[secret:[a-z_]+:13\]\.$`, masking(t, true, name, content).Mask("it is "+strong+"."), name)
	}
}

func TestWhatIsNoSecretStaysReadable(t *testing.T) {
	const env = "DB_PASSWORD=changeme\nADMIN_PASS=admin123\nSECRET_KEY=your-secret-key-here\nAPI_KEY=${VAULT_KEY}\nTOKEN=<token>\nPG_PASSWORD=postgres\nJWT_SECRET=supersecret\n" +
		"DB_USER=shop_owner_7\nKEY_FILE=/run/secrets/key2\nTOKEN_URL=https://a.example/oauth2\nPUBLIC_KEY=Vb8qLm2Zr5xTk\nAUTH_MODE=oauth2-proxy\n"
	code := "commit 9fceb02d0ae598e95dc970b74767f19372d61af8\nid := \"3f2a9c1b-04de-4f6a-8b7c-5d1e2f3a4b5c\"\nkey = sha256Hash4Bytes(data)\n" +
		"ok := s.ReadUint16LengthPrefixed(&out)\nMIIB+EAAAQk7Zr2mXw9LpT4vB8nC3dF6hJ\n" +
		"AKIA" + "IOSFODNN7EXAMPLE\nif line == \"-----BEGIN RSA " + "PRIVATE KEY-----\" { parsePKCS1PrivateKeyFromTheFollowingLines() }\n" + strong
	s := masking(t, true, ".env", env, ".env.example", "PASSWORD="+strong, "app.py", "password = '"+strong+"'")
	assert.Equal(t, env+code, s.Mask(env+code))
}

func TestAKnownShapeIsMaskedWhereverAStreamIsCut(t *testing.T) {
	s := masking(t, true)
	named := "MAILGUN_KEY = 'key-" + "3f9a1c7e5b2d8f4a6c0e9b7d1a5c3e8f'"
	for _, before := range []int{0, chunkBytes + maxShape - 30, chunkBytes + maxShape - 8, 2*chunkBytes - 20} {
		filler := strings.Repeat("x\n", before/2)
		var out bytes.Buffer
		w := s.Writer(&out)
		_, err := io.Copy(w, iotest.HalfReader(strings.NewReader(filler+named+"\n<t>"+token+"</t>\n"+pem+filler+filler)))
		require.NoError(t, err)
		require.NoError(t, w.Close())
		assert.Equal(t, "MAILGUN_KEY = '[secret:mailgun-private-api-token:36]'\n<t>[secret:github-pat:40]</t>\n"+
			strings.Replace(pem, keyBody, strings.Repeat("[secret:private-key:64]\n", 3), 1), strings.ReplaceAll(out.String(), "x\n", ""))
	}
}

func TestWithAScopeOnlyTheWorkspacesShapesAreMasked(t *testing.T) {
	other := strings.Replace(token, "R7", "W3", 1)
	assert.Equal(t, "[secret:github-pat:40] "+other, masking(t, false, "src/a.py", "t = '"+token+"'").Mask(token+" "+other))
}

func TestAnEditKeepsEachValueInItsPlace(t *testing.T) {
	other := strings.Replace(token, "R7", "W3", 1)
	seen := masking(t, true).View("a=" + token + "\nb=" + other + "\n")
	require.Equal(t, "a=[secret:github-pat:40]\nb=[secret:github-pat:40]\n", seen.Text)
	edited, err := seen.Edit(0, len(seen.Text), strings.ReplaceAll(seen.Text, "=", ": "), true)
	require.NoError(t, err)
	assert.Equal(t, "a: "+token+"\nb: "+other+"\n", edited)
	edited, err = seen.Edit(25, 26, "c", true)
	require.NoError(t, err)
	assert.Equal(t, "a="+token+"\nc="+other+"\n", edited)
	_, err = seen.Edit(0, len(seen.Text), "b=[secret:github-pat:40]\n", true)
	assert.ErrorContains(t, err, "several values")
}

func TestWhatATargetIssuesIsFound(t *testing.T) {
	for _, text := range []string{
		"Set-Cookie: sid=" + strong + "; Path=/", `{"accessToken":"` + strong + `"}`, `{\"token\": \"` + strong + `\"}`, "Location: /cb#id_token=" + strong + "&x",
		"> Authorization: Bearer " + strong, "X-Auth-Token: " + strong, "#HttpOnly_a.example\tFALSE\t/\tFALSE\t0\tsid\t" + strong,
	} {
		assert.Equal(t, []string{strong}, Issued(text), text)
	}
	assert.Empty(t, Issued("Set-Cookie: lang=en-GB; sid=deleted\nconst token = getTokenFromStorage()\nsession: expired"))
}

func BenchmarkMaskWorkspace(b *testing.B) {
	text, err := os.ReadFile("shapes.go")
	require.NoError(b, err)
	text = bytes.Repeat(text, 200)
	s := InWorkspace(b.TempDir()).Masking(Set{}.Hiding("KEY", strong), true)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = io.Copy(io.Discard, s.Reader(bytes.NewReader(text)))
	}
}

func TestIssued(t *testing.T) {
	const v = "k3J9x0Qp7Lm2Zr8w"
	for _, text := range []string{
		"Set-Cookie: a=" + v + "; Path=/", "shop.example\tFALSE\t/\tTRUE\t0\tid\t" + v, "BEARER " + v, "é Authorization: Basic " + v,
		`{"access_token": "` + v + `"}`, "İİİ PHPSESSID=" + v, "?sid=" + v, "token token=short api_key=" + v, "x\n\nauth=" + v,
	} {
		assert.Equal(t, []string{v}, Issued(text), text)
	}
	for _, text := range []string{"", "token", "inside=" + v, "forbearer " + v, "token = document.cookieJar"} {
		assert.Empty(t, Issued(text), text)
	}
}

func TestAValueIsMaskedWhereAPageSpellsItWithEntities(t *testing.T) {
	s, err := New(map[string]string{"KEY": `a<b&"Zq7/Value`})
	require.NoError(t, err)
	assert.Equal(t, "<td>[secret:KEY]</td>", s.Mask("<td>a&lt;b&amp;&#34;Zq7&#x2F;Value</td>"))
}
