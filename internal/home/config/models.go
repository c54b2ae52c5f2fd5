package config

import (
	"cmp"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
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

// Models are the settings for every model, and the context windows of some.
type Models struct {
	every   event.ModelOptions
	windows map[modelName]window
}

// Of returns the settings for PROVIDER/NAME.
func (m Models) Of(model string) event.ModelOptions {
	options := m.every
	options.ContextWindow = cmp.Or(int(m.windows[modelName(model)]), options.ContextWindow)
	return options
}

// Named lists the models that have a window of their own.
func (m Models) Named() (names []string) {
	for name := range m.windows {
		names = append(names, string(name))
	}
	return names
}

type effort string

func (e *effort) UnmarshalText(text []byte) error {
	level, err := model.ParseEffort(string(text))
	if *e = effort(level); err != nil {
		return fault.New("yaml_invalid", "cannot be %.60q", text).WithHint("choose one of %s", strings.Join(model.Efforts, ", "))
	}
	return nil
}
