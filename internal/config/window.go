package config

import (
	"strings"

	"github.com/remit/remit/internal/fault"
)

// window is a number of tokens that leaves room for a prompt.
type window count

func (w *window) UnmarshalText(text []byte) error {
	const least = 4000
	if err := (*count)(w).UnmarshalText(text); err != nil || *w >= least {
		return err
	}
	return fault.New("yaml_invalid", "must be at least %d tokens, not %d", least, *w).WithHint("write it like 128000 or 128k")
}

type modelName string

func (m *modelName) UnmarshalText(text []byte) error {
	*m = modelName(strings.TrimSpace(string(text)))
	if provider, name, _ := strings.Cut(string(*m), "/"); provider == "" || name == "" {
		return fault.New("yaml_invalid", "must be PROVIDER/NAME, not %.60q", text).WithHint("write it as you would after --model")
	}
	return nil
}

// Windows are the context windows of models, in tokens.
type Windows struct {
	every   int
	byModel map[modelName]window
}

// Of returns the window of PROVIDER/NAME, or 0 if it is not known.
func (w Windows) Of(model string) int {
	if own := w.byModel[modelName(model)]; own > 0 {
		return int(own)
	}
	return w.every
}
