package model

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

// DefaultOutputLimit is where the limit on a reply starts, unless the model allows less.
const DefaultOutputLimit = 16384

// Source says where a fact about a model came from.
type Source string

// The sources, from the most trusted down.
const (
	FromSettings Source = "settings"
	FromServer   Source = "server"
	FromCatalog  Source = "catalog"
)

// Fact is not known while it has no Source.
type Fact[T any] struct {
	Value  T      `json:"value"`
	Source Source `json:"source"`
}

// Count is a Fact of n, which is not known unless n is above zero.
func Count(n int, source Source) Fact[int] {
	if n <= 0 {
		return Fact[int]{}
	}
	return Fact[int]{n, source}
}

// Known reports whether f has a value.
func (f Fact[T]) Known() bool { return f.Source != "" }

// IsZero lets JSON leave out what is not known.
func (f Fact[T]) IsZero() bool { return !f.Known() }

func (f Fact[T]) or(other Fact[T]) Fact[T] {
	if f.Known() {
		return f
	}
	return other
}

// Price is the cost of a million tokens of each kind.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
}

// Info is what is known of a model.
type Info struct {
	ContextWindow Fact[int]      `json:"contextWindow,omitzero"`
	OutputLimit   Fact[int]      `json:"outputLimit,omitzero"`
	Efforts       Fact[[]string] `json:"efforts,omitzero"` // known and empty for a model that has no such setting
	Price         Fact[Price]    `json:"price,omitzero"`
	MaxTools      int            `json:"maxTools,omitempty"` // in one request
	Local         bool           `json:"local,omitempty"`    // its server runs the weights for the user
	Silent        bool           `json:"silent,omitempty"`   // its server was asked, and gave no answer
}

// Or fills in what i lacks from a source that is trusted less.
func (i Info) Or(other Info) Info {
	return Info{
		ContextWindow: i.ContextWindow.or(other.ContextWindow), OutputLimit: i.OutputLimit.or(other.OutputLimit),
		Efforts: i.Efforts.or(other.Efforts), Price: i.Price.or(other.Price), MaxTools: cmp.Or(i.MaxTools, other.MaxTools), Local: i.Local || other.Local, Silent: i.Silent || other.Silent,
	}
}

// Describer is a Client that knows something of its model.
type Describer interface {
	// Describe never fails: trouble with the server shows at the next request.
	Describe(ctx context.Context) Info
}

// Describe returns what c knows of its model, if anything.
func Describe(ctx context.Context, c Client) Info {
	if d, ok := c.(Describer); ok {
		return d.Describe(ctx)
	}
	return Info{}
}

// Efforts are the levels of reasoning that some provider has, from the least.
var Efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// ParseEffort reads a level as people type it. "" is the model's default.
func ParseEffort(typed string) (string, error) {
	level := strings.ToLower(strings.TrimSpace(typed))
	if level != "" && !slices.Contains(Efforts, level) {
		return "", fault.New(CodeInvalid, "there is no effort %.40q", typed).WithHint("choose one of %s", strings.Join(Efforts, ", "))
	}
	return level, nil
}

// Effort returns the model's level that is nearest to the wanted one, and the
// higher of two. It is "" if the model has none.
func (i Info) Effort(wanted string) (nearest string) {
	if wanted == "" || !i.Efforts.Known() {
		return wanted
	}
	least, rank := len(Efforts), slices.Index(Efforts, wanted)
	for at, level := range Efforts {
		if distance := max(at-rank, rank-at); distance <= least && slices.Contains(i.Efforts.Value, level) {
			nearest, least = level, distance
		}
	}
	return nearest
}

// TooManyTools is the error for a request with more tools than the model's API takes.
func TooManyTools(format string, args ...any) *fault.Error {
	return fault.New(CodeTooManyTools, format, args...).
		WithHint(`give the agent fewer "mcp_servers", or list only the "tools" that it needs under each server in config.yaml`)
}

// Unknown is a warning of what is not known of a model, or nil if a run lacks nothing. A local model needs no price.
func (i Info) Unknown(model Settings) error {
	var lacks, keys []string
	if !i.ContextWindow.Known() {
		lacks, keys = append(lacks, "its context window, so a session is compacted only once the server refuses it"), append(keys, `"context_windows"`)
	}
	if !i.Price.Known() && !i.Local {
		lacks, keys = append(lacks, "its price, so no cost is shown"), append(keys, `"prices"`)
	}
	if lacks == nil || i.Silent { // the first request will say what is wrong
		return nil
	}
	return fault.New("model_unknown", "of %s, Remit does not know %s", model, strings.Join(lacks, ", nor ")).
		WithHint("add the model under %s in config.yaml", strings.Join(keys, " and "))
}
