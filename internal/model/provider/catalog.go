package provider

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"github.com/remit/remit/internal/model"
)

// catalogs are lists of models, by their ids and by their servers' hosts. Prices are in US dollars.
var catalogs = sync.OnceValue(func() map[string][]catwalk.Model {
	all := map[string][]catwalk.Model{}
	for _, p := range embedded.GetAll() {
		newer := recent[string(p.ID)]
		models := slices.Concat(newer, slices.DeleteFunc(p.Models, func(m catwalk.Model) bool { return find(newer, m.ID) != nil }))
		all[string(p.ID)] = models
		if address, err := url.Parse(p.APIEndpoint); err == nil && address.Host != "" {
			all[address.Hostname()] = append(all[address.Hostname()], models...)
		}
	}
	return all
})

// Catalog lists the names of a provider's models that are known without asking its server.
func Catalog(provider string) (names []string) {
	for _, row := range model.Providers {
		if row.Name != provider || len(row.Catalogs) == 0 {
			continue
		}
		for _, m := range catalogs()[row.Catalogs[0]] {
			if strings.HasPrefix(m.ID, row.OnlyFor) {
				names = append(names, m.ID)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Listed is what is known of a model with no key, and without asking its server.
func Listed(settings model.Settings, getenv func(string) string) model.Info {
	row, err := choose(settings, getenv)
	if err != nil {
		return model.Info{}
	}
	_, typed := environment(getenv).first(row.AddressSetting)
	address, err := addressOf(row, cmp.Or(typed, row.Address), "")
	if err != nil {
		address = &url.URL{}
	}
	return listed(row, address.Hostname(), settings.Name)
}

// listed looks in the list of the server's own host first, since a compatible server has its own prices.
func listed(row model.Provider, host, name string) (info model.Info) {
	if len(row.Catalogs) == 0 {
		return info
	}
	for _, id := range append([]string{host}, row.Catalogs...) {
		if m := find(catalogs()[id], name); m != nil {
			info = infoOf(*m)
			break
		}
	}
	// What else is at another address may take any number of tools.
	if home, err := url.Parse(row.Address); !row.Keyless || info.ContextWindow.Known() || err == nil && home.Hostname() == host {
		info.MaxTools = row.MaxTools
	}
	return info
}

// decoration is what clouds and releases add to a model's name.
var decoration = regexp.MustCompile(`^(global\.)?anthropic\.|^google/|([-@]\d{8}|-\d{4}-\d\d-\d\d)?(-v\d+(:\d+)?)?$`)

func find(models []catwalk.Model, name string) *catwalk.Model {
	at := slices.IndexFunc(models, func(m catwalk.Model) bool { return m.ID == name })
	if bare := decoration.ReplaceAllString(name, ""); at < 0 {
		at = slices.IndexFunc(models, func(m catwalk.Model) bool {
			return strings.HasPrefix(m.ID, bare) && decoration.ReplaceAllString(m.ID, "") == bare
		})
	}
	if at < 0 {
		return nil
	}
	return &models[at]
}

func infoOf(m catwalk.Model) model.Info {
	info := model.Info{
		ContextWindow: model.Count(int(m.ContextWindow), model.FromCatalog), OutputLimit: model.Count(int(m.DefaultMaxTokens), model.FromCatalog),
		Efforts: model.Fact[[]string]{Value: append([]string{}, m.ReasoningLevels...), Source: model.FromCatalog},
	}
	if m.CostPer1MIn <= 0 { // as for a subscription, whose tokens have no price
		return info
	}
	// "In" is meant for writing to the cache and "out" for reading, but many entries have
	// them otherwise. Reading costs less than plain input, and writing never does.
	price := model.Price{Input: m.CostPer1MIn, Output: m.CostPer1MOut, CacheRead: m.CostPer1MIn, CacheWrite: m.CostPer1MIn}
	for _, cached := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if cached > 0 && cached < price.CacheRead {
			price.CacheRead = cached
		}
	}
	price.CacheWrite = max(price.Input, m.CostPer1MInCached)
	info.Price = model.Fact[model.Price]{Value: price, Source: model.FromCatalog}
	return info
}
