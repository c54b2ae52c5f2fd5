package provider

import (
	"cmp"
	"net"
	"net/url"
	"strings"
	"unicode"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

type environment func(string) string

// first returns the first of the variables that is set, and its value. With none, it names the first.
func (env environment) first(names ...string) (name, value string) {
	for _, name := range names {
		if value := wire.Unquote(env(name)); value != "" {
			return name, value
		}
	}
	return cmp.Or(names...), ""
}

// choose returns the first row that fits.
func choose(settings model.Settings, env environment) (model.Provider, error) {
	for _, row := range model.Providers {
		if row.Name == settings.Provider && strings.HasPrefix(settings.Name, row.OnlyFor) && (!row.OnlyAtHome || atHome(row, env)) {
			return row, nil
		}
	}
	return model.Provider{}, fault.New(model.CodeInvalid, "this release has no provider %q", settings.Provider).WithOption("choose another with {}", "model")
}

// atHome reports whether a row's address is the provider's own, or that of one of its regions.
func atHome(row model.Provider, env environment) bool {
	_, typed := env.first(row.AddressSetting)
	address, err := wire.ParseAddress(row.AddressSetting, cmp.Or(typed, row.Address))
	home, _ := url.Parse(row.Address) // the table's own
	return err == nil && home != nil && strings.HasSuffix("."+strings.ToLower(address.Hostname()), "."+home.Hostname())
}

func configure(row model.Provider, name string, env environment) (wire.Config, error) {
	config := wire.Config{
		KeyHeader: row.KeyHeader, AddressSetting: row.AddressSetting,
		ModelHint: strings.ReplaceAll(cmp.Or(row.ModelHint, "choose another model with --model"), "{model}", name),
	}
	account, err := accountOf(row.Cloud, env)
	if err != nil {
		return config, err
	}
	_, typed := env.first(row.AddressSetting)
	if typed == "" && row.Address == "" {
		return config, fault.New(model.CodeKeyMissing, "%s is not set", row.AddressSetting).WithHint("set it to the address of your resource")
	} else if typed == "" {
		typed, config.AddressSetting = account.fill(row.Address), cmp.Or(account.regionSetting, row.AddressSetting)
	}
	if config.Address, err = addressOf(row, typed, account.fill(row.Path)); err != nil {
		return config, err
	}
	var setting string
	switch setting, config.Key = env.first(row.KeySettings...); {
	case strings.ContainsFunc(config.Key, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }):
		return config, fault.New(model.CodeInvalid, "%s holds a line break or another character that no key has", setting).WithHint("copy the key again")
	case config.Key != "" && account.regionSetting != "":
		config.KeyHint = "check " + setting + ", and that it is for " + account.regionSetting
	case config.Key != "":
		config.KeyHint = "check " + setting
	case account.sign != nil:
		config.Sign, config.KeyHint = account.sign, account.hint
	case setting == "":
		config.KeyHint = "check the user and password in " + row.AddressSetting
	case row.Keyless && !atHome(row, env):
		config.KeyHint = "set " + setting
	default:
		return config, fault.New(model.CodeKeyMissing, "%s is not set", setting).
			WithOption("set it to your key for "+config.Address.Host+", or choose another model with {}", "model")
	}
	return config, nil
}

// addressOf reads an address that was typed with any part of the path below it, or with a route.
func addressOf(row model.Provider, typed, path string) (*url.URL, error) {
	address, err := wire.ParseAddress(row.AddressSetting, typed)
	if err != nil {
		return nil, err
	}
	for _, route := range []string{"/chat/completions", "/responses", "/messages"} {
		address.Path = strings.TrimSuffix(address.Path, route)
	}
	if row.API == model.Ollama { // as Ollama reads it
		if address.Path = strings.TrimSuffix(address.Path, "/v1"); !strings.Contains(typed, "://") && address.Port() == "" {
			address.Scheme, address.Host = "http", net.JoinHostPort(address.Hostname(), "11434")
		}
	}
	start := path
	for !strings.HasSuffix(address.Path, start) {
		start = start[:strings.LastIndexByte(start, '/')]
	}
	address.Path += path[len(start):]
	return address, nil
}
