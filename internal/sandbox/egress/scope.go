// Package egress is a sandbox's only way to the network.
//
// A Guard resolves a name once, checks each address, has the attempt stored, and
// only then connects to the very address that it checked. A name that the scope
// does not allow is never looked up, so a lookup cannot carry anything out.
package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// scope is an event.Scope, parsed. It never changes.
type scope struct {
	allow, deny []entry
	window      window
}

func parseScope(s event.Scope) (out scope, err error) {
	parse := func(all []string, denied bool) (entries []entry) {
		for _, typed := range all {
			e, bad := parseEntry(typed, denied)
			entries, err = append(entries, e), errors.Join(err, bad)
		}
		return entries
	}
	out.window, err = parseWindow(s.Window)
	out.allow, out.deny = parse(s.Allow, false), parse(s.Deny, true)
	return out, err
}

// target is a host, by its name or by its address alone, and a port.
type target struct {
	name string
	addr netip.Addr
	port uint16
}

// refusal is why a target is out of scope.
type refusal struct {
	*fault.Error
	rule string
}

func refuse(code, rule, format string, args ...any) *refusal {
	return &refusal{fault.New(code, format, args...), rule}
}

func (s scope) find(entries []entry, port uint16, match func(entry) bool) (string, bool) {
	i := slices.IndexFunc(entries, func(e entry) bool { return e.hasPort(port) && match(e) })
	if i < 0 {
		return "", false
	}
	return entries[i].String(), true
}

// admitName decides what can be decided before a lookup.
func (s scope) admitName(t target, now time.Time) *refusal {
	named := func(e entry) bool { return e.hasName(t.name) }
	if rule, denied := s.find(s.deny, t.port, named); denied {
		return refuse("scope_denied", rule, "%s is excluded from the scope", t.name)
	}
	if _, allowed := s.find(s.allow, t.port, named); !allowed && t.name != "" && t.name != localhost {
		return refuse("scope_refused", "", "%s, port %d, is not in the scope", t.name, t.port)
	}
	if !s.window.open(now) {
		return refuse("scope_closed", "", "the scope's time window is closed")
	}
	return nil
}

// admit decides on a target with its address, and returns the entry that allows it.
func (s scope) admit(t target, now time.Time) (rule string, refused *refusal) {
	if refused := s.admitName(t, now); refused != nil {
		return "", refused
	}
	inner := embedded(t.addr)
	if rule, denied := s.find(s.deny, t.port, func(e entry) bool { return e.hasAddress(t.addr) || e.hasAddress(inner) }); denied {
		return "", refuse("scope_denied", rule, "%s is excluded from the scope", t.addr)
	}
	if within(never, t.addr).IsValid() || within(never, inner).IsValid() {
		return "", refuse("scope_refused", "", "%s is not the address of one host", t.addr)
	}
	if near := within(nearby, inner); near.IsValid() {
		rule, named := s.find(s.allow, t.port, func(e entry) bool {
			return e.hasAddress(inner) && (e.name != "" || e.prefix.Bits() >= near.Bits())
		})
		if !named {
			return "", refuse("scope_refused", "", "%s, port %d, is a loopback, link-local or metadata address that no rule names", t.addr, t.port)
		}
		return rule, nil
	}
	if rule, allowed := s.find(s.allow, t.port, func(e entry) bool { return e.hasName(t.name) || e.hasAddress(t.addr) }); allowed {
		return rule, nil
	}
	return "", refuse("scope_refused", "", "%s, port %d, is not in the scope", t.addr, t.port)
}

// Resolver looks up a name's addresses.
type Resolver func(ctx context.Context, name string) ([]netip.Addr, error)

// admitBare keeps an excluded name's host from being reached by its address.
func (s scope) admitBare(ctx context.Context, t target, resolve Resolver) *refusal {
	for _, e := range s.deny {
		if e.name == "" || e.below || !e.hasPort(t.port) {
			continue
		}
		addrs, err := resolve(ctx, e.name)
		if dns, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !dns.IsNotFound) {
			return refuse("scope_denied", e.String(), "%s may be the excluded %s, whose address cannot be looked up", t.addr, e.name)
		}
		if slices.Contains(addrs, embedded(t.addr)) || slices.Contains(addrs, t.addr) {
			return refuse("scope_denied", e.String(), "%s is an address of %s, which is excluded from the scope", t.addr, e.name)
		}
	}
	return nil
}

var (
	// nearby is this machine, its link, and where clouds serve a machine's credentials.
	nearby = prefixes("127.0.0.0/8", "::1/128", "169.254.0.0/16", "fe80::/10", "fd00:ec2::254/128", "100.100.100.200/32", "168.63.129.16/32")
	// never includes the unspecified addresses, which reach this machine.
	never = prefixes("0.0.0.0/8", "::/128", "224.0.0.0/3", "ff00::/8")

	nat64, sixToFour = netip.MustParsePrefix("64:ff9b::/96"), netip.MustParsePrefix("2002::/16")
)

func prefixes(all ...string) (out []netip.Prefix) {
	for _, text := range all {
		out = append(out, netip.MustParsePrefix(text))
	}
	return out
}

func within(all []netip.Prefix, addr netip.Addr) netip.Prefix {
	if i := slices.IndexFunc(all, func(p netip.Prefix) bool { return p.Contains(addr) }); i >= 0 {
		return all[i]
	}
	return netip.Prefix{}
}

// embedded is the IPv4 address that a gateway would turn addr into, or else addr.
func embedded(addr netip.Addr) netip.Addr {
	switch b := addr.As16(); {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(b[12:]))
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return addr
}

// Nearby returns the first entry of allow that names this machine's loopback or a link-local address, and that no entry of permitted covers.
func Nearby(allow, permitted []string) string {
	for _, text := range allow {
		e, _ := parseEntry(text, false) // one that cannot be read allows nothing
		near := e.hasName(localhost) || e.prefix.IsValid() && within(nearby, embedded(e.prefix.Addr())).IsValid()
		if near && !slices.ContainsFunc(permitted, func(text string) bool {
			p, err := parseEntry(text, false)
			hosts := e.name != "" && p.hasAddress(loopback[0]) || e.prefix.IsValid() && p.hasAddress(e.prefix.Addr()) && (e.prefix.IsSingleIP() || p.prefix.IsValid() && p.prefix.Bits() <= e.prefix.Bits())
			return err == nil && hosts && (p.from == 0 || e.from != 0 && p.hasPort(e.from) && p.hasPort(e.to))
		}) {
			return text
		}
	}
	return ""
}

// MayExclude reports whether an entry under deny could refuse anything that allow has. Any name could have any address.
func MayExclude(deny string, allow []string) bool {
	d, _ := parseEntry(deny, false) // both have been read before
	return slices.ContainsFunc(allow, func(text string) bool {
		a, _ := parseEntry(text, false)
		hosts := true
		if a.prefix.IsValid() && d.prefix.IsValid() {
			hosts = a.prefix.Overlaps(d.prefix)
		} else if a.name != "" && d.name != "" {
			hosts = a.hasName(d.name) || d.hasName(a.name) || a.below && d.below && a.name == d.name
		}
		return hosts && (a.from == 0 || d.from == 0 || a.from <= d.to && d.from <= a.to)
	})
}
