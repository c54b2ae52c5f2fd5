package egress

import (
	"context"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

var shop = Target{"shop.example", netip.MustParseAddr("192.0.2.1"), 443}

func judge(t testing.TB, s event.Scope) func(to Target, host, line string) string {
	g, err := NewGuard(s, Options{Resolve: func(context.Context, string) ([]netip.Addr, error) { return []netip.Addr{shop.Addr}, nil }})
	require.NoError(t, err)
	return func(to Target, host, line string) string {
		method, target, _ := strings.Cut(line, " ")
		target, query, _ := strings.Cut(target, "?")
		params, _ := url.ParseQuery(query)
		return fault.Code(g.AdmitRequest(context.Background(), to, Request{Hosts: []string{host}, Methods: strings.Split(method, "+"), Paths: []string{target}, Params: params}))
	}
}

func TestAnExcludedPathIsRefusedHoweverItIsSpelt(t *testing.T) {
	ask := judge(t, event.Scope{Allow: []string{"shop.example", "192.0.2.1"}, Deny: []string{"shop.example/reset", "DELETE shop.example/api", "GET shop.example/do?action=wipe", "*/caf%C3%A9"}})
	for _, target := range []string{
		"/reset", "/reset/", "/reset/all", "/RESET", "/reset.json", "/%72eset", "/%2572eset", "/%u0072eset", "//reset", "/./reset", "/a/../reset", "/a/%2e%2e/reset", "/a/..;/reset",
		"/reset;x=1", "/;x/reset", `/a\..\reset`, "/a%2f..%2freset", "/reset%00.png", "/reset%20", "/reset.", "/reset#x", "/reset%3f", "/re%09set", "/reset%a0", "//x/reset",
		"/a/%c0%ae%c0%ae/reset", "/ｒeset", "/(S(x))/reset", "/reset//../x", "/a//../reset", "/re%C5%BFet", "/café", "/caf%c3%a9",
	} {
		assert.Equal(t, "scope_denied", ask(shop, "shop.example", "GET "+target), target)
	}
	for line, want := range map[string]string{
		"GET /reset-password": "", "GET /a/reset": "", "GET /api/1": "", "DELETE /api/1": "scope_denied", "POST+DELETE /api": "scope_denied", "POST+* /api": "scope_denied", "DELETE /apis": "",
		"GET /do?action=list": "", "HEAD /do?x=1&Action=WIPE": "scope_denied", "GET /do?action=list&action=wipe": "scope_denied",
	} {
		assert.Equal(t, want, ask(shop, "shop.example", line), line)
	}
	bare := Target{Addr: shop.Addr, Port: 443}
	assert.Equal(t, "scope_denied", ask(bare, "192.0.2.1", "GET /reset"), "the same server, by its address")
	assert.Equal(t, "scope_denied", ask(shop, "192.0.2.1:443", "GET /reset"))
}

func TestOnlyWhatEveryReadingAllowsIsAllowed(t *testing.T) {
	ask := judge(t, event.Scope{Allow: []string{"shop.example:443/api", "GET shop.example:443/docs", "shop.example:443/app?id=7", "cdn.example:443", "192.0.2.1:8443"}})
	for line, want := range map[string]string{
		"GET /api": "", "PUT /api/a%20b;c": "", "GET /api/a/../b": "", "GET /docs/x": "", "GET /app?id=7&x=1": "",
		"GET /": "scope_refused", "GET /apix": "scope_refused", "GET /API/x": "scope_refused", "GET /api/../admin": "scope_refused", "GET /api/%2e%2e/admin": "scope_refused",
		"GET /api/..;/admin": "scope_refused", "GET /admin/../api": "scope_refused", "POST /docs": "scope_refused", "GET+PUT /docs": "scope_refused", "GET /app?id=7&id=8": "scope_refused",
	} {
		assert.Equal(t, want, ask(shop, "shop.example", line), line)
	}
	cdn, bare := Target{"cdn.example", shop.Addr, 443}, Target{Addr: shop.Addr, Port: 8443}
	assert.Empty(t, ask(cdn, "CDN.example.:443", "GET /admin"))
	assert.Empty(t, ask(cdn, "shop.example", "GET /api"))
	for _, host := range []string{"shop.example", "other.example", "localhost", "127.0.0.1", "cdn.example@other.example", "cdn.example:443@other.example", "cdn.example other.example"} {
		assert.Equal(t, "scope_refused", ask(cdn, host, "GET /admin"), host)
		assert.Equal(t, "scope_refused", ask(bare, host, "GET /"), host)
	}
}

// FuzzPaths holds the rules against what two real readers make of a path.
func FuzzPaths(f *testing.F) {
	for _, seed := range []string{"api/x", "api/../reset", "api/%2e%2e/x", "api/reset/%2F..", "api//reset", "api/x/..%2freset"} {
		f.Add(seed)
	}
	ask := judge(f, event.Scope{Allow: []string{"shop.example:443/api"}, Deny: []string{"shop.example/api/reset"}})
	f.Fuzz(func(t *testing.T, rest string) {
		u, err := url.ParseRequestURI("/" + rest)
		if err != nil || ask(shop, "shop.example", "GET /"+rest) != "" {
			return
		}
		for _, read := range []string{u.Path, path.Clean(u.Path), (&url.URL{Path: "/"}).ResolveReference(u).Path, path.Clean(strings.ReplaceAll(u.Path, `\`, "/"))} {
			assert.True(t, strings.HasPrefix(read+"/", "/api/") && !strings.HasPrefix(strings.ToLower(read)+"/", "/api/reset/"), read)
		}
	})
}

// FuzzEntries checks that the spelling which the log keeps means what was typed.
func FuzzEntries(f *testing.F) {
	for _, seed := range []string{"https://shop.example/api/*", "DELETE /a?b=c", "192.0.2.1-50:80", "[2001:db8::/32]:443", "*.a*.example.com", "http://[::1]/24"} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, typed string, denied bool) {
		e, err := parseEntry(typed, denied)
		if err != nil {
			return
		}
		again, err := parseEntry(e.String(), denied)
		require.NoError(t, err, e.String())
		assert.Equal(t, []any{e.hosts, e.from, e.to, e.method, e.target}, []any{again.hosts, again.from, again.to, again.method, again.target}, e.String())
	})
}
