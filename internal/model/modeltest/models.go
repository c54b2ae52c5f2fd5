package modeltest

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// The families of models.
const (
	claude   = "claude"
	gpt      = "gpt"
	gemini   = "gemini"
	deepseek = "deepseek"
)

// traits are the rules of a model. Those of one that is not known are zero.
type traits struct {
	family         string
	window, output int
	efforts        string
	idle           bool // Claude: it thinks only when asked
	binds          bool // Claude: a thought is bound to all that came before it
	temperature    bool // it takes one other than 1
	needsResponses bool // GPT: it reasons unasked, so Chat Completions refuses its tools
}

const (
	threeEfforts = "low medium high"
	fiveEfforts  = threeEfforts + " xhigh max"
)

// models is keyed by patterns that do not overlap.
var models = map[*regexp.Regexp]traits{
	named(`claude-((fable|mythos)-5-[12]|(opus|sonnet|haiku)-5-5)`): {family: claude, window: 1e6, output: 128000, efforts: fiveEfforts, binds: true},
	named(`claude-(fable|mythos|opus|sonnet)-5`):                    {family: claude, window: 1e6, output: 128000, efforts: fiveEfforts},
	named(`claude-opus-4-[78]`):                                     {family: claude, window: 1e6, output: 128000, efforts: fiveEfforts, idle: true},
	named(`claude-(opus|sonnet)-4-6`):                               {family: claude, window: 1e6, output: 128000, efforts: threeEfforts + " max", idle: true, temperature: true},
	named(`claude-opus-4-5`):                                        {family: claude, window: 2e5, output: 64000, efforts: threeEfforts, idle: true, temperature: true},
	named(`claude-haiku-4-5`):                                       {family: claude, window: 2e5, output: 64000, idle: true, temperature: true},

	named(`gpt-6(\.2)?-astra|gpt-6\.[12]-(sol|terra)`):     {family: gpt, window: 922000, output: 128000, efforts: fiveEfforts, needsResponses: true},
	named(`gpt-6-(sol|luna)|gpt-5\.6(-(sol|terra|luna))?`): {family: gpt, window: 922000, output: 128000, efforts: "none " + fiveEfforts, needsResponses: true},
	named(`gpt-5\.[45]`):    {family: gpt, window: 922000, output: 128000, efforts: "none " + threeEfforts + " xhigh"},
	named(`gpt-4o(-mini)?`): {family: gpt, window: 128000, output: 16384, temperature: true},

	named(`gemini-3\.[78]-flash|gemini-3\.1-pro-preview`): {family: gemini, window: 1 << 20, output: 1 << 16, efforts: threeEfforts, temperature: true},
	named(`gemini-3\.[56]-flash`):                         {family: gemini, window: 1 << 20, output: 1 << 16, efforts: "minimal " + threeEfforts, temperature: true},

	named(`deepseek-(flash|v4-pro)`): {family: deepseek, window: 1e6, output: 393216, efforts: "minimal " + fiveEfforts, temperature: true},
}

// named matches a name with or without the date and version that platforms add.
func named(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + pattern + `)([-@]\d{8}|-\d{4}-\d\d-\d\d)?(-v1(:0)?)?$`)
}

func traitsOf(name string) traits {
	for pattern, found := range models {
		if pattern.MatchString(name) {
			return found
		}
	}
	return traits{}
}

func among(words, word string) bool { return slices.Contains(strings.Fields(words), word) }

// routedName is the maker's name for a model of OpenRouter's.
func routedName(name string) string {
	if strings.HasPrefix(name, "anthropic/") {
		name = strings.ReplaceAll(name, ".", "-")
	}
	return path.Base(name)
}

// choose finds the model that the provider knows by that name.
func (x *exchange) choose(name string) (err error) {
	x.req.Settings.Provider, x.req.Settings.Name = strings.TrimSuffix(x.name, "-responses"), name
	switch {
	case strings.Contains(name, Missing):
		return x.missing.with("{model}", name)
	case x.name == "bedrock":
		name, err = bedrockName(x, name)
	case x.name == "openrouter":
		name = routedName(name)
	case x.name == "vertex" && x.api == chatAPI{}:
		if !strings.Contains(name, "/") {
			return invalid("Malformed publisher model (`model`: '%s') for the 'openapi' request endpoint ID; expected '<publisher>/<model>'.", name)
		}
		name = path.Base(name)
	}
	x.traits = traitsOf(name)
	return err
}

// bytesPerToken stands in for a tokenizer.
const bytesPerToken = 4

func (x *exchange) tokens() int { return len(x.body) / bytesPerToken }

func (x *exchange) checkWindow() error {
	needed := x.tokens()
	if x.sharesWindow {
		needed += x.req.Settings.MaxOutputTokens
	}
	if x.traits.window > 0 && needed > x.traits.window {
		return invalid("prompt is too long: %d tokens > %d maximum", needed, x.traits.window)
	}
	return nil
}

func (x *exchange) tooLong() bool {
	return x.traits.family != "" && x.req.Settings.MaxOutputTokens > x.traits.output
}

func (x *exchange) wrongTemperature() bool {
	asked := x.req.Settings.Temperature
	return asked != nil && *asked != 1 && !x.traits.temperature
}

// checkEffort holds the effort, which is sent as param, to the model's levels.
func (x *exchange) checkEffort(param string) error {
	switch effort, t := x.req.Settings.ReasoningEffort, x.traits; {
	case effort == "" || t.family == "" || among(t.efforts, effort):
		return nil
	case t.efforts == "" && t.family == claude:
		return invalid("This model does not support the effort parameter.")
	case t.efforts == "":
		return invalidParam(param, "unsupported_parameter", "Unsupported parameter: '%s' is not supported with this model.", param)
	default:
		return invalidParam(param, "unsupported_value", "Unsupported value: '%s' does not support '%s' with this model. Supported values are: '%s'.",
			param, effort, strings.ReplaceAll(t.efforts, " ", "', '"))
	}
}

// describeClaude is Anthropic's GET /v1/models/ID.
func describeClaude(x *exchange) (any, error) {
	if err := x.admits(x); err != nil {
		return nil, err
	}
	name := path.Base(x.http.URL.Path)
	t := traitsOf(name)
	if t.family != claude {
		return nil, x.missing.with("{model}", name)
	}
	effort := object{"supported": t.efforts != ""}
	for level := range strings.FieldsSeq(fiveEfforts) {
		effort[level] = object{"supported": among(t.efforts, level)}
	}
	return object{
		"type": "model", "id": name, "display_name": name, "lifecycle": "active", "max_input_tokens": t.window, "max_tokens": t.output,
		"capabilities": object{"effort": effort},
	}, nil
}

// listRouted is OpenRouter's GET /models, which takes no key.
func listRouted(*exchange) (any, error) {
	var list []object
	for _, name := range []string{"anthropic/claude-opus-5.5", "anthropic/claude-sonnet-5.5", "openai/gpt-6.1-sol", "google/gemini-3.8-flash", "deepseek/deepseek-v4-pro"} {
		t := traitsOf(routedName(name))
		list = append(list, object{
			"id": name, "context_length": t.window, "top_provider": object{"context_length": t.window, "max_completion_tokens": t.output},
			"supported_parameters": []string{"max_tokens", "reasoning", "tools"},
		})
	}
	return object{"data": list}, nil
}
