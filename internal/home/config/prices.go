package config

import (
	"cmp"
	"math"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/yamlfile"
)

// price is the cost of a million tokens. Cached ones cost as much as any input, unless it says otherwise.
type price struct {
	Input, Output *float64
	CacheRead     *float64 `yaml:"cache_read"`
	CacheWrite    *float64 `yaml:"cache_write"`
}

func prices(path string, written map[modelName]yamlfile.Located[price]) (map[string]event.Price, error) {
	if len(written) == 0 {
		return nil, nil
	}
	all := map[string]event.Price{}
	for name, at := range written {
		p := at.Value
		if p.Input == nil || p.Output == nil {
			return nil, yamlfile.Invalid(path, at.Line, `the price of %s needs both "input" and "output"`, name).WithHint("give the cost of a million tokens of each")
		}
		one := event.Price{Input: *p.Input, Output: *p.Output, CacheRead: *cmp.Or(p.CacheRead, p.Input), CacheWrite: *cmp.Or(p.CacheWrite, p.Input)}
		if !(min(one.Input, one.Output, one.CacheRead, one.CacheWrite) >= 0) || math.IsInf(max(one.Input, one.Output, one.CacheRead, one.CacheWrite), 0) {
			return nil, yamlfile.Invalid(path, at.Line, "the prices of %s must be numbers from 0 up", name)
		}
		all[string(name)] = one
	}
	return all, nil
}
