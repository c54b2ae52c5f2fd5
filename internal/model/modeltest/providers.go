package modeltest

import (
	"cmp"
	"net/http"
	"os"
	"strings"
)

// provider is how one differs from the others that speak its APIs.
type provider struct {
	env     []string
	routes  map[string]api
	lookups map[string]lookup
	admits  func(*exchange) error // checks the credential
	failure func(*exchange, *problem) any
	missing problem // for a model that it lacks, named {model}

	compatible   bool // other makers' servers are reached as this one
	blocks       bool // a refusal is an error
	sharesWindow bool // the output limit counts against the window
}

// lookup answers a question that is not for a model.
type lookup func(*exchange) (any, error)

var (
	openAIEnv     = []string{"OPENAI_BASE_URL={url}/v1", "OPENAI_API_KEY={key}"}
	openAIAdmits  = keyIn(problem{status: 401, code: "invalid_api_key", message: "Incorrect API key provided: {key}."})
	openAIMissing = problem{status: 404, code: "model_not_found", message: "The model `{model}` does not exist or you do not have access to it."}
)

var providers = map[string]provider{
	"openai": {
		env:    openAIEnv,
		routes: map[string]api{"POST /v1/chat/completions": chatAPI{}},
		admits: openAIAdmits, failure: openAIFailure, missing: openAIMissing, compatible: true,
	},
	"openai-responses": {
		env:    openAIEnv,
		routes: map[string]api{"POST /v1/responses": responsesAPI{}, "POST /v1/chat/completions": chatAPI{}},
		admits: openAIAdmits, failure: openAIFailure, missing: openAIMissing, blocks: true,
	},
	"azure": {
		env:     []string{"AZURE_OPENAI_ENDPOINT={url}", "AZURE_OPENAI_API_KEY={key}"},
		routes:  map[string]api{"POST /openai/v1/responses": responsesAPI{}, "POST /openai/v1/chat/completions": chatAPI{}},
		admits:  keyIn(problem{status: 401, code: "401", message: "Access denied due to invalid subscription key or wrong API endpoint."}, "Api-Key"),
		missing: problem{status: 404, code: "DeploymentNotFound", message: "The API deployment for this resource does not exist."},
		failure: openAIFailure, blocks: true,
	},
	"anthropic": {
		env:     []string{"ANTHROPIC_BASE_URL={url}", "ANTHROPIC_API_KEY={key}"},
		routes:  map[string]api{"POST /v1/messages": messagesAPI{}},
		lookups: map[string]lookup{"GET /v1/models/*": describeClaude},
		admits:  keyIn(problem{status: 401, message: "invalid x-api-key: {key}"}, "X-Api-Key"), // gateways echo it
		missing: problem{status: 404, message: "model: {model}"},
		failure: anthropicFailure, compatible: true,
	},
	"bedrock": {
		env: []string{
			"ANTHROPIC_BEDROCK_BASE_URL={url}", "AWS_BEARER_TOKEN_BEDROCK={key}", "AWS_REGION=" + awsRegion,
			"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		},
		routes:  map[string]api{"POST /anthropic/v1/messages": messagesAPI{}},
		missing: problem{status: 400, message: "The provided model identifier is invalid."},
		admits:  bedrockAdmits, failure: anthropicFailure,
	},
	"vertex": {
		env: []string{
			"VERTEX_BASE_URL={url}", "GOOGLE_APPLICATION_CREDENTIALS={account}", "GOOGLE_CLOUD_PROJECT=" + googleProject,
			"GOOGLE_CLOUD_LOCATION=" + googleLocation, "GCE_METADATA_HOST={host}", // so that no library asks the real one
		},
		routes: map[string]api{
			"POST /v1/projects/*/locations/*/publishers/anthropic/models/*:streamRawPredict": messagesAPI{},
			"POST /v1/projects/*/locations/*/endpoints/openapi/chat/completions":             chatAPI{},
			"POST /v1beta1/projects/*/locations/*/endpoints/openapi/chat/completions":        chatAPI{},
		},
		lookups: map[string]lookup{"POST /token": grantToken},
		missing: problem{status: 404, message: "Publisher model `{model}` was not found or your project does not have access to it."},
		admits:  vertexAdmits, failure: googleFailure,
	},
	"gemini": {
		env:     []string{"GEMINI_BASE_URL={url}/v1beta/openai", "GEMINI_API_KEY={key}"},
		routes:  map[string]api{"POST /v1beta/openai/chat/completions": chatAPI{}},
		admits:  keyIn(problem{status: 400, message: "API key not valid. Please pass a valid API key."}),
		missing: problem{status: 404, message: "models/{model} is not found for API version v1main, or is not supported for generateContent."},
		failure: googleFailure,
	},
	"openrouter": {
		env:     []string{"OPENROUTER_BASE_URL={url}/api/v1", "OPENROUTER_API_KEY={key}"},
		routes:  map[string]api{"POST /api/v1/chat/completions": chatAPI{}},
		lookups: map[string]lookup{"GET /api/v1/models": listRouted},
		admits:  keyIn(problem{status: 401, message: "User not found."}),
		missing: problem{status: 400, message: "{model} is not a valid model ID"},
		failure: openRouterFailure, sharesWindow: true,
	},
	"deepseek": {
		env:     []string{"DEEPSEEK_BASE_URL={url}", "DEEPSEEK_API_KEY={key}"},
		routes:  map[string]api{"POST /chat/completions": chatAPI{}, "POST /v1/chat/completions": chatAPI{}},
		admits:  keyIn(problem{status: 401, code: "invalid_request_error", message: "Authentication Fails, Your api key: {key} is invalid"}),
		missing: problem{status: 400, code: "invalid_request_error", message: "The supported API model names are deepseek-flash, deepseek-v4-pro, but you passed {model}."},
		failure: openAIFailure, sharesWindow: true,
	},
	"ollama": {
		env:     []string{"OLLAMA_HOST={url}"},
		routes:  map[string]api{"POST /api/chat": ollamaAPI{}},
		lookups: map[string]lookup{"POST /api/show": showLocal},
		admits:  func(*exchange) error { return nil },
		missing: problem{status: 404, message: "model '{model}' not found"},
		failure: func(_ *exchange, p *problem) any { return object{"error": p.message} },
	},
}

func (p problem) with(placeholder, value string) error {
	p.message = strings.ReplaceAll(p.message, placeholder, value)
	return &p
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// keyIn demands the Key as a bearer token, or in another header.
func keyIn(wrong problem, headers ...string) func(*exchange) error {
	return func(x *exchange) error {
		key := bearer(x.http)
		for _, name := range headers {
			key = cmp.Or(key, x.http.Header.Get(name))
		}
		if key != Key {
			return wrong.with("{key}", key)
		}
		return nil
	}
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// errorType is the label that OpenAI and Anthropic give an error of that status.
func errorType(status int) string {
	if status >= http.StatusInternalServerError {
		return "api_error"
	}
	types := map[int]string{401: "authentication_error", 403: "permission_error", 404: "not_found_error", 429: "rate_limit_error"}
	return cmp.Or(types[status], "invalid_request_error")
}

func openAIError(p *problem) object {
	return object{"message": p.message, "type": errorType(p.status), "param": orNull(p.param), "code": orNull(p.code)}
}

func openAIFailure(_ *exchange, p *problem) any { return object{"error": openAIError(p)} }

func anthropicFailure(_ *exchange, p *problem) any {
	return object{"type": "error", "error": object{"type": errorType(p.status), "message": p.message}}
}

// googleFailure is a list, unless it is Claude's own or OAuth's.
func googleFailure(x *exchange, p *problem) any {
	switch {
	case p.code == invalidGrant:
		return object{"error": p.code, "error_description": p.message}
	case x.api == messagesAPI{} && p.status == http.StatusBadRequest:
		return anthropicFailure(x, p)
	}
	labels := map[int]string{400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
	return []object{{"error": object{"code": p.status, "message": p.message, "status": cmp.Or(labels[p.status], "UNAVAILABLE")}}}
}

// upstream is the code of a problem that OpenRouter only passes on.
const upstream = "upstream"

func openRouterFailure(x *exchange, p *problem) any {
	if p.code != upstream {
		return object{"error": object{"code": p.status, "message": p.message}}
	}
	return object{"error": object{"code": p.status, "message": "Provider returned error", "metadata": object{"raw": toJSON(anthropicFailure(x, p))}}}
}
