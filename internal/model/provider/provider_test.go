package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

// TestMain keeps the clouds' libraries from this machine's credentials, and from any metadata address.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "",
		"AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_ACCESS_KEY_ID": "", "AWS_CONTAINER_CREDENTIALS_FULL_URI": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "",
		"GOOGLE_APPLICATION_CREDENTIALS": os.DevNull, "GCE_METADATA_HOST": "127.0.0.1:1", "AZURE_TOKEN_CREDENTIALS": "AzureCLICredential",
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

// open sets the variables for the rest of the test, since the clouds' libraries read the process's.
func open(t *testing.T, spec string, pairs ...string) (model.Client, model.Request, error) {
	env := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
		t.Setenv(name, value)
	}
	settings, err := model.Parse(spec)
	require.NoError(t, err)
	client, err := Open(settings, func(name string) string { return env[name] })
	return client, model.Request{
		Settings: settings, System: "You review code.", Tools: []model.Tool{{Name: "exec", Description: "Runs."}},
		Messages: []model.Message{{Role: model.RoleUser, Text: "Look."}},
	}, err
}

func ask(t *testing.T, spec string, pairs ...string) (model.Reply, error) {
	client, req, err := open(t, spec, pairs...)
	if err != nil {
		return model.Reply{}, err
	}
	return model.Ask(t.Context(), client, req, func(r model.Retry) error { return fmt.Errorf("it was retried after: %s", r.Message) })
}

func start(t *testing.T, spec string, reply model.Reply, failure error) *modeltest.Server {
	name, _, _ := strings.Cut(spec, "/")
	server := modeltest.Start(name, func(model.Request) (model.Reply, error) { return reply, failure })
	t.Cleanup(server.Close)
	return server
}

func TestEachAddressGetsItsAPI(t *testing.T) {
	const keys = "OPENAI_API_KEY=k ANTHROPIC_API_KEY=k GOOGLE_API_KEY=k DEEPSEEK_API_KEY=k OPENROUTER_API_KEY=k GOOGLE_CLOUD_PROJECT=p "
	for _, c := range [][3]string{
		{"openai/m", "", "responses https://api.openai.com/v1"},
		{"openai/m", "OPENAI_BASE_URL=EU.api.openai.com/v1/chat/completions", "responses https://EU.api.openai.com/v1"},
		{"openai/m", "OPENAI_BASE_URL=https://notapi.openai.com/v1", "chat https://notapi.openai.com/v1"},
		{"openai/m", "OPENAI_BASE_URL=llm.example/openai/v1/chat/completions/", "chat https://llm.example/openai/v1"},
		{"openai-responses/m", "OPENAI_BASE_URL=box:8000/v1/responses", "responses http://box:8000/v1"},
		{"anthropic/m", "", "anthropic https://api.anthropic.com/v1"},
		{"anthropic/m", "ANTHROPIC_BASE_URL=llm.example/v1/", "anthropic https://llm.example/v1"},
		{"anthropic/m", "ANTHROPIC_BASE_URL=http://box/v1/team/anthropic/v1/messages", "anthropic http://box/v1/team/anthropic/v1"},
		{"ollama/m", "", "ollama http://127.0.0.1:11434/api"},
		{"ollama/m", "OLLAMA_HOST=0.0.0.0", "ollama http://127.0.0.1:11434/api"},
		{"ollama/m", "OLLAMA_HOST=gpu.example", "ollama http://gpu.example:11434/api"},
		{"ollama/m", "OLLAMA_HOST=::1", "ollama http://[::1]:11434/api"},
		{"ollama/m", "OLLAMA_HOST=box:9/api", "ollama http://box:9/api"},
		{"ollama/m", "OLLAMA_HOST=https://gpu.example/v1/", "ollama https://gpu.example/api"},
		{"azure/m", "AZURE_OPENAI_ENDPOINT=https://r.example/", "responses https://r.example/openai/v1"},
		{"azure/m", "AZURE_OPENAI_ENDPOINT=https://r.example/openai/responses", "responses https://r.example/openai/v1"},
		{"bedrock/m", "AWS_DEFAULT_REGION=EU-west-1", "anthropic https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic/v1"},
		{"vertex/claude-x", "", "anthropic https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic/models"},
		{"vertex/gemini-x", "GOOGLE_CLOUD_LOCATION=eu", "chat https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu/endpoints/openapi"},
		{"vertex/gemini-x", "CLOUD_ML_REGION=us-east5", "chat https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/endpoints/openapi"},
		{"gemini/m", "", "chat https://generativelanguage.googleapis.com/v1beta/openai"},
		{"openrouter/a/m", "", "chat https://openrouter.ai/api/v1"},
		{"deepseek/m", "", "chat https://api.deepseek.com/v1"},
	} {
		opened, _, err := open(t, c[0], strings.Fields(keys+c[1])...) // which connects to nothing
		require.NoError(t, err, c)
		api := strings.TrimSuffix(fmt.Sprintf("%T", opened.(*client).Client)[1:], ".Client")
		assert.Equal(t, c[2], fmt.Sprint(api, " ", opened.(*client).server.Address()), c)
	}
}

func TestAMissingOrMalformedSettingIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"openai-responses/m", "", "OPENAI_API_KEY is not set"},
		{"gemini/m", "", "GEMINI_API_KEY is not set"},
		{"deepseek/m", "DEEPSEEK_BASE_URL=box", "DEEPSEEK_API_KEY is not set"},
		{"openrouter/m", "OPENROUTER_API_KEY=ab\x01cd", "OPENROUTER_API_KEY holds a line break"},
		{"azure/m", "AZURE_OPENAI_API_KEY=k", "AZURE_OPENAI_ENDPOINT is not set"},
		{"bedrock/m", "", "AWS_REGION is not set"},
		{"bedrock/m", "AWS_REGION=other.example/x", "AWS_REGION is"},
		{"bedrock/m", "AWS_REGION=us-east-1 AWS_PROFILE=nobody", "check AWS_PROFILE"},
		{"vertex/m", "", "GOOGLE_CLOUD_PROJECT is not set"},
		{"vertex/m", "GOOGLE_CLOUD_PROJECT=p GOOGLE_CLOUD_LOCATION=a.b", "GOOGLE_CLOUD_LOCATION is"},
	} {
		t.Run(c[2], func(t *testing.T) {
			_, _, err := open(t, c[0], strings.Fields(c[1])...)
			require.Error(t, err)
			assert.Contains(t, fault.From(err).Text(), c[2])
		})
	}
}

func TestAWrongSettingFailsAtOnceAndIsNamed(t *testing.T) {
	const missing, wrong = modeltest.Missing, "sk-hunter2-wrong"
	const denied, notFound = model.CodeAuthFailed, model.CodeNotFound
	for _, c := range []struct{ spec, change, code, names string }{
		{"anthropic/claude-opus-5-5", "ANTHROPIC_API_KEY=" + wrong, denied, "ANTHROPIC_API_KEY"},
		{"openai-responses/gpt-6-sol", "OPENAI_API_KEY=" + wrong, denied, "OPENAI_API_KEY"},
		{"azure/gpt-6-sol", "AZURE_OPENAI_API_KEY=" + wrong, denied, "AZURE_OPENAI_API_KEY"},
		{"bedrock/us.anthropic.claude-opus-5-5", "AWS_BEARER_TOKEN_BEDROCK=" + wrong, denied, "AWS_BEARER_TOKEN_BEDROCK"},
		{"bedrock/us.anthropic.claude-opus-5-5", "AWS_BEARER_TOKEN_BEDROCK=", denied, "AWS_PROFILE"},
		{"gemini/gemini-3.8-flash", "GEMINI_API_KEY=" + wrong, denied, "GEMINI_API_KEY"},
		{"openrouter/openai/gpt-6.1-sol", "OPENROUTER_API_KEY=" + wrong, denied, "OPENROUTER_API_KEY"},
		{"deepseek/deepseek-v4-pro", "DEEPSEEK_API_KEY=" + wrong, denied, "DEEPSEEK_API_KEY"},
		{"vertex/claude-opus-5-5", "GOOGLE_APPLICATION_CREDENTIALS=/nowhere.json", denied, "GOOGLE_APPLICATION_CREDENTIALS"},
		{"vertex/claude-opus-5-5", "GOOGLE_CLOUD_PROJECT=other", denied, "GOOGLE_CLOUD_PROJECT"},
		{"vertex/gemini-3.8-flash", "GOOGLE_CLOUD_LOCATION=mars-north1", notFound, "GOOGLE_CLOUD_LOCATION"},
		{"bedrock/apac.anthropic.claude-opus-5-5", "", notFound, "AWS_REGION"},
		{"bedrock/anthropic.claude-opus-5-5", "", notFound, "inference profile"},
		{"azure/" + missing, "", notFound, "deployment"},
		{"ollama/" + missing, "", notFound, "ollama pull " + missing},
		{"anthropic/" + missing, "", notFound, "--model"},
		{"openai-responses/" + missing, "", notFound, "--model"},
		{"vertex/claude-" + missing, "", notFound, "--model"},
		{"gemini/" + missing, "", notFound, "--model"},
		{"openrouter/a/" + missing, "", notFound, "--model"},
		{"deepseek/" + missing, "", notFound, "--model"},
		{"openai/gpt-6-sol", "", model.CodeRequestRejected, "--model openai-responses/gpt-6-sol"},
	} {
		t.Run(c.spec+" "+c.change, func(t *testing.T) {
			server := start(t, c.spec, modeltest.Say("Seen."), nil)
			_, err := ask(t, c.spec, append(server.Env(), strings.Fields(c.change)...)...)
			require.Error(t, err)
			assert.Equal(t, c.code, fault.Code(err), err)
			assert.Contains(t, fault.From(err).Hint, c.names)
			assert.NotContains(t, fault.From(err).Text(), "hunter2")
		})
	}
}

func TestBedrockTakesSignedRequests(t *testing.T) {
	const spec = "bedrock/global.anthropic.claude-sonnet-5-5"
	server := start(t, spec, modeltest.Say("Seen."), nil)
	reply, err := ask(t, spec, server.SignedEnv()...)
	require.NoError(t, err)
	assert.Equal(t, "Seen.", reply.Text)

	_, err = ask(t, spec, append(server.SignedEnv(), "AWS_REGION=ap-south-1")...)
	assert.Equal(t, model.CodeAuthFailed, fault.Code(err))
	assert.Contains(t, fault.From(err).Hint, "AWS_REGION")
}

func TestAnthropicAtBedrocksAddressSendsOneCredential(t *testing.T) {
	server := start(t, "bedrock/", modeltest.Say("Seen."), nil)
	address := strings.TrimPrefix(server.Env()[0], "ANTHROPIC_BEDROCK_BASE_URL=")
	_, err := ask(t, "anthropic/us.anthropic.claude-opus-5-5", "ANTHROPIC_BASE_URL="+address+"/anthropic", "ANTHROPIC_API_KEY="+modeltest.Key)
	require.NoError(t, err)
	assert.Empty(t, server.Rejections())
}

func TestAzureTakesALoginInPlaceOfAKey(t *testing.T) {
	bin := t.TempDir()
	az := fmt.Sprintf("#!/bin/sh\necho '{\"accessToken\":%q,\"expires_on\":4102444800,\"expiresOn\":\"2100-01-01 00:00:00.000000\"}'\n", modeltest.Key)
	require.NoError(t, os.WriteFile(filepath.Join(bin, "az"), []byte(az), 0o755))
	server := start(t, "azure/", modeltest.Say("Seen."), nil)
	reply, err := ask(t, "azure/gpt-6-sol", server.Env()[0], "PATH="+bin)
	require.NoError(t, err)
	assert.Equal(t, "Seen.", reply.Text)

	_, err = ask(t, "azure/gpt-6-sol", server.Env()[0], "PATH="+t.TempDir())
	assert.Equal(t, model.CodeAuthFailed, fault.Code(err))
	assert.Contains(t, fault.From(err).Hint, "az login")
}

func TestOnlyTheServersOwnCredentialsAreSent(t *testing.T) {
	var got []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got = append(got, fmt.Sprint(r.URL.String(), r.Header["Authorization"], r.Header["X-Api-Key"]))
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	for _, c := range [][3]string{
		{"ollama/m", "OLLAMA_HOST=URL OPENAI_API_KEY=k", "/api/chat[] []"},
		{"ollama/m", "OLLAMA_HOST=" + strings.Replace(server.URL, "//", "//ann:pw%201@", 1), "/api/chat[Basic YW5uOnB3IDE=] []"},
		{"openai/m", "OPENAI_BASE_URL=URL/open", "/open/chat/completions[] []"},
		{"openai/m", "OPENAI_BASE_URL=URL/a?version=3 OPENAI_API_KEY='k'", "/a/chat/completions?version=3[Bearer k] []"},
		{"anthropic/m", "ANTHROPIC_BASE_URL=URL ANTHROPIC_API_KEY=k", "/v1/messages[] [k], /v1/messages[Bearer k] []"},
	} {
		got = nil
		_, err := ask(t, c[0], strings.Fields(strings.Replace(c[1], "=URL", "="+server.URL, 1))...)
		assert.Equal(t, model.CodeAuthFailed, fault.Code(err))
		assert.Equal(t, c[2], strings.Join(got, ", "))
	}
}

func TestARefusalWithACategoryIsAskedOnce(t *testing.T) {
	for _, spec := range []string{"anthropic/claude-opus-5-5", "openai-responses/gpt-6-sol"} {
		for _, begun := range []string{"", "Let me"} {
			server := start(t, spec, modeltest.Say(begun), modeltest.Refusal{Category: "cyber", Explanation: "Apply at https://trust.example/cyber."})
			_, err := ask(t, spec, server.Env()...)
			assert.Equal(t, model.CodeRefused, fault.Code(err), err)
			assert.Regexp(t, `policy "cyber.*Apply at https://trust.example/cyber`, err)
			assert.Len(t, server.Requests(), 1)
		}
	}
}

func TestClaudeIsCachedThroughOpenRouter(t *testing.T) {
	for spec, marks := range map[string]int{"openrouter/anthropic/claude-opus-5.5": 2, "openrouter/openai/gpt-6.1-sol": 0} {
		server := start(t, spec, modeltest.Say("Seen."), nil)
		_, err := ask(t, spec, server.Env()...)
		require.NoError(t, err)
		assert.Equal(t, marks, strings.Count(server.Bodies()[0], `"cache_control":{"type":"ephemeral"}`), spec)
	}
}
