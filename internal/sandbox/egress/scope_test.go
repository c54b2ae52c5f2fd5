package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

func TestEntriesMeanWhatWasMeant(t *testing.T) {
	for typed, want := range map[string]string{
		"Shop.Example.": "shop.example", "\tshop.example/": "shop.example", "shop.example.:443": "shop.example:443", "shop.example:*": "shop.example",
		"HTTPS://Shop.Example/": "shop.example:443", "http://shop.example": "shop.example:80", "ssh://shop.example:22": "shop.example:22",
		"*.shop.example:8000-8100": "*.shop.example:8000-8100", "*.internal": "*.internal", "bücher.example": "xn--bcher-kva.example", "my_host": "my_host",
		"192.0.2.1": "192.0.2.1", "192.0.2.1/32": "192.0.2.1", "192.0.2.0/24:443": "192.0.2.0/24:443", "::ffff:192.0.2.1": "192.0.2.1",
		"2001:DB8:0::1": "2001:db8::1", "[2001:db8::1]": "2001:db8::1", "http://[::1]:8080/": "[::1]:8080",
		"shop.example/*": "shop.example", "https://*.shop.example/*": "*.shop.example:443", "https://Shop.example/API/v1/": "shop.example:443/API/v1", "shop.example/app/*": "shop.example/app",
		"get https://shop.example/a%20b#top": "GET shop.example:443/a%20b", "shop.example/*/admin": "shop.example/*/admin", "shop.example?b=2&a=1": "shop.example/?a=1&b=2",
		"192.0.2.1-50": "192.0.2.1-192.0.2.50", "192.0.2.*": "192.0.2.0/24", "192.0.2.0-192.0.2.127:22": "192.0.2.0/25:22", "http://192.0.2.1:*/24": "192.0.2.1:*/24",
		"api*.shop.example": "api*.shop.example", "a.*.shop.example": "a.*.shop.example", "http://[::1]/app": "[::1]:80/app",
		"2001:db8::/32": "2001:db8::/32", "2001:db8::/32:443": "[2001:db8::/32]:443", "[2001:db8::]/32:443": "[2001:db8::/32]:443",
	} {
		got, err := Allowed(typed)
		require.NoError(t, err, typed)
		assert.Equal(t, want, got, typed)
		again, _ := Allowed(got)
		assert.Equal(t, got, again)
	}
	for typed, want := range map[string]string{"https://admin.shop.example": "admin.shop.example", "192.0.2.5/24": "192.0.2.0/24", "*.com": "*.com", "DELETE /api/": "DELETE */api", "https://shop.example/reset": "shop.example/reset"} {
		got, err := Denied(typed)
		require.NoError(t, err, typed)
		assert.Equal(t, want, got, typed)
	}
}

func TestEntriesThatCouldMeanMoreAreRefused(t *testing.T) {
	for _, typed := range []string{
		"", "*", "*:443", ":443", "*.com", "*.co.uk", "*.github.io", "*shop.example", "a.*.example", ".shop.example", "shop..example", "shop.example:", "shop.example:0",
		"shop.example:65536", "shop.example:80,443", "shop.example:90-80", "/app", "shop.example/a/../b", "shop.example/a;b", "shop.*", "targets.txt", "192.0.2.0/24/admin", "user@shop.example",
		"ftp://shop.example", "a.example b.example", "a.example,b.example", "192.0.2.5/24", "192.0.2.0/33", "192.0.2.50-1", "192.0.*.*", "*.192.0.2.1",
		"127.1", "010.0.0.1", "2130706433", "0x7f000001", "fe80::1%eth0", "[::1", "[::1]x",
	} {
		_, err := Allowed(typed)
		assert.Equal(t, "scope_invalid", fault.Code(err), typed)
	}
}

// world is a network with no sockets.
type world struct {
	names   map[string]string
	now     atomic.Int64 // in seconds; an open connection reads it too
	asked   []string
	dialled []string
	events  []event.Connection
}

func (w *world) guard(t testing.TB, s event.Scope) *Guard {
	g, err := NewGuard(s, Options{
		Now: func() time.Time { return time.Unix(w.now.Load(), 0) }, Own: func(port uint16) bool { return port == 7420 },
		Resolve: func(_ context.Context, name string) (addrs []netip.Addr, err error) {
			if w.asked = append(w.asked, name); w.names[name] == "" {
				return nil, &net.DNSError{IsNotFound: name != "flaky.example"}
			}
			for text := range strings.FieldsSeq(w.names[name]) {
				addrs = append(addrs, netip.MustParseAddr(text))
			}
			return addrs, nil
		},
		Dial: func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
			last := w.events[len(w.events)-1]
			assert.True(t, last.Allowed && last.Address == to.Addr().String(), "it is stored first")
			if w.dialled = append(w.dialled, to.String()); to.Addr().String() == "192.0.2.99" {
				return nil, errors.New("down")
			}
			conn, _ := net.Pipe()
			return conn, nil
		},
	})
	require.NoError(t, err)
	return g
}

// try returns the address that was connected to, or else the code.
func (w *world) try(t testing.TB, g *Guard, hostport string) string {
	w.dialled, w.events = nil, nil
	unanswered := 0
	conn, err := g.Dial(t.Context(), "connect", hostport, func(data event.Data) error {
		if c, attempted := data.(event.Connection); attempted {
			w.events = append(w.events, c)
		} else {
			unanswered++
		}
		return nil
	})
	require.NotEmpty(t, w.events, "every attempt is an event")
	if err != nil {
		assert.Len(t, w.dialled, unanswered, "every dial that fails is an event")
		assert.True(t, len(w.dialled) == 0 || fault.Code(err) == "connection_failed", hostport)
		return fault.Code(err)
	}
	require.NoError(t, conn.Close())
	return w.dialled[len(w.dialled)-1]
}

func TestWhatAScopeAllows(t *testing.T) {
	w := &world{names: map[string]string{
		"shop.example": "192.0.2.1", "a.b.shop.example": "10.1.1.1", "admin.shop.example": "198.51.100.7", "shared.shop.example": "198.51.100.7",
		"db.shop.example": "198.51.100.200", "both.shop.example": "192.0.2.1 198.51.100.200", "self.shop.example": "127.0.0.1", "mapped.shop.example": "::ffff:127.0.0.2",
		"link.shop.example": "169.254.7.7", "zero.shop.example": "0.0.0.0", "mixed.shop.example": "127.0.0.2 192.0.2.99 192.0.2.2", "down.shop.example": "192.0.2.99",
		"gateway.shop.example": "64:ff9b::c633:64c8", "other.example": "198.51.100.8",
	}}
	g := w.guard(t, event.Scope{
		Allow: []string{"shop.example:443", "*.shop.example", "198.51.100.0/24", "[2001:db8::/32]:8000-8100", "127.0.0.1:8080", "127.0.0.1:7420"},
		Deny:  []string{"admin.shop.example", "198.51.100.128/25", "198.51.100.9:22", "gone.example"},
	})
	for hostport, want := range map[string]string{
		"shop.example:443": "192.0.2.1:443", "SHOP.example.:443": "192.0.2.1:443", "shop.example:80": "scope_refused", "192.0.2.1:443": "scope_refused",
		"a.b.shop.example:1": "10.1.1.1:1", "notshop.example:443": "scope_refused", "shop.example.evil.example:443": "scope_refused", "other.example:80": "scope_refused",
		"admin.shop.example:443": "scope_denied", "ADMIN.shop.example.:443": "scope_denied", "ａｄｍｉｎ.shop.example:443": "scope_denied",
		"198.51.100.7:443": "scope_denied", "shared.shop.example:443": "198.51.100.7:443",
		"198.51.100.9:80": "198.51.100.9:80", "198.51.100.9:22": "scope_denied", "[::ffff:198.51.100.200]:80": "scope_denied",
		"db.shop.example:80": "scope_denied", "both.shop.example:80": "scope_denied", "gateway.shop.example:80": "scope_denied",
		"[2001:db8::5]:8100": "[2001:db8::5]:8100", "[2001:db8::5]:8101": "scope_refused",
		"127.0.0.1:8080": "127.0.0.1:8080", "localhost:8080": "127.0.0.1:8080", "localhost:8081": "scope_refused", "[::1]:8080": "scope_refused",
		"self.shop.example:8080": "127.0.0.1:8080", "self.shop.example:8081": "scope_refused", "mapped.shop.example:8080": "scope_refused",
		"link.shop.example:80": "scope_refused", "zero.shop.example:8080": "scope_refused", "127.0.0.1:7420": "scope_refused", "localhost:7420": "scope_refused",
		"mixed.shop.example:80": "192.0.2.2:80", "down.shop.example:80": "connection_failed", "absent.shop.example:80": "host_not_found",
		"127.1:8080": "scope_refused", "2130706433:8080": "scope_refused", "shop.example": "scope_refused", "shop.example:0": "scope_refused", "a\x00.shop.example:80": "scope_refused",
	} {
		assert.Equal(t, want, w.try(t, g, hostport), hostport)
	}
	assert.NotContains(t, w.asked, "other.example", "a name outside the scope is not looked up")

	wide := w.guard(t, event.Scope{Allow: []string{"0.0.0.0/0", "::/0", "169.254.7.0/24", "localhost:3000"}})
	for hostport, want := range map[string]string{
		"203.0.113.5:1": "203.0.113.5:1", "127.0.0.1:80": "scope_refused", "[::1]:80": "scope_refused", "169.254.8.8:80": "scope_refused", "[fe80::1]:80": "scope_refused",
		"[64:ff9b::7f00:1]:80": "scope_refused", "0.0.0.0:3000": "scope_refused", "224.0.0.1:80": "scope_refused", "169.254.7.7:80": "169.254.7.7:80", "[::1]:3000": "[::1]:3000",
	} {
		assert.Equal(t, want, w.try(t, wide, hostport), hostport)
	}
	unsure := w.guard(t, event.Scope{Allow: []string{"203.0.113.0/24"}, Deny: []string{"flaky.example"}})
	assert.Equal(t, "scope_denied", w.try(t, unsure, "203.0.113.5:80"))
}

func TestTheWindow(t *testing.T) {
	at := func(text string) time.Time {
		moment, err := time.Parse(time.RFC3339, text)
		require.NoError(t, err)
		return moment
	}
	w := &world{}
	g := w.guard(t, event.Scope{Allow: []string{"192.0.2.1"}, Window: event.Window{
		From: at("2027-03-19T00:00:00Z"), Until: at("2027-04-03T00:00:00Z"), Zone: "Europe/Berlin", Days: []string{"Fri"}, Hours: "22:00-06:00",
	}})
	for moment, open := range map[string]bool{
		"2027-03-12T21:00:00Z": false, "2027-03-19T01:00:00Z": false, "2027-03-19T20:59:59Z": false, "2027-03-19T21:00:00Z": true, "2027-03-20T04:59:59Z": true,
		"2027-03-20T05:00:00Z": false, "2027-03-20T21:00:00Z": false, "2027-04-02T20:00:00Z": true, "2027-04-03T00:00:00Z": false, // the last two in summer time
	} {
		w.now.Store(at(moment).Unix())
		assert.Equal(t, map[bool]string{true: "192.0.2.1:80", false: "scope_closed"}[open], w.try(t, g, "192.0.2.1:80"), moment)
	}
}

func TestNarrowingOnlyTakesAway(t *testing.T) {
	now := time.Now()
	s := event.Scope{Allow: []string{"192.0.2.0/24"}, Rate: 5, Window: event.Window{Until: now}}
	assert.Equal(t, s, s.Narrowed(event.ScopeNarrowed{Rate: 6, Until: now.Add(time.Hour)}))

	w := &world{}
	g := w.guard(t, event.Scope{Allow: s.Allow})
	record := func(data event.Data) error {
		w.events = append(w.events, data.(event.Connection))
		return nil
	}
	open, err := g.Dial(t.Context(), "connect", "192.0.2.1:80", record)
	require.NoError(t, err)
	require.NoError(t, g.Narrow(event.ScopeNarrowed{Deny: []string{"192.0.2.1"}}))
	_, err = open.Read(make([]byte, 1))
	assert.Error(t, err, "an open connection ends")
	assert.Equal(t, "scope_denied", w.try(t, g, "192.0.2.1:80"))
	assert.Equal(t, "192.0.2.2:80", w.try(t, g, "192.0.2.2:80"))

	w.dialled = nil
	_, err = g.Dial(t.Context(), "connect", "192.0.2.2:80", func(event.Data) error { return errors.New("full") })
	assert.Error(t, err)
	assert.Empty(t, w.dialled, "what cannot be recorded is not done")
}

func TestAnOpenConnectionEndsWithTheWindow(t *testing.T) {
	w := &world{}
	g := w.guard(t, event.Scope{Allow: []string{"192.0.2.1"}, Window: event.Window{Until: time.Unix(10, 0)}})
	conn, err := g.Dial(t.Context(), "connect", "192.0.2.1:80", func(data event.Data) error {
		w.events = append(w.events, data.(event.Connection))
		return nil
	})
	require.NoError(t, err)
	w.now.Store(10)
	_, err = conn.Read(make([]byte, 1))
	assert.Error(t, err)
}
