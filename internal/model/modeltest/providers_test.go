package modeltest_test

import (
	"cmp"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

// The first request in each API, for the model "m" and with a limit of 99 tokens.
const (
	look           = `{"role":"user","content":"look"}`
	firstMessages  = `{"model":"m","max_tokens":99,"stream":true,"messages":[` + look + `]}`
	firstChat      = firstMessages
	firstResponses = `{"model":"m","max_output_tokens":99,"stream":true,"store":false,"input":[` + look + `]}`
	firstOllama    = `{"model":"m","truncate":false,"shift":false,"options":{"num_predict":99},"messages":[` + look + `]}`
	firstVertex    = `{"anthropic_version":"vertex-2023-10-16","max_tokens":99,"stream":true,"messages":[` + look + `]}`
	inVertex       = "/v1/projects/modeltest/locations/global"
)

// door is one way in to one provider.
type door struct{ provider, path, first string }

var (
	compatible   = door{"openai", "/chat/completions", firstChat}
	openAI       = door{"openai-responses", "/responses", firstResponses}
	openAIChat   = door{"openai-responses", "/chat/completions", firstChat}
	azure        = door{"azure", "/openai/v1/responses", firstResponses}
	anthropic    = door{"anthropic", "/v1/messages", firstMessages}
	bedrock      = door{"bedrock", "/anthropic/v1/messages", firstMessages}
	vertexClaude = door{"vertex", inVertex + "/publishers/anthropic/models/m:streamRawPredict", firstVertex}
	vertexGemini = door{"vertex", inVertex + "/endpoints/openapi/chat/completions", strings.Replace(firstChat, `"m"`, `"google/m"`, 1)}
	gemini       = door{"gemini", "/chat/completions", firstChat}
	openRouter   = door{"openrouter", "/chat/completions", firstChat}
	deepSeek     = door{"deepseek", "/chat/completions", firstChat}
	ollama       = door{"ollama", "/api/chat", firstOllama}
)

// edited replaces the first of each pair of texts with the second, once.
func edited(t *testing.T, text string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, text, pairs[i])
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func (d door) of(name string) door {
	rename := strings.NewReplacer(`"m"`, `"`+name+`"`, `/m"`, `/`+name+`"`, "/m:", "/"+name+":")
	return door{d.provider, rename.Replace(d.path), rename.Replace(d.first)}
}

// with adds fields to the first request.
func (d door) with(fields string) door {
	d.first = "{" + fields + "," + d.first[1:]
	return d
}

// then is the first request with more messages.
func (d door) then(messages ...string) string {
	return strings.Replace(d.first, look, strings.Join(append([]string{look}, messages...), ","), 1)
}

func (d door) start(t *testing.T, reply model.Reply, err error) *modeltest.Server {
	server := modeltest.Start(d.provider, func(model.Request) (model.Reply, error) { return reply, err })
	t.Cleanup(server.Close)
	return server
}

var thinker = modeltest.Think(modeltest.Call("grep", `{}`), "hm")

// answer is what a new server says to a valid request, when it thinks and calls.
func (d door) answer(t *testing.T, body string, headers ...string) string {
	t.Helper()
	status, answer := send(t, d.start(t, thinker, nil), http.MethodPost, d.path, body, headers...)
	require.Equal(t, http.StatusOK, status, answer)
	return answer
}

// last is the last value of a field of that name in an answer.
func last(t *testing.T, answer, field string) string {
	t.Helper()
	found := regexp.MustCompile(`"`+field+`":"([^"]+)"`).FindAllStringSubmatch(answer, -1)
	require.NotEmpty(t, found, answer)
	return found[len(found)-1][1]
}

// rule is a request that keeps one, and the edits that break it.
type rule struct {
	name   string
	door   door
	keeps  string // the door's first request, unless it is given
	breaks []string
	status int // 400, unless it is given
	says   string
}

func testRules(t *testing.T, rules []rule) {
	for _, r := range rules {
		t.Run(r.name, func(t *testing.T) {
			server, keeps := r.door.start(t, thinker, nil), cmp.Or(r.keeps, r.door.first)
			status, answer := send(t, server, http.MethodPost, r.door.path, keeps)
			require.Equal(t, http.StatusOK, status, answer)
			path, body, _ := strings.Cut(edited(t, r.door.path+" "+keeps, r.breaks...), " ")
			status, answer = send(t, server, http.MethodPost, path, body)
			assert.Equal(t, cmp.Or(r.status, http.StatusBadRequest), status)
			assert.Contains(t, answer, r.says)
			assert.Equal(t, []string{keeps}, server.Bodies())
			assert.Len(t, server.Rejections(), 1)
		})
	}
}

func to(pairs ...string) []string { return pairs }

func TestEachProviderHasItsOwnWords(t *testing.T) {
	for _, c := range []struct {
		door                   door
		wrongKey, missing, cut string
	}{
		{compatible, "401 .*invalid_api_key", "404 .*model_not_found", `"length"`},
		{openAI, "401 .*invalid_api_key", "404 .*model_not_found", `"reason":"max_output_tokens"`},
		{azure, "401 .*subscription key", "404 .*DeploymentNotFound", "response.incomplete"},
		{anthropic, "401 .*invalid x-api-key", "404 .*model: no-such", `"max_tokens"`},
		{bedrock, "403 .*API Key is valid", "400 .*identifier is invalid", `"max_tokens"`},
		{vertexClaude, `401 \[.*UNAUTHENTICATED`, `404 \[.*Publisher model`, `"max_tokens"`},
		{vertexGemini, `401 \[.*UNAUTHENTICATED`, `404 \[.*Publisher model`, `"length"`},
		{gemini, `400 \[.*API key not valid`, `404 \[.*is not found`, `"length"`},
		{openRouter, `401 .*"code":401`, "400 .*not a valid model ID", `"completion_tokens":99`},
		{deepSeek, "401 .*Authentication Fails", "400 .*supported API model names", `"length"`},
		{ollama, "200", "404 .*model 'no-such-model' not found", `"length","eval_count":99`},
	} {
		t.Run(c.door.provider, func(t *testing.T) {
			says := func(want string, d door, err error, headers ...string) {
				t.Helper()
				status, answer := send(t, d.start(t, modeltest.Say("Done."), err), http.MethodPost, d.path, d.first, headers...)
				assert.Regexp(t, "(?s)^"+want, fmt.Sprint(status, " ", answer))
			}
			says(c.wrongKey, c.door, nil, "Authorization", "Bearer wrong")
			says(c.missing, c.door.of(modeltest.Missing), nil)
			says("200 .*"+c.cut, c.door, modeltest.Needs(100))
			says(`200 .*Done\.`, c.door, modeltest.Needs(99))
		})
	}
}

func TestARefusalNamesItsCategory(t *testing.T) {
	for _, c := range []struct {
		door       door
		text, want string
	}{
		{anthropic, "", `200 .*"category":"cyber","explanation":"No.".*"stop_reason":"refusal"`},
		{openAI, "", `400 .*"code":"cyber_policy","message":"No."`},
		{openAI, "So", `200 .*event: error.*cyber_policy.*event: response.failed`},
		{compatible, "", `200 .*content_filter`},
	} {
		server := c.door.start(t, modeltest.Say(c.text), modeltest.Refusal{Category: "cyber", Explanation: "No."})
		status, answer := send(t, server, http.MethodPost, c.door.path, c.door.first)
		assert.Regexp(t, "(?s)^"+c.want, fmt.Sprint(status, " ", answer))
	}
}

func TestAQuestionAboutAModelIsNotRecorded(t *testing.T) {
	for _, c := range []struct {
		door                door
		request, body, want string
	}{
		{anthropic, "GET /v1/models/claude-haiku-4-5", "", `200 .*"max_input_tokens":200000,"max_tokens":64000`},
		{anthropic, "GET /v1/models/m", "", "404"},
		{compatible, "GET /props", "", "404"},
		{openRouter, "GET /models", "", `200 .*"context_length":1000000,"id":"anthropic/claude-opus-5.5"`},
		{ollama, "POST /api/show", `{"model":"qwen3:8b"}`, `200 .*"thinking".*context_length":40960`},
		{ollama, "POST /api/show", `{"model":"no-such-model"}`, "404"},
	} {
		server := c.door.start(t, thinker, nil)
		method, path, _ := strings.Cut(c.request, " ")
		status, answer := send(t, server, method, path, c.body)
		assert.Regexp(t, "^"+c.want, fmt.Sprint(status, " ", answer), c.request)
		assert.Empty(t, server.Requests())
		assert.Empty(t, server.Rejections())
	}
}

func TestAKnownModelHasAWindow(t *testing.T) {
	for _, c := range []struct {
		door        door
		fits, fills []string
	}{
		{anthropic.of("claude-haiku-4-5"), to("look", strings.Repeat("word", 199000)), to("look", strings.Repeat("word", 200000))},
		{deepSeek.of("deepseek-flash"), to("look", strings.Repeat("word", 700000)), to("99", "300000", "look", strings.Repeat("word", 700000))},
	} {
		c.door.answer(t, edited(t, c.door.first, c.fits...))
		server := c.door.start(t, thinker, nil)
		status, answer := send(t, server, http.MethodPost, c.door.path, edited(t, c.door.first, c.fills...))
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Contains(t, answer, "maximum")
		assert.Len(t, server.Rejections(), 1)
	}
}

func TestCloudsRejectTheWrongPlace(t *testing.T) {
	profile := bedrock.of("us.anthropic.claude-haiku-4-5-20251001-v1:0")
	testRules(t, []rule{
		{name: "no profile", door: profile, breaks: to("us.", ""), says: "inference profile"},
		{name: "another geography", door: profile, breaks: to("us.", "eu."), says: "identifier is invalid"},
		{name: "Anthropic's own name", door: profile, breaks: to("us.anthropic.", ""), says: "identifier is invalid"},
		{name: "the limit of a profile", door: profile, breaks: to("99", "64001"), says: "64001 > 64000"},
		{name: "the limit of a dated model", door: vertexClaude.of("claude-haiku-4-5@20251001"), breaks: to("99", "64001"), says: "64001 > 64000"},
		{name: "another project", door: vertexClaude, breaks: to("modeltest", "other"), status: 403, says: "PERMISSION_DENIED"},
		{name: "another location", door: vertexGemini, breaks: to("global", "us-east5"), status: 404, says: "Publisher model"},
		{name: "no publisher", door: vertexGemini, breaks: to("google/", ""), says: "Malformed publisher model"},
		{name: "a model in the body", door: vertexClaude, breaks: to(`"stream"`, `"model":"m","stream"`), says: "model: Extra inputs"},
		{name: "no version", door: vertexClaude, breaks: to("vertex-2023-10-16", ""), says: "anthropic_version"},
		{name: "Azure without v1", door: azure, breaks: to("/v1", ""), status: 404, says: "no route"},
	})
}

func TestAKeyComesInOneHeader(t *testing.T) {
	for d, header := range map[door]string{anthropic: "X-Api-Key", bedrock: "X-Api-Key", azure: "Api-Key"} {
		d.answer(t, d.first, "Authorization", "", header, modeltest.Key)
	}
	status, answer := send(t, bedrock.start(t, thinker, nil), http.MethodPost, bedrock.path, bedrock.first, "X-Api-Key", modeltest.Key)
	assert.Equal(t, http.StatusUnauthorized, status)
	assert.Contains(t, answer, "must not include both")
}

func TestBedrockChecksASignature(t *testing.T) {
	// AWS's signer for Go gave this for the request below.
	const signed = "AWS4-HMAC-SHA256 Credential=AKIDMODELTEST/20261231/us-east-1/bedrock/aws4_request, " +
		"SignedHeaders=anthropic-version;content-length;host;x-amz-date, Signature=ac18a3d447b6522e5da9814218f6e0bb64ddf37e4759427c983c9504e5af7284"
	server := bedrock.start(t, thinker, nil)
	assert.Subset(t, server.SignedEnv(), []string{"AWS_ACCESS_KEY_ID=AKIDMODELTEST", "AWS_SECRET_ACCESS_KEY=" + modeltest.Key, "AWS_EC2_METADATA_DISABLED=true"})
	assert.NotContains(t, fmt.Sprint(server.SignedEnv()), "BEARER")
	for want, edits := range map[string][]string{
		"200":                   nil,
		"403 .*does not match":  to("look", "book"),
		"403 .*security token":  to("AKID", "AKIA"),
		"403 .*valid region":    to("us-east-1", "eu-west-1"),
		"403 .*correct service": to("/bedrock/", "/bedrock-mantle/"),
		"403 .*is missing":      to(signed, ""),
	} {
		authorization, body, _ := strings.Cut(edited(t, signed+"\n"+edited(t, bedrock.first, "99", "9"), edits...), "\n")
		status, answer := send(t, server, http.MethodPost, bedrock.path, body, "Authorization", authorization, "Host", "bedrock.test", "X-Amz-Date", "20261231T000000Z")
		assert.Regexp(t, "^"+want, fmt.Sprint(status, " ", answer))
	}
}

func TestVertexGivesItsAccountAToken(t *testing.T) {
	server := vertexClaude.start(t, thinker, nil)
	file := strings.TrimPrefix(server.Env()[1], "GOOGLE_APPLICATION_CREDENTIALS=")
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	var account map[string]string
	require.NoError(t, json.Unmarshal(data, &account))
	assert.Equal(t, server.Env()[0]+"/token", "VERTEX_BASE_URL="+account["token_uri"])
	block, _ := pem.Decode([]byte(account["private_key"]))
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	require.NoError(t, err)
	jwt := func(scope string) string {
		encode := base64.RawURLEncoding.EncodeToString
		text := encode([]byte(`{"alg":"RS256"}`)) + "." + encode([]byte(`{"scope":"https://www.googleapis.com/auth/`+scope+`"}`))
		sum := sha256.Sum256([]byte(text))
		signature, err := rsa.SignPKCS1v15(nil, key.(*rsa.PrivateKey), crypto.SHA256, sum[:])
		require.NoError(t, err)
		return text + "." + encode(signature)
	}
	for assertion, want := range map[string]string{jwt("cloud-platform"): modeltest.Key, jwt("drive"): "invalid_grant", "A" + jwt("cloud-platform"): "invalid_grant"} {
		_, answer := send(t, server, http.MethodPost, "/token", "grant_type=urn:ietf:params:oauth:grant-type:jwt-bearer&assertion="+assertion)
		assert.Contains(t, answer, want)
	}
	server.Close()
	assert.NoFileExists(t, file)
}
