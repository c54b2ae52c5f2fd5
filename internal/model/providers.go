package model

import "slices"

// API is a wire format.
type API string

// The APIs.
const (
	Responses API = "Responses"
	Messages  API = "Messages"
	Chat      API = "Chat Completions"
	Ollama    API = "Ollama"
	Script    API = "script"
)

// Cloud names the library that finds credentials where no key is set.
type Cloud string

// The clouds.
const (
	AWS    Cloud = "AWS"
	Azure  Cloud = "Azure"
	Google Cloud = "Google Cloud"
)

// Provider is a row of the table of services. Of the rows of one name, the first
// that fits a model holds.
type Provider struct {
	Name string
	// OnlyAtHome and OnlyFor narrow a row to the provider's own address, or to models whose names start so.
	OnlyAtHome bool
	OnlyFor    string

	API API
	// Address is the default of AddressSetting, and Path lies below either.
	// In both, {region} and {project} are the Cloud's, and {model} is the model's name.
	Address, AddressSetting, Path string
	// KeySettings are tried in order. The key is a bearer token, unless KeyHeader is set.
	KeySettings []string
	KeyHeader   string
	Keyless     bool // a server at another address may need no key
	Cloud       Cloud

	Catalogs []string // the lists in which its models are looked up
	Listed   bool     // its server says what a model can do
	MaxTools int
	Dialect  Dialect
	// ModelHint is the way out when it has no such model.
	ModelHint string
}

// Dialect is how a provider departs from its API.
type Dialect struct {
	Publisher        string // stands before a model's name
	ModelInPath      bool   // and the API's version in the body
	MarksCache       bool   // Claude's input is cached only if the request says so
	NestedEffort     bool   // as reasoning.effort
	SignedCalls      bool   // every step's first call needs a thought signature
	ReasoningContent bool   // every reply needs that member
}

const (
	openAIAddress = "https://api.openai.com/v1"
	vertexPath    = "/v1/projects/{project}/locations/{region}"
	vertexHint    = "check the name after vertex/, and that the model is enabled in GOOGLE_CLOUD_PROJECT and served in GOOGLE_CLOUD_LOCATION; --model chooses another"
)

// Providers are all that --model can name.
var Providers = []Provider{{
	Name: "anthropic", API: Messages, Address: "https://api.anthropic.com", AddressSetting: "ANTHROPIC_BASE_URL", Path: "/v1",
	KeySettings: []string{"ANTHROPIC_API_KEY"}, KeyHeader: "X-Api-Key", Catalogs: []string{"anthropic"}, Listed: true,
}, {
	Name: "openai", OnlyAtHome: true, API: Responses, Address: openAIAddress, AddressSetting: "OPENAI_BASE_URL",
	KeySettings: []string{"OPENAI_API_KEY"}, Catalogs: []string{"openai"}, MaxTools: 128,
}, {
	Name: "openai", API: Chat, Address: openAIAddress, AddressSetting: "OPENAI_BASE_URL",
	KeySettings: []string{"OPENAI_API_KEY"}, Keyless: true, Catalogs: []string{"openai"}, Listed: true, MaxTools: 128,
}, {
	Name: "openai-responses", API: Responses, Address: openAIAddress, AddressSetting: "OPENAI_BASE_URL",
	KeySettings: []string{"OPENAI_API_KEY"}, Keyless: true, Catalogs: []string{"openai"}, Listed: true, MaxTools: 128,
}, {
	Name: "ollama", API: Ollama, Address: "http://127.0.0.1:11434", AddressSetting: "OLLAMA_HOST", Path: "/api", Listed: true,
	ModelHint: "fetch the model with `ollama pull {model}`, or choose another with --model",
}, {
	Name: "azure", API: Responses, AddressSetting: "AZURE_OPENAI_ENDPOINT", Path: "/openai/v1",
	KeySettings: []string{"AZURE_OPENAI_API_KEY"}, KeyHeader: "Api-Key", Cloud: Azure, Catalogs: []string{"openai", "azure"}, MaxTools: 128,
	ModelHint: "--model takes azure/ and the name of a deployment of the resource at AZURE_OPENAI_ENDPOINT",
}, {
	Name: "bedrock", API: Messages, Address: "https://bedrock-runtime.{region}.amazonaws.com", AddressSetting: "ANTHROPIC_BEDROCK_BASE_URL", Path: "/anthropic/v1",
	KeySettings: []string{"AWS_BEARER_TOKEN_BEDROCK"}, KeyHeader: "X-Api-Key", Cloud: AWS, Catalogs: []string{"bedrock", "bedrock-europe", "anthropic"},
	ModelHint: "--model takes bedrock/ and the id of an inference profile of Claude that AWS_REGION serves, which starts like global.anthropic.",
}, {
	Name: "vertex", OnlyFor: "claude", API: Messages, Address: "https://{region}-aiplatform.googleapis.com", AddressSetting: "VERTEX_BASE_URL",
	Path: vertexPath + "/publishers/anthropic/models", Cloud: Google, Catalogs: []string{"anthropic", "vertexai"},
	Dialect: Dialect{ModelInPath: true}, ModelHint: vertexHint,
}, {
	Name: "vertex", API: Chat, Address: "https://{region}-aiplatform.googleapis.com", AddressSetting: "VERTEX_BASE_URL",
	Path: vertexPath + "/endpoints/openapi", Cloud: Google, Catalogs: []string{"vertexai", "gemini"},
	Dialect: Dialect{Publisher: "google/", SignedCalls: true}, ModelHint: vertexHint,
}, {
	Name: "gemini", API: Chat, Address: "https://generativelanguage.googleapis.com/v1beta/openai", AddressSetting: "GEMINI_BASE_URL",
	KeySettings: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, Catalogs: []string{"gemini"}, Dialect: Dialect{SignedCalls: true},
}, {
	Name: "openrouter", API: Chat, Address: "https://openrouter.ai/api/v1", AddressSetting: "OPENROUTER_BASE_URL",
	KeySettings: []string{"OPENROUTER_API_KEY"}, Catalogs: []string{"openrouter"}, Listed: true, Dialect: Dialect{MarksCache: true, NestedEffort: true},
}, {
	Name: "deepseek", API: Chat, Address: "https://api.deepseek.com/v1", AddressSetting: "DEEPSEEK_BASE_URL",
	KeySettings: []string{"DEEPSEEK_API_KEY"}, Catalogs: []string{"deepseek"}, MaxTools: 128, Dialect: Dialect{ReasoningContent: true},
}, {
	Name: "script", API: Script,
}}

// ProviderNames lists each provider once.
func ProviderNames() (names []string) {
	for _, p := range Providers {
		names = append(names, p.Name)
	}
	return slices.Compact(names)
}
